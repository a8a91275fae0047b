package export

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"pcop/internal/fault"
	"pcop/internal/paths"
	"pcop/internal/session"
)

// Name returns the usual name of a session's page.
func Name(s *session.Session) string {
	name := filepath.Base(s.ID())
	if s.Path() != "" {
		name = strings.TrimSuffix(filepath.Base(s.Path()), ".jsonl")
	}
	return "pcop-session-" + name + ".html"
}

// File writes a session to an absolute path: its current branch as a session
// file if the name ends in ".jsonl", and otherwise as [HTML].
func File(path string, s *session.Session) error {
	if s.Path() != "" && paths.Real(path) == paths.Real(s.Path()) {
		return fault.New(fault.Usage, "%s is the session itself", path).WithHint("export to another name")
	}
	write := HTML
	if filepath.Ext(path) == ".jsonl" {
		write = func(w io.Writer, s *session.Session) error { return s.WriteBranch(w) }
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return fault.New(fault.Usage, "export the session: %w", err)
	}
	return errors.Join(write(f, s), f.Close())
}
