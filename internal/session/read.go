package session

import (
	"bytes"
	"encoding/json"

	"github.com/tidwall/gjson"

	"pcop/internal/fault"
)

// parse reads a session file's content into s, keeping references to data.
func (s *Session) parse(data []byte) error {
	header, lines, ok := split(data)
	if !ok {
		return fault.New(fault.Usage, "%s is not a session file: its first line is not a session header", s.path).
			WithHint("name a .jsonl file that pcop or Pi wrote")
	}
	if header.Version > Version {
		return fault.New(fault.Usage, "%s has version %d of the session format, and this pcop knows up to %d", s.path, header.Version, Version).
			WithHint("upgrade pcop, or go on in the program that wrote it")
	}
	if s.outdated = header.Version < Version; s.outdated {
		migrate(lines, header.Version)
	}
	s.header, s.header.Version = header, Version
	s.link(lines[1:])
	s.written = len(s.entries)
	return nil
}

// split returns a file's header, and its lines that are not blank, the header's included.
func split(data []byte) (header Header, lines [][]byte, ok bool) {
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte("\uFEFF"))) {
		if line = bytes.TrimSpace(line); len(line) > 0 {
			lines = append(lines, line)
		}
	}
	if len(lines) > 0 {
		header, ok = parseHeader(lines[0])
	}
	return header, lines, ok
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
			e.parent, e.ParentID, e.orphan = s.leaf, "", true
			if e.parent != nil {
				e.ParentID = e.parent.ID
			}
			e.line = rewrite(e.line, func(fields object) { fields.set("parentId", nullable(e.ParentID)) })
		}
		s.add(e)
	}
}
