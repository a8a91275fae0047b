package ledger

import (
	"cmp"
	"context"
	"math"
	"time"

	"pcop/internal/fault"
	"pcop/internal/text"
)

const (
	// UnpricedTokens caps a job on a model whose price is unknown.
	UnpricedTokens = 5_000_000
	// Where only its bills tell a model's price, output is taken to cost outputFactor
	// times the input, and until the first bill $600 a million tokens, as the dearest have.
	outputFactor = 8
	dearestRate  = 600e-6 / outputFactor
	// recheck is how often a request that waits for room looks at other processes.
	recheck = 50 * time.Millisecond
)

// A sum is an amount in each of the three things that are capped.
type sum struct {
	job, day float64
	tokens   int
}

// A Need is the worst case of a request: a fixed part, and an output limit that can be lowered.
type Need struct {
	Model       string
	Unpriced    bool
	Billed      bool // each reply comes with its cost, as at OpenRouter
	InputUSD    float64
	InputTokens int
	OutputRate  float64 // US dollars a token
	Output      int     // tokens wanted
	MinOutput   int     // fewer are not worth asking for
}

// A Hold is room in the budget for one request. It must be passed to [Account.Settle].
type Hold struct {
	Output int // the output limit that the budget allows
	row    Row
	limit  error // what lowered Output, if anything did
}

// Reserve makes room for a request. It waits while only requests in flight stand in the way.
func (a *Account) Reserve(ctx context.Context, need Need) (*Hold, error) {
	for waited := false; ; waited = true {
		hold, settled, err := a.tryReserve(need, waited)
		if hold != nil || err != nil {
			return hold, err
		}
		select {
		case <-settled:
		case <-time.After(recheck):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (a *Account) tryReserve(need Need, waited bool) (hold *Hold, settled <-chan struct{}, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lastID++
	row := Row{
		Kind: Reserve, Time: time.Now().Truncate(time.Millisecond), Process: a.process, ID: a.lastID,
		Job: a.terms.Job, Project: a.terms.Project, Model: need.Model, Unpriced: need.Unpriced,
	}
	if !a.capped() {
		return &Hold{Output: need.Output, row: row}, nil, nil
	}
	day := Day(row.Time)
	err = a.upToDate(day, waited, func(p *page) error {
		rate, known := a.rates[need.Model]
		guessed := need.Unpriced && need.Billed && !known
		if guessed {
			rate = dearestRate
		}
		if need.Unpriced {
			need.InputUSD, need.OutputRate = rate*float64(need.InputTokens), rate*outputFactor
		}
		used := sum{a.spent.CostUSD, a.byDay[day], a.spent.UnpricedTokens}
		output, limit := a.affordable(need, used)
		if guessed && limit != nil {
			limit = fault.New(fault.Budget, "%w: %s has no known price, so the dearest is assumed", limit, need.Model).
				WithHint("give its price under `prices` in config.yaml, or raise the budget")
		}
		if output < need.MinOutput {
			return limit
		}
		if now, _ := a.affordable(need, a.withHolds(used, day)); now < output {
			return nil
		}
		row.ReservedUSD, row.ReservedTokens = need.InputUSD+need.OutputRate*float64(output), need.InputTokens+output
		if err := p.write(row); err != nil {
			return err
		}
		hold = &Hold{Output: output, row: row, limit: limit}
		return p.readOn(a.count)
	})
	return hold, a.settled, err
}

// affordable returns how much of the wanted output fits beside what is used, and the limit if not all does.
func (a *Account) affordable(need Need, used sum) (output int, limit error) {
	output = need.Output
	fit := func(left float64, why func() *fault.Error) {
		if left < need.InputUSD+need.OutputRate*float64(output) {
			output, limit = int(math.Max((left-need.InputUSD)/cmp.Or(need.OutputRate, 1), -1)), why()
		}
	}
	free := need.InputUSD == 0 && need.OutputRate == 0 && !need.Unpriced
	if !free && a.terms.JobUSD > 0 {
		fit(a.terms.JobUSD-used.job, func() *fault.Error {
			return overBudget("the budget", a.terms.JobUSD, used.job).WithHint("raise it with --budget")
		})
	}
	if !free && a.terms.DayUSD > 0 {
		fit(a.terms.DayUSD-used.day, func() *fault.Error {
			return overBudget("today's budget for all jobs", a.terms.DayUSD, used.day).
				WithHint("go on tomorrow, or raise budget.day in config.yaml")
		})
	}
	if left := UnpricedTokens - used.tokens - need.InputTokens; need.Unpriced && left < output {
		output, limit = left, fault.New(fault.Budget, "%s has no known price, and its next request would pass the %d million tokens that a job may then use", need.Model, UnpricedTokens/1_000_000).
			WithHint("give its price under `prices` in config.yaml")
	}
	return output, limit
}

func overBudget(name string, limit, spent float64) *fault.Error {
	return fault.New(fault.Budget, "%s of %s cannot cover the next request (%s is spent)", name, text.Dollars(limit), text.Dollars(spent))
}

func (a *Account) withHolds(used sum, day string) sum {
	for _, p := range a.pages {
		for _, held := range p.holds {
			if a.owns(held) {
				used.job += held.ReservedUSD
				if held.Unpriced {
					used.tokens += held.ReservedTokens
				}
			}
			if held.Job != "" && Day(held.Time) == day {
				used.day += held.ReservedUSD
			}
		}
	}
	return used
}

// A Charge is what a request used. The zero Charge is for a request that was refused.
type Charge struct {
	Model string // if another answered than was asked for
	Tokens
	CostUSD   float64
	Estimated bool
	Priced    bool // the provider gave the cost, although the model has no known price
}

// Settle replaces a hold with what its request used.
func (a *Account) Settle(hold *Hold, charge Charge) error {
	row := hold.row
	row.Kind, row.ReservedUSD, row.ReservedTokens = Release, 0, 0
	if charge != (Charge{}) {
		row.Kind, row.Model, row.Unpriced = Request, cmp.Or(charge.Model, row.Model), row.Unpriced && !charge.Priced
		row.Tokens, row.CostUSD, row.Estimated = charge.Tokens, charge.CostUSD, charge.Estimated
	} else if !a.capped() {
		return nil
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	close(a.settled)
	a.settled = make(chan struct{})
	p, err := a.page(Day(row.Time))
	if err == nil {
		err = p.locked(func() error {
			if err := p.write(row); err != nil || !a.capped() {
				return err
			}
			return p.readOn(a.count)
		})
	}
	if err != nil || !a.capped() {
		a.count(&row)
	}
	if p != nil {
		p.holds.apply(&row) // or one that could not be written would stand in the way for ever
	}
	return unwritable(err)
}
