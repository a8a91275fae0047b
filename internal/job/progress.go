package job

import (
	"slices"
	"sync"
	"time"

	"pcop/internal/text"
)

// EventKind says what an [Event] is about.
type EventKind string

// The kinds of event.
const (
	EventStarted     EventKind = "started" // Text describes the plan
	EventStepStarted EventKind = "step_started"
	EventStepEnded   EventKind = "step_ended"
	EventItemEnded   EventKind = "item_ended"
	EventActivity    EventKind = "activity" // only the snapshot has news
	EventSetback     EventKind = "setback"  // a round failed, and the task goes on or ends
	EventWaiting     EventKind = "waiting"  // a request will be sent again
	EventWarning     EventKind = "warning"
	EventEnded       EventKind = "ended"
)

// An Event is something that happened in a job.
type Event struct {
	Kind    EventKind
	Name    string   // of the step or the item's file, if it is about one
	Text    string   // one plain line
	Outcome *Outcome // when a step or an item has ended
}

// A Snapshot is how a job stands.
type Snapshot struct {
	Job          string    `json:"-"`
	Kind         string    `json:"-"`
	Started      time.Time `json:"started"` // this run
	LastActivity time.Time `json:"last_activity"`
	Items        Counts    `json:"items,omitzero"` // of all bursts that have begun
	// Carried is how many of the items were done before this run, which says nothing of its pace.
	Carried   int      `json:"carried,omitempty"`
	Workers   []Worker `json:"workers,omitempty"`
	CostUSD   float64  `json:"cost_usd"`
	BudgetUSD float64  `json:"budget_usd,omitempty"`
}

// A Worker is a task under way.
type Worker struct {
	Name     string    `json:"name"`
	Activity string    `json:"activity"`
	Since    time.Time `json:"since"`

	task *task
}

// Counts sort a burst's items. They add up to its files.
type Counts struct {
	Changed   int `json:"changed"`
	Unchanged int `json:"unchanged"`
	Failed    int `json:"failed"`
	Pending   int `json:"pending"`
}

// Ended returns the number of items that are not pending.
func (c Counts) Ended() int { return c.Changed + c.Unchanged + c.Failed }

// Total returns the number of items.
func (c Counts) Total() int { return c.Ended() + c.Pending }

func (c *Counts) add(item Outcome) {
	switch item.itemStatus() {
	case ItemChanged:
		c.Changed++
	case ItemUnchanged:
		c.Unchanged++
	case string(Failed):
		c.Failed++
	default:
		c.Pending++
	}
}

// progress keeps the snapshot, and tells the listener of each change.
type progress struct {
	mu       sync.Mutex
	now      Snapshot
	listener func(Event, Snapshot)
}

func newProgress(r *Record, listener func(Event, Snapshot)) *progress {
	return &progress{now: Snapshot{Job: r.ID, Kind: r.Spec.Kind, Started: time.Now()}, listener: listener}
}

func (p *progress) snapshot() Snapshot {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.copy()
}

func (p *progress) copy() Snapshot {
	now := p.now
	now.Workers = slices.Clone(now.Workers)
	return now
}

// emit applies a change to the snapshot, if there is one, and sends the event.
func (p *progress) emit(e Event, change func(*Snapshot)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if change != nil {
		change(&p.now)
	}
	p.now.LastActivity = time.Now()
	if p.listener != nil {
		p.listener(e, p.copy())
	}
}

func (p *progress) update(change func(*Snapshot)) { p.emit(Event{Kind: EventActivity}, change) }

func (p *progress) announce(kind EventKind, name, message string) {
	const room = 400
	p.emit(Event{Kind: kind, Name: name, Text: text.Line(message, room)}, nil)
}

// doing sets a worker's activity, and adds the worker if it is new.
func (p *progress) doing(t *task, activity string) {
	const room = 120
	activity = text.Line(activity, room)
	p.update(func(s *Snapshot) {
		if i := slices.IndexFunc(s.Workers, func(w Worker) bool { return w.task == t }); i >= 0 {
			s.Workers[i].Activity = activity
		} else {
			s.Workers = append(s.Workers, Worker{Name: t.label, Activity: activity, Since: time.Now(), task: t})
		}
	})
}

func (p *progress) leave(t *task) {
	p.update(func(s *Snapshot) {
		s.Workers = slices.DeleteFunc(s.Workers, func(w Worker) bool { return w.task == t })
	})
}
