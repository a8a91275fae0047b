package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"pcop/internal/agent"
	"pcop/internal/llm"
	"pcop/internal/session"
)

// ErrCancelled is returned by a session operation that a hook refused.
var ErrCancelled = errors.New("an extension cancelled it")

// ErrNothingToCompact is returned by [Harness.Compact] when all messages are recent ones.
var ErrNothingToCompact = errors.New("nothing to compact: the conversation is too short")

// A compaction is one attempt to make room.
type compaction struct {
	reason       session.Trigger
	limits       session.Limits
	instructions string
}

// AutoCompaction reports whether the conversation is compacted when it fills the window.
func (h *Harness) AutoCompaction() bool { return h.autoCompaction.Load() }

// SetAutoCompaction switches that on or off.
func (h *Harness) SetAutoCompaction(on bool) { h.autoCompaction.Store(on) }

// Compacting reports whether a summary is being written.
func (h *Harness) Compacting() bool { return h.compacting.Load() }

// Compact stops any work, and replaces all but the recent messages with a
// summary. instructions, if any, say what that should keep. Messages that are
// queued meanwhile wait for the next run.
func (h *Harness) Compact(ctx context.Context, instructions string) (*session.Compaction, error) {
	if err := h.ready(ctx); err != nil {
		return nil, err
	}
	ctx, w, err := h.takeOver(ctx)
	if err != nil {
		return nil, err
	}
	defer w.end()
	return h.compact(ctx, compaction{session.Manual, h.limits(h.Model().ContextWindow), instructions})
}

func (h *Harness) limits(window int) session.Limits {
	settings := h.Project.Settings.Compaction
	own := settings.ModelOverrides[h.Model().String()]
	return session.LimitsFor(window, cmp.Or(own.ReserveTokens, settings.ReserveTokens), cmp.Or(own.KeepRecentTokens, settings.KeepRecentTokens))
}

// installCompaction checks the size before each request of a run but the first.
func (h *Harness) installCompaction() {
	h.SetAutoCompaction(h.Project.Settings.Compaction.Enabled)
	agent.Last(&h.Hooks, func(ctx context.Context, _ *agent.BeforeTurn) error {
		h.makeRoom(ctx, 0)
		return nil
	})
}

// makeRoom compacts if the context, with coming more tokens, is over the
// threshold. A failure is only reported: the request may well still fit.
func (h *Harness) makeRoom(ctx context.Context, coming int) {
	limits := h.limits(h.Model().ContextWindow)
	full := func() bool {
		tokens, _ := h.Session().Context().Tokens()
		return tokens+coming > limits.Room()
	}
	if !h.AutoCompaction() || !limits.Enabled || ctx.Err() != nil || !full() {
		return
	}
	if h.clipResults(ctx, limits) && !full() || h.compactionFailed.Load() {
		return
	}
	_, err := h.compact(ctx, compaction{reason: session.Threshold, limits: limits})
	// Not tried again in this run, or every turn would pay for it.
	h.compactionFailed.Store(err != nil && !errors.Is(err, ErrNothingToCompact))
}

// clipResults shortens the last tool results if they alone take half the room,
// and reports whether it did.
func (h *Harness) clipResults(ctx context.Context, limits session.Limits) bool {
	edits, err := h.Session().ClipResults(max(limits.Room(), limits.Window/2) / 2)
	h.announceEdits(ctx, err, edits...)
	return len(edits) > 0
}

// announceEdits brings context edits into the conversation. They hold in memory
// even if err says that they are not stored yet.
func (h *Harness) announceEdits(ctx context.Context, err error, edits ...*session.Entry) {
	if err != nil {
		h.Project.Warn(err.Error())
	}
	for _, edit := range edits {
		h.tell(ctx, &session.EntryAppended{Entry: edit})
	}
	if len(edits) > 0 {
		h.load(h.Session())
	}
}

// recoverFromOverflow makes room after a run that ended with err, and reports
// whether the request should be sent again. That is done once for a request:
// *retried notes how many entries the session had at the last time, if any.
func (h *Harness) recoverFromOverflow(ctx context.Context, err error, retried *int) bool {
	if llm.KindOf(err) != llm.KindOverflow || !h.AutoCompaction() || ctx.Err() != nil {
		return false
	}
	s := h.Session()
	answer := func(e *session.Entry) bool { return e.Role() == llm.RoleAssistant && !e.Message().Failed() }
	if *retried > 0 && !slices.ContainsFunc(s.Entries()[*retried:], answer) {
		h.endCompaction(ctx, session.Overflow, false, errors.New("the conversation is still too long after it was compacted"))
		return false
	}
	*retried = len(s.Entries())
	c := s.Context()
	tokens, _ := c.Tokens()
	if last := len(c.Messages) - 1; last >= 0 && c.Messages[last].Failed() {
		edit, err := s.Hide(c.Sources[last].ID)
		h.announceEdits(ctx, err, edit)
	}
	// The provider has just shown that its window is below this many tokens, whatever the catalog says.
	const smallestWindow = 4096
	limits := h.limits(min(cmp.Or(h.Model().ContextWindow, tokens), max(tokens, smallestWindow)))
	clipped := h.clipResults(ctx, limits)
	_, err = h.compact(ctx, compaction{reason: session.Overflow, limits: limits})
	return err == nil || clipped && errors.Is(err, ErrNothingToCompact)
}

// compact runs one compaction, with its events.
func (h *Harness) compact(ctx context.Context, c compaction) (*session.Compaction, error) {
	before := &session.BeforeCompact{
		Branch: h.Session().Branch(), Instructions: c.instructions, Reason: c.reason, WillRetry: c.reason == session.Overflow,
	}
	before.Plan = session.PlanCompaction(before.Branch, c.limits)
	if before.Plan == nil && c.reason != session.Manual {
		return nil, ErrNothingToCompact
	}
	h.compacting.Store(true)
	h.tell(ctx, &session.CompactionStart{Reason: c.reason})
	result, err := h.summarize(ctx, before)
	if err == nil {
		err = h.adopt(ctx, before, result)
	}
	h.compacting.Store(false)
	if err != nil {
		h.endCompaction(ctx, c.reason, before.Compaction != nil, err)
		return nil, err
	}
	h.tell(ctx, &session.CompactionEnd{Reason: c.reason, Result: result, WillRetry: before.WillRetry})
	return result, nil
}

// summarize gets a compaction from the hooks, or else from the model.
func (h *Harness) summarize(ctx context.Context, before *session.BeforeCompact) (*session.Compaction, error) {
	if before.Plan == nil {
		return nil, ErrNothingToCompact
	}
	if err := h.Hooks.Emit(ctx, before); err != nil {
		return nil, err
	}
	switch {
	case before.Cancel:
		return nil, ErrCancelled
	case before.Compaction != nil && before.Compaction.Text == "":
		return nil, errors.New("an extension gave an empty summary")
	case before.Compaction != nil:
		return before.Compaction, nil
	}
	model := *h.Model()
	model.ContextWindow = before.Plan.Limits.Window
	summarizer, done := h.summarizer(ctx, &model, &session.SummaryAttempt{Source: "compaction", Reason: before.Reason})
	defer done()
	return summarizer.Compact(ctx, before.Plan, before.Instructions, !h.opts.Chat)
}

// adopt puts a compaction into the session and the conversation.
func (h *Harness) adopt(ctx context.Context, before *session.BeforeCompact, result *session.Compaction) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	s, fromHook := h.Session(), before.Compaction != nil
	entry, err := s.AppendCompaction(result, fromHook)
	result.TokensAfter, _ = h.load(s).Tokens()
	if err == nil {
		h.tell(ctx, &session.Compacted{Entry: entry, FromExtension: fromHook, Reason: before.Reason, WillRetry: before.WillRetry})
	}
	return err
}

// endCompaction reports a compaction that left the conversation as it was.
func (h *Harness) endCompaction(ctx context.Context, reason session.Trigger, fromHook bool, err error) {
	end := &session.CompactionEnd{Reason: reason, Aborted: ctx.Err() != nil || errors.Is(err, ErrCancelled)}
	if !end.Aborted {
		end.ErrorMessage = fmt.Sprintf("Compaction failed: %v", err)
	}
	h.tell(ctx, end)
	h.tell(ctx, &session.CompactFailed{Reason: reason, ErrorMessage: end.ErrorMessage, Aborted: end.Aborted, FromExtension: fromHook})
}

// summarizer returns a Summarizer whose retries become events. Call done after using it.
func (h *Harness) summarizer(ctx context.Context, model *llm.Model, attempt *session.SummaryAttempt) (_ session.Summarizer, done func()) {
	retried, waiting := false, false
	emit := func(d llm.Delta) {
		if waiting {
			h.tell(ctx, attempt)
		}
		if waiting = d.Type == llm.DeltaRetry; waiting {
			retried = true
			h.tell(ctx, &session.SummaryRetry{
				Attempt: d.Retry.Attempt, MaxAttempts: d.Retry.MaxAttempts,
				DelayMS: d.Retry.Delay.Milliseconds(), ErrorMessage: d.Retry.Failed.ErrorMessage,
			})
		}
	}
	return session.Summarizer{Client: h.client, Model: model, Emit: emit}, func() {
		if retried {
			h.tell(ctx, &session.SummaryRetryEnd{})
		}
	}
}

// tell emits an event about something that has happened, and that no handler can take back.
func (h *Harness) tell(ctx context.Context, e agent.Event) {
	if err := h.conclude(ctx, e); err != nil {
		h.Project.Warn(fmt.Sprintf("%s: %v", e.EventName(), err))
	}
}
