package pi

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"pcop/internal/bridge"
	"pcop/internal/fault"
	"pcop/internal/job/engine"
	"pcop/internal/llm"
	"pcop/internal/llm/relayed"
	"pcop/internal/shell"
)

// A run is Pi's work on one message.
type run struct {
	*conversation
	ctx  context.Context
	stop context.CancelCauseFunc

	metering sync.WaitGroup // the requests that are not settled
	mu       sync.Mutex
	turns    int
	over     bool                    // Pi has gone
	replies  []chan<- *llm.Message   // a place for the reply to each request that was let go, oldest first
	summary  chan<- *llm.Message     // the same for a compaction
	foreign  map[string]func() error // by call id: ends the watch on a tool that runs inside Pi
	last     *llm.Message
}

func newRun(c *conversation) *run { return &run{conversation: c, foreign: map[string]func() error{}} }

// do returns the model's last word on a prompt.
func (r *run) do(ctx context.Context, prompt string) (string, error) {
	r.ctx, r.stop = context.WithCancelCause(ctx)
	defer r.stop(nil)
	methods := r.tools.Methods()
	methods["setup"], methods["hello"] = bridge.Typed(r.setup), bridge.Typed(r.hello)
	methods["judge"], methods["ended"], methods["request"] = bridge.Typed(r.judge), bridge.Typed(r.ended), bridge.Typed(r.request)
	err := r.engine.run(r.ctx, process{flags: r.flags(), prompt: prompt, methods: methods, events: r.follow})
	r.abandon()
	r.metering.Wait()
	err = cmp.Or(context.Cause(r.ctx), err)
	for _, end := range r.foreign {
		err = cmp.Or(err, end())
	}
	switch last := r.last; {
	case fault.ReasonOf(err) == fault.Usage && r.turns > 0: // it began, so its set-up was not at fault
		return "", fault.New(fault.System, "%w", err)
	case err != nil:
		return "", err
	case last == nil:
		return "", fault.New(fault.Provider, "Pi ended without asking the model").WithHint("one of its extensions may have taken the prompt")
	case last.Failed():
		return "", r.failure(last)
	case last.StopReason == llm.StopLength:
		return last.Text(), fault.New(fault.Provider, "the reply of %s was cut off at its output limit", r.task.Model)
	case last.Empty():
		return "", fault.New(fault.Provider, "%s gave an empty reply", r.task.Model)
	default:
		return last.Text(), nil
	}
}

func (r *run) failure(reply *llm.Message) error {
	return relayed.Error(r.task.Model.Model, r.engine.project.Secrets.Mask(reply.ErrorMessage))
}

// fail stops the run with err, if there is one, and returns it.
func (r *run) fail(err error) error {
	if err != nil {
		r.stop(err)
	}
	return err
}

func errUnguarded() error {
	return fault.New(fault.System, "Pi did not keep to pcop's extension, so it was stopped").WithHint("pcop is tested with Pi %s", bridge.PiVersion)
}

type setup struct {
	Tools        []string  `json:"tools"`
	Instructions string    `json:"instructions"`
	Providers    providers `json:"providers"`
}

func (r *run) setup(ctx context.Context, _ any) (setup, error) {
	r.task.Monitor.Doing("starting Pi")
	known, err := r.engine.handOver(ctx, r.task.Model.Model)
	return setup{append([]string{}, r.tools.ActiveTools()...), r.task.Instructions, known}, r.fail(err)
}

func (r *run) hello(_ context.Context, h hello) (any, error) { return nil, r.fail(h.check()) }

// judge also has the job watch a tool that pcop does not run, as it would a command, so that its changes can be undone.
func (r *run) judge(ctx context.Context, call bridge.Call) (bridge.Verdict, error) {
	r.task.Monitor.Doing(engine.Activity(call.Name, call.Args))
	verdict, err := r.tools.Judge(ctx, call)
	if err != nil || verdict.Refusal != "" || slices.Contains(r.tools.ActiveTools(), call.Name) || r.task.Shell.Before == nil {
		return verdict, err
	}
	end, err := r.task.Shell.Before(shell.Process{})
	if end != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.foreign[call.ID] = end
	}
	return verdict, r.fail(err)
}

type endedCall struct {
	bridge.Call
	Content []llm.Block `json:"content"`
	Failed  bool        `json:"failed"`
}

// ended returns a call's result as the model is to see it: with the job's note,
// and without keys, which a tool that ran inside Pi could read.
func (r *run) ended(_ context.Context, call endedCall) ([]llm.Block, error) {
	r.mu.Lock()
	end := r.foreign[call.ID]
	delete(r.foreign, call.ID)
	r.mu.Unlock()
	if end != nil {
		if err := end(); err != nil {
			return nil, r.fail(err)
		}
	}
	content := append([]llm.Block{}, call.Content...)
	for i := range content {
		content[i].Text = r.engine.project.Secrets.Mask(content[i].Text)
	}
	if note := r.task.Monitor.Called(engine.Call{Tool: call.Name, Args: string(call.Args), Result: llm.JoinText(content), Failed: call.Failed}); note != "" {
		content = append(content, llm.Text(note))
	}
	return content, context.Cause(r.ctx)
}
