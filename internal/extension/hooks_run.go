package extension

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"pcop/internal/agent"
	"pcop/internal/llm"
	"pcop/internal/session"
)

// The hooks of a run. Each gives an event the fields that Pi's has, and applies
// what the rule of that name in events.ts returns.

func (h *Host) input(ctx context.Context, e *agent.Input) error {
	outcome := struct {
		Text    string
		Images  []llm.Block
		Handled bool
	}{Text: e.Text}
	if err := h.emit(ctx, e.EventName(), e, &outcome); err != nil {
		return err
	}
	e.Text, e.Images, e.Handled = outcome.Text, outcome.Images, outcome.Handled
	return nil
}

func (h *Host) beforeStart(ctx context.Context, e *agent.BeforeStart) error {
	fields := map[string]any{"systemPrompt": e.SystemPrompt, "systemPromptOptions": h.Conversation.PromptOptions()}
	if e.Trigger.Role == llm.RoleCustom {
		fields["messageType"], fields["message"] = "custom", e.Trigger
	} else {
		fields["messageType"], fields["prompt"] = "user", e.Prompt
	}
	if len(e.Images) > 0 {
		fields["images"] = e.Images
	}
	var outcome struct {
		SystemPrompt string
		Messages     []*llm.Message
	}
	if err := h.emit(ctx, e.EventName(), fields, &outcome); err != nil {
		return err
	}
	e.SystemPrompt, e.Messages = outcome.SystemPrompt, append(e.Messages, outcome.Messages...)
	return nil
}

func (h *Host) turnStart(ctx context.Context, e *agent.TurnStart) error {
	return h.emit(ctx, e.EventName(), map[string]any{"turnIndex": e.Index, "timestamp": time.Now().UnixMilli()}, nil)
}

func (h *Host) turnEnd(ctx context.Context, e *agent.TurnEnd) error {
	fields := map[string]any{"turnIndex": e.Index, "message": e.Message, "toolResults": e.ToolResults, "outcome": "completed"}
	if e.Message.Failed() {
		fields["outcome"] = e.Message.StopReason
	}
	fields["messageEntryId"], fields["toolResultEntryIds"] = lastTurn(h.Conversation.Session())
	return h.boundary(ctx, e.EventName(), fields, &e.Continue)
}

// lastTurn returns the ids of the newest reply's entry, and of its results'.
func lastTurn(s *session.Session) (reply string, results []string) {
	results = []string{}
	for entry := s.Entry(s.Leaf()); entry != nil; entry = s.Entry(entry.ParentID) {
		switch entry.Role() {
		case llm.RoleAssistant:
			return entry.ID, results
		case llm.RoleToolResult:
			results = slices.Insert(results, 0, entry.ID)
		}
	}
	return "", results
}

func (h *Host) beforeSettle(ctx context.Context, e *agent.BeforeSettle) error {
	return h.boundary(ctx, e.EventName(), e, &e.Continue)
}

// A draft is an entry that an extension wants in the session.
type draft struct {
	Type session.Type
	session.Fields
}

func (h *Host) boundary(ctx context.Context, name string, fields any, goOn *bool) error {
	var outcome struct {
		Entries  []draft
		Continue bool
	}
	if err := h.emit(ctx, name, fields, &outcome); err != nil {
		return err
	}
	for _, entry := range outcome.Entries {
		if err := h.Conversation.Append(ctx, entry.Type, entry.Fields); err != nil {
			return err
		}
	}
	*goOn = *goOn || outcome.Continue
	return nil
}

func (h *Host) messageUpdate(ctx context.Context, e *agent.MessageUpdate) error {
	update := struct {
		Type  llm.DeltaType `json:"type"`
		Index int           `json:"contentIndex"`
		Delta string        `json:"delta,omitempty"`
		Block *llm.Block    `json:"block,omitempty"`
	}{e.Delta.Type, e.Delta.Index, e.Delta.Text, e.Delta.Block}
	return h.emit(ctx, e.EventName(), map[string]any{"assistantMessageEvent": update}, nil)
}

func (h *Host) messageEnd(ctx context.Context, e *agent.MessageEnd) error {
	var outcome struct{ Message *llm.Message }
	err := h.emit(ctx, e.EventName(), e, &outcome)
	if err == nil && outcome.Message != nil {
		e.Message = outcome.Message
	}
	return err
}

func (h *Host) toolCall(ctx context.Context, e *agent.ToolCall) error {
	var outcome struct {
		Input            json.RawMessage
		Block, Terminate bool
		Reason           string
	}
	switch err := h.emit(ctx, e.EventName(), e, &outcome); {
	case err != nil:
		return err
	case outcome.Block:
		e.Terminate = outcome.Terminate
		return errors.New(cmp.Or(outcome.Reason, "an extension blocked this call"))
	case outcome.Input != nil:
		e.Input = outcome.Input
	}
	return nil
}

func (h *Host) toolResult(ctx context.Context, e *agent.ToolResult) error {
	var outcome struct {
		Content []llm.Block
		Details json.RawMessage
		IsError bool
	}
	if err := h.emit(ctx, e.EventName(), e, &outcome); err != nil {
		return err
	}
	if outcome.Content != nil {
		e.Content = outcome.Content
	}
	e.Details, e.IsError = outcome.Details, outcome.IsError
	return nil
}
