package workspace

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pcop/internal/focus"
	"pcop/internal/paths"
)

// While a span is open the log's time is kept fresh, so that after a crash it
// tells when the process died.
const (
	pulseEvery = 250 * time.Millisecond
	pulseSlack = time.Second
)

// ErrProtected is in the chain of the error for a write to a protected path.
var ErrProtected = errors.New("it is protected, and must stay as it is")

// An Actor is one piece of work in a [Tree]. It is safe for concurrent use.
type Actor struct {
	tree           *Tree
	owner          string
	scope, protect *focus.Matcher

	checked  int      // changes before this one are past [Actor.Enforce]
	restored []string // protected paths put back since then
}

// A span is a time in which an actor writes one file or runs a command.
type span struct {
	ID      int            `json:"id"`
	Owner   string         `json:"owner"`
	Time    time.Time      `json:"time"`
	Write   name           `json:"write,omitempty"`
	Before  Version        `json:"before,omitzero"` // of the file to be written
	Scope   *focus.Matcher `json:"scope,omitempty"`
	Protect *focus.Matcher `json:"protect,omitempty"`

	actor *Actor // nil if a dead process opened it
	check bool
	until time.Time // set if a dead process opened it
}

// Actor returns an actor whose changes are recorded under owner, which must not
// be empty. Its commands own what changes in scope, or anywhere if that is
// empty. It must leave alone the paths in protect, git's hooks and the git
// config that runs commands.
func (t *Tree) Actor(owner string, scope, protect *focus.Matcher) *Actor {
	t.mu.Lock()
	defer t.mu.Unlock()
	return &Actor{tree: t, owner: owner, scope: scope, protect: protect, checked: len(t.changes)}
}

// covers reports whether a command's span would own a change to an absolute path.
func (s *span) covers(file string) bool {
	return s.Scope.Empty() || s.Scope.Match(file) || s.Protect.Match(file)
}

// BeginWrite saves the file at an absolute path, which the actor is about to
// write, create or remove. Call end afterwards, whether or not that worked.
// After an error the file must be left alone.
func (a *Actor) BeginWrite(file string) (end func() error, err error) {
	t := a.tree
	p := t.key(paths.Real(file))
	if slices.Contains(strings.Split(p, "/"), paths.Workspace) {
		return func() error { return nil }, nil
	}
	s, touched, err := a.openWrite(p)
	if err != nil {
		return nil, fmt.Errorf("preparing to write %s: %w", p, err)
	}
	end = t.ending(s, func() error { return t.syncPaths(s, touched...) })
	if err := t.flush(); err != nil {
		return nil, errors.Join(err, end())
	}
	t.beat() // the flush may have taken long
	return end, nil
}

// openWrite also returns the paths to look at afterwards.
func (a *Actor) openWrite(p string) (s *span, touched []string, err error) {
	t := a.tree
	t.mu.Lock()
	defer t.mu.Unlock()
	if a.protects(p) {
		return nil, nil, ErrProtected
	}
	touched = []string{p}
	if top := t.firstUnwatched(p); !t.scanned {
		err = t.sync(nil)
	} else if top != "" {
		err = t.syncPaths(nil, top) // it may have been made since the last scan
	}
	if err != nil {
		return nil, nil, err
	}
	if !t.watched(path.Dir(p)) {
		t.watchByName(p)
	}
	if top := t.firstUnwatched(p); top != "" {
		touched = []string{top, p} // the write may make this folder
	}
	if err := t.syncPaths(nil, p); err != nil {
		return nil, nil, err
	}
	if err := t.remember(p, t.saved, noLimit); err != nil {
		return nil, nil, err
	}
	before := t.entries[p].version()
	if before.isFile() && !t.saved.has(before.Sum) {
		return nil, nil, errSource
	}
	s = &span{Owner: a.owner, Write: name(p), Before: before, actor: a}
	return s, touched, t.openSpan(s)
}

// firstUnwatched returns the topmost folder above p that scans do not enter. It
// is "" if there is none, and outside the root.
func (t *Tree) firstUnwatched(p string) (top string) {
	for dir := path.Dir(p); !filepath.IsAbs(dir) && !t.watched(dir); dir = path.Dir(dir) {
		top = dir
	}
	return top
}

// watchByName starts to watch a path that scans do not reach, as it stands now.
func (t *Tree) watchByName(p string) {
	if !t.loose[p] {
		t.loose[p] = true
		t.begin(true)
		t.visit(p)
	}
}

// BeginCommand prepares for a command that the actor is about to run. Call end
// once it has exited. After an error the command must not run.
func (a *Actor) BeginCommand() (end func() error, err error) { return a.beginCommand(false) }

// BeginCheck is [Actor.BeginCommand] for a command that the user wrote, which
// is the last to be suspected when a protected path changes.
func (a *Actor) BeginCheck() (end func() error, err error) { return a.beginCommand(true) }

func (a *Actor) beginCommand(check bool) (end func() error, err error) {
	t := a.tree
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &span{Owner: a.owner, Scope: a.scope, Protect: a.protect, actor: a, check: check}
	if err = t.sync(nil); err == nil {
		t.watchProtected(a.protect)
		err = t.secure()
	}
	if err == nil {
		err = t.openSpan(s)
	}
	if err != nil {
		return nil, fmt.Errorf("saving the files that a command could change: %w", err)
	}
	return t.ending(s, func() error { return t.sync(s) }), nil
}

// ending returns the func that looks for a span's changes and closes it. If
// they cannot be recorded the span stays open, for the next [Open] to finish.
func (t *Tree) ending(s *span, look func() error) func() error {
	return func() error {
		t.mu.Lock()
		defer t.mu.Unlock()
		err := look()
		if err == nil {
			err = t.closeSpan(s)
		}
		if err != nil {
			s.until = time.Now()
			t.restPulse()
			return fmt.Errorf("recording changed files: %w", err)
		}
		return nil
	}
}

func (t *Tree) openSpan(s *span) error {
	t.lastSpan++
	s.ID, s.Time = t.lastSpan, time.Now()
	if err := t.log.Append(record{Begin: s}); err != nil {
		return err
	}
	t.spans = append(t.spans, s)
	if t.stopPulse == nil {
		t.stopPulse = make(chan struct{})
		go t.pulse(t.stopPulse)
	}
	return nil
}

func (t *Tree) closeSpan(s *span) error {
	if err := t.log.Append(record{End: s.ID}); err != nil {
		return err
	}
	t.spans = slices.DeleteFunc(t.spans, func(open *span) bool { return open == s })
	t.restPulse()
	return nil
}

// pulse keeps the log's time fresh until stop is closed. It needs no lock, so a long scan cannot hold it up.
func (t *Tree) pulse(stop <-chan struct{}) {
	ticker := time.NewTicker(pulseEvery)
	defer ticker.Stop()
	for {
		select {
		case <-stop:
			return
		case <-ticker.C:
			t.beat()
		}
	}
}

func (t *Tree) beat() {
	now := time.Now()
	_ = os.Chtimes(filepath.Join(t.store, logFile), now, now) // a missed beat only makes recovery claim less
}

// restPulse stops the pulse once no span of this process is under way.
func (t *Tree) restPulse() {
	if t.stopPulse != nil && !slices.ContainsFunc(t.spans, func(s *span) bool { return s.until.IsZero() }) {
		close(t.stopPulse)
		t.stopPulse = nil
	}
}

// flush makes what is saved outlast a loss of power, without holding up other actors.
func (t *Tree) flush() error {
	t.mu.Lock()
	file := t.saved.file
	t.mu.Unlock()
	if file == nil {
		return nil
	}
	return errors.Join(file.Sync(), t.log.Sync())
}
