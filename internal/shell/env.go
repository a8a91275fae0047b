package shell

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

func findShell(name string) (string, error) {
	if name != "" {
		return exec.LookPath(name)
	}
	if path, err := exec.LookPath("bash"); err == nil {
		return path, nil
	}
	return exec.LookPath("/bin/sh")
}

// baseEnv returns pcop's environment, set up so that nothing waits for a person.
func baseEnv() []string {
	// At level 0, as under `ssh host pcop`, bash takes itself for a remote shell and runs ~/.bashrc.
	level, _ := strconv.Atoi(os.Getenv("SHLVL"))
	return override(os.Environ(), "SHLVL="+strconv.Itoa(max(level, 1)),
		"PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "GH_PAGER=cat", "AWS_PAGER=",
		"EDITOR=true", "VISUAL=true", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
		"GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never",
		"DEBIAN_FRONTEND=noninteractive", "PIP_NO_INPUT=1", "TERM=dumb", "NO_COLOR=1", "AI_AGENT=pcop",
	)
}

// environ returns the environment of one command. Keys can become known at
// any time, so values are checked for them each time.
func (r *Runner) environ(c Command, mark string) []string {
	var env []string
	if !c.OnlyEnv {
		env = override(slices.Clone(r.env()), r.opts.Env...)
	}
	env = override(env, slices.Concat(r.task.Env, c.Env, []string{"PWD=" + c.Dir, mark})...)
	return slices.DeleteFunc(env, func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return (slices.Contains(r.opts.Hide, name) || r.opts.Secrets.Holds(value)) && !slices.Contains(r.opts.Pass, name)
	})
}

// override sets variables in env, which it changes.
func override(env []string, entries ...string) []string {
	for _, entry := range entries {
		prefix := entry[:strings.IndexByte(entry, '=')+1]
		env = slices.DeleteFunc(env, func(old string) bool { return prefix != "" && strings.HasPrefix(old, prefix) })
		env = append(env, entry)
	}
	return env
}

// program returns the file to run and its arguments.
func (r *Runner) program(c Command) (path string, argv []string, err error) {
	if len(c.Argv) == 0 {
		path, err = r.shell()
		return path, []string{filepath.Base(path), "-c", c.Script}, err
	}
	path = c.Argv[0]
	if strings.Contains(path, "/") && !filepath.IsAbs(path) {
		path = filepath.Join(c.Dir, path)
	}
	path, err = exec.LookPath(path)
	return path, c.Argv, err
}
