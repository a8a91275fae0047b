package job

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pcop/internal/fault"
	"pcop/internal/paths"
	"pcop/internal/text"
	"pcop/internal/workspace"
)

// What a job's folder holds.
const (
	formatVersion = 1

	recordFile     = "job.json"
	journalFile    = "journal.jsonl"
	resultFile     = "result.json" // absent until a run ends
	progressFile   = "progress.json"
	outputFile     = "stderr.log" // of a detached job
	lockFile       = "lock"
	cancelFile     = "cancel"
	binDir         = "bin" // for the PATH of a burst's workers
	changesDir     = "changes"
	transcriptsDir = "transcripts"
	patchesDir     = "patches"
)

// A Store is where a user's jobs and cached replies are kept.
type Store struct{ state, home string }

// In returns the user's store.
func In(dirs paths.Dirs) Store { return Store{dirs.State, dirs.Home} }

func (s Store) jobsDir() string  { return filepath.Join(s.state, "jobs") }
func (s Store) cacheDir() string { return filepath.Join(s.state, "cache", "replies") }

// A Record is a job in the store.
type Record struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Started time.Time `json:"started"`
	Root    string    `json:"root"` // the folder whose changes are tracked
	Spec    Spec      `json:"spec"`
	Parent  *Family   `json:"parent,omitempty"` // set for a delegate

	store Store
}

func (s Store) newRecord(spec Spec) (*Record, error) {
	parent, err := inheritedFamily()
	now := time.Now()
	return &Record{
		Version: formatVersion, ID: now.Format("060102-150405-") + strings.ToLower(rand.Text()[:4]), Started: now,
		Root: workspace.RootFor(spec.Dir, s.home), Spec: spec, Parent: parent, store: s,
	}, err
}

// List returns the jobs of the project that dir is in, or all jobs if dir is "", newest first.
func (s Store) List(dir string) ([]*Record, error) {
	ids, err := s.ids()
	project := cmp.Or(paths.GitRoot(dir), dir)
	var records []*Record
	for _, id := range ids {
		// A job that died as it began has no record, and did nothing.
		if r, err := s.load(id); err == nil && (dir == "" || r.Root == project || paths.Within(r.Root, dir) && paths.GitRoot(r.Root) == paths.GitRoot(dir)) {
			records = append(records, r)
		}
	}
	slices.SortFunc(records, func(a, b *Record) int { return b.Started.Compare(a.Started) })
	return records, err
}

// Find returns the job whose id is, starts with or ends with id. If id is "" it
// returns the newest job of the project that dir is in, delegates aside.
func (s Store) Find(id, dir string) (*Record, error) {
	if id == "" {
		records, err := s.List(dir)
		if i := slices.IndexFunc(records, func(r *Record) bool { return r.Parent == nil }); i >= 0 {
			return records[i], nil
		}
		return nil, cmp.Or[error](err, fault.New(fault.Usage, "no job has run in %s", dir).WithHint("`pcop jobs --all` lists the jobs of every project"))
	}
	ids, err := s.ids()
	if err != nil {
		return nil, err
	}
	ids = slices.DeleteFunc(ids, func(known string) bool { return !strings.HasPrefix(known, id) && !strings.HasSuffix(known, id) })
	if len(ids) != 1 {
		return nil, fault.New(fault.Usage, "%q matches %s", id, text.Count(len(ids), "job")).WithHint("`pcop jobs --all` lists their ids")
	}
	return s.load(ids[0])
}

func (s Store) ids() ([]string, error) {
	folders, err := os.ReadDir(s.jobsDir())
	ids := make([]string, len(folders))
	for i, folder := range folders {
		ids[i] = folder.Name()
	}
	return ids, ignoreMissing(err)
}

func (s Store) load(id string) (*Record, error) {
	r := &Record{ID: id, store: s}
	if err := r.readJSON(recordFile, r); err != nil {
		return nil, err
	}
	if r.Version > formatVersion {
		return nil, fault.New(fault.Usage, "job %s has format %d, and this pcop reads up to %d", id, r.Version, formatVersion).WithHint("upgrade pcop")
	}
	return r, nil
}

// ClearCache removes every cached reply, and returns how many tasks they were for.
func (s Store) ClearCache() (int, error) {
	files, err := os.ReadDir(s.cacheDir())
	return len(files), errors.Join(ignoreMissing(err), os.RemoveAll(s.cacheDir()))
}

// Remove deletes a job that is not running, and with it the means to resume or undo it.
func (r *Record) Remove() error {
	lock, err := r.take()
	if err != nil {
		return err
	}
	defer lock.release()
	return os.RemoveAll(r.path())
}

// Title says in a line what the job is for.
func (r *Record) Title() string {
	return text.Line(cmp.Or(r.Spec.Title, r.Spec.Work.Prompt), 80)
}

func (r *Record) path(names ...string) string {
	return filepath.Join(append([]string{r.store.jobsDir(), r.ID}, names...)...)
}

func (r *Record) create() error {
	if err := os.MkdirAll(r.store.jobsDir(), 0o700); err != nil {
		return fault.New(fault.System, "cannot keep a journal, so the job could be neither resumed nor undone: %w", err).
			WithHint("make that folder writable, or set XDG_STATE_HOME to one that is")
	}
	return os.Mkdir(r.path(), 0o700)
}

// save stores the record for a new run, and clears away the end of the last one.
func (r *Record) save() error {
	if err := r.writeJSON(recordFile, r); err != nil {
		return err
	}
	for _, file := range []string{resultFile, cancelFile, progressFile} {
		if err := ignoreMissing(os.Remove(r.path(file))); err != nil {
			return err
		}
	}
	return nil
}

// flush makes the record outlast a loss of power.
func (r *Record) flush() error {
	file, err := os.Open(r.path(recordFile))
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func (r *Record) saveResult(result *Result) error { return r.writeJSON(resultFile, result) }

// writeJSON replaces a file in one step.
func (r *Record) writeJSON(file string, value any) error {
	data, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		return err
	}
	temp := r.path(file + ".new")
	if err := os.WriteFile(temp, data, 0o600); err != nil {
		return err
	}
	return os.Rename(temp, r.path(file))
}

func (r *Record) readJSON(file string, value any) error {
	data, err := os.ReadFile(r.path(file))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s: %w", r.path(file), err)
	}
	return nil
}

// name returns a tracked path as the user sees it from the working directory.
func (r *Record) name(tracked string) string {
	if filepath.IsAbs(tracked) || r.Root == r.Spec.Dir {
		return tracked
	}
	name, _ := filepath.Rel(r.Spec.Dir, filepath.Join(r.Root, tracked)) // both are absolute
	return name
}

func (r *Record) namesOf(tracked []string) []string {
	names := make([]string, len(tracked))
	for i, path := range tracked {
		names[i] = r.name(path)
	}
	return names
}

func (r *Record) names(changes []workspace.Change) []string {
	return r.namesOf(workspace.Paths(changes))
}
