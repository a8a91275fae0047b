package extension

import (
	"context"

	"pcop/internal/llm"
	"pcop/internal/session"
)

// The hooks that may stop or take over something that the user asked for.

func (h *Host) beforeSwitch(ctx context.Context, e *session.BeforeSwitch) error {
	return h.emit(ctx, e.EventName(), e, &struct{ Cancel *bool }{&e.Cancel})
}

func (h *Host) beforeFork(ctx context.Context, e *session.BeforeFork) error {
	return h.emit(ctx, e.EventName(), e, &struct{ Cancel *bool }{&e.Cancel})
}

func (h *Host) beforeCompact(ctx context.Context, e *session.BeforeCompact) error {
	var outcome struct {
		Cancel     bool
		Compaction *session.Compaction
	}
	err := h.emit(ctx, e.EventName(), e, &outcome)
	if err == nil {
		e.Cancel, e.Compaction = outcome.Cancel, outcome.Compaction
	}
	return err
}

func (h *Host) beforeTree(ctx context.Context, e *session.BeforeTree) error {
	outcome := struct {
		Cancel  bool
		Summary *session.Summary
		session.MoveOptions
	}{MoveOptions: e.Move.MoveOptions}
	err := h.emit(ctx, e.EventName(), e, &outcome)
	if err == nil {
		e.Cancel, e.Summary, e.Move.MoveOptions = outcome.Cancel, outcome.Summary, outcome.MoveOptions
	}
	return err
}

func (h *Host) userBash(ctx context.Context, e *session.UserBash) error {
	var outcome struct{ Result *llm.BashRun }
	err := h.emit(ctx, e.EventName(), e, &outcome)
	if err == nil && outcome.Result != nil {
		e.Result = outcome.Result
		e.Result.Command, e.Result.ExcludeFromContext = e.Command, e.ExcludeFromContext
	}
	return err
}
