package bridge

import (
	"context"
	"encoding/json"

	"pcop/internal/agent"
	"pcop/internal/harness"
	"pcop/internal/llm"
)

// A Call is a tool call that Pi's model has made.
type Call struct {
	ID       string          `json:"id"`
	Name     string          `json:"name"`
	Args     json.RawMessage `json:"args"`
	Approved bool            `json:"approved"` // the user has said yes to the verdict's question
}

// A Verdict is empty for a call that may run.
type Verdict struct {
	Refusal  string `json:"refusal,omitempty"`
	Question string `json:"question,omitempty"` // set if the user may overrule the refusal
}

// Tools judges and runs Pi's tool calls in one of pcop's conversations.
type Tools struct{ *harness.Harness }

// NewTools returns the tools of a conversation, which need not be started.
func NewTools(h *harness.Harness) Tools {
	agent.On(&h.Hooks, func(ctx context.Context, e *agent.ToolUpdate) error {
		if update, ok := ctx.Value(updateKey{}).(func(any)); ok {
			update(e.Partial)
		}
		return nil
	})
	return Tools{h}
}

// Methods returns the methods that every use of the extension needs.
func (t Tools) Methods() Methods { return Methods{"judge": Typed(t.Judge), "run": Typed(t.run)} }

// Judge asks the firewall and the scope about a call.
func (t Tools) Judge(ctx context.Context, call Call) (Verdict, error) {
	asked := &consent{given: call.Approved}
	err := t.Hooks.Emit(context.WithValue(ctx, consentKey{}, asked), &agent.ToolCall{CallRef: agent.CallRef{ToolCallID: call.ID, ToolName: call.Name}, Input: call.Args})
	if err != nil {
		return Verdict{err.Error(), asked.question}, nil
	}
	return Verdict{}, nil
}

type result struct {
	agent.Result
	IsError bool `json:"isError"`
}

func (t Tools) run(ctx context.Context, call Call) (r result, _ error) {
	ctx = context.WithValue(ctx, consentKey{}, &consent{given: call.Approved})
	r.Result, r.IsError = t.Agent.CallTool(ctx, "", llm.Block{ID: call.ID, Name: call.Name, Arguments: call.Args}, t.AllTools())
	return r, nil
}

type consentKey struct{}

type consent struct {
	given    bool
	question string
}

// PiUI is the [agent.UI] for a user who sits at Pi. A question is refused and
// passed on in the [Verdict]; if the user agrees, the call comes again, approved.
type PiUI struct{}

// Ask implements [agent.UI].
func (PiUI) Ask(ctx context.Context, d agent.Dialog) (answer string, ok bool) {
	asked, ok := ctx.Value(consentKey{}).(*consent)
	if ok {
		asked.question = d.Text
	}
	return "", ok && asked.given
}

// Show implements [agent.UI].
func (PiUI) Show(agent.Display) {}
