// Package retry makes model requests outlast outages and rate limits.
//
// [New] repeats one caller's failed requests. [Limit] is shared by all callers,
// and holds them back together when a provider is rate limited:
//
//	shared := retry.Limit(client)
//	mine := retry.New(shared, retry.DefaultPolicy)
package retry

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"pcop/internal/llm"
)

// A Policy says how often and how soon a request is repeated.
type Policy struct {
	Retries int           // after the first attempt
	Base    time.Duration // the first wait when the server names none; it doubles
	// MaxWait is the longest wait. If a server asks for more, the request fails
	// at once. Zero means no limit.
	MaxWait time.Duration
}

// DefaultPolicy retries three times, after about 1, 2 and 4 seconds.
var DefaultPolicy = Policy{Retries: 3, Base: time.Second, MaxWait: 5 * time.Minute}

const (
	maxBackoff = time.Minute
	// maxPassedOver ends a request that is refused for ever while others are
	// served, such as one that is larger than a minute's allowance.
	maxPassedOver = 30
)

type patienceKey struct{}

// WithPatience returns a context whose requests wait out outages and rate limits
// until deadline, however many retries that takes.
func WithPatience(ctx context.Context, deadline time.Time) context.Context {
	return context.WithValue(ctx, patienceKey{}, deadline)
}

// A Client repeats requests that fail for a passing reason. A reply with no text
// and no call is such a failure. It emits [llm.DeltaRetry] before each wait.
type Client struct {
	next   llm.Client
	policy Policy

	mu       sync.Mutex
	disabled bool
	aborted  chan struct{} // closed, and replaced, by Abort
}

// New returns a Client that sends requests through next. It is cheap: make one
// for each conversation that needs its own switches.
func New(next llm.Client, policy Policy) *Client {
	return &Client{next: next, policy: policy, aborted: make(chan struct{})}
}

// SetEnabled switches retries on or off. They start on.
func (c *Client) SetEnabled(on bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.disabled = !on
}

// Enabled reports whether retries are on.
func (c *Client) Enabled() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.disabled
}

// Abort makes each request that is now waiting to retry fail with its last error.
func (c *Client) Abort() {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.aborted)
	c.aborted = make(chan struct{})
}

// Stream implements [llm.Client].
func (c *Client) Stream(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Message, error) {
	var t tally
	t.patience, _ = ctx.Value(patienceKey{}).(time.Time)
	for {
		reply, err := c.next.Stream(ctx, req, emit)
		if err == nil && reply.StopReason != llm.StopLength && reply.Empty() {
			reply, err = reply.Fail(ctx, emptyReply(req.Model))
		}
		if err == nil || ctx.Err() != nil {
			return reply, err
		}

		c.mu.Lock()
		disabled, aborted := c.disabled, c.aborted
		c.mu.Unlock()
		delay, again := t.next(err, c.policy)
		if disabled || !again {
			if t.retries > 0 && retryable(err) != nil {
				return reply.Fail(ctx, fmt.Errorf("%w (tried %d times)", err, t.retries+1))
			}
			return reply, err
		}
		t.retries++
		emit(llm.Delta{Type: llm.DeltaRetry, Retry: &llm.Retry{
			Failed: reply, Attempt: t.retries, MaxAttempts: t.retries + max(t.left, 0), Delay: delay,
		}})
		select {
		case <-time.After(delay):
		case <-aborted:
			return llm.NewReply(req).Fail(ctx, err)
		case <-ctx.Done():
			return llm.NewReply(req).Fail(ctx, err)
		}
	}
}

func emptyReply(model *llm.Model) error {
	return &llm.Error{
		Kind: llm.KindTransient, Flawed: true,
		Message: model.String() + " gave an empty reply, with no text and no tool call",
		Advice:  "run it again, reword the task, or choose another model",
	}
}

// retryable returns the [llm.Error] in err if another attempt may succeed.
func retryable(err error) *llm.Error {
	if e, ok := errors.AsType[*llm.Error](err); ok && !e.Final && (e.Kind == llm.KindTransient || e.Kind == llm.KindRateLimit) {
		return e
	}
	return nil
}

// A tally is the record of one request's failures.
type tally struct {
	patience   time.Time
	retries    int
	strikes    int // outages and refusals that count against the policy
	flaws      int
	left       int // retries after the next one, for failures like the last
	passedOver int // refusals while the provider served others
	served     int // the provider's count of replies at the last refusal
}

// next records a failure, and says whether and when to try again.
func (t *tally) next(err error, policy Policy) (time.Duration, bool) {
	e := retryable(err)
	if e == nil {
		return 0, false
	}
	if e.Flawed {
		t.flaws++
		t.left = policy.Retries - t.flaws
		return 0, t.left >= 0
	}
	if r, ok := errors.AsType[*refusal](err); ok && r.served != t.served {
		t.served = r.served
		if t.passedOver++; t.passedOver <= maxPassedOver {
			t.strikes = 0
		}
	}
	t.strikes++
	t.left = policy.Retries - t.strikes

	delay := e.RetryAfter
	if delay == 0 {
		backoff := min(min(max(policy.Base, 0), maxBackoff)<<min(t.strikes-1, 16), maxBackoff)
		delay = backoff - rand.N(backoff/4+1)
	}
	if time.Now().Add(delay).Before(t.patience) {
		return delay, true
	}
	return delay, t.left >= 0 && (policy.MaxWait == 0 || e.RetryAfter <= policy.MaxWait)
}
