// Package workspace knows what changed in a folder and whose change it was,
// and can take changes back.
//
// Open a [Tree], make an [Actor] for each piece of work, and bracket that
// work's file writes and commands with [Actor.BeginWrite] and
// [Actor.BeginCommand]. An actor owns its writes, and the changes in its scope
// made while one of its commands ran. Any other change is someone else's, and
// is never reverted.
//
// Owners are names that nest like paths: "fix/a.go" is part of "fix". Every
// method that takes an owner covers the owners below it.
//
// Ignored files are watched; ignored folders are not, apart from files that an
// actor writes there by name. Git only serves as a store of old content: its
// index, HEAD and stash are never written, and a folder outside git works the
// same.
//
// All that is needed to revert is on disk before a file changes, so a Tree
// opened on the same store after a crash goes on where the last one stopped.
package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"pcop/internal/journal"
	"pcop/internal/paths"
)

// Options say what a [Tree] watches and where it keeps its records.
type Options struct {
	Root  string   // the folder to watch; see [RootFor]
	Store string   // a private folder, which one Tree uses at a time
	Skip  []string // absolute paths of files and folders that never count as changes
	// BusyUntil is set after a crash, if commands of the dead process are
	// known to have run until then.
	BusyUntil time.Time
}

// RootFor returns the folder to watch for work in dir: its git work tree, since
// commands may write anywhere there. It is dir itself outside git, in an ignored
// folder, and where the work tree is the user's whole home.
func RootFor(dir, home string) string {
	top := paths.GitRoot(dir)
	if top == "" || top == dir || paths.Within(top, paths.Real(home)) {
		return dir
	}
	rules := newIgnoreRules(top, findRepo(top))
	for sub := dir; sub != top; sub = filepath.Dir(sub) {
		if rel, _ := filepath.Rel(top, sub); rules.ignored(rel) {
			return dir
		}
	}
	return top
}

// A Tree watches one folder. It is safe for concurrent use.
type Tree struct {
	History // whose lock guards everything below

	store   string
	log     *journal.Log[record]
	scratch *pack // old content that nobody has changed yet; dropped on Close
	repo    *repo // nil outside git
	scanner
	gitAtWork sync.WaitGroup

	scanned    bool // the first scan is done
	secured    bool // every file's content can be had again
	unsaved    []string
	doubtful   []string
	spans      []*span // open, oldest first
	lastSpan   int
	stopPulse  chan struct{}
	breaches   map[string]*breach // protected paths that were changed and not yet restored
	guarded    map[string]bool    // the protected scopes that scans cover
	firstRules *ignoreRules       // never read a second time
}

// Open returns the Tree kept in a store, which it creates if need be. If the
// last process to use the store died in the middle of a write or a command,
// Open works out what that changed.
func Open(opts Options) (*Tree, error) {
	if err := os.MkdirAll(opts.Store, 0o700); err != nil {
		return nil, err
	}
	root := paths.Real(opts.Root)
	t := &Tree{store: opts.Store, repo: findRepo(root), breaches: map[string]*breach{}, guarded: map[string]bool{}}
	t.firstRules = newIgnoreRules(root, t.repo)
	t.scanner = newScanner(root, t.repo, append([]string{opts.Store}, opts.Skip...))

	logPath := filepath.Join(opts.Store, logFile)
	alive := opts.BusyUntil
	if info, err := os.Stat(logPath); err == nil && info.ModTime().After(alive) {
		alive = info.ModTime()
	}
	log, records, err := journal.Open[record](logPath, formatVersion)
	if err != nil {
		return nil, err
	}
	t.log = log
	t.scratch = &pack{path: filepath.Join(opts.Store, scratchFile)}
	unfinished := t.load(root, opts.Store, records)
	if err = t.saved.load(); err == nil {
		err = t.recover(unfinished, alive)
	}
	if err != nil {
		return nil, errors.Join(err, t.release())
	}
	return t, nil
}

// Scan looks for changes now. The first scan notes how the folder stands, which
// takes a moment in a large one: start it early, on another goroutine.
func (t *Tree) Scan() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.sync(nil)
}

// Unsaved lists the files whose content was too large to keep or could not be
// read. If a command changes one, that is noticed but cannot be reverted.
func (t *Tree) Unsaved() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.unsaved
}

// Doubtful lists the protected paths that changed after the last process died
// with a command running. That may have been the user, or what outlived the process.
func (t *Tree) Doubtful() []string { return slices.Compact(slices.Sorted(slices.Values(t.doubtful))) }

// AlteredSince reports whether a file that stood at a [History.Revision] is
// different now. What is new or ignored does not count, as builds make such files.
func (t *Tree) AlteredSince(revision int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	seen := map[name]bool{}
	return slices.ContainsFunc(t.changes[revision:], func(r record) bool {
		p, first := string(r.Path), !seen[r.Path]
		seen[r.Path] = true
		return first && r.Before.isFile() && r.Before != t.entries[p].version() && !t.isIgnored(p)
	})
}

// Lost returns the changes of an owner that someone else has taken back, as of the last scan.
func (t *Tree) Lost(owner string) []Change {
	changes := t.Changes(owner)
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(changes, func(c Change) bool {
		// Items that share a file may rightly take back each other's work.
		records := t.byPath[name(c.Path)]
		return t.entries[c.Path].version() != c.Before || t.changes[records[len(records)-1]].Owner != ""
	})
}

// Close releases the Tree. Its records stay in the store.
func (t *Tree) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.spans) == 0 {
		t.dropBaseline()
	}
	return t.release()
}

func (t *Tree) release() error {
	t.spans = nil
	t.restPulse()
	t.watcher.close()
	t.gitAtWork.Wait()
	return errors.Join(t.log.Close(), t.saved.close(), t.scratch.close())
}
