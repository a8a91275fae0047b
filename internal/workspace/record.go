package workspace

import (
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// How much is kept of what nobody has changed yet, or of what a command made.
// A file that an actor writes by name is kept whatever its size.
const (
	maxFileBytes    = 64 << 20
	maxScratchBytes = 1 << 30
	maxIgnoredBytes = 64 << 10 // of someone else's ignored file: room for settings, not for logs
	noLimit         = math.MaxInt64
)

// sync records all that changed since the last scan. If an ending span caused
// the scan, it is the first suspect.
func (t *Tree) sync(ending *span) error {
	if size := t.repo.roughSize(); !t.scanned && size > watchAfter && len(t.entries) == 0 {
		// Git looks at the files while we do, in case a command follows.
		t.entries = make(map[string]entry, min(size, maxEntries))
		t.gitAtWork.Go(func() { t.repo.firstStatus() })
	}
	t.begin(!t.scanned)
	if err := t.scanAll(); err != nil {
		return err
	}
	if err := t.record(t.finish(), ending); err != nil || t.scanned {
		return err
	}
	t.scanned = true
	for p := range t.loose {
		if err := t.remember(p, t.scratch, maxFileBytes); err != nil {
			return err
		}
	}
	return nil
}

// syncPaths is sync for a few paths.
func (t *Tree) syncPaths(ending *span, list ...string) error {
	t.begin(false)
	for _, p := range list {
		t.visit(p)
	}
	return t.record(t.finish(), ending)
}

// record logs the sightings that are real changes, once both sides of each
// owned one are safe. After a failure the next scan finds the rest again.
func (t *Tree) record(sightings []sighting, ending *span) (err error) {
	defer func() { t.stale = t.stale || err != nil }()
	type pending struct {
		record
		now entry
		by  *span
	}
	var changes []pending
	var replaced []Version
	for _, s := range sightings {
		old, by := t.entries[s.path], t.blame(s, ending)
		now := entry{Stamp: s.stamp}
		stray := by == nil && t.mayBeStray(s.path, old)
		switch {
		case by != nil && by.Write != "":
			now, err = t.read(s, t.saved, noLimit)
		case by != nil || stray:
			now, err = t.read(s, t.saved, maxFileBytes)
		case t.secured || old.Sum != "":
			now, err = t.read(s, t.scratch, t.scratchRoom())
		case old.Stamp.differsInTimeOnly(s.stamp): // it was never read, so only git can tell a touch from an edit
			if now, err = t.read(s, t.scratch, t.scratchRoom()); now.Sum == t.repo.nextTracked(s.path).sum && t.repo.tracks(s.path) {
				old.Sum = now.Sum
			}
		}
		if err != nil {
			return err
		}
		r := record{Path: name(s.path), Before: old.version(), After: now.version(), Stray: stray}
		if r.Before == r.After || t.harmlessConfig(r) {
			t.set(s.path, now)
			continue
		}
		if by != nil {
			r.Owner = by.Owner
		}
		if by != nil || stray {
			replaced = append(replaced, r.Before)
		}
		changes = append(changes, pending{r, now, by})
	}
	if err := t.keep(replaced...); err != nil {
		return err
	}
	for _, c := range changes {
		if err := t.commit(c.record, c.now); err != nil {
			return err
		}
		if c.by != nil && c.by.actor != nil && c.by.actor.protects(string(c.Path)) {
			t.noteBreach(string(c.Path), c.by.actor)
		}
	}
	return nil
}

// mayBeStray reports whether a change that nobody owns could be a command's, outside its
// scope. That is never reverted, but what it replaced is worth keeping.
func (t *Tree) mayBeStray(p string, old entry) bool {
	return old.Stamp.isFile() && slices.ContainsFunc(t.spans, func(s *span) bool { return s.Write == "" }) &&
		(old.Stamp.Size <= maxIgnoredBytes || !t.isIgnored(p))
}

func (t *Tree) commit(r record, now entry) error {
	if err := t.log.Append(r); err != nil {
		return err
	}
	t.add(r)
	t.set(string(r.Path), now)
	return nil
}

func (t *Tree) set(p string, e entry) {
	if e.Stamp.Mode == 0 {
		delete(t.entries, p)
	} else {
		t.entries[p] = e
	}
}

// blame returns the span that a change belongs to, or nil if it is someone else's.
func (t *Tree) blame(s sighting, ending *span) *span {
	isDir := s.stamp.isDir() || t.entries[s.path].Stamp.isDir() && s.stamp.Mode == 0
	var best *span
	for _, sp := range t.spans {
		if !sp.until.IsZero() && s.stamp.Ctime > sp.until.UnixNano() {
			continue
		}
		switch {
		case sp.Write != "":
			if string(sp.Write) == s.path || isDir && strings.HasPrefix(string(sp.Write), s.path+"/") {
				return sp
			}
		case isDir || sp.covers(t.abs(s.path)) || t.repo.isControl(t.abs(s.path)):
			if best == nil || sp == ending {
				best = sp
			}
		}
	}
	// One actor holds the changes to a protected path until it is restored, which keeps its way back whole.
	if b := t.breaches[s.path]; b != nil && best != nil {
		return &span{Owner: b.holder.owner, actor: b.holder}
	}
	return best
}

// harmlessConfig reports whether a change is to git's config and runs no new command.
func (t *Tree) harmlessConfig(r record) bool {
	if !t.repo.isConfig(t.abs(string(r.Path))) || t.breaches[string(r.Path)] != nil {
		return false
	}
	before, okBefore := t.content(r.Before)
	after, okAfter := t.content(r.After)
	return okBefore && okAfter && t.repo.sameCommands(before, after)
}

func (t *Tree) content(v Version) (data []byte, ok bool) {
	for _, p := range []*pack{t.saved, t.scratch} {
		if p.has(v.Sum) {
			data, err := p.read(v.Sum)
			return data, err == nil
		}
	}
	return nil, !v.Exists()
}

func (t *Tree) scratchRoom() int64 { return min(maxFileBytes, maxScratchBytes-t.scratch.end) }

// read copies a file to a pack and returns its entry. The entry has no sum if
// the file is over the limit or cannot be read.
func (t *Tree) read(s sighting, to *pack, limit int64) (e entry, err error) {
	e = entry{Stamp: s.stamp}
	if !s.stamp.isFile() || s.stamp.Size > limit {
		return e, nil
	}
	e.Racy = s.stamp.racy(time.Now())
	if e.version().isLink() {
		if target, linkErr := os.Readlink(t.abs(s.path)); linkErr == nil {
			e.Sum, err = to.put(strings.NewReader(target), int64(len(target)))
		}
		return e, err
	}
	file, err := os.OpenFile(t.abs(s.path), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return e, nil
	}
	defer file.Close()
	if e.Sum, err = to.put(file, s.stamp.Size); errors.Is(err, errSource) {
		e.Sum, err = "", nil
	}
	return e, err
}

// remember reads a file that is known only by its stamp.
func (t *Tree) remember(p string, to *pack, limit int64) error {
	old := t.entries[p]
	if !old.Stamp.isFile() || to.has(old.Sum) {
		return nil
	}
	now, err := t.read(sighting{p, old.Stamp}, to, limit)
	if err == nil && now.Sum != "" {
		t.entries[p] = now
	}
	return err
}

// keep moves contents to the lasting pack, from the baseline or from git.
func (t *Tree) keep(versions ...Version) error {
	var fromGit []string
	for _, v := range versions {
		switch {
		case !v.isFile() || v.unread() || t.saved.has(v.Sum):
		case t.scratch.has(v.Sum):
			if _, err := t.saved.put(t.scratch.open(v.Sum), v.Size); err != nil {
				return err
			}
		default:
			fromGit = append(fromGit, v.Sum)
		}
	}
	slices.Sort(fromGit)
	return t.repo.fetch(slices.Compact(fromGit), t.saved)
}
