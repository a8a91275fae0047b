package extension

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"pcop/internal/agent"
	"pcop/internal/extension/node"
	"pcop/internal/llm"
)

// The hooks around one request to a model.

// rewritten is the messages that handlers left: each is new, or the index of one that they were given.
type rewritten struct {
	Messages []json.RawMessage
	System   string
}

func (r rewritten) resolve(given []*llm.Message) ([]*llm.Message, error) {
	messages := make([]*llm.Message, len(r.Messages))
	for i, raw := range r.Messages {
		var index uint
		switch {
		case raw[0] == '{':
			if err := json.Unmarshal(raw, &messages[i]); err != nil {
				return nil, err
			}
		case raw[0] != 'n' && json.Unmarshal(raw, &index) == nil && index < uint(len(given)):
			messages[i] = given[index]
		default:
			return nil, errors.New("each of the messages must be an object")
		}
	}
	return withoutSystem(messages), nil
}

// withoutSystem drops the record of prompt changes: a request has its prompt apart from its messages.
func withoutSystem(messages []*llm.Message) []*llm.Message {
	return slices.DeleteFunc(append([]*llm.Message{}, messages...), func(m *llm.Message) bool { return m.Role == llm.RoleSystem })
}

// rewrite passes messages through the handlers of an event. As history.ts
// expects, one that was there the last time goes as the index that it had.
func (h *Host) rewrite(ctx context.Context, name string, given []*llm.Message) (messages []*llm.Message, system string, err error) {
	indexes, packed := make(map[*llm.Message]int, len(given)), make([]any, len(given))
	stored, _ := h.histories.Swap(name, indexes)
	last, _ := stored.(map[*llm.Message]int)
	for i, m := range given {
		indexes[m], packed[i] = i, m
		if index, known := last[m]; known {
			packed[i] = index
		}
	}
	var outcome rewritten
	if err := h.emit(ctx, name, map[string]any{"messages": packed}, &outcome); err != nil {
		h.histories.Delete(name)
		return nil, "", err
	}
	messages, err = outcome.resolve(given)
	return messages, outcome.System, err
}

func (h *Host) context(ctx context.Context, e *agent.Context) error {
	messages, _, err := h.rewrite(ctx, e.EventName(), withoutSystem(e.Messages))
	if err == nil {
		e.Messages = messages
	}
	return err
}

func (h *Host) contextWithSystem(ctx context.Context, e *agent.ContextWithSystem) error {
	given := slices.Insert(withoutSystem(e.Messages), 0, llm.NewMessage(llm.RoleSystem, llm.Text(e.System)))
	messages, system, err := h.rewrite(ctx, e.EventName(), given)
	if err == nil {
		e.System, e.Messages = system, messages
	}
	return err
}

func (h *Host) providerHeaders(ctx context.Context, e *agent.ProviderHeaders) error {
	before := node.FlatHeaders(e.Headers)
	var outcome struct{ Headers map[string]*string }
	if err := h.emit(ctx, e.EventName(), map[string]any{"headers": before}, &outcome); err != nil {
		return err
	}
	for name := range before {
		if outcome.Headers[name] == nil {
			e.Headers.Del(name)
		}
	}
	for name, value := range outcome.Headers {
		if old, had := before[name]; value == nil {
			e.Headers.Del(name)
		} else if !had || old != *value {
			e.Headers.Set(name, *value)
		}
	}
	return nil
}

func (h *Host) providerRequest(ctx context.Context, e *agent.ProviderRequest) error {
	var outcome struct{ Payload json.RawMessage }
	err := h.emit(ctx, e.EventName(), e, &outcome)
	if err == nil && outcome.Payload != nil {
		e.Payload = outcome.Payload
	}
	return err
}

func (h *Host) providerResponse(ctx context.Context, e *agent.ProviderResponse) error {
	return h.emit(ctx, e.EventName(), map[string]any{"status": e.Status, "headers": node.FlatHeaders(e.Headers)}, nil)
}
