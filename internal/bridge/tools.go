package bridge

import (
	"context"
	"encoding/json"
	"sync/atomic"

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
	Env      []string        `json:"env"`      // what Pi tells a command of its session
}

// A Verdict is empty for a call that may run.
type Verdict struct {
	Refusal  string `json:"refusal,omitempty"`
	Question string `json:"question,omitempty"` // set if the user may overrule the refusal
}

// Tools judges and runs Pi's tool calls in one of pcop's conversations.
type Tools struct {
	*harness.Harness
	env atomic.Pointer[[]string] // of the latest call
}

// NewTools opens a conversation for its tools alone. Close it when done.
func NewTools(project *harness.Project, opts harness.Options) (_ *Tools, err error) {
	t := &Tools{}
	opts.UI, opts.Tools.SessionEnv = piUI{}, func() []string { return *t.env.Load() }
	t.env.Store(new([]string))
	if t.Harness, err = project.New(opts); err != nil {
		return nil, err
	}
	agent.On(&t.Hooks, func(ctx context.Context, e *agent.ToolUpdate) error {
		if update, ok := ctx.Value(updateKey{}).(func(any)); ok {
			update(e.Partial)
		}
		return nil
	})
	return t, nil
}

// Methods returns the methods that every use of the extension needs.
func (t *Tools) Methods() Methods { return Methods{"judge": Typed(t.Judge), "run": Typed(t.run)} }

// Judge asks the firewall and the scope about a call.
func (t *Tools) Judge(ctx context.Context, call Call) (Verdict, error) {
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

func (t *Tools) run(ctx context.Context, call Call) (r result, _ error) {
	t.env.Store(&call.Env)
	ctx = context.WithValue(ctx, consentKey{}, &consent{given: call.Approved})
	r.Result, r.IsError = t.Agent.CallTool(ctx, "", llm.Block{ID: call.ID, Name: call.Name, Arguments: call.Args}, t.AllTools())
	return r, nil
}

type consentKey struct{}

type consent struct {
	given    bool
	question string
}

// piUI is the [agent.UI] for a user who sits at Pi. A question is refused and
// passed on in the [Verdict]; if the user agrees, the call comes again, approved.
type piUI struct{}

// Ask implements [agent.UI].
func (piUI) Ask(ctx context.Context, d agent.Dialog) (answer string, ok bool) {
	asked, ok := ctx.Value(consentKey{}).(*consent)
	if ok {
		asked.question = d.Text
	}
	return "", ok && asked.given
}

// Show implements [agent.UI].
func (piUI) Show(agent.Display) {}
