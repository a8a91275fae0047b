package extension

import (
	"context"
	"encoding/json"
	"errors"
	"maps"

	"pcop/internal/agent"
	"pcop/internal/extension/js"
	"pcop/internal/extension/node"
	"pcop/internal/llm"
	"pcop/internal/prompt"
)

// maxUpdates is how many partial results may wait. Beyond that some are dropped; each replaces the last anyway.
const maxUpdates = 256

// A Tool is an extension's tool, with what it adds to the system prompt.
type Tool struct {
	*agent.Tool
	Snippet    string
	Guidelines []string
	Inactive   bool // until it is named
}

// A toolCall is a running call of an extension's tool.
type toolCall struct {
	name    string
	args    json.RawMessage
	updates chan agent.Result
}

func (h *Host) tool(source Source, info ToolInfo) Tool {
	tool := &agent.Tool{
		ToolSpec:   llm.ToolSpec{Name: info.Name, Description: info.Description, Parameters: info.Parameters},
		Sequential: info.Sequential,
		Run: func(ctx context.Context, call agent.Call) (agent.Result, error) {
			return h.runTool(ctx, source.Path, info.Name, call)
		},
	}
	// A tool in place of a built-in one keeps its forgiveness, and its turn at a file.
	if builtin, err := h.Conversation.Builtin(info.Name); err == nil {
		tool.Path = builtin.Path
		if sameJSON(builtin.Parameters, info.Parameters) {
			tool.Repair = builtin.Repair
		}
	}
	if info.Repairs {
		tool.Repair = func(args map[string]any) {
			var repaired map[string]any
			if h.vm.Call(context.Background(), "repair", map[string]any{"path": source.Path, "name": info.Name, "args": args}, &repaired) == nil {
				clear(args)
				maps.Copy(args, repaired)
			}
		}
	}
	return Tool{tool, info.Snippet, info.Guidelines, info.Inactive}
}

func (h *Host) runTool(ctx context.Context, path, name string, call agent.Call) (agent.Result, error) {
	running := &toolCall{name, call.Args, make(chan agent.Result, maxUpdates)}
	h.calls.Store(call.ID, running)
	defer h.calls.CompareAndDelete(call.ID, running)

	var result struct {
		agent.Result
		IsError bool
	}
	done := make(chan error, 1)
	go func() {
		done <- h.call(ctx, "tool", map[string]any{"path": path, "name": name, "id": call.ID, "args": call.Args}, &result)
	}()
	// Updates are passed on here and not by the VM, because their handlers may run in it.
	for {
		select {
		case partial := <-running.updates:
			call.Update(partial)
		case err := <-done:
			for len(running.updates) > 0 {
				call.Update(<-running.updates)
			}
			if err == nil && result.IsError {
				return agent.Result{Details: result.Details}, errors.New(result.Text())
			}
			return result.Result, err
		}
	}
}

// beforeWrite counts what extensions write while one of their tools runs as the model's doing.
func (h *Host) beforeWrite(ctx context.Context, path string) (after func() error, err error) {
	for range h.calls.Range {
		return h.Conversation.BeforeWrite(ctx, path)
	}
	return nil, nil
}

type callArgs struct {
	node.Data
	ID, Parent, Name string
	Args             json.RawMessage
	Partial          agent.Result
}

func (h *Host) toolFuncs() js.Funcs {
	c := h.Conversation
	return js.Funcs{
		"tool.update": js.Action(func(_ context.Context, a callArgs) error {
			if running, ok := h.calls.Load(a.ID); ok {
				select {
				case running.(*toolCall).updates <- a.Partial:
				default:
				}
			}
			return nil
		}),
		"tools.active":   js.Getter(func() []string { return append([]string{}, c.ActiveTools()...) }),
		"tools.activate": js.Action(func(_ context.Context, names []string) error { c.Activate(names); return nil }),
		"tools.all":      js.Getter(h.allTools),
		"tools.describe": js.Typed(func(_ context.Context, name string) (*llm.ToolSpec, error) {
			tool, err := c.Builtin(name)
			if err != nil {
				return nil, err
			}
			return &tool.ToolSpec, nil
		}),
		"tools.execute": js.Typed(func(ctx context.Context, a callArgs) (any, error) {
			call := llm.Block{Type: llm.BlockToolCall, ID: a.ID, Name: a.Name, Arguments: a.Args}
			result, isError := c.CallTool(ctx, a.Parent, call)
			return map[string]any{"toolCall": call, "result": result, "isError": isError}, nil
		}),
		"tools.builtin": js.Typed(h.runBuiltin),
		"tools.onCopy":  js.Typed(h.runOnCopy),
	}
}

func (h *Host) allTools() any {
	type described struct {
		llm.ToolSpec
		SourceInfo prompt.SourceInfo `json:"sourceInfo"`
	}
	sources := map[string]prompt.SourceInfo{}
	for _, info := range h.Infos() {
		for _, tool := range info.Tools {
			sources[tool.Name] = info.info()
		}
	}
	all := []described{}
	for _, tool := range h.Conversation.AllTools() {
		source, ok := sources[tool.Name]
		if !ok {
			source = prompt.SourceInfo{Path: "builtin:" + tool.Name, Source: "builtin", Scope: prompt.Temporary, Origin: "top-level"}
		}
		all = append(all, described{tool.ToolSpec, source})
	}
	return all
}
