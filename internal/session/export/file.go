package export

import (
	"errors"
	"io"
	"io/fs"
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
// file if the name ends in ".jsonl", and otherwise as [HTML]. Only a page replaces a file.
func File(path string, s *session.Session) error {
	if s.Path() != "" && paths.Real(path) == paths.Real(s.Path()) {
		return fault.New(fault.Usage, "%s is the session itself", path).WithHint("export to another name")
	}
	write, flag := HTML, os.O_TRUNC
	if filepath.Ext(path) == ".jsonl" {
		write, flag = func(w io.Writer, s *session.Session) error { return s.WriteBranch(w) }, os.O_EXCL
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, 0o600)
	if errors.Is(err, fs.ErrExist) { // as in: pcop --export *.jsonl
		return fault.New(fault.Usage, "%s exists, and may be another session", path).WithHint("export to another name, or remove it first")
	}
	if err != nil {
		return fault.New(fault.Usage, "export the session: %w", err)
	}
	return errors.Join(write(f, s), f.Close())
}
