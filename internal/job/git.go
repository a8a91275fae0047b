package job

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"pcop/internal/focus"
	"pcop/internal/paths"
	"pcop/internal/shell"
)

// hookNames are those of githooks(5), and the two scripts that husky's hooks run through.
const hookNames = "applypatch-msg,pre-applypatch,post-applypatch,pre-commit,pre-merge-commit,prepare-commit-msg,commit-msg,post-commit," +
	"pre-rebase,post-checkout,post-merge,pre-push,pre-receive,update,proc-receive,post-receive,post-update,reference-transaction," +
	"push-to-checkout,pre-auto-gc,post-rewrite,sendemail-validate,fsmonitor-watchman,post-index-change," +
	"p4-changelist,p4-prepare-changelist,p4-post-changelist,p4-pre-submit,h,husky.sh"

// hookFolders returns the folders in which core.hooksPath has git find hooks
// among the project's files. The tree guards git's own folder.
func (r *Record) hookFolders() []string {
	top := paths.GitRoot(r.Root)
	if top == "" {
		return nil
	}
	out, err := exec.Command("git", "-C", top, "-c", "safe.directory=*", "config", "--type=path", "core.hooksPath").Output()
	if err != nil { // it is not set, or there is no git to run hooks
		return nil
	}
	folder := strings.TrimSuffix(string(out), "\n")
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(top, folder)
	}
	folders := []string{paths.Real(folder)}
	if filepath.Base(folder) == "_" { // husky's hooks run their namesakes in the folder above
		folders = append(folders, paths.Real(filepath.Dir(folder)))
	}
	return slices.DeleteFunc(folders, func(folder string) bool { return !paths.Within(r.Root, folder) })
}

// huskyEnv keeps `npm install` in a new clone from installing husky's hooks,
// which would fail the attempt. Where they are installed, they run as usual.
func (r *Record) huskyEnv() []string {
	_, wanted := os.Stat(filepath.Join(r.Root, ".husky"))
	if _, installed := os.Stat(filepath.Join(r.Root, ".husky", "_")); wanted == nil && installed != nil {
		return []string{"HUSKY=0"}
	}
	return nil
}

// hookGlobs returns the hooks that a task must leave alone, since git runs them
// later and outside the sandbox. The user opens them by naming one, or their folder.
func (t *task) hookGlobs() (globs []string) {
	if t.work.ReadOnly {
		return nil
	}
	folders := t.job.hookFolders()
	for _, folder := range folders {
		globs = append(globs, focus.Escape(folder)+"/{"+hookNames+"}")
	}
	if folders != nil && slices.ContainsFunc(t.scope.Focus.Named(), func(named string) bool {
		isHook := slices.Contains(strings.Split(hookNames, ","), filepath.Base(named))
		return slices.Contains(folders, named) || isHook && slices.Contains(folders, filepath.Dir(named))
	}) {
		return nil
	}
	return globs
}

// workerEnv puts a git of our own first on the PATH of a burst's workers. It
// applies the firewall's rule for them inside scripts, which the firewall cannot see into.
func (r *Record) workerEnv() ([]string, error) {
	git, err := exec.LookPath("git")
	top := paths.GitRoot(r.Root)
	if err != nil || top == "" {
		return nil, nil //nolint:nilerr // there is no state to guard, or nothing to change it with
	}
	self, err := os.Executable()
	if err == nil {
		err = os.MkdirAll(r.path(binDir), 0o700)
	}
	if err != nil {
		return nil, err
	}
	script := fmt.Sprintf("#!/bin/sh\n%s guard worker-git %s %[3]s \"$@\" && exec %[3]s \"$@\"\n", shell.Quote(self), shell.Quote(top), shell.Quote(git))
	env := []string{"PATH=" + r.path(binDir) + ":" + os.Getenv("PATH")}
	return env, os.WriteFile(r.path(binDir, "git"), []byte(script), 0o700)
}
