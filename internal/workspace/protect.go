package workspace

import (
	"maps"
	"path"
	"path/filepath"
	"slices"

	"pcop/internal/focus"
	"pcop/internal/paths"
)

// A Breach is what happened to an actor's protected paths.
type Breach struct {
	Own     []string // changed while a command of the actor ran, and now restored
	Foreign []string // changed by someone who is no actor, and left so
	// Disturbed is set if any of them changed at all, even for a moment or by
	// another actor, so that a test run meanwhile proves nothing.
	Disturbed bool
	// Undone is what this call took back, of any actor, for [History.Patch].
	Undone []Change
}

// A breach is a protected path that commands have changed.
type breach struct {
	holder *Actor // the changes are recorded under its name
	// Of commands that ran at the same time, there is no telling which did it.
	suspects map[*Actor]bool
}

// noteBreach suspects every actor that has a command running. A check is the
// user's own command, so it is suspected only if nothing else could be.
func (t *Tree) noteBreach(p string, holder *Actor) {
	if t.breaches[p] == nil {
		t.breaches[p] = &breach{holder, map[*Actor]bool{}}
	}
	running := slices.DeleteFunc(slices.Clone(t.spans), func(s *span) bool { return s.Write != "" || s.actor == nil || !s.actor.protects(p) })
	onlyChecks := !slices.ContainsFunc(running, func(s *span) bool { return !s.check })
	for _, s := range running {
		if onlyChecks || !s.check {
			t.breaches[p].suspects[s.actor] = true
		}
	}
}

func (a *Actor) protects(p string) bool {
	t := a.tree
	return a.protect.Match(t.abs(p)) && !t.isByproduct(p, a.protect) || t.repo.isControl(t.abs(p))
}

// isByproduct reports whether a file is ignored, and protected only because all
// in its folder is. Building the tests in a protected folder makes such files.
func (t *Tree) isByproduct(p string, protect *focus.Matcher) bool {
	const anyName = "\x00"
	return protect.Match(t.abs(path.Join(path.Dir(p), anyName))) && t.isIgnored(p)
}

func (t *Tree) isIgnored(p string) bool {
	return !filepath.IsAbs(p) && t.firstRules.match(p, false) && !t.repo.tracks(p)
}

// news returns the protected paths that someone who is no actor has changed
// since the last [Actor.Enforce], and whether anyone has changed one.
func (a *Actor) news() (foreign []string, disturbed bool) {
	for _, r := range a.tree.changes[a.checked:] {
		if p := string(r.Path); (r.Before.isFile() || r.After.isFile()) && a.protects(p) {
			if disturbed = true; r.Owner == "" {
				foreign = append(foreign, p)
			}
		}
	}
	return foreign, disturbed
}

// Enforce restores the protected paths that actors have changed, added or
// removed, and reports what happened to this actor's since the last call.
func (a *Actor) Enforce() (b Breach, err error) {
	t := a.tree
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.scanned && a.protect.Empty() { // where there is no watcher, a scan for each item of a burst would add up
		err = t.syncPaths(nil, t.watchControl()...)
	} else {
		err = t.sync(nil)
	}
	if err != nil {
		return b, err
	}
	b.Foreign, b.Disturbed = a.news()
	// This actor may have a breach from before a crash, which t.breaches lacks.
	holders := map[*Actor]bool{a: true}
	for _, open := range t.breaches {
		holders[open.holder] = true
	}
	for holder := range holders {
		done, err := t.restoreProtected(holder)
		if b.Undone = append(b.Undone, done.Undone...); err != nil {
			return b, err
		}
		for _, c := range done.Conflicts {
			if a.protects(c.Path) {
				b.Foreign = append(b.Foreign, c.Path)
			}
		}
	}
	clear(t.breaches)
	slices.Sort(b.Foreign)
	slices.Sort(a.restored)
	b.Own, b.Foreign = slices.Compact(a.restored), slices.Compact(b.Foreign)
	a.restored, a.checked = nil, len(t.changes)
	return b, nil
}

// restoreProtected reverts the protected paths that an actor holds, and tells their suspects.
func (t *Tree) restoreProtected(holder *Actor) (Reverted, error) {
	changes := slices.DeleteFunc(t.net(holder.owner), func(c Change) bool { return !holder.protects(c.Path) })
	done, err := t.revert(holder.owner, changes, SkipConflicts)
	for _, p := range done.Restored {
		suspects := map[*Actor]bool{holder: true}
		if b := t.breaches[p]; b != nil {
			suspects = b.suspects
		}
		for suspect := range suspects {
			suspect.restored = append(suspect.restored, p)
		}
	}
	return done, err
}

// Holds reports whether a pattern of protected paths matches any file, as of the last scan.
func (t *Tree) Holds(protect *focus.Matcher) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.admitNamed(protect)
	for p, e := range t.entries {
		if e.Stamp.isFile() && protect.Match(t.abs(p)) {
			return true
		}
	}
	return false
}

// watchProtected makes sure that scans see every change to protected files:
// those in ignored folders that a pattern names, and those made through a hard
// link, which the watcher misses.
func (t *Tree) watchProtected(protect *focus.Matcher) {
	if protect.Empty() || t.guarded[protect.String()] {
		return
	}
	t.admitNamed(protect)
	for p, e := range t.entries {
		if e.Stamp.isFile() && protect.Match(t.abs(p)) {
			t.loose[p] = true
			t.isByproduct(p, protect) // reads the rules before a command can add to them
		}
	}
	t.guarded[protect.String()] = true
}

// admitNamed starts to watch the ignored folders that a pattern names.
func (t *Tree) admitNamed(protect *focus.Matcher) {
	for _, dir := range slices.Collect(maps.Keys(t.skipped)) {
		if slices.ContainsFunc(protect.Named(), func(named string) bool { return paths.Within(t.abs(dir), named) }) {
			t.admit(dir)
			t.secured = false
		}
	}
}
