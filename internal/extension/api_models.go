package extension

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"pcop/internal/extension/js"
	"pcop/internal/llm"
)

// A modelRef names a model. An extension's copy of one is not trusted for its
// address or its price: the key would go to the one, and the budget by the other.
type modelRef struct{ Provider, ID string }

func (h *Host) model(ref modelRef, usable bool) *llm.Model {
	models := h.Conversation.Models(usable)
	if current := h.Conversation.Status().Model; current != nil {
		models = append([]*llm.Model{current}, models...)
	}
	if i := slices.IndexFunc(models, func(m *llm.Model) bool { return m.Provider == ref.Provider && m.ID == ref.ID }); i >= 0 {
		return models[i]
	}
	return nil
}

func (h *Host) modelFuncs() js.Funcs {
	c := h.Conversation
	return js.Funcs{
		"models.list": js.Typed(func(_ context.Context, usable bool) ([]*llm.Model, error) {
			return append([]*llm.Model{}, c.Models(usable)...), nil
		}),
		"models.find":   js.Typed(func(_ context.Context, ref modelRef) (*llm.Model, error) { return h.model(ref, false), nil }),
		"models.usable": js.Typed(func(_ context.Context, ref modelRef) (bool, error) { return h.model(ref, true) != nil, nil }),
		"models.select": js.Typed(func(ctx context.Context, ref modelRef) (bool, error) {
			m := h.model(ref, true)
			if m == nil {
				return false, nil
			}
			return true, c.SetModel(ctx, m, "set")
		}),
		"models.think": js.Action(func(ctx context.Context, level llm.Thinking) error {
			if !slices.Contains(llm.ThinkingLevels, level) {
				return fmt.Errorf("%q is not a thinking level; the levels are %v", level, llm.ThinkingLevels)
			}
			return c.SetThinking(ctx, level)
		}),
		"models.complete": js.Typed(h.complete),
	}
}

// complete sends one request. As in Pi, a failure is a reply that says so.
func (h *Host) complete(ctx context.Context, a struct {
	Model        modelRef
	SystemPrompt string
	Messages     []*llm.Message
	Tools        []llm.ToolSpec
	MaxTokens    int
	Reasoning    llm.Thinking
}) (*llm.Message, error) {
	m := h.model(a.Model, false)
	if m == nil {
		return nil, errors.New("there is no model " + a.Model.Provider + "/" + a.Model.ID)
	}
	reply, _ := h.Conversation.Client().Stream(ctx, &llm.Request{
		Model: m, System: a.SystemPrompt, Messages: forModel(a.Messages), Tools: a.Tools, MaxTokens: a.MaxTokens, Thinking: m.Clamp(a.Reasoning),
	}, func(llm.Delta) {})
	return reply, nil
}
