// Package starter writes the prompt files that set a project up for test-first work.
package starter

import (
	_ "embed" // for the two long files
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

var (
	//go:embed files/system.md
	system string
	//go:embed files/agents.md
	agents string
)

// A File is one file of the set.
type File struct {
	Path string // from the project's folder
	Text string
}

// Files returns the set for a project that the command gate checks, or that has no gate yet.
func Files(gate string) []File {
	section := "There is no gate yet. Before any feature, make one command that runs the linter and all tests, and write it here."
	if gate != "" {
		section = "One command checks everything:\n\n```sh\n" + gate + "\n```"
	}
	return []File{
		{".pi/SYSTEM.md", system},
		{"AGENTS.md", strings.Replace(agents, "{{gate}}", section, 1)},
		{"CLAUDE.md", "@AGENTS.md\n"},
	}
}

// Create writes f below dir, unless something is at its path already.
func (f File) Create(dir string) (created bool, err error) {
	path := filepath.Join(dir, f.Path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return false, err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	_, err = out.WriteString(f.Text)
	if err = errors.Join(err, out.Close()); err != nil {
		// The next run would keep half a file.
		return false, errors.Join(err, os.Remove(path))
	}
	return true, nil
}
