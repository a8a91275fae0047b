package retry_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pcop/internal/llm"
	"pcop/internal/llm/retry"
)

var (
	outage  = &llm.Error{Kind: llm.KindTransient, Message: "down"}
	refused = &llm.Error{Kind: llm.KindRateLimit, Message: "slow down"}
	// errEmpty makes a provider answer with thinking only.
	errEmpty = errors.New("empty")
)

func provider(serve func(*llm.Request) error) llm.Client {
	return llm.ClientFunc(func(ctx context.Context, req *llm.Request, _ func(llm.Delta)) (*llm.Message, error) {
		reply := llm.NewReply(req)
		reply.StopReason, reply.Content = llm.StopEnd, []llm.Block{{Type: llm.BlockThinking, Text: "hm"}}
		switch err := serve(req); {
		case err == nil:
			reply.Content = append(reply.Content, llm.Text("done"))
		case !errors.Is(err, errEmpty):
			return reply.Fail(ctx, err)
		}
		return reply, nil
	})
}

func always(err error) llm.Client { return provider(func(*llm.Request) error { return err }) }

// until returns a provider that fails with err for the time d.
func until(d time.Duration, err error) llm.Client {
	end := time.Now().Add(d)
	return provider(func(*llm.Request) error {
		if time.Now().Before(end) {
			return err
		}
		return nil
	})
}

func stack(c llm.Client) *retry.Client { return retry.New(retry.Limit(c), retry.DefaultPolicy) }

// ask sends one request, and returns the waits that were announced.
func ask(ctx context.Context, c llm.Client, name string) (waits []time.Duration, err error) {
	reply, err := c.Stream(ctx, &llm.Request{Model: &llm.Model{Provider: name}}, func(d llm.Delta) { waits = append(waits, d.Retry.Delay) })
	if reply.Failed() != (err != nil) {
		panic(fmt.Sprintf("stop reason %s with error %v", reply.StopReason, err))
	}
	return waits, err
}

// burst sends items requests, workers at a time, and counts those that fail.
func burst(t *testing.T, c llm.Client, workers, items int) (failed int, took time.Duration) {
	var (
		wg             sync.WaitGroup
		taken, failing atomic.Int32
	)
	start := time.Now()
	for range workers {
		wg.Go(func() {
			for int(taken.Add(1)) <= items {
				if _, err := ask(t.Context(), c, "acme"); err != nil {
					failing.Add(1)
				}
			}
		})
	}
	wg.Wait()
	return int(failing.Load()), time.Since(start)
}

func TestWhatIsRetriedAndAfterHowLong(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		err   error
		waits []time.Duration // to the second
	}{
		"outage":          {outage, []time.Duration{s, 2 * s, 4 * s}},
		"rate limit":      {refused, []time.Duration{2 * s, 4 * s, 6 * s}},
		"server's delay":  {&llm.Error{Kind: llm.KindRateLimit, RetryAfter: 40 * s}, []time.Duration{40 * s, 40 * s, 40 * s}},
		"an hour's delay": {&llm.Error{Kind: llm.KindRateLimit, RetryAfter: time.Hour}, nil},
		"told not to":     {&llm.Error{Kind: llm.KindTransient, Final: true}, nil},
		"empty":           {errEmpty, []time.Duration{0, 0, 0}},
		"quota":           {&llm.Error{Kind: llm.KindQuota}, nil},
		"overflow":        {&llm.Error{Kind: llm.KindOverflow}, nil},
		"not a model's":   {errors.New("over budget"), nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			waits, err := ask(t.Context(), stack(always(c.err)), "acme")
			near := func(got, want time.Duration) bool { return got <= want && got >= want*3/4 }
			if err == nil || !slices.EqualFunc(waits, c.waits, near) {
				t.Errorf("%s: waited %v, want %v; error %v", name, waits, c.waits, err)
			}
			if kind := llm.KindOf(c.err); kind != "" && llm.KindOf(err) != kind {
				t.Errorf("%s: the error lost its kind: %v", name, err)
			}
		})
	}
}

func TestPatienceOutlastsOutagesButNotEmptyReplies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			err     error
			lasts   time.Duration
			success bool
		}{{outage, 50 * time.Minute, true}, {refused, 50 * time.Minute, true}, {outage, 2 * time.Hour, false}, {errEmpty, time.Minute, false}} {
			ctx := retry.WithPatience(t.Context(), time.Now().Add(time.Hour))
			if _, err := ask(ctx, stack(until(c.lasts, c.err)), "acme"); (err == nil) != c.success {
				t.Errorf("%v for %v: %v", c.err, c.lasts, err)
			}
		}
	})
}

func TestAWaitCanBeCutShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, start := stack(always(outage)), time.Now()
		c.Abort() // with nobody waiting, this does nothing
		time.AfterFunc(time.Millisecond, c.Abort)
		if waits, err := ask(t.Context(), c, "acme"); !errors.Is(err, outage) || len(waits) != 1 {
			t.Errorf("aborted: %v, %v", waits, err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := ask(ctx, c, "acme"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("cancelled: %v", err)
		}
		c.SetEnabled(false)
		if waits, _ := ask(t.Context(), c, "acme"); waits != nil || time.Since(start) != 2*time.Millisecond {
			t.Errorf("switched off: waited %v, and %v in all", waits, time.Since(start))
		}
	})
}

func TestAProviderThatServesFiveAtATime(t *testing.T) {
	for _, latency := range []time.Duration{500 * time.Millisecond, time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			slots := make(chan struct{}, 5)
			failed, took := burst(t, stack(provider(func(*llm.Request) error {
				time.Sleep(10 * time.Millisecond)
				select {
				case slots <- struct{}{}:
					time.Sleep(latency)
					<-slots
					return nil
				default:
					return refused
				}
			})), 50, 500)
			if ideal := 100 * latency; failed != 0 || took > ideal*13/10 {
				t.Errorf("%d failed, in %v; the ideal is %v", failed, took, ideal)
			}
		})
	}
}

func TestConcurrencyRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		end := time.Now().Add(5 * time.Second)
		failed, took := burst(t, stack(provider(func(*llm.Request) error {
			if time.Now().Before(end) {
				return refused
			}
			time.Sleep(time.Second)
			return nil
		})), 50, 1000)
		if failed != 0 || took > 35*time.Second { // 6 s of pauses and 20 s of work
			t.Errorf("%d failed, in %v", failed, took)
		}
	})
}

func TestAllFailSoonWhenNobodyIsServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent atomic.Int32
		failed, took := burst(t, stack(provider(func(*llm.Request) error {
			sent.Add(1)
			time.Sleep(10 * time.Millisecond)
			return refused
		})), 50, 50)
		if failed != 50 || took > 30*time.Second || sent.Load() > 60 {
			t.Errorf("%d failed, in %v, after %d requests", failed, took, sent.Load())
		}
	})
}

func TestAPauseHoldsBackOnlyItsProvider(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, start := retry.Limit(until(time.Nanosecond, refused)), time.Now()
		_, _ = ask(t.Context(), c, "acme")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := ask(ctx, c, "acme"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("during the pause: %v", err)
		}
		for _, want := range []struct {
			name string
			at   time.Duration
		}{{"other", time.Second}, {"acme", 2 * time.Second}} {
			if _, err := ask(t.Context(), c, want.name); err != nil || time.Since(start) != want.at {
				t.Errorf("%s: %v after %v", want.name, err, time.Since(start))
			}
		}
	})
}
