package display

import (
	"slices"
	"sync"
	"time"

	"pcop/internal/job"
	"pcop/internal/text"
)

// In a burst every worker meets the same outage, so waits are noted only this often.
const waitNoteEvery = 5 * time.Second

// A Feed holds a job's news until a front end draws it. The zero Feed is ready to use, from any goroutine.
type Feed struct {
	mu       sync.Mutex
	snap     job.Snapshot
	events   []job.Event // not yet noted
	lastWait time.Time
	warned   []string
}

// Show takes a job's news, as [job.Options.Progress]. It never waits for the terminal.
func (f *Feed) Show(e job.Event, snap job.Snapshot) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.snap = snap
	switch {
	case e.Kind == job.EventActivity:
		return
	case e.Kind == job.EventWaiting && time.Since(f.lastWait) < waitNoteEvery:
		return
	case e.Kind == job.EventWaiting:
		f.lastWait = time.Now()
	case e.Kind == job.EventWarning:
		f.warned = append(f.warned, e.Text)
	case e.Outcome != nil: // which the job goes on to change
		e.Outcome = &job.Outcome{Status: e.Outcome.Status}
	}
	f.events = append(f.events, e)
}

// Unnoted returns the warnings that no note has shown whole, which a summary has yet to.
func (f *Feed) Unnoted(warnings []string) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(warnings), func(w string) bool { return slices.Contains(f.warned, text.Line(w, len(w))) })
}

// Snapshot returns how the job stood at its latest event.
func (f *Feed) Snapshot() job.Snapshot {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.snap
}

// Notes returns the lines that the events since the last call leave for good.
func (f *Feed) Notes(look Look) (lines []string) {
	f.mu.Lock()
	snap, events := f.snap, f.events
	f.events = nil
	f.mu.Unlock()
	for _, e := range events {
		lines = append(lines, look.Note(e, snap)...)
	}
	return lines
}
