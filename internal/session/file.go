package session

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
	"github.com/tidwall/gjson"

	"pcop/internal/fault"
	"pcop/internal/llm"
	"pcop/internal/paths"
)

// fileState says how much of a session is on disk.
type fileState struct {
	exists  bool // the header is written
	written int  // entries written
	torn    bool // the file may end in the middle of a line
	stale   bool // the file is in an older format, and is replaced at the next write
}

// flush writes the entries that are not on disk yet. The file is opened each
// time, which costs microseconds and leaves a Session nothing to close.
func (s *Session) flush() error {
	if s.path == "" || !s.file.exists && !slices.ContainsFunc(s.entries, isConversation) {
		return nil
	}
	var err error
	if s.file.exists && !s.file.stale {
		err = s.appendPending()
	}
	if !s.file.exists || s.file.stale || errors.Is(err, fs.ErrNotExist) {
		err = s.writeAll()
	}
	if err != nil {
		s.file.torn = true
		return fmt.Errorf("save the session: %w", err)
	}
	s.file = fileState{exists: true, written: len(s.entries)}
	return nil
}

func isConversation(e *Entry) bool {
	role := e.Role()
	return role == llm.RoleUser || role == llm.RoleAssistant
}

func (s *Session) appendPending() error {
	var start []byte
	if s.file.torn {
		start = []byte("\n")
	}
	data, err := s.encode(start, s.entries[s.file.written:])
	if err != nil {
		return err
	}
	return writeFile(s.path, os.O_APPEND, data)
}

func (s *Session) writeAll() error {
	data, err := s.encodeWithHeader(s.entries)
	if err != nil {
		return err
	}
	if s.file.stale {
		return renameio.WriteFile(paths.Real(s.path), data, 0o600)
	}
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	return writeFile(s.path, os.O_APPEND|os.O_CREATE, data)
}

// writeFile uses one write, so that lines from two processes do not mix.
func writeFile(path string, flag int, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|flag, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}

func (s *Session) encodeWithHeader(entries []*Entry) ([]byte, error) {
	header, err := json.Marshal(s.header)
	if err != nil {
		return nil, err
	}
	return s.encode(append(header, '\n'), entries)
}

// encode appends entries to data, a masked line each.
func (s *Session) encode(data []byte, entries []*Entry) ([]byte, error) {
	for _, e := range entries {
		line, err := e.MarshalJSON()
		if err != nil {
			return nil, err
		}
		if bytes.IndexByte(line, '\n') >= 0 { // raw JSON from a model or a tool may be indented
			line = bytes.ReplaceAll(line, []byte("\n"), []byte(" "))
		}
		data = append(append(data, s.store.Secrets.MaskJSON(line)...), '\n')
	}
	return data, nil
}

// parse reads a session file's content into s, keeping references to data.
func (s *Session) parse(data []byte) error {
	var lines [][]byte
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte("\uFEFF"))) {
		if line = bytes.TrimSpace(line); len(line) > 0 {
			lines = append(lines, line)
		}
	}
	var ok bool
	if len(lines) > 0 {
		s.header, ok = parseHeader(lines[0])
	}
	if !ok {
		return fault.New(fault.Usage, "%s is not a session file: its first line is not a session header", s.path).
			WithHint("name a .jsonl file that pcop or Pi wrote")
	}
	lines = lines[1:]
	stale := s.header.Version < Version
	if stale {
		lines = migrate(lines, s.header.Version)
		s.header.Version = Version
	}
	s.link(lines)
	s.file = fileState{exists: true, written: len(s.entries), torn: !bytes.HasSuffix(data, []byte("\n")), stale: stale}
	return nil
}

func parseHeader(line []byte) (Header, bool) {
	var h Header
	err := json.Unmarshal(line, &h)
	return h, err == nil && h.Type == "session" && h.ID != ""
}

// link builds the tree from the heads of lines. An entry's parent always comes
// before it, so no file can make a loop.
func (s *Session) link(lines [][]byte) {
	entries := make([]Entry, len(lines))
	for i, line := range lines {
		e := &entries[i]
		e.line = line
		e.Type = Type(gjson.GetBytes(line, "type").Str)
		e.ID = gjson.GetBytes(line, "id").Str
		e.ParentID = gjson.GetBytes(line, "parentId").Str
		e.Timestamp = gjson.GetBytes(line, "timestamp").Str
	}
	s.entries, s.byID = make([]*Entry, 0, len(entries)), make(map[string]*Entry, len(entries))
	for i := range entries {
		e := &entries[i]
		// A line was whole once if the next follows from it. Only the others need the full check.
		followed := i+1 < len(entries) && entries[i+1].ParentID == e.ID
		if e.ID == "" || e.Type == "session" || s.byID[e.ID] != nil || !followed && !gjson.ValidBytes(e.line) {
			continue
		}
		if e.parent = s.byID[e.ParentID]; e.parent == nil && e.ParentID != "" {
			// The parent's line is lost. The history before it need not be.
			e.parent, e.ParentID = s.leaf, ""
			if e.parent != nil {
				e.ParentID = e.parent.ID
			}
			e.line = rewrite(e.line, func(fields object) { fields.set("parentId", nullable(e.ParentID)) })
		}
		s.add(e)
	}
}
