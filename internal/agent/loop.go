package agent

import (
	"context"
	"errors"

	"pcop/internal/fault"
	"pcop/internal/llm"
)

// ErrCutOff is in the chain of Run's error when the model ran out of room for its reply.
var ErrCutOff = errors.New("the reply was cut off at the output limit")

const (
	// maxCutOffs is how many replies in a row may be cut off.
	maxCutOffs = 3
	// cutOffNote answers a cut-off reply that has no call to answer. Some providers drop a call that is not whole.
	cutOffNote = "Your reply hit the output limit and does not count; a tool call in it was lost. Give it again, shorter, or do the work in smaller pieces."
)

// A run is the state of one call to [Agent.Run].
type run struct {
	*Agent
	stop    context.CancelCauseFunc
	turn    int
	cutOffs int
	retries int            // of the current request
	added   []*llm.Message // since the last Start
}

// Run adds prompts to the conversation and works until the model has finished.
// With no prompts it goes on from the history or the queues. The error is the
// context's cause after an abort, a handler's error, or why the model failed.
func (a *Agent) Run(ctx context.Context, prompts ...*llm.Message) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r := &run{Agent: a, stop: stop}

	r.emit(ctx, &Start{})
	err := r.loop(ctx, prompts)
	r.end(ctx, false)
	r.endRetries(ctx, err)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (r *run) loop(ctx context.Context, prompts []*llm.Message) error {
	queued := r.dequeue(Steer)
	if len(prompts)+len(queued) == 0 && r.answered() {
		queued = r.dequeue(FollowUp)
	}
	for ; ; r.turn++ {
		r.emit(ctx, &TurnStart{Index: r.turn})
		for _, m := range prompts {
			r.say(ctx, m)
		}
		for _, m := range queued {
			r.announceQueues(ctx, m)
			r.say(ctx, m)
		}

		more, err := r.takeTurn(ctx)
		if err != nil || ctx.Err() != nil {
			return err
		}
		if !more && r.Pending() == 0 {
			return r.checkLastReply()
		}
		if limit := r.Settings().MaxTurns; r.turn+1 == limit {
			return fault.New(fault.MaxTurns, "the model was still working after %d turns", limit)
		}

		r.emit(ctx, &BeforeTurn{})
		if ctx.Err() != nil {
			return nil
		}
		prompts, queued = nil, r.dequeue(Steer)
		if !more && len(queued) == 0 {
			if queued = r.dequeue(FollowUp); len(queued) == 0 {
				return r.checkLastReply() // the queues were cleared meanwhile
			}
		}
	}
}

// takeTurn gets one reply and runs its calls. It reports whether the model has more to see.
func (r *run) takeTurn(ctx context.Context) (more bool, err error) {
	reply, err := r.reply(ctx)
	end := &TurnEnd{Index: r.turn, Message: reply, ToolResults: []*llm.Message{}}
	if reply.StopReason == llm.StopLength {
		r.cutOffs++
	} else {
		r.cutOffs = 0
	}
	if calls := reply.ToolCalls(); err == nil && len(calls) > 0 {
		end.ToolResults, more = r.runBatch(ctx, calls, r.cutOffs > 0)
		more = more && r.cutOffs < maxCutOffs
	} else if more = err == nil && 0 < r.cutOffs && r.cutOffs < maxCutOffs; more {
		note := llm.NewMessage(llm.RoleCustom, llm.Text(cutOffNote))
		note.CustomType = "pcop-cut-off"
		r.say(ctx, note)
	}
	r.emit(ctx, end)
	return more || end.Continue, err
}

// checkLastReply refuses to call a run finished whose last reply is not.
func (r *run) checkLastReply() error {
	if r.cutOffs == 0 {
		return nil
	}
	return fault.New(fault.Provider, "%s: %w", r.Settings().Model, ErrCutOff).
		WithHint("ask for less at a time, lower the thinking level, or raise the model's maxTokens in models.json")
}

// answered reports whether the model has had the last word.
func (r *run) answered() bool {
	history := r.History()
	return len(history) > 0 && history[len(history)-1].Role == llm.RoleAssistant
}

// say adds a whole message to the conversation.
func (r *run) say(ctx context.Context, m *llm.Message) *llm.Message {
	r.emit(ctx, &MessageStart{Message: m})
	return r.finish(ctx, m)
}

// finish adds a message that has had its MessageStart, and returns it as the hooks left it.
func (r *run) finish(ctx context.Context, m *llm.Message) *llm.Message {
	end := &MessageEnd{Message: m}
	r.emitting.Lock()
	defer r.emitting.Unlock()
	if err := r.hooks.handle(ctx, end); err != nil {
		r.stop(err)
	}
	r.Append(end.Message) // first, as whoever sees the event may ask for the history at once
	r.added = append(r.added, end.Message)
	r.hooks.Show(end)
	return end.Message
}

func (r *run) end(ctx context.Context, willRetry bool) {
	r.emit(ctx, &End{Messages: r.added, WillRetry: willRetry})
	r.added = nil
}

// emit sends an event, and stops the run if a handler fails.
func (r *run) emit(ctx context.Context, e Event) {
	if err := r.ask(ctx, e); err != nil {
		r.stop(err)
	}
}

func (r *run) ask(ctx context.Context, e Event) error {
	r.emitting.Lock()
	defer r.emitting.Unlock()
	return r.hooks.Emit(ctx, e)
}
