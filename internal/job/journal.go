package job

import (
	"errors"
	"io/fs"
	"sync"

	"pcop/internal/journal"
	"pcop/internal/shell"
)

// An entry is one line of a job's journal. One of its parts is set.
type entry struct {
	Run     int            `json:"run,omitempty"`     // this run of the job began; earlier commands are gone
	Command *shell.Process `json:"command,omitempty"` // is about to start
	Items   *itemList      `json:"items,omitempty"`
	Outcome *Outcome       `json:"outcome,omitempty"` // replaces any earlier one of its name
	Undone  bool           `json:"undone,omitempty"`
}

// An itemList fixes a burst's files, so that those it creates do not join them on resume.
type itemList struct {
	Step  string   `json:"step"`
	Files []string `json:"files"`
}

// A jobJournal is what a job has done so far. The zero value is that of a job that has not begun.
type jobJournal struct {
	log *journal.Log[entry]

	mu       sync.Mutex
	runs     int
	commands []shell.Process // of the latest run
	items    map[string][]string
	outcomes map[string]Outcome
	undone   bool
}

func openJournal(r *Record) (*jobJournal, error) {
	log, entries, err := journal.Open[entry](r.path(journalFile), formatVersion)
	return replay(log, entries), err
}

// readJournal returns the journal of a job that another process may hold.
func readJournal(r *Record) (*jobJournal, error) {
	entries, err := journal.Read[entry](r.path(journalFile), formatVersion)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return replay(nil, entries), err
}

func replay(log *journal.Log[entry], entries []entry) *jobJournal {
	j := &jobJournal{log: log, items: map[string][]string{}, outcomes: map[string]Outcome{}}
	for _, e := range entries {
		j.apply(e)
	}
	return j
}

func (j *jobJournal) apply(e entry) {
	switch {
	case e.Run != 0:
		j.runs, j.commands = e.Run, nil
	case e.Command != nil:
		j.commands = append(j.commands, *e.Command)
	case e.Items != nil:
		j.items[e.Items.Step] = e.Items.Files
	case e.Outcome != nil:
		j.outcomes[e.Outcome.Name] = *e.Outcome
	case e.Undone:
		j.undone = true
	}
}

func (j *jobJournal) append(e entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.log.Append(e); err != nil {
		return unwritable(err)
	}
	j.apply(e)
	return nil
}

// outcome returns how far a step or an item has come. It is pending if it has not begun.
func (j *jobJournal) outcome(name string) Outcome {
	j.mu.Lock()
	defer j.mu.Unlock()
	if outcome, ok := j.outcomes[name]; ok {
		return outcome
	}
	return Outcome{Name: name, Status: Pending}
}

func (j *jobJournal) itemsOf(step string) ([]string, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	files, ok := j.items[step]
	return files, ok
}

func (j *jobJournal) close() error {
	if j.log == nil {
		return nil
	}
	return j.log.Close()
}
