// Package tree lists the files of a folder that are not ignored.
//
// In a git work tree it asks git. Elsewhere, or without git, it reads the
// .gitignore files itself.
package tree

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"pcop/internal/paths"
	"pcop/internal/text"
)

// List returns the files below dir for which keep is true, or all if it is
// nil. Names are relative to dir, and sorted. Links to files count as files;
// links to folders are not followed. A dir that is itself ignored is listed,
// since the caller asked for it by name.
func List(ctx context.Context, dir string, keep func(name string) bool) ([]string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	l := &lister{root: paths.Real(dir), keep: keep}
	if err := l.list(ctx, ""); err != nil {
		return nil, err
	}
	slices.Sort(l.names)
	return slices.Compact(l.names), nil
}

type lister struct {
	root  string
	keep  func(string) bool
	names []string
}

func (l *lister) list(ctx context.Context, sub string) error {
	entries, ok := gitFiles(ctx, filepath.Join(l.root, sub))
	if !ok {
		return l.walk(ctx, sub, nil)
	}
	for entry := range strings.SplitSeq(entries, "\x00") {
		name, untracked := strings.CutPrefix(entry, "? ")
		repository := strings.HasSuffix(name, "/")
		if !untracked {
			const submodule = " 160000 "
			stage, tracked, _ := strings.Cut(entry, "\t")
			name, repository = tracked, strings.Contains(stage, submodule)
		}
		if name == "" {
			continue
		}
		name = path.Join(sub, name)
		if !repository {
			l.add(name)
		} else if _, err := os.Lstat(filepath.Join(l.root, name, ".git")); err == nil && name != sub {
			if err := l.list(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// gitFiles returns git's list for dir: NUL-ended entries, "? NAME" for an
// untracked file and "TAG MODE HASH STAGE\tNAME" for a tracked one.
func gitFiles(ctx context.Context, dir string) (entries string, ok bool) {
	if paths.GitRoot(dir) == "" {
		return "", false
	}
	git := func(args ...string) *exec.Cmd {
		// A repository's fsmonitor is a command, and this git runs outside the sandbox.
		return exec.CommandContext(ctx, "git", append([]string{"-C", dir, "-c", "core.fsmonitor=false"}, args...)...)
	}
	out, err := git("ls-files", "-z", "-t", "--stage", "--cached", "--others", "--exclude-standard").Output()
	if err != nil || len(out) == 0 && git("check-ignore", "-q", dir).Run() == nil {
		return "", false
	}
	return string(out), true
}

func (l *lister) add(name string) {
	if l.keep != nil && !l.keep(name) {
		return
	}
	if info, err := os.Stat(filepath.Join(l.root, name)); err == nil && info.Mode().IsRegular() {
		l.names = append(l.names, name)
	}
}

func (l *lister) walk(ctx context.Context, sub string, rules []gitignore.Pattern) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	dir := filepath.Join(l.root, sub)
	entries, err := os.ReadDir(dir)
	if err != nil && sub == "" {
		return err
	}
	var domain []string
	if sub != "" {
		domain = slices.Clip(strings.Split(sub, "/"))
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".gitignore" && e.Type().IsRegular() }) {
		rules = slices.Concat(rules, readRules(filepath.Join(dir, ".gitignore"), domain))
	}
	ignored := gitignore.NewMatcher(rules)
	for _, e := range entries {
		name := path.Join(sub, e.Name())
		switch {
		case e.Name() == ".git" || ignored.Match(append(domain, e.Name()), e.IsDir()):
		case e.IsDir():
			if err := l.walk(ctx, name, rules); err != nil {
				return err
			}
		default:
			l.add(name)
		}
	}
	return nil
}

func readRules(file string, domain []string) (rules []gitignore.Pattern) {
	content, _ := text.ReadFile(file) // git, too, goes on without rules that it cannot read
	for line := range strings.SplitSeq(content, "\n") {
		if strings.TrimSpace(line) != "" && line[0] != '#' {
			rules = append(rules, gitignore.ParsePattern(strings.ReplaceAll(line, "[!", "[^"), domain))
		}
	}
	return rules
}
