package extension

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"pcop/internal/text"
)

// Info is what one extension has registered.
type Info struct {
	Source
	Events   []string      `json:"events"`
	Tools    []ToolInfo    `json:"tools"`
	Commands []CommandInfo `json:"commands"`
	Flags    []FlagInfo    `json:"flags"`
	// Draws has the custom types of the messages that it has renderers for.
	Draws []string `json:"draws"`
	// Ignored names what it uses that has no effect in pcop.
	Ignored []string `json:"ignored"`
}

// ToolInfo describes a tool.
type ToolInfo struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	Snippet     string          `json:"promptSnippet"`
	Guidelines  []string        `json:"promptGuidelines"`
	Sequential  bool            `json:"sequential"`
	Repairs     bool            `json:"repairs"`  // it has prepareArguments
	Inactive    bool            `json:"inactive"` // until it is named
}

// CommandInfo describes a slash command.
type CommandInfo struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// FlagInfo describes a flag of the command line.
type FlagInfo struct {
	Name        string `json:"name"`
	Type        string `json:"type"` // "boolean" or "string"
	Description string `json:"description"`
}

// Infos returns what each extension has registered so far.
func (h *Host) Infos() []Info {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.infos
}

// Mistakes describes each handler of info that can never run.
func (info Info) Mistakes() []string {
	var mistakes []string
	for _, name := range info.Events {
		if slices.Contains(EventNames(), name) {
			if slices.Contains(neverFired(), name) {
				mistakes = append(mistakes, fmt.Sprintf("extension %s handles %q, which pcop never fires", info.Name(), name))
			}
			continue
		}
		mistake := fmt.Sprintf("extension %s handles %q, which is not an event", info.Name(), name)
		if meant := text.Closest(name, EventNames()); meant != "" {
			mistake += fmt.Sprintf("; did you mean %q?", meant)
		}
		mistakes = append(mistakes, mistake)
	}
	return mistakes
}

// named fills in where each extension came from.
func (h *Host) named(infos []Info) []Info {
	for i := range infos {
		m, _ := h.set.Load().find(infos[i].Path)
		infos[i].Source = m.Source
	}
	return infos
}

// adopt makes what the runtime has registered take effect.
func (h *Host) adopt(infos []Info) {
	h.mu.Lock()
	h.infos = h.named(infos)
	h.mu.Unlock()
	if h.Conversation == nil {
		return
	}
	var tools []Tool
	for _, info := range infos {
		h.subscribe(info.Events...)
		for _, tool := range info.Tools {
			if !slices.ContainsFunc(tools, func(t Tool) bool { return t.Name == tool.Name }) {
				tools = append(tools, h.tool(info.Source, tool))
			}
		}
		for _, mistake := range info.Mistakes() {
			h.Warn(mistake)
		}
		for _, what := range info.Ignored {
			if h.Mode == Terminal { // only there would Pi have shown it
				h.Warn(fmt.Sprintf("extension %s uses %s, which has no effect in pcop", info.Name(), what))
			}
		}
	}
	h.Conversation.SetTools(tools)
}

// Conflict returns an error if two extensions have a tool or a flag of one name.
func Conflict(infos []Info) error {
	owners := map[string]string{}
	for _, info := range infos {
		var names []string
		for _, tool := range info.Tools {
			names = append(names, "the tool "+tool.Name)
		}
		for _, flag := range info.Flags {
			names = append(names, "the flag --"+flag.Name)
		}
		for _, name := range names {
			if owner, taken := owners[name]; taken {
				return fmt.Errorf("the extensions %s and %s both register %s", owner, info.Path, name)
			}
			owners[name] = info.Path
		}
	}
	return nil
}

// SetFlags gives extensions' flags their values from the command line. A boolean's is "true" or "false".
func (h *Host) SetFlags(ctx context.Context, values map[string]string) error {
	return h.vm.Call(ctx, "flags", values, nil)
}
