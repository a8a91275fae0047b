package ledger

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"pcop/internal/fault"
	"pcop/internal/llm"
	"pcop/internal/testkit/property"
)

// dollar needs at most $1, all of it output.
var dollar = Need{Model: "p/m", OutputRate: 0.001, Output: 1000, MinOutput: 1000}

func total(t rapid.TB, l Ledger) Total {
	all, _, err := l.Report("", "9999", func(*Row) string { return "" })
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func spend(t rapid.TB, a *Account, usd float64) error {
	hold, err := a.Reserve(context.Background(), dollar)
	if err != nil {
		return err
	}
	time.Sleep(time.Second)
	if err := a.Settle(hold, Charge{CostUSD: usd}); err != nil {
		t.Error(err)
	}
	return nil
}

func TestWorkersOfSeveralProcessesSpendUpToTheCapAndNoFurther(t *testing.T) {
	property.Check(t, func(rt *rapid.T) {
		l := In(t.TempDir())
		budget := float64(rapid.IntRange(1, 4).Draw(rt, "budget"))
		cost := rapid.SampledFrom([]float64{0.25, 0.5, 1}).Draw(rt, "cost")
		sameJob := rapid.Bool().Draw(rt, "sameJob")
		rapid.SyncTest(rt, func(rt *rapid.T) {
			var wg sync.WaitGroup
			var served atomic.Int64
			for _, job := range []string{"a", "b"} {
				terms := Terms{Job: job, JobUSD: 100, DayUSD: budget}
				if sameJob {
					terms = Terms{Job: "a", JobUSD: budget, DayUSD: 100}
				}
				a := l.Account(terms)
				defer a.Close()
				for range 3 {
					wg.Go(func() {
						for spend(rt, a, cost) == nil {
							served.Add(1)
						}
					})
				}
			}
			wg.Wait()
			if got := total(rt, l).CostUSD; got > budget || got <= budget-1 || got != float64(served.Load())*cost {
				rt.Fatalf("%d requests at $%v cost $%v under a cap of $%v", served.Load(), cost, got, budget)
			}
		})
	})
}

func TestAJobKeepsItsSpendingPastMidnight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, terms := In(t.TempDir()), Terms{Job: "j", Began: time.Now(), JobUSD: 2, DayUSD: 1}
		for day, want := range []fault.Reason{"", "", fault.Budget} {
			a := l.Account(terms)
			if got := fault.ReasonOf(spend(t, a, 1)); got != want {
				t.Errorf("day %d: reason %q, want %q", day, got, want)
			}
			a.Close()
			time.Sleep(24 * time.Hour)
		}
	})
}

func TestADeadProcessIsChargedItsReservationOnce(t *testing.T) {
	l := In(t.TempDir())
	a := l.Account(Terms{Job: "j", JobUSD: 5})
	if _, err := a.Reserve(t.Context(), dollar); err != nil {
		t.Fatal(err)
	}
	if got := total(t, l); got.Requests != 0 {
		t.Errorf("a live process's reservation was charged: %+v", got)
	}
	a.Close()
	for range 2 {
		if got := total(t, l); got.CostUSD != 1 || got.EstimatedUSD != 1 {
			t.Errorf("got %+v, want $1, estimated", got)
		}
	}
}

func TestATornLineLosesNoOtherRow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := In(t.TempDir())
		torn := `{"v":1,"kind":"request","cost_usd":2}` + "\n" + `{"v":1,"kind":"req`
		if err := os.MkdirAll(string(l), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(string(l), Day(time.Now())+".jsonl"), []byte(torn), 0o600); err != nil {
			t.Fatal(err)
		}
		a := l.Account(Terms{})
		defer a.Close()
		if err := spend(t, a, 0.5); err != nil || total(t, l).CostUSD != 2.5 {
			t.Errorf("got %+v, %v; want $2.50", total(t, l), err)
		}
	})
}

func meter(t *testing.T, terms Terms, price *llm.Price, next llm.ClientFunc) (*Meter, *llm.Request) {
	a := In(t.TempDir()).Account(terms)
	t.Cleanup(func() { a.Close() })
	m := &Meter{Next: next, Account: a, Warn: func(err error) { t.Error(err) }}
	m.Price = func(asked *llm.Model, _ string) *llm.Price { return asked.Price }
	return m, &llm.Request{Model: &llm.Model{Provider: "p", ID: "m", Price: price, MaxTokens: 100_000}, System: "12345678"}
}

func TestMeter(t *testing.T) {
	price := &llm.Price{Rates: llm.Rates{Input: 1, Output: 10}}
	for name, c := range map[string]struct {
		usage llm.Usage
		err   error
		want  Total
	}{
		"reported": {usage: llm.Usage{Input: 100, Output: 10}, want: Total{CostUSD: 200e-6, Requests: 1}},
		"missing":  {want: Total{CostUSD: 12e-6, EstimatedUSD: 12e-6, Requests: 1}},
		"billed":   {usage: llm.Usage{Input: 1, Output: 1, Billed: true, Cost: llm.Cost{Total: 3}}, want: Total{CostUSD: 3, Requests: 1}},
		"refused":  {err: &llm.Error{Status: 429}},
	} {
		m, req := meter(t, Terms{JobUSD: 5}, price, func(context.Context, *llm.Request, func(llm.Delta)) (*llm.Message, error) {
			return &llm.Message{Content: []llm.Block{llm.Text("four")}, Usage: c.usage}, c.err
		})
		reply, _ := m.Stream(t.Context(), req, func(llm.Delta) {})
		got := m.Account.Spent()
		if got.Requests != c.want.Requests || math.Abs(got.CostUSD-c.want.CostUSD)+math.Abs(got.EstimatedUSD-c.want.EstimatedUSD) > 1e-12 || reply.Usage.Cost.Total != got.CostUSD {
			t.Errorf("%s: got %+v, and %v in the reply; want %+v", name, got, reply.Usage.Cost.Total, c.want)
		}
	}
}

func TestASmallBudgetLowersTheOutputLimit(t *testing.T) {
	m, req := meter(t, Terms{JobUSD: 0.05}, &llm.Price{Rates: llm.Rates{Output: 10}},
		func(_ context.Context, req *llm.Request, _ func(llm.Delta)) (*llm.Message, error) {
			return &llm.Message{StopReason: llm.StopLength, Usage: llm.Usage{Input: 1, Output: req.MaxTokens}}, nil
		})
	_, err := m.Stream(t.Context(), req, func(llm.Delta) {})
	if spent := m.Account.Spent().CostUSD; fault.ReasonOf(err) != fault.Budget || spent > 0.05 || spent < 0.049 {
		t.Errorf("spent %v and got %v", spent, err)
	}
}

func TestAnUnpricedModelIsCappedInTokens(t *testing.T) {
	m, req := meter(t, Terms{JobUSD: 5}, nil, func(context.Context, *llm.Request, func(llm.Delta)) (*llm.Message, error) {
		return &llm.Message{Usage: llm.Usage{Input: 1, Output: 99_999}}, nil
	})
	var err error
	for i := 0; err == nil && i < 100; i++ {
		_, err = m.Stream(t.Context(), req, func(llm.Delta) {})
	}
	if got := m.Account.Spent(); fault.ReasonOf(err) != fault.Budget || got.UnpricedTokens != UnpricedTokens {
		t.Errorf("got %+v and %v", got, err)
	}
}

// The first bills are mostly for input, and say little of what a long reply costs.
func TestABudgetBindsAModelThatHasBillsAndNoPrice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent atomic.Int64
		m, req := meter(t, Terms{JobUSD: 5}, nil, func(_ context.Context, req *llm.Request, _ func(llm.Delta)) (*llm.Message, error) {
			usage := llm.Usage{Input: 500, Output: req.MaxTokens, Billed: true}
			if sent.Add(1) <= 2 {
				usage.Output = 2
			}
			usage.Cost.Total = float64(usage.Input)*15e-6 + float64(usage.Output)*75e-6
			time.Sleep(time.Millisecond)
			return &llm.Message{Usage: usage}, nil
		})
		req.Model.Provider, req.MaxTokens = "openrouter", 4096
		var workers sync.WaitGroup
		for range 50 {
			workers.Go(func() {
				var err error
				for err == nil {
					_, err = m.Stream(t.Context(), req, func(llm.Delta) {})
				}
			})
		}
		workers.Wait()
		if got := m.Account.Spent().CostUSD; got > 5 || got < 3 {
			t.Errorf("spent $%v of $5", got)
		}
	})
}

func TestARowThatCannotBeWrittenStillCountsAndFreesItsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := In(t.TempDir()).Account(Terms{Job: "j", JobUSD: 1.5})
		defer a.Close()
		hold, err := a.Reserve(t.Context(), dollar)
		if err != nil {
			t.Fatal(err)
		}
		p := a.pages[Day(time.Now())]
		writable := p.file
		if p.file, err = os.Open(writable.Name()); err != nil {
			t.Fatal(err)
		}
		if err := a.Settle(hold, Charge{CostUSD: 0.25}); fault.HintOf(err) == "" {
			t.Errorf("settling gave %v", err)
		}
		p.file.Close()
		p.file = writable

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := a.Reserve(ctx, dollar); err != nil || a.Spent().CostUSD != 0.25 {
			t.Errorf("got %v after %+v", err, a.Spent())
		}
	})
}

func FuzzPage(f *testing.F) {
	f.Add(`{"v":1,"kind":"reserve","process":"../p","id":1,"reserved_usd":2}` + "\n" + `{"v":1,"kind":"request","cost_usd":2}` + "\n{")
	f.Fuzz(func(t *testing.T, content string) {
		l := Ledger(t.TempDir())
		if err := os.WriteFile(filepath.Join(string(l), "2027-01-02.jsonl"), []byte(content+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if first, _, err := l.Report("", "9999", func(*Row) string { return "" }); err == nil && total(t, l).Requests != first.Requests {
			t.Errorf("a second reading differs from %+v", first)
		}
	})
}
