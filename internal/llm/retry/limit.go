package retry

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"pcop/internal/llm"
)

const (
	pauseStep = 2 * time.Second // with no word from the server, pauses last 2, 4, then 6 seconds
	maxSteps  = 3
	// longPause is the most that a request is held back with nobody told.
	longPause = 10 * time.Second
	// A concurrency that the provider was seen to bear is kept for minHold at
	// first, and twice as long each time that raising it draws another refusal.
	minHold, maxHold = 5 * time.Second, 2 * time.Minute
	// stagger puts a refused request behind those that were not sent, in case it
	// was refused for its own size.
	stagger = 20 * time.Millisecond
)

// Limit returns a Client that shares each provider's rate limit among all its
// callers. A refusal pauses every request to that provider, and lowers the
// number that run at once to the number still being served; that number then
// grows again with each reply.
//
// It repeats nothing itself: put a [Client] around it.
func Limit(next llm.Client) llm.Client {
	var gates sync.Map // provider name to *gate
	return llm.ClientFunc(func(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (reply *llm.Message, err error) {
		stored, _ := gates.LoadOrStore(req.Model.Provider, &gate{limit: math.MaxInt})
		g, _ := stored.(*gate)
		if err := g.enter(ctx); err != nil {
			return llm.NewReply(req).Fail(ctx, err)
		}
		entered := time.Now()
		defer func() { err = g.leave(entered, err) }()
		return next.Stream(ctx, req, emit)
	})
}

// A refusal is a rate-limit error that says how many replies the provider has
// given so far, so that a request is not blamed for waiting its turn.
type refusal struct {
	cause  llm.Error
	served int
}

func (r *refusal) Error() string { return r.cause.Error() }
func (r *refusal) Unwrap() error { return &r.cause }

// A gate admits requests to one provider, first come first served.
type gate struct {
	mu      sync.Mutex
	running int
	limit   int
	queue   []chan error // nil admits the waiter
	served  int

	cause  llm.Error // of the latest pause
	paused time.Time // when it began
	resume time.Time // when it ends
	steps  int       // pauses since the last reply
	hold   time.Duration
	grow   time.Time // when limit may rise again
}

func (g *gate) enter(ctx context.Context) error {
	turn := make(chan error, 1)
	g.mu.Lock()
	g.queue = append(g.queue, turn)
	g.admit()
	g.mu.Unlock()

	select {
	case err := <-turn:
		return err
	case <-ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if i := slices.Index(g.queue, turn); i >= 0 {
		g.queue = slices.Delete(g.queue, i, i+1)
	} else if <-turn == nil {
		g.running--
		g.admit()
	}
	return ctx.Err()
}

// admit lets in as many waiters as may run. The caller holds the lock.
func (g *gate) admit() {
	pause := time.Until(g.resume)
	if pause > longPause {
		g.turnAway()
	}
	for pause <= 0 && len(g.queue) > 0 && g.running < g.limit {
		g.running++
		g.queue[0] <- nil
		g.queue = g.queue[1:]
	}
}

// turnAway gives every waiter the latest refusal, as if it had been sent.
func (g *gate) turnAway() {
	for _, turn := range g.queue {
		turn <- g.refusal(0)
	}
	g.queue = nil
}

func (g *gate) refusal(extra time.Duration) error {
	r := &refusal{cause: g.cause, served: g.served}
	r.cause.RetryAfter = max(time.Until(g.resume), 1) + extra
	return r
}

// leave records how a request ended, and returns the error that its caller gets.
func (g *gate) leave(entered time.Time, err error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	defer g.admit()
	g.running--

	e, ok := errors.AsType[*llm.Error](err)
	switch {
	case err == nil:
		g.served++
		g.steps = 0
		if g.limit < math.MaxInt && !time.Now().Before(g.grow) {
			g.limit++
		}
		return nil
	case !ok || e.Kind != llm.KindRateLimit || e.Final:
		return err
	}

	g.pause(entered, e)
	g.limit = max(min(g.limit, g.running), 1)
	if g.running > 0 {
		g.grow = g.resume.Add(g.hold)
		return g.refusal(0)
	}
	// The provider serves nobody. That says nothing of the concurrency it bears,
	// and those in the queue would be refused too.
	g.grow = time.Time{}
	if len(g.queue) == 0 {
		return g.refusal(0)
	}
	g.turnAway()
	return g.refusal(stagger)
}

// pause starts a pause, or extends the one that began while the request was under way.
func (g *gate) pause(entered time.Time, cause *llm.Error) {
	now := time.Now()
	if entered.After(g.paused) {
		g.paused = now
		g.steps++
		g.hold = min(max(2*g.hold, minHold), maxHold)
	}
	delay := cause.RetryAfter
	if delay == 0 {
		delay = pauseStep * time.Duration(min(max(g.steps, 1), maxSteps))
	}
	g.cause = *cause
	if resume := now.Add(delay); resume.After(g.resume) {
		g.resume = resume
		time.AfterFunc(delay, func() {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.admit()
		})
	}
}
