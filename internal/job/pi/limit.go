package pi

import (
	"context"
	"errors"
	"time"

	"pcop/internal/job/engine"
	"pcop/internal/llm"
	"pcop/internal/llm/retry"
)

// A limit holds back every Pi of a job when a provider has refused one of them.
type limit struct{ shared llm.Client }

// senderKey holds, in a request's context, the [llm.Client] of the Pi that it came from.
type senderKey struct{}

func newLimit() limit {
	return limit{retry.Limit(llm.ClientFunc(func(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Message, error) {
		return ctx.Value(senderKey{}).(llm.Client).Stream(ctx, req, emit)
	}))}
}

// send gives req to next in its turn, and only once: a retry is Pi's to ask for.
func (l limit) send(ctx context.Context, next llm.Client, req *llm.Request, monitor engine.Monitor) (*llm.Message, error) {
	sent := false
	ctx = context.WithValue(ctx, senderKey{}, llm.ClientFunc(func(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Message, error) {
		sent = true
		return next.Stream(ctx, req, emit)
	}))
	for {
		reply, err := l.shared.Stream(ctx, req, func(llm.Delta) {})
		turnedAway, ok := errors.AsType[*llm.Error](err)
		if sent || !ok || ctx.Err() != nil {
			return reply, err
		}
		monitor.Waiting(turnedAway.Message)
		select {
		case <-time.After(turnedAway.RetryAfter):
		case <-ctx.Done():
			return reply, context.Cause(ctx)
		}
	}
}
