package extension

import (
	"context"
	"path/filepath"

	"pcop/internal/extension/js"
	"pcop/internal/session"
)

type sessionArgs struct {
	ID, Path, Label, Position string
	ParentSession             string
	Summarize                 bool
	CustomInstructions        string
	ReplaceInstructions       bool
	All                       bool
	Branch                    string
}

func (h *Host) sessionFuncs() js.Funcs {
	c := h.Conversation
	return js.Funcs{
		"contextUsage":    js.Getter(h.contextUsage),
		"session.info":    js.Getter(func() any { return describeSession(c.Session()) }),
		"session.tree":    js.Getter(func() []*session.Node { return append([]*session.Node{}, c.Session().Tree()...) }),
		"session.ids":     js.Typed(h.entryIDs),
		"session.entries": js.Typed(h.entries),
		"session.label":   js.Typed(func(_ context.Context, id string) (string, error) { return c.Session().Label(id), nil }),
		"session.preview": js.Getter(func() any {
			messages := c.Session().Context().Messages
			return map[string]any{"contextMessages": messages, "llmMessages": forModel(messages), "canContinue": true}
		}),

		"session.append":  js.Action(func(ctx context.Context, d draft) error { return c.Append(ctx, d.Type, d.Fields) }),
		"session.setName": js.Action(c.SetName),
		"session.setLabel": js.Action(func(_ context.Context, a sessionArgs) error {
			_, err := c.Session().SetLabel(a.ID, a.Label)
			return err
		}),
		"session.compact": js.Typed(c.Compact),

		"session.new":    js.Typed(func(ctx context.Context, a sessionArgs) (bool, error) { return c.NewSession(ctx, a.ParentSession) }),
		"session.switch": js.Typed(func(ctx context.Context, a sessionArgs) (bool, error) { return c.SwitchSession(ctx, a.Path) }),
		"session.fork":   js.Typed(func(ctx context.Context, a sessionArgs) (bool, error) { return c.Fork(ctx, a.ID, a.Position == "at") }),
		"session.navigate": js.Typed(func(ctx context.Context, a sessionArgs) (bool, error) {
			return c.Navigate(ctx, a.ID, session.MoveOptions{
				Summarize: a.Summarize, Instructions: a.CustomInstructions, ReplaceInstructions: a.ReplaceInstructions, Label: a.Label,
			})
		}),
	}
}

func describeSession(s *session.Session) any {
	described := struct {
		Header session.Header `json:"header"`
		File   string         `json:"file,omitempty"`
		Dir    string         `json:"dir"`
		Name   string         `json:"name,omitempty"`
		Leaf   string         `json:"leaf,omitempty"`
	}{Header: s.Header(), File: s.Path(), Name: s.Name(), Leaf: s.Leaf()}
	if described.File != "" {
		described.Dir = filepath.Dir(described.File)
	}
	return described
}

// entryIDs lists a whole session or one branch. The runtime then asks for the entries that it has not seen.
func (h *Host) entryIDs(_ context.Context, a sessionArgs) (any, error) {
	s := h.Conversation.Session()
	var entries []*session.Entry
	switch {
	case a.All:
		entries = s.Entries()
	case a.Branch != "":
		entries = s.BranchTo(a.Branch)
	default:
		entries = s.Branch()
	}
	ids := make([]string, len(entries))
	for i, entry := range entries {
		ids[i] = entry.ID
	}
	return map[string]any{"session": s.ID(), "ids": ids}, nil
}

func (h *Host) entries(_ context.Context, ids []string) ([]*session.Entry, error) {
	s, found := h.Conversation.Session(), []*session.Entry{}
	for _, id := range ids {
		if entry := s.Entry(id); entry != nil {
			found = append(found, entry)
		}
	}
	return found, nil
}

// contextUsage has null for the size after a compaction, until a reply has measured it again.
func (h *Host) contextUsage() any {
	model := h.Conversation.Status().Model
	if model == nil || model.ContextWindow == 0 {
		return nil
	}
	usage := map[string]any{"tokens": nil, "percent": nil, "contextWindow": model.ContextWindow}
	current := h.Conversation.Session().Context()
	if tokens, measured := current.Tokens(); measured || current.Measured == 0 {
		usage["tokens"], usage["percent"] = tokens, 100*float64(tokens)/float64(model.ContextWindow)
	}
	return usage
}
