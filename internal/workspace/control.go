package workspace

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pcop/internal/paths"
)

// Git runs its hooks, and commands that its config names, later and outside
// any sandbox. So those files are protected from every actor.

// A control says where those files are, for a repository and its submodules.
type control struct {
	configs   []string // which need not exist
	hookLinks []string // where git looks for hooks
	hookDirs  []string // where those lead
}

func findControl(gitDir, commonDir string) (c control) {
	c.add(commonDir)
	c.configs = append(c.configs, filepath.Join(gitDir, "config.worktree"))
	c.addSubmodules(filepath.Join(gitDir, "modules"))
	return c
}

func (c *control) add(gitDir string) {
	hooks := filepath.Join(gitDir, "hooks")
	c.configs, c.hookLinks, c.hookDirs = append(c.configs, filepath.Join(gitDir, "config")), append(c.hookLinks, hooks), append(c.hookDirs, paths.Real(hooks))
}

// addSubmodules finds git folders at any depth, since a submodule's name may have slashes.
func (c *control) addSubmodules(dir string) {
	if _, err := os.Stat(filepath.Join(dir, "HEAD")); err == nil {
		c.add(dir)
		dir = filepath.Join(dir, "modules")
	}
	children, _ := os.ReadDir(dir) // most repositories have none
	for _, child := range children {
		if child.IsDir() {
			c.addSubmodules(filepath.Join(dir, child.Name()))
		}
	}
}

// controlFiles lists the config files, the hooks and their folders.
func (r *repo) controlFiles() []string {
	if r == nil {
		return nil
	}
	files := slices.Concat(r.configs, r.hookLinks)
	for _, dir := range r.hookDirs {
		hooks, _ := os.ReadDir(dir) // a repository need not have the folder
		for _, hook := range hooks {
			if !hook.IsDir() && !strings.HasSuffix(hook.Name(), ".sample") {
				files = append(files, filepath.Join(dir, hook.Name()))
			}
		}
	}
	return files
}

func (r *repo) isConfig(abs string) bool { return r != nil && slices.Contains(r.configs, abs) }

func (r *repo) isControl(abs string) bool {
	return r != nil && (slices.Contains(r.hookDirs, filepath.Dir(abs)) || slices.Contains(r.hookLinks, abs) || r.isConfig(abs))
}

// sameCommands reports whether two config files have git run the same commands.
func (r *repo) sameCommands(a, b []byte) bool {
	before, okBefore := r.commandSettings(a)
	after, okAfter := r.commandSettings(b)
	return okBefore && okAfter && slices.Equal(before, after)
}

func (r *repo) commandSettings(config []byte) (settings []string, ok bool) {
	cmd := r.command("config", "--file", "-", "--list", "-z")
	cmd.Dir, cmd.Stdin = "/", bytes.NewReader(config)
	out, err := cmd.Output()
	return slices.DeleteFunc(fields(out), func(setting string) bool {
		key, value, _ := strings.Cut(setting, "\n")
		return !runsCommand(key) && !strings.HasPrefix(value, "!") && !strings.Contains(setting, "ext::")
	}), err == nil
}

// runsCommand reports whether a config key, in git's lower case, names a
// command, or more config that could.
func runsCommand(key string) bool {
	section, _, _ := strings.Cut(key, ".")
	name := key[strings.LastIndexByte(key, '.')+1:]
	switch section {
	case "alias", "filter", "include", "includeif", "pager", "hook", "protocol", "difftool", "mergetool", "browser", "man":
		return true
	}
	for _, suffix := range []string{"cmd", "command", "editor", "helper", "hook", "program"} {
		if strings.HasSuffix(name, suffix) {
			return true
		}
	}
	return slices.Contains([]string{
		"hookspath", "fsmonitor", "pager", "askpass", "gitproxy", "external", "textconv", "driver",
		"difffilter", "uploadpack", "receivepack", "vcs", "templatedir", "smtpserver", "tunnel", "httpd",
	}, name)
}
