package harness

import (
	"context"
	"errors"
	"sync/atomic"

	"pcop/internal/fault"
)

// ErrBusy is returned by what needs the conversation to itself, while something else has it.
var ErrBusy = errors.New("the agent is still working; steer it, queue a follow-up, or abort it first")

// ErrAborted is in the chain of the error of work that [Harness.Abort] stopped.
var ErrAborted = errors.New("aborted")

// work is whatever has the conversation to itself: a run, a compaction or a move in its tree.
type work struct {
	h      *Harness
	cancel context.CancelCauseFunc
	done   chan struct{}
	isRun  atomic.Bool
}

// claim starts work, unless there is some already. The context ends at an abort.
func (h *Harness) claim(ctx context.Context) (context.Context, *work, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.work != nil {
		return nil, nil, ErrBusy
	}
	ctx, cancel := context.WithCancelCause(ctx)
	h.work = &work{h: h, cancel: cancel, done: make(chan struct{})}
	return ctx, h.work, nil
}

// takeOver is claim for work that replaces whatever is going on.
func (h *Harness) takeOver(ctx context.Context) (context.Context, *work, error) {
	for ctx.Err() == nil {
		if workCtx, w, err := h.claim(ctx); err == nil {
			return workCtx, w, nil
		}
		h.Abort()
		h.Wait(ctx)
	}
	return nil, nil, context.Cause(ctx)
}

// release makes the conversation idle, so that other work may start.
func (w *work) release() {
	w.h.mu.Lock()
	defer w.h.mu.Unlock()
	if w.h.work == w {
		w.h.work = nil
		w.h.recordHeld()
	}
}

// end releases w, and wakes those who wait for it.
func (w *work) end() {
	w.release()
	w.cancel(nil)
	close(w.done)
}

func (h *Harness) current() *work {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.work
}

// Busy reports whether the conversation is working.
func (h *Harness) Busy() bool { return h.current() != nil }

// Running reports whether that work is a run, which alone takes up queued messages.
func (h *Harness) Running() bool {
	w := h.current()
	return w != nil && w.isRun.Load()
}

// Abort stops the current work, if any, without waiting. Queued messages stay.
func (h *Harness) Abort() {
	if w := h.current(); w != nil {
		w.cancel(&fault.Error{Reason: fault.Interrupted, Err: ErrAborted})
	}
}

// Wait returns when the conversation is idle, or ctx has ended.
func (h *Harness) Wait(ctx context.Context) {
	for w := h.current(); w != nil && ctx.Err() == nil; w = h.current() {
		select {
		case <-w.done:
		case <-ctx.Done():
		}
	}
}
