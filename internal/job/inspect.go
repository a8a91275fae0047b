package job

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"pcop/internal/fault"
	"pcop/internal/ledger"
	"pcop/internal/text"
	"pcop/internal/workspace"
)

// The states of a job that its result's status does not tell.
const (
	StateRunning = "running"
	StateDied    = "died" // its process ended without a result
	StateUndone  = "undone"
)

// Result returns how the job ended or, if it is running or has died, how far it has come.
func (r *Record) Result() (*Result, error) {
	running := r.Running()
	var stored Result
	if err := r.readJSON(resultFile, &stored); !errors.Is(err, fs.ErrNotExist) {
		return &stored, err
	}
	result := r.runningResult()
	if !running {
		result.State = StateDied
		result.setError(r.errDied())
	}
	now, err := r.snapshot()
	if err != nil {
		return nil, err
	}
	if !running {
		now.Workers = nil
	}
	result.Progress, result.LatencyMS = &now, now.LastActivity.Sub(r.Started).Milliseconds()
	result.setCost(now.CostUSD)
	return result, r.withHistory(func(h *workspace.History) error {
		result.FilesModified, result.OtherChanges = r.names(h.Changes(ownerOf(""))), r.names(h.Others())
		return nil
	})
}

// errDied quotes the last words of a detached job, which nobody else has seen.
func (r *Record) errDied() error {
	const room = 400
	message := "the job's process ended and left no result"
	if output, _ := os.ReadFile(r.path(outputFile)); len(output) > 0 {
		message += "; it last said: " + text.Line(text.Tail(string(output), room), room)
	}
	return &fault.Error{Reason: fault.Interrupted, Err: errors.New(message), Signal: syscall.SIGKILL}
}

func (r *Record) runningResult() *Result {
	result := &Result{State: StateRunning, Job: r.ID, Kind: r.Spec.Kind, Log: r.path(journalFile)}
	result.setError(nil)
	result.Hint = "the work is not done yet: `pcop jobs wait " + r.ID + "` prints its result"
	return result
}

// snapshot corrects what the job last said of itself by its journal and the ledger.
func (r *Record) snapshot() (Snapshot, error) {
	now := r.lastSnapshot()
	if now.LastActivity.IsZero() {
		now.LastActivity = r.Started
	}
	journal, err := readJournal(r)
	if err != nil {
		return now, err
	}
	now.Items = Counts{}
	for step, files := range journal.items {
		for _, file := range files {
			now.Items.add(journal.outcome(itemName(step, file)))
		}
	}
	if r.Parent != nil {
		return now, nil
	}
	now.CostUSD = 0
	return now, ledger.In(r.store.state).Scan(ledger.Day(r.Started), ledger.Day(time.Now()), func(row *ledger.Row) {
		if row.Job == r.ID {
			now.CostUSD += row.CostUSD
		}
	})
}

// Diff writes the job's changes as a patch that "git apply" takes. It returns
// the files that a patch cannot carry.
func (r *Record) Diff(w io.Writer) (omitted []string, err error) {
	err = r.withHistory(func(h *workspace.History) error {
		omitted, err = h.Patch(w, h.Changes(ownerOf("")))
		return err
	})
	return r.namesOf(omitted), err
}

// Diffstat returns the size of each of the job's changes.
func (r *Record) Diffstat() (stats []workspace.FileStat, err error) {
	err = r.withHistory(func(h *workspace.History) error {
		stats, err = h.Stat(h.Changes(ownerOf("")))
		return err
	})
	for i := range stats {
		stats[i].Path = r.name(stats[i].Path)
	}
	return stats, err
}

func (r *Record) withHistory(use func(*workspace.History) error) error {
	history, err := workspace.ReadHistory(r.Root, r.path(changesDir))
	if err != nil {
		return err
	}
	defer history.Close()
	return use(history)
}
