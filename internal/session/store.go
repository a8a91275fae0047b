package session

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"

	"pcop/internal/fault"
	"pcop/internal/secret"
)

// A Store says where sessions are kept. In the zero Store, new sessions live
// in memory only.
type Store struct {
	// Root has a folder for each working directory, as ~/.pi/agent/sessions does.
	Root string
	// Dir, if set, is used in place of Root and holds every session directly.
	Dir string
	// Secrets, if set, are masked in all that is written.
	Secrets *secret.Masker
}

// Folder returns where the sessions of a working directory are kept, or "".
func (st Store) Folder(cwd string) string {
	if st.Dir != "" || st.Root == "" {
		return st.Dir
	}
	name := strings.NewReplacer("/", "-", `\`, "-", ":", "-").Replace(strings.TrimPrefix(cwd, "/"))
	return filepath.Join(st.Root, "--"+name+"--")
}

// New returns an empty session for a working directory.
func (st Store) New(cwd string) *Session { return st.NewWith(Header{Cwd: cwd}) }

// NewWith returns an empty session with the Cwd, Parent and, if set, ID of h.
// An ID from a user must have passed [CheckID].
func (st Store) NewWith(h Header) *Session {
	h.Type, h.Version, h.Timestamp = "session", Version, formatTime(time.Now())
	if h.ID == "" {
		h.ID = uuid.Must(uuid.NewV7()).String()
	}
	s := &Session{store: st, header: h, byID: map[string]*Entry{}, labels: map[string]*Entry{}}
	if folder := st.Folder(h.Cwd); folder != "" {
		stamp := strings.NewReplacer(":", "-", ".", "-").Replace(h.Timestamp)
		s.path = filepath.Join(folder, stamp+"_"+h.ID+".jsonl")
	}
	return s
}

// CheckID reports whether id can name a session.
func CheckID(id string) error {
	const marks = "._-"
	other := func(r rune) bool {
		return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && !strings.ContainsRune(marks, r)
	}
	if id == "" || strings.ContainsFunc(id, other) || strings.Trim(id, marks) != id {
		return fault.New(fault.Usage, "%q cannot be a session id", id).
			WithHint(`use letters and digits, with ".", "_" or "-" between them`)
	}
	return nil
}

// Open reads the session in a file. The file is not touched until the next
// entry is appended, which also brings an older format up to date.
func (st Store) Open(path string) (*Session, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.New(fault.Usage, "open the session: %w", err)
	}
	s := &Session{store: st, path: path, byID: map[string]*Entry{}, labels: map[string]*Entry{}}
	if err := s.parse(data); err != nil {
		return nil, err
	}
	return s, nil
}

// At returns the session in a file, or, if that is missing or empty, a new
// session for cwd that will be written there.
func (st Store) At(path, cwd string) (*Session, error) {
	info, err := os.Stat(path)
	if !errors.Is(err, fs.ErrNotExist) && (err != nil || info.Size() > 0) {
		return st.Open(path)
	}
	s := st.New(cwd)
	s.path = path
	return s, nil
}

// Copy returns a new session with every branch of src, as [Store.NewWith] would make it.
func (st Store) Copy(src *Session, h Header) (*Session, error) {
	h.Parent = src.path
	s := st.NewWith(h)
	for _, e := range src.Entries() {
		s.add(e)
	}
	return s, s.flush()
}

// InMemory returns a copy of s that is never written, and nor are those that follow from it.
func (s *Session) InMemory() *Session {
	c := Store{Secrets: s.store.Secrets}.NewWith(s.header)
	for _, e := range s.Entries() {
		c.add(e)
	}
	return c
}

// Fork returns a new session, in the same store, that holds the branch which
// ends at an entry, with its labels. With an empty id it has no entries.
func (s *Session) Fork(id string) (*Session, error) {
	if id != "" && s.Entry(id) == nil {
		return nil, noEntry(id)
	}
	fork := s.store.NewWith(Header{Cwd: s.header.Cwd, Parent: s.path})
	branch := s.BranchTo(id)
	for _, e := range branch {
		fork.add(e)
	}
	for _, e := range branch {
		if label := s.Label(e.ID); label != fork.Label(e.ID) { // it was set on another branch
			fork.place(&Entry{Type: TypeLabel, fields: &Fields{TargetID: e.ID, Label: label}})
		}
	}
	return fork, fork.flush()
}

// WriteBranch writes the current branch as a session file of its own.
func (s *Session) WriteBranch(w io.Writer) error {
	return s.writeWithHeader(w, s.Branch())
}
