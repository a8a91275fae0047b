package workspace

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"unicode/utf8"

	"pcop/internal/journal"
	"pcop/internal/paths"
)

// What a store holds.
const (
	formatVersion = 1
	logFile       = "changes.jsonl"
	savedFile     = "contents.pack"
	scratchFile   = "baseline.pack"
	manifestFile  = "baseline.list"
)

// A Change is the net difference that an owner made at one path.
type Change struct {
	Path          string // relative to the root, or absolute if it lies outside
	Before, After Version
	// Shared is set if someone else changed the path in between, so that going
	// back to Before would drop their work too.
	Shared bool
}

// A record is one line of the log: a change, or the start or end of a span.
type record struct {
	Path   name    `json:"path,omitempty"`
	Owner  string  `json:"owner,omitempty"` // empty for someone else's change
	Before Version `json:"before,omitzero"`
	After  Version `json:"after,omitzero"`
	Revert bool    `json:"revert,omitempty"` // it cancels the owner's earlier changes to the path
	Stray  bool    `json:"stray,omitempty"`  // it has no owner, but a command was running, so both sides are saved
	Begin  *span   `json:"begin,omitempty"`
	End    int     `json:"end,omitempty"`

	cancelled bool
}

// A name is a path that survives JSON even if it is not UTF-8.
type name string

func (n name) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(n)) {
		return json.Marshal(string(n))
	}
	return json.Marshal([][]byte{[]byte(n)})
}

func (n *name) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(n))
	}
	var raw [1][]byte
	err := json.Unmarshal(data, &raw)
	*n = name(raw[0])
	return err
}

// A History is the changes that a [Tree] has seen. It is safe for concurrent use.
type History struct {
	mu      sync.Mutex
	dir     string
	saved   *pack // both sides of every owned change
	changes []record
	byOwner map[string][]int // indexes in changes, under the owner and each one above it
	byPath  map[name][]int
}

// ReadHistory reads a store without taking it, so another process may be using it.
func ReadHistory(root, store string) (*History, error) {
	records, err := journal.Read[record](filepath.Join(store, logFile), formatVersion)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	h := new(History)
	h.load(paths.Real(root), store, records)
	return h, h.saved.load()
}

// Close releases a History that [ReadHistory] returned.
func (h *History) Close() error { return h.saved.close() }

// load takes in a log, and returns the spans that it leaves open.
func (h *History) load(root, store string, records []record) []*span {
	h.dir, h.saved = root, &pack{path: filepath.Join(store, savedFile)}
	h.byOwner, h.byPath = map[string][]int{}, map[name][]int{}
	var open []*span
	for _, r := range records {
		switch {
		case r.Begin != nil:
			open = append(open, r.Begin)
		case r.End != 0:
			open = slices.DeleteFunc(open, func(s *span) bool { return s.ID == r.End })
		default:
			h.add(r)
			for _, s := range open {
				if s.Write == r.Path { // it is recorded, and must not be a second time
					s.Before = r.After
				}
			}
		}
	}
	return open
}

func (h *History) add(r record) {
	index := len(h.changes)
	h.changes = append(h.changes, r)
	if r.Revert {
		for _, i := range h.byPath[r.Path] {
			earlier := &h.changes[i]
			earlier.cancelled = earlier.cancelled || paths.Within(r.Owner, earlier.Owner)
		}
		return
	}
	h.byPath[r.Path] = append(h.byPath[r.Path], index)
	for i := range len(r.Owner) + 1 {
		if i == len(r.Owner) || r.Owner[i] == '/' {
			h.byOwner[r.Owner[:i]] = append(h.byOwner[r.Owner[:i]], index)
		}
	}
}

// Changes returns what an owner has changed and not reverted, in order of path.
// Folders are left out.
func (h *History) Changes(owner string) []Change {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(h.net(owner), func(c Change) bool { return !c.Before.isFile() && !c.After.isFile() })
}

// Others returns the changes that belong to no owner.
func (h *History) Others() []Change { return h.Changes("") }

// Strays returns the changes to files outside every scope that were made while a command ran, oldest first.
func (h *History) Strays() (changes []Change) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, r := range h.changes {
		if r.Stray {
			changes = append(changes, Change{Path: string(r.Path), Before: r.Before, After: r.After})
		}
	}
	return changes
}

// Revision returns a number that grows with each change by anyone.
func (h *History) Revision() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.changes)
}

// net folds an owner's records into one change a path.
func (h *History) net(owner string) []Change {
	byPath := map[name]Change{}
	for _, i := range h.byOwner[owner] {
		r := h.changes[i]
		if r.cancelled {
			continue
		}
		c, ok := byPath[r.Path]
		if !ok {
			c = Change{Path: string(r.Path), Before: r.Before}
		} else if c.After != r.Before {
			c.Shared = true
		}
		if c.After = r.After; c.After == c.Before {
			delete(byPath, r.Path)
		} else {
			byPath[r.Path] = c
		}
	}
	return slices.SortedFunc(maps.Values(byPath), func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
}

// Paths returns the path of each change.
func Paths(changes []Change) []string {
	list := make([]string, len(changes))
	for i, c := range changes {
		list[i] = c.Path
	}
	return list
}
