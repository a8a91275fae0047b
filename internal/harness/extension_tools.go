package harness

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"pcop/internal/agent"
	"pcop/internal/extension"
	"pcop/internal/llm"
	"pcop/internal/paths"
)

// SetTools puts extensions' tools beside the built-in ones, or in their place,
// and switches on those that are new.
func (x extended) SetTools(added []extension.Tool) {
	active := x.ActiveTools()
	x.toolsMu.Lock()
	x.all = x.Files.All()
	for _, tool := range added {
		named := func(other *agent.Tool) bool { return other.Name == tool.Name }
		if i := slices.IndexFunc(x.all, named); i >= 0 {
			x.all[i] = tool.Tool
		} else {
			x.all = append(x.all, tool.Tool)
		}
		known := slices.ContainsFunc(x.added, func(old extension.Tool) bool { return named(old.Tool) })
		if !known && x.startsActive(tool) {
			active = append(active, tool.Name)
		}
	}
	x.added = added
	x.toolsMu.Unlock()
	x.SetActiveTools(active)
}

func (x extended) startsActive(tool extension.Tool) bool {
	var names []string
	if !tool.Inactive || slices.Contains(x.Project.defaultTools(nil), tool.Name) {
		names = []string{tool.Name}
	}
	names = adjust(names, x.opts.Tools.Active)
	if x.opts.Tools.Scope.ReadOnly {
		names = readOnly(names, x.Shell.Sandbox().Active())
	}
	return slices.ContainsFunc(names, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, tool.Name) })
}

func (x extended) Activate(names []string) { x.SetActiveTools(names) }

func (x extended) CallTool(ctx context.Context, parentID string, call llm.Block) (agent.Result, bool) {
	return x.Agent.CallTool(ctx, parentID, call, x.Agent.Settings().Tools)
}

func (x extended) Builtin(name string) (*agent.Tool, error) {
	found, err := x.Files.Tools(name)
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

func (x extended) Judge(ctx context.Context, name string, args json.RawMessage) error {
	return x.judges.Emit(ctx, &agent.ToolCall{CallRef: agent.CallRef{ToolName: name}, Input: args})
}

// BeforeWrite leaves files outside the project alone: there an extension keeps its own state.
func (x extended) BeforeWrite(ctx context.Context, path string) (after func() error, err error) {
	if path = paths.Real(path); !paths.Within(x.Project.Root, path) {
		return nil, nil
	}
	args, _ := json.Marshal(map[string]string{"path": path}) // strings always encode
	if err := x.Judge(ctx, "write", args); err != nil || x.opts.Tools.BeforeWrite == nil {
		return nil, err
	}
	return x.opts.Tools.BeforeWrite(path)
}
