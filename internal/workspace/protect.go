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
	Own     []string // changed by the actor, and now restored
	Foreign []string // changed by someone who is no actor, and left so
	// Disturbed is set if any of them changed at all, even for a moment or by
	// another actor, so that a test run meanwhile proves nothing.
	Disturbed bool
}

func (a *Actor) protects(p string) bool {
	t := a.tree
	return a.protect.Match(t.abs(p)) && !t.isByproduct(p, a.protect) || t.repo.isControl(t.abs(p))
}

// isByproduct reports whether a file is ignored, and protected only because all
// in its folder is. Building the tests in a protected folder makes such files.
func (t *Tree) isByproduct(p string, protect *focus.Matcher) bool {
	const anyName = "\x00"
	return !filepath.IsAbs(p) && protect.Match(t.abs(path.Join(path.Dir(p), anyName))) &&
		t.firstRules.match(p, false) && !t.repo.tracks(p)
}

// Enforce restores the protected paths that actors have changed, added or
// removed, and reports what happened to this actor's since the last call.
func (a *Actor) Enforce() (Breach, error) {
	t := a.tree
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.sync(nil); err != nil {
		return Breach{}, err
	}
	var b Breach
	for _, r := range t.changes[a.checked:] {
		if p := string(r.Path); (r.Before.isFile() || r.After.isFile()) && a.protects(p) {
			b.Disturbed = true
			if r.Owner == "" && !slices.Contains(b.Foreign, p) {
				b.Foreign = append(b.Foreign, p)
			}
		}
	}
	// This actor may have a breach from before a crash, which t.breaches lacks.
	culprits := map[*Actor]bool{a: true}
	for _, culprit := range t.breaches {
		culprits[culprit] = true
	}
	for culprit := range culprits {
		changes := slices.DeleteFunc(t.net(culprit.owner), func(c Change) bool { return !culprit.protects(c.Path) })
		done, err := t.revert(culprit.owner, changes, SkipConflicts)
		if err != nil {
			return b, err
		}
		culprit.restored = append(culprit.restored, done.Restored...)
		if culprit == a {
			for _, c := range done.Conflicts {
				b.Foreign = append(b.Foreign, c.Path)
			}
		}
	}
	clear(t.breaches)
	slices.Sort(b.Foreign)
	b.Own, b.Foreign = a.restored, slices.Compact(b.Foreign)
	a.restored, a.checked = nil, len(t.changes)
	return b, nil
}

// Holds reports whether a pattern of protected paths matches any file, as of the last scan.
func (t *Tree) Holds(protect *focus.Matcher) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.watchProtected(protect)
	for p := range t.loose {
		if protect.Match(t.abs(p)) {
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
	for _, dir := range slices.Collect(maps.Keys(t.skipped)) {
		if slices.ContainsFunc(protect.Named(), func(named string) bool { return paths.Within(t.abs(dir), named) }) {
			t.admit(dir)
			t.secured = false
		}
	}
	for p, e := range t.entries {
		if e.Stamp.isFile() && protect.Match(t.abs(p)) {
			t.loose[p] = true
			t.isByproduct(p, protect) // reads the rules before a command can add to them
		}
	}
	t.guarded[protect.String()] = true
}
