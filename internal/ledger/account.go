package ledger

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"pcop/internal/fault"
)

// Terms say whom requests are charged to, and what they may cost. Without
// either limit, requests are only recorded.
type Terms struct {
	Job     string // every process that names a job shares its budget; "" outside jobs
	Project string
	Began   time.Time // when the job first started, if that was before this process
	JobUSD  float64   // the most that the job, or else this process, may spend
	DayUSD  float64   // the most that all jobs may spend in a day
}

// An Account charges one process's requests. It is safe for concurrent use.
type Account struct {
	ledger  Ledger
	terms   Terms
	process string

	mu       sync.Mutex
	pages    map[string]*page
	presence *flock.Flock
	lastID   int
	spent    Total              // by this job
	byDay    map[string]float64 // by all jobs
	rates    map[string]float64 // by model, the most that a token was seen to cost
	settled  chan struct{}      // closed and replaced when this process settles a request
}

// Account returns an account on these terms. It touches no file until it is used.
func (l Ledger) Account(terms Terms) *Account {
	return &Account{
		ledger: l, terms: terms, process: rand.Text()[:12],
		pages: map[string]*page{}, rates: map[string]float64{}, byDay: map[string]float64{}, settled: make(chan struct{}),
	}
}

// Terms returns what the account was opened with.
func (a *Account) Terms() Terms { return a.terms }

func (a *Account) capped() bool { return a.terms.JobUSD > 0 || a.terms.DayUSD > 0 }

// Spent returns the job's total: earlier runs and delegates included, if it is capped.
func (a *Account) Spent() Total {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.spent
}

// Refresh reads what other processes have added, and returns what all jobs have spent today.
func (a *Account) Refresh() (today float64, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	day := Day(time.Now())
	err = a.upToDate(day, true, func(*page) error { return nil })
	return a.byDay[day], err
}

// Close ends the account. Anything still reserved will be charged as an estimate.
func (a *Account) Close() (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, p := range a.pages {
		err = errors.Join(err, p.file.Close())
	}
	if a.presence != nil {
		err = errors.Join(err, leave(a.presence))
	}
	clear(a.pages)
	a.presence = nil
	return err
}

// upToDate reads every page that counts, and then runs fn with today's still locked.
// It looks for dead processes in a page that is new to it, and in all if thorough.
func (a *Account) upToDate(today string, thorough bool, fn func(*page) error) error {
	if !a.capped() {
		return nil
	}
	if err := a.arrive(today); err != nil {
		return unwritable(err)
	}
	read := func(day string, then func(*page) error) error {
		p, err := a.page(day)
		if err != nil {
			return err
		}
		return p.locked(func() error {
			switch {
			case p.read == 0 && len(a.pages) == 1:
				err = a.readFirst(p)
			case p.read == 0 || thorough:
				err = a.ledger.catchUp(p, a.count)
			default:
				err = p.readOn(a.count)
			}
			if err != nil {
				return err
			}
			return then(p)
		})
	}
	for day := range a.pages {
		if day == today {
			continue
		}
		if err := read(day, func(*page) error { return nil }); err != nil {
			return unwritable(err)
		}
	}
	return unwritable(read(today, fn))
}

// arrive shows other processes that this one is alive, and opens the days on which its job has run.
func (a *Account) arrive(today string) error {
	if a.presence != nil {
		return nil
	}
	earlier, err := a.ledger.days(Day(cmp.Or(a.terms.Began, time.Now())), today)
	if err != nil {
		return err
	}
	for _, day := range append(earlier, today) {
		if _, err := a.page(day); err != nil {
			return err
		}
	}
	lock := a.ledger.presence(a.process)
	if err := lock.Lock(); err != nil {
		return err
	}
	a.presence = lock
	return nil
}

func (a *Account) page(day string) (*page, error) {
	if p := a.pages[day]; p != nil {
		return p, nil
	}
	p, err := a.ledger.open(day)
	if err == nil {
		a.pages[day] = p
	}
	return p, err
}

func (a *Account) owns(row *Row) bool {
	return row.Process == a.process || row.Job != "" && row.Job == a.terms.Job
}

func (a *Account) count(row *Row) {
	const cacheDiscount = 0.9 // the next request may miss the cache
	if a.owns(row) {
		a.spent.add(row)
	}
	if !row.Estimated && row.Sum() > 0 {
		a.rates[row.Model] = max(a.rates[row.Model], row.CostUSD/(float64(row.Sum())-cacheDiscount*float64(row.CacheRead)))
	}
	if row.Job != "" {
		a.byDay[Day(row.Time)] += row.CostUSD
	}
}

// unwritable explains an error of the file system; others pass through.
func unwritable(err error) error {
	if fault.ReasonOf(err) != fault.System {
		return err
	}
	return &fault.Error{
		Reason: fault.System, Err: fmt.Errorf("cannot record spending: %w", err),
		Advice: "make room on that disk, or point XDG_STATE_HOME at a folder that pcop may write to",
	}
}
