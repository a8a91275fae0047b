package native

import (
	"context"
	"fmt"

	"pcop/internal/llm"
)

const (
	firstLimit  = 4096
	limitGrowth = 4
)

// An outputLimit asks for modest replies, and sends a request again with more
// room if that cut one short. Every request reserves its worst case in the
// budget, so at the model's own limit only a few could run at once.
type outputLimit struct {
	next  llm.Client
	extra int // for the file that the task may rewrite
	grown int // the limit that last proved necessary
}

// expect makes room for a reply about a file of this many tokens.
func (o *outputLimit) expect(tokens int) { o.extra = tokens + tokens/2 }

// Stream implements [llm.Client].
func (o *outputLimit) Stream(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Message, error) {
	most := req.Model.MaxTokens
	if req.MaxTokens != 0 || most == 0 {
		return o.next.Stream(ctx, req, emit)
	}
	limited := *req
	for attempt := 1; ; attempt++ {
		limited.MaxTokens = min(most, max(o.grown, firstLimit+o.extra+thinkingRoom(req.Thinking)))
		reply, err := o.next.Stream(ctx, &limited, emit)
		if err != nil || reply.StopReason != llm.StopLength || limited.MaxTokens == most {
			return reply, err
		}
		o.grown = limited.MaxTokens * limitGrowth
		reply.StopReason, reply.ErrorMessage = llm.StopError, fmt.Sprintf("the reply needs more than %d tokens", limited.MaxTokens)
		emit(llm.Delta{Type: llm.DeltaRetry, Retry: &llm.Retry{Failed: reply, Attempt: attempt, MaxAttempts: attempt}})
	}
}

// thinkingRoom is what a level usually needs. Thinking counts against the output limit.
func thinkingRoom(level llm.Thinking) int {
	switch level {
	case llm.ThinkingMinimal, llm.ThinkingLow:
		return 1024
	case llm.ThinkingMedium:
		return 2048
	case llm.ThinkingHigh:
		return 8192
	case llm.ThinkingXHigh, llm.ThinkingMax:
		return 16384
	}
	return 0
}
