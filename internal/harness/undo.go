package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"pcop/internal/agent"
	"pcop/internal/llm"
	"pcop/internal/paths"
	"pcop/internal/shell"
	"pcop/internal/text"
	"pcop/internal/workspace"
)

// Outside git every file is copied before the first command, so only a small folder is watched.
const maxLooseFiles, maxLooseBytes = 20_000, 200 << 20

// allPrompts is the owner that each prompt's own is part of.
const allPrompts = "prompt"

// An undoLog records the file changes of each prompt, for as long as the conversation is open.
// It does nothing until the model first writes a file or runs a command.
type undoLog struct {
	mu      sync.Mutex
	steps   []*ChangeSet // oldest first
	prompts int          // so far
	tree    *workspace.Tree
	lock    *flock.Flock // tells other processes that the store is in use
	broken  error
}

// installUndo must come before the tools are made.
func (h *Harness) installUndo(task shell.Task) {
	h.opts.Tools.BeforeWrite = func(path string) (func() error, error) {
		return h.track(func(a *workspace.Actor) (func() error, error) { return a.BeginWrite(path) }), nil
	}
	task.Before = func(shell.Process) (func() error, error) { return h.track((*workspace.Actor).BeginCommand), nil }
	h.Shell = h.Project.Shell.For(task)
	agent.Last(&h.Hooks, func(_ context.Context, e *agent.BeforeStart) error {
		h.undo.mu.Lock()
		defer h.undo.mu.Unlock()
		h.undo.prompts++
		h.undo.steps = append(h.undo.steps, &ChangeSet{Prompt: e.Prompt, owner: promptOwner(h.undo.prompts)})
		return nil
	})
}

// track brackets a write or a command of the current prompt. If that fails, the user is told and the work goes on.
func (h *Harness) track(begin func(*workspace.Actor) (func() error, error)) (end func() error) {
	actor := h.actor()
	if actor == nil {
		return func() error { return nil }
	}
	finish, err := begin(actor)
	h.breakUndo(err)
	return func() error {
		if err == nil {
			h.breakUndo(finish())
		}
		return nil
	}
}

func (h *Harness) actor() *workspace.Actor {
	log := &h.undo
	if !h.Busy() {
		return nil
	}
	log.mu.Lock()
	if log.tree == nil && log.broken == nil {
		log.broken = log.open(h.Project, h.Session().Store().Folder(h.Project.Dir))
	}
	tree, prompts, err := log.tree, log.prompts, log.broken
	log.mu.Unlock()
	if h.breakUndo(err); err != nil || prompts == 0 {
		return nil
	}
	return tree.Actor(promptOwner(prompts), nil, nil)
}

func promptOwner(n int) string { return allPrompts + "/" + strconv.Itoa(n) }

// breakUndo switches undo off for good, since a record with a hole in it cannot be trusted.
func (h *Harness) breakUndo(err error) {
	if err == nil {
		return
	}
	h.undo.mu.Lock()
	h.undo.broken = err
	h.undo.mu.Unlock()
	h.Project.Warn(undoIsOff(err).Error())
}

func undoIsOff(err error) error { return fmt.Errorf("file changes cannot be undone here: %w", err) }

func (log *undoLog) open(p *Project, sessions string) error {
	root := workspace.RootFor(p.Dir, p.Dirs.Home)
	if paths.Within(root, paths.Real(p.Dirs.Home)) {
		return errors.New("no copy is kept of a whole home folder; start pcop in a project's folder")
	}
	if paths.GitRoot(root) != root && tooLarge(root) {
		return fmt.Errorf("%s is too large to keep a copy of; work in a git repository or a smaller folder", p.Dirs.Short(root))
	}
	stores := filepath.Join(p.Dirs.State, "undo")
	if err := os.MkdirAll(stores, 0o700); err != nil {
		return err
	}
	removeAbandoned(stores)
	store, err := os.MkdirTemp(stores, "")
	if err != nil {
		return err
	}
	if log.lock = flock.New(filepath.Join(store, "lock")); log.lock.Lock() != nil {
		return fmt.Errorf("cannot lock %s", store)
	}
	skip := []string{p.Dirs.State}
	if sessions != "" && !paths.Within(sessions, root) {
		skip = append(skip, sessions)
	}
	log.tree, err = workspace.Open(workspace.Options{Root: root, Store: filepath.Join(store, "changes"), Skip: skip})
	return err
}

func tooLarge(root string) bool {
	files, bytes := 0, int64(0)
	return filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fs.SkipDir
		}
		if entry.IsDir() && slices.Contains([]string{"node_modules", ".venv", ".git"}, entry.Name()) {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil {
			files, bytes = files+1, bytes+info.Size()
		}
		if files > maxLooseFiles || bytes > maxLooseBytes {
			return errors.ErrUnsupported
		}
		return nil
	}) != nil
}

// removeAbandoned deletes the stores of processes that were killed.
func removeAbandoned(stores string) {
	entries, _ := os.ReadDir(stores)
	for _, entry := range entries {
		store := filepath.Join(stores, entry.Name())
		if _, err := os.Stat(filepath.Join(store, "changes")); err != nil {
			continue // its process may be about to lock it
		}
		lock := flock.New(filepath.Join(store, "lock"))
		if free, _ := lock.TryLock(); free {
			_ = errors.Join(os.RemoveAll(store), lock.Close()) // the next process tries again
		}
	}
}

func (log *undoLog) close() {
	log.mu.Lock()
	defer log.mu.Unlock()
	if log.tree != nil {
		_ = log.tree.Close() // its records are deleted next
	}
	if log.lock != nil {
		_ = errors.Join(os.RemoveAll(filepath.Dir(log.lock.Path())), log.lock.Close()) // or else removeAbandoned will
	}
	log.tree, log.lock, log.broken = nil, nil, os.ErrClosed
}

// A ChangeSet is what a prompt, all prompts or a job did to files.
type ChangeSet struct {
	Prompt string
	Files  []workspace.FileStat
	// Conflicts are the files that Revert is known to leave alone.
	Conflicts []workspace.Conflict
	// Patch writes a git patch, and returns the files that it lacks.
	Patch func(io.Writer) (omitted []string, err error)
	// Revert is for [Harness.Undo] to call.
	Revert func() (workspace.Reverted, error)

	owner string // in the log's tree; "" for a job
}

// AddChanges makes a job's changes the newest that can be undone, and tells the model.
func (h *Harness) AddChanges(set *ChangeSet) {
	var names []string
	for _, f := range set.Files {
		names = append(names, f.Path)
	}
	h.tellOfFiles("The user ran a job ("+set.Prompt+"), which changed these files", names)
	h.undo.mu.Lock()
	defer h.undo.mu.Unlock()
	h.undo.steps = append(h.undo.steps, set)
}

func (h *Harness) tellOfFiles(what string, names []string) {
	const room = 4 << 10
	m := llm.NewMessage(llm.RoleCustom, llm.Text(what+": "+text.Head(strings.Join(names, ", "), room)))
	m.CustomType = "pcop-files"
	h.Record(m)
}

// Changes returns the newest changes that were not undone, or those of all
// prompts together. With none, the set has no files. It needs [Options.Undo].
func (h *Harness) Changes(all bool) (*ChangeSet, error) {
	log := &h.undo
	log.mu.Lock()
	defer log.mu.Unlock()
	steps := log.steps
	if all {
		steps = []*ChangeSet{{owner: allPrompts}}
	}
	for _, set := range slices.Backward(steps) {
		if err := log.describe(set); err != nil || len(set.Files) > 0 {
			return set, err
		}
	}
	return &ChangeSet{}, nil
}

// describe brings a prompt's set up to date.
func (log *undoLog) describe(set *ChangeSet) (err error) {
	tree := log.tree
	if set.owner != "" && log.broken != nil {
		return undoIsOff(log.broken)
	} else if set.owner == "" || tree == nil {
		return nil
	}
	changes := tree.Changes(set.owner)
	set.Patch = func(w io.Writer) ([]string, error) { return tree.Patch(w, changes) }
	set.Revert = func() (workspace.Reverted, error) { return tree.Revert(set.owner, workspace.SkipConflicts) }
	if set.Files, err = tree.Stat(changes); err == nil {
		set.Conflicts, err = tree.Conflicts(set.owner)
	}
	return err
}

// Undo takes back a set of changes, except where a file has changed since, and tells the model.
func (h *Harness) Undo(ctx context.Context, set *ChangeSet) (workspace.Reverted, error) {
	_, w, err := h.claim(ctx)
	if err != nil {
		return workspace.Reverted{}, err
	}
	defer w.end()
	done, err := set.Revert()
	if len(done.Restored) > 0 {
		h.tellOfFiles("The user undid the last changes to these files, which are as they were before", done.Restored)
	}
	if err == nil {
		h.undo.mu.Lock()
		defer h.undo.mu.Unlock()
		h.undo.steps = slices.DeleteFunc(h.undo.steps, func(other *ChangeSet) bool { return other == set })
	}
	return done, err
}
