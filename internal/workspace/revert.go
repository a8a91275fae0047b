package workspace

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"pcop/internal/paths"
	"pcop/internal/tools"
)

// A Policy says what [Tree.Revert] does about conflicts.
type Policy int

// The policies.
const (
	StopOnConflict Policy = iota // revert nothing
	SkipConflicts                // revert the other paths
	Force                        // revert those too, if their old content is there
)

// A Conflict is a path that cannot be reverted without loss.
type Conflict struct {
	Path string `json:"file"`
	Why  string `json:"why"`
}

// The causes of a conflict.
const (
	ChangedSince   = "changed since"
	ChangedBetween = "also changed by someone else"
	NotSaved       = "its old content was not saved"
	Blocked        = "something else is in its way"
)

// Reverted is what [Tree.Revert] did.
type Reverted struct {
	Restored  []string // files put back or, if they were new, removed
	Conflicts []Conflict
	// Undone is all that was taken back, other people's work included, for [History.Patch].
	Undone []Change
}

// Revert gives every path that an owner changed its old bytes and mode, after
// saving what stands there now.
func (t *Tree) Revert(owner string, policy Policy) (Reverted, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.revert(owner, t.net(owner), policy)
}

// Conflicts returns what stands in the way of reverting an owner's changes.
func (t *Tree) Conflicts(owner string) ([]Conflict, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, done, err := t.plan(t.net(owner), StopOnConflict)
	return done.Conflicts, err
}

// A step is one path's way back.
type step struct {
	Change
	now entry
}

func (t *Tree) revert(owner string, changes []Change, policy Policy) (Reverted, error) {
	steps, done, err := t.plan(changes, policy)
	if err != nil || len(steps) == 0 || policy == StopOnConflict && len(done.Conflicts) > 0 {
		return done, err
	}
	if t.saved.file != nil {
		if err := t.saved.file.Sync(); err != nil {
			return done, err
		}
	}
	// Clear the way from the leaves up, then build from the top down.
	for _, s := range slices.Backward(steps) {
		if now := s.now.version(); now.Exists() && (!s.Before.Exists() || now.isDir() != s.Before.isDir()) {
			if err := os.Remove(t.abs(s.Path)); err != nil && !now.isDir() {
				return done, err
			}
		}
	}
	for _, s := range steps {
		restored, err := t.restore(owner, s)
		switch isFile := s.Before.isFile() || s.After.isFile(); {
		case err != nil:
			return done, err
		case isFile && restored:
			done.Restored = append(done.Restored, s.Path)
			done.Undone = append(done.Undone, Change{Path: s.Path, Before: s.Before, After: s.now.version()})
		case isFile:
			done.Conflicts = append(done.Conflicts, Conflict{s.Path, Blocked})
		}
	}
	return done, nil
}

// plan saves what stands at each path, and sorts the changes into steps and conflicts.
func (t *Tree) plan(changes []Change, policy Policy) (steps []step, done Reverted, err error) {
	for _, c := range changes {
		st, err := t.realStamp(c.Path)
		if err != nil {
			return nil, done, err
		}
		now := entry{Stamp: st}
		if now.version() != c.After { // a large file that a command made is known by its stamp alone
			if now, err = t.read(sighting{c.Path, st}, t.saved, noLimit); err != nil {
				return nil, done, err
			}
		}
		why, v := "", now.version()
		switch {
		case v == c.Before:
		case !c.Before.isFile() && !c.After.isFile():
			if v != c.After {
				continue
			}
		case c.Before.isFile() && !t.saved.has(c.Before.Sum):
			why = NotSaved
		case v != c.After:
			why = ChangedSince
		case c.Shared:
			why = ChangedBetween
		}
		if why != "" && (policy != Force || why == NotSaved) {
			done.Conflicts = append(done.Conflicts, Conflict{c.Path, why})
			continue
		}
		steps = append(steps, step{c, now})
	}
	return steps, done, nil
}

// realStamp is zero for a path that a symbolic link now leads elsewhere.
func (t *Tree) realStamp(p string) (stamp, error) {
	if !t.reachable(p) {
		return stamp{}, nil
	}
	return stampAt(unix.AT_FDCWD, t.abs(p))
}

func (t *Tree) reachable(p string) bool {
	dir := filepath.Dir(t.abs(p))
	return paths.Real(dir) == dir
}

// restore takes one step and logs it, unless something is in the way.
func (t *Tree) restore(owner string, s step) (restored bool, err error) {
	st, err := t.realStamp(s.Path)
	switch {
	case err != nil:
		return false, err
	case st.isDir() && !s.Before.isDir(), s.Before.Exists() && !t.reachable(s.Path):
		return false, nil
	}
	if s.Before.Exists() && s.now.version() != s.Before {
		if err := t.put(owner, s); err != nil {
			return false, err
		}
	}
	if st, err = t.realStamp(s.Path); err != nil {
		return false, err
	}
	if st.isFile() && !t.watched(path.Dir(s.Path)) {
		t.loose[s.Path] = true
	}
	r := record{Path: name(s.Path), Owner: owner, Before: s.now.version(), After: s.Before, Revert: true}
	return true, t.commit(r, entry{Stamp: st, Sum: s.Before.Sum, Racy: st.isFile()})
}

// put makes a path hold its old version, all at once.
func (t *Tree) put(owner string, s step) (err error) {
	file, v := t.abs(s.Path), s.Before
	if v.isDir() {
		if err := os.MkdirAll(file, 0o700); err != nil {
			return err
		}
		return unix.Chmod(file, v.perm())
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	if v.isLink() {
		target, err := t.saved.read(v.Sum)
		if err != nil {
			return err
		}
		return renameio.Symlink(string(target), file)
	}
	// After a crash, the span leads recovery to the temporary file.
	writing := &span{Owner: owner, Write: name(s.Path), Before: s.now.version()}
	if err := t.openSpan(writing); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.closeSpan(writing)) }()
	temp, err := os.CreateTemp(filepath.Dir(file), tools.TempPrefix)
	if err != nil {
		return err
	}
	_, err = io.Copy(temp, t.saved.open(v.Sum))
	if err = cmp.Or(err, unix.Fchmod(int(temp.Fd()), v.perm()), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), file)
	}
	if err != nil {
		os.Remove(temp.Name())
	}
	return err
}
