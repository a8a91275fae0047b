package session

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"pcop/internal/llm"
)

// flush writes the entries that are not on disk yet.
func (s *Session) flush() error {
	if s.path == "" || s.written == 0 && !slices.ContainsFunc(s.entries, isConversation) {
		return nil
	}
	if err := s.save(); err != nil {
		return fmt.Errorf("save the session: %w", err)
	}
	s.written, s.outdated = len(s.entries), false
	return nil
}

func isConversation(e *Entry) bool {
	role := e.Role()
	return role == llm.RoleUser || role == llm.RoleAssistant
}

// save opens the file each time, which costs microseconds and leaves a Session nothing to close.
func (s *Session) save() error {
	if s.outdated {
		if err := migrateFile(s.path); err != nil {
			return err
		}
	}
	const flag = os.O_RDWR | os.O_APPEND | os.O_CREATE
	f, err := os.OpenFile(s.path, flag, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(s.path), 0o700); err == nil {
			f, err = os.OpenFile(s.path, flag, 0o600)
		}
	}
	if err != nil {
		return err
	}
	return errors.Join(s.appendTo(f), f.Close())
}

// appendTo goes by the file as it is now, since another process may have died
// in mid-line. It makes one write, so that the lines of two do not mix.
func (s *Session) appendTo(f *os.File) error {
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if size == 0 {
		if err := s.writeWithHeader(f, s.entries); err != nil {
			return errors.Join(err, f.Truncate(0)) // half a header would make all that follows unreadable
		}
		return nil
	}
	last := make([]byte, 1)
	if _, err := f.ReadAt(last, size-1); err != nil {
		return err
	}
	var start []byte
	if last[0] != '\n' {
		start = []byte("\n")
	}
	return s.write(f, start, s.entries[s.written:])
}

func (s *Session) writeWithHeader(w io.Writer, entries []*Entry) error {
	header, err := json.Marshal(s.header)
	if err != nil {
		return err
	}
	return s.write(w, append(header, '\n'), entries)
}

// write writes data and then the entries, a masked line each.
func (s *Session) write(w io.Writer, data []byte, entries []*Entry) error {
	for _, e := range entries {
		line, err := e.MarshalJSON()
		if err != nil {
			return err
		}
		if bytes.IndexByte(line, '\n') >= 0 { // raw JSON from a model or a tool may be indented
			line = bytes.ReplaceAll(line, []byte("\n"), []byte(" "))
		}
		data = append(append(data, s.store.Secrets.MaskJSON(line)...), '\n')
	}
	_, err := w.Write(data)
	return err
}
