// Package session stores conversations in Pi's format: one JSON line per
// entry, only ever appended to, the entries forming a tree.
//
// A [Store] makes, opens and finds sessions. Append each message to a [Session]
// as it ends; [Session.Context] then rebuilds what the model should see from
// the branch that ends at the leaf.
//
// Opening a file reads only the head of each line, so a long history costs
// little more than its bytes. A line that a crash cut short is skipped, and
// entries of unknown kinds keep their place.
package session

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"pcop/internal/llm"
)

// Version is the version of the file format that this package writes.
const Version = 3

// A Header is the first line of a session.
type Header struct {
	Type      string `json:"type"`
	Version   int    `json:"version"`
	ID        string `json:"id"`
	Timestamp string `json:"timestamp"`
	Cwd       string `json:"cwd"`
	Parent    string `json:"parentSession,omitempty"` // the file that this one was forked from
}

// A Session is one tree of entries and a position in it, the leaf. It is safe
// for concurrent use.
//
// A method that appends returns the entry even with an error: the entry is then
// held in memory, and written with the next one that can be.
type Session struct {
	store  Store
	header Header
	path   string

	mu       sync.Mutex
	entries  []*Entry
	byID     map[string]*Entry
	labels   map[string]*Entry // the newest label entry of each target
	leaf     *Entry
	name     string
	written  int  // entries on disk
	outdated bool // the file is in an older format until the next write
	stats    Stats
	counted  int // entries in stats
}

// Header returns the session's first line.
func (s *Session) Header() Header { return s.header }

// ID returns the session's id.
func (s *Session) ID() string { return s.header.ID }

// Path returns the session's file, or "" if it lives in memory. The file is
// created with the first user or assistant message.
func (s *Session) Path() string { return s.path }

// Store returns the store that the session came from.
func (s *Session) Store() Store { return s.store }

// AppendMessage records a finished message, which must not change afterwards.
func (s *Session) AppendMessage(m *llm.Message) (*Entry, error) {
	if m.Role != llm.RoleCustom {
		return s.append(&Entry{Type: TypeMessage, message: m})
	}
	var given any = append([]llm.Block{}, m.Content...)
	if m.HasStringContent() {
		given = m.Text()
	}
	content, err := json.Marshal(given)
	if err != nil {
		return nil, err
	}
	e := &Entry{Type: TypeCustomMessage, message: m}
	e.decode.Do(func() {
		e.fields = &Fields{CustomType: m.CustomType, Content: content, Display: &m.Display, Details: m.Details}
	})
	return s.append(e)
}

// AppendModel records a change of model.
func (s *Session) AppendModel(provider, id string) (*Entry, error) {
	return s.Append(TypeModel, Fields{Provider: provider, ModelID: id})
}

// AppendThinking records a change of thinking level.
func (s *Session) AppendThinking(level llm.Thinking) (*Entry, error) {
	return s.Append(TypeThinking, Fields{ThinkingLevel: level})
}

// Hide leaves an earlier entry out of the context from here on.
func (s *Session) Hide(id string) (*Entry, error) {
	return s.Append(TypeContextEdit, Fields{TargetID: id, Replacement: json.RawMessage("null")})
}

// SetName names the session.
func (s *Session) SetName(name string) (*Entry, error) {
	return s.Append(TypeInfo, Fields{Name: strings.Join(strings.Fields(name), " ")})
}

// SetLabel bookmarks an entry. An empty label removes the bookmark.
func (s *Session) SetLabel(id, label string) (*Entry, error) {
	return s.Append(TypeLabel, Fields{TargetID: id, Label: label})
}

// Append records an entry of any kind but [TypeMessage].
func (s *Session) Append(kind Type, fields Fields) (*Entry, error) {
	if kind == TypeMessage {
		return nil, fmt.Errorf("a %s entry needs a message", kind)
	}
	if (kind == TypeLabel || kind == TypeContextEdit) && s.Entry(fields.TargetID) == nil {
		return nil, noEntry(fields.TargetID)
	}
	// An entry that cannot be encoded would block every write after it.
	if _, err := json.Marshal(&fields); err != nil {
		return nil, err
	}
	return s.append(&Entry{Type: kind, fields: &fields})
}

func noEntry(id string) error { return fmt.Errorf("the session has no entry %q", id) }

func (s *Session) append(e *Entry) (*Entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.place(e)
	return e, s.flush()
}

// place makes a new entry the child of the leaf.
func (s *Session) place(e *Entry) {
	e.ID, e.Timestamp = s.newID(), formatTime(time.Now())
	if s.leaf != nil {
		e.parent, e.ParentID = s.leaf, s.leaf.ID
	}
	if e.Type == TypeCompaction && e.fields.FirstKeptEntryID == "" {
		e.fields.FirstKeptEntryID = e.ID // the format's way to say that nothing is kept
	}
	s.add(e)
}

// add indexes an entry and makes it the leaf.
func (s *Session) add(e *Entry) {
	s.entries = append(s.entries, e)
	s.byID[e.ID], s.leaf = e, e
	switch e.Type {
	case TypeLabel:
		s.labels[e.Fields().TargetID] = e
	case TypeInfo:
		s.name = strings.TrimSpace(e.Fields().Name)
	default:
	}
}

func (s *Session) newID() string {
	for {
		if id := fmt.Sprintf("%08x", rand.Uint32()); s.byID[id] == nil {
			return id
		}
	}
}

// Name returns the session's name, or "".
func (s *Session) Name() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.name
}

// Label returns an entry's bookmark, or "".
func (s *Session) Label(id string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.labels[id]; e != nil {
		return e.Fields().Label
	}
	return ""
}

// Entry returns the entry with an id, or nil.
func (s *Session) Entry(id string) *Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byID[id]
}

// Entries returns the entries of every branch, in the order they were made.
func (s *Session) Entries() []*Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.entries)
}

// Leaf returns the id of the entry that the next one will follow, or "".
func (s *Session) Leaf() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.leaf == nil {
		return ""
	}
	return s.leaf.ID
}

// SetLeaf moves to an entry, so that the next one starts a branch there. With
// an empty id, the next entry is a new root.
func (s *Session) SetLeaf(id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if id != "" && s.byID[id] == nil {
		return noEntry(id)
	}
	s.leaf = s.byID[id]
	return nil
}

// Branch returns the entries from the root to the leaf.
func (s *Session) Branch() []*Entry { return s.BranchTo(s.Leaf()) }

// BranchTo returns the entries from the root to the one with an id.
func (s *Session) BranchTo(id string) []*Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	var branch []*Entry
	for e := s.byID[id]; e != nil; e = e.parent {
		branch = append(branch, e)
	}
	slices.Reverse(branch)
	return branch
}

// A Node is an entry in its place in the tree.
type Node struct {
	Entry          *Entry  `json:"entry"`
	Children       []*Node `json:"children"` // oldest first
	Label          string  `json:"label,omitempty"`
	LabelTimestamp string  `json:"labelTimestamp,omitempty"`
}

// Tree returns the roots of the session's tree.
func (s *Session) Tree() []*Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	roots := []*Node{}
	nodes := make(map[string]*Node, len(s.entries))
	for _, e := range s.entries {
		node := &Node{Entry: e, Children: []*Node{}}
		if l := s.labels[e.ID]; l != nil && l.Fields().Label != "" {
			node.Label, node.LabelTimestamp = l.Fields().Label, l.Timestamp
		}
		nodes[e.ID] = node
		if parent := nodes[e.ParentID]; parent != nil {
			parent.Children = append(parent.Children, node)
		} else {
			roots = append(roots, node)
		}
	}
	return roots
}
