// Package paths knows where pcop, Pi and Claude Code keep their files.
package paths

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// Workspace is the folder in a project where pcop leaves reports. It ignores itself.
const Workspace = ".pi_workspace"

// Dirs are the user's folders, all absolute.
type Dirs struct {
	Home   string
	Config string // pcop's settings
	State  string // pcop's ledger, jobs and cache
	Pi     string // Pi's agent folder
	Claude string // Claude Code's user folder
}

// Default returns the folders that the environment names.
func Default() Dirs {
	d := Dirs{Home: cmp.Or(os.Getenv("HOME"), os.TempDir())}
	dir := func(variable, fallback string) string {
		return d.Abs("", cmp.Or(os.Getenv(variable), fallback))
	}
	d.Config = filepath.Join(dir("XDG_CONFIG_HOME", "~/.config"), "pcop")
	d.State = filepath.Join(dir("XDG_STATE_HOME", "~/.local/state"), "pcop")
	d.Pi = dir("PI_CODING_AGENT_DIR", "~/.pi/agent")
	d.Claude = dir("CLAUDE_CONFIG_DIR", "~/.claude")
	return d
}

// ConfigFile returns the path of the user's config.yaml.
func (d Dirs) ConfigFile() string { return filepath.Join(d.Config, "config.yaml") }

// Abs expands a leading "~" in path and makes it absolute, from base or, if
// that is empty, from the working directory.
func (d Dirs) Abs(base, path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = d.Home + path[1:]
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	if base == "" {
		base, _ = os.Getwd() // without one, the path stays relative and fails where it is used
	}
	return filepath.Join(base, path)
}

// Short writes the home folder in path as "~", for people to read.
func (d Dirs) Short(path string) string {
	if rest, ok := strings.CutPrefix(path, d.Home+"/"); ok {
		return "~/" + rest
	}
	return path
}

// Within reports whether path is dir or lies below it. Both must be clean and absolute.
func Within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

// Real resolves the symbolic links in an absolute path that need not exist.
// A link to a missing file resolves to that file, as a write through it would.
func Real(path string) string {
	const maxLinks = 40
	return resolve(path, maxLinks)
}

func resolve(path string, links int) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	dir, name := filepath.Split(strings.TrimRight(path, "/"))
	if dir == "" {
		return path
	}
	dir = resolve(dir, links)
	path = filepath.Join(dir, name)
	target, err := os.Readlink(path)
	if err != nil || links == 0 {
		return path
	}
	if !filepath.IsAbs(target) {
		target = dir + "/" + target
	}
	return resolve(target, links-1)
}

// GitRoot returns the nearest folder at or above dir that holds ".git", or "".
func GitRoot(dir string) string {
	for {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
}

// GitDirs returns the real path of a work tree's git folder, and of the one
// that it shares with the other work trees. They differ only for a linked one.
func GitDirs(root string) (own, common string) {
	follow := func(dir, file, prefix, fallback string) string {
		data, err := os.ReadFile(filepath.Join(dir, file))
		if err != nil {
			return Real(fallback)
		}
		target := strings.TrimPrefix(strings.TrimSpace(string(data)), prefix)
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		return Real(target)
	}
	own = follow(root, ".git", "gitdir: ", filepath.Join(root, ".git"))
	return own, follow(own, "commondir", "", own)
}

// WorkspaceDir creates a folder below the project's [Workspace] and returns it.
func WorkspaceDir(project, name string) (string, error) {
	// A repository or a sandboxed command may have put links here, which we must not write through.
	root, err := os.OpenRoot(project)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Join(Workspace, name), 0o755); err != nil {
		return "", err
	}
	ignore := filepath.Join(Workspace, ".gitignore")
	if info, statErr := root.Lstat(ignore); statErr != nil || info.Size() == 0 {
		err = root.WriteFile(ignore, []byte("*\n"), 0o644)
	}
	return filepath.Join(project, Workspace, name), err
}
