// Package ledger records what every request cost, and holds jobs to their budgets.
//
// The ledger is a folder of JSON Lines files, one for each local day, that any
// number of processes append to under a lock. A capped request first appends a
// reservation for its worst case, and then the row that settles it to the same
// file. So a process learns what all others have spent and may yet spend by
// reading on from where it stopped, and a kill at any moment leaves a state
// that adds up.
package ledger

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"pcop/internal/fault"
)

// Version is the format of the rows that this build writes.
const Version = 1

// Kind tells rows apart.
type Kind string

// The kinds of row.
const (
	Request Kind = "request" // what a request used; settles the reservation with its ID
	Reserve Kind = "reserve" // the most that a request in flight can use
	Release Kind = "release" // the request with this ID was refused, and cost nothing
)

// A Row is one line of the ledger.
type Row struct {
	Version int       `json:"v"`
	Kind    Kind      `json:"kind"`
	Time    time.Time `json:"time"`
	Process string    `json:"process"`
	ID      int       `json:"id"` // within the process
	Job     string    `json:"job,omitempty"`
	Project string    `json:"project,omitempty"`
	Model   string    `json:"model,omitempty"`

	Tokens
	CostUSD   float64 `json:"cost_usd,omitempty"`
	Estimated bool    `json:"estimated,omitempty"` // the provider did not report the usage
	Unpriced  bool    `json:"unpriced,omitempty"`  // the cost is unknown, not zero

	ReservedUSD    float64 `json:"reserved_usd,omitempty"`
	ReservedTokens int     `json:"reserved_tokens,omitempty"`
}

// Tokens counts the four kinds, which do not overlap.
type Tokens struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheRead  int `json:"cache_read_tokens"`
	CacheWrite int `json:"cache_write_tokens"`
}

// Sum returns the tokens of every kind.
func (t Tokens) Sum() int { return t.Input + t.Output + t.CacheRead + t.CacheWrite }

// A Ledger is the path of the ledger's folder.
type Ledger string

// In returns the ledger of a state folder.
func In(stateDir string) Ledger { return Ledger(filepath.Join(stateDir, "ledger")) }

// Day returns the local day of t, as the ledger's files are named.
func Day(t time.Time) string { return t.Local().Format(time.DateOnly) }

// days returns the days from first to last that have a file, in order.
func (l Ledger) days(first, last string) ([]string, error) {
	entries, err := os.ReadDir(string(l))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	var days []string
	for _, e := range entries {
		if name := e.Name(); filepath.Ext(name) == ".jsonl" {
			if day := name[:len(name)-len(".jsonl")]; first <= day && day <= last {
				days = append(days, day)
			}
		}
	}
	return days, err
}

// A page is one day's open file, and how far it has been read.
type page struct {
	file  *os.File
	read  int64
	holds holds // in what has been read
}

func (l Ledger) open(day string) (*page, error) {
	if err := os.MkdirAll(string(l), 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(filepath.Join(string(l), day+".jsonl"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	return &page{file: f, holds: holds{}}, nil
}

// locked runs fn while no other process reads or writes the page.
func (p *page) locked(fn func() error) error {
	fd := int(p.file.Fd())
	if err := syscall.Flock(fd, syscall.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", p.file.Name(), err)
	}
	return errors.Join(fn(), syscall.Flock(fd, syscall.LOCK_UN))
}

// readOn passes the rows added since the last call to fn. It skips a line that a crash tore.
func (p *page) readOn(fn func(*Row)) error {
	end, err := p.file.Seek(0, io.SeekEnd)
	if err != nil || end <= p.read {
		return err
	}
	lines := bufio.NewReader(io.NewSectionReader(p.file, p.read, end-p.read))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		p.read += int64(len(line))
		var row Row
		if json.Unmarshal(line, &row) != nil {
			continue
		}
		if row.Version > Version {
			return fault.New(fault.Usage, "%s was written by a newer pcop", p.file.Name()).WithHint("upgrade pcop")
		}
		p.holds.apply(&row)
		fn(&row)
	}
}

// write appends a row, on a line of its own even after a torn one.
func (p *page) write(row Row) error {
	row.Version = Version
	line, err := json.Marshal(row)
	if err != nil {
		return err
	}
	end, err := p.file.Seek(0, io.SeekEnd)
	if last := []byte{'\n'}; err == nil && end > 0 {
		if _, err = p.file.ReadAt(last, end-1); last[0] != '\n' {
			line = append([]byte{'\n'}, line...)
		}
	}
	if err == nil {
		_, err = p.file.Write(append(line, '\n'))
	}
	return err
}
