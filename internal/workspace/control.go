package workspace

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Git runs its hooks, and commands that its config names, later and outside
// any sandbox. So those files are protected from every actor.

// controlFiles lists the config files, which need not exist, the hooks and their folder.
func (r *repo) controlFiles() []string {
	if r == nil {
		return nil
	}
	files := append(r.configFiles(), r.hooksLink())
	hooks, _ := os.ReadDir(r.hooks) // a repository need not have the folder
	for _, hook := range hooks {
		if !hook.IsDir() && !strings.HasSuffix(hook.Name(), ".sample") {
			files = append(files, filepath.Join(r.hooks, hook.Name()))
		}
	}
	return files
}

// hooksLink is where git looks for hooks. It may be a link to the folder that holds them.
func (r *repo) hooksLink() string { return filepath.Join(r.commonDir, "hooks") }

func (r *repo) configFiles() []string {
	return []string{filepath.Join(r.commonDir, "config"), filepath.Join(r.gitDir, "config.worktree")}
}

func (r *repo) isConfig(abs string) bool { return r != nil && slices.Contains(r.configFiles(), abs) }

func (r *repo) isControl(abs string) bool {
	return r != nil && (filepath.Dir(abs) == r.hooks || abs == r.hooksLink() || r.isConfig(abs))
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
