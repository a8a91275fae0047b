package extension

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"pcop/internal/extension/bundle"
	"pcop/internal/fault"
	"pcop/internal/paths"
	"pcop/internal/prompt"
)

// Draft is the scope of an extension in [DraftsDir].
const Draft prompt.Scope = "draft"

// DraftsDir returns the folder of a project's drafts. Neither pcop nor Pi loads
// what is in it. A draft is NAME/index.ts, with NAME/scenario.yaml beside it.
func DraftsDir(project string) string { return filepath.Join(project, ".pi", "drafts") }

// Drafts returns a project's drafts.
func Drafts(project string) ([]Source, error) {
	entries, err := Entries(DraftsDir(project))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var drafts sources
	drafts.add(Source{Scope: Draft}, entries...)
	return drafts, err
}

// IsDraft reports whether a path is in any project's [DraftsDir].
func IsDraft(path string) bool { return strings.Contains(path, DraftsDir("/")+"/") }

// Scenario returns where the extension's scenario is, if it has one:
// scenario.yaml in its folder, or NAME.scenario.yaml beside its file.
func (s Source) Scenario() string {
	if root := s.Root(); root != s.Path {
		return filepath.Join(root, "scenario.yaml")
	}
	return strings.TrimSuffix(s.Path, filepath.Ext(s.Path)) + ".scenario.yaml"
}

// Deploy copies an extension, with its scenario, into a folder that extensions
// load from, and returns where it is now. A draft is moved. One of the same
// name there is an error unless replace is set; it then goes to dir/.replaced.
func Deploy(s Source, dir string, replace bool) (string, error) {
	root := s.Root()
	if paths.Within(paths.Real(dir), root) {
		return "", fault.New(fault.Usage, "%s is in %s already", s.Name(), dir)
	}
	if paths.Within(root, paths.Real(dir)) {
		return "", fault.New(fault.Usage, "the extension is all of %s, which cannot be copied into itself", root).WithHint("give it a folder of its own")
	}
	if err := selfContained(s); err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	// Discovery passes over a name with a dot first, so nothing loads half a copy.
	staging, err := os.MkdirTemp(dir, ".deploy-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)
	parts := []string{root}
	if _, err := os.Stat(s.Scenario()); err == nil && root == s.Path {
		parts = []string{s.Scenario(), root}
	}
	for _, part := range parts {
		if err := copyInto(staging, part); err != nil {
			return "", err
		}
	}
	if found, err := Entries(staging); err != nil || len(found) != 1 || !strings.HasSuffix(s.Path, strings.TrimPrefix(found[0], staging)) {
		return "", fault.New(fault.Usage, "%s would not be the one entry point that loads from a copy of %s", s.Path, root).
			WithHint("an extension is a .ts or .js file, or a folder with an index.ts or with one file in its package.json's pi.extensions")
	}
	if err := makeWay(dir, s.Name(), replace); err != nil {
		return "", err
	}
	for _, part := range parts {
		err = errors.Join(err, os.Rename(filepath.Join(staging, filepath.Base(part)), filepath.Join(dir, filepath.Base(part))))
	}
	for _, part := range parts {
		if err == nil && s.Scope == Draft {
			err = os.RemoveAll(part)
		}
	}
	return filepath.Join(dir, filepath.Base(root)), err
}

// selfContained refuses an extension whose imports would stay behind.
func selfContained(s Source) error {
	code, err := bundle.Build(s.Path)
	if err != nil {
		return err
	}
	root := s.Root()
	for _, file := range code.Files() {
		if !paths.Within(root, file) {
			return fault.New(fault.Usage, "%s imports %s, which would not be deployed with it", s.Name(), file).
				WithHint("keep the extension in a folder of its own, with an index.ts and all that it imports")
		}
	}
	return nil
}

// copyInto keeps what is private so: an extension's folder may hold its keys.
func copyInto(dir, path string) error {
	target := filepath.Join(dir, filepath.Base(path))
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		content, err := os.ReadFile(path)
		return cmp.Or(err, os.WriteFile(target, content, info.Mode().Perm()))
	}
	if err := os.CopyFS(target, os.DirFS(path)); err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return os.Chmod(filepath.Join(target, name), info.Mode().Perm()|0o200) // writable, to be moved and replaced
	})
}

// makeWay moves aside the extension of this name in dir, in whichever form it is.
func makeWay(dir, name string, replace bool) error {
	aside := ""
	for _, suffix := range []string{"", ".ts", ".js", ".scenario.yaml"} {
		old := filepath.Join(dir, name+suffix)
		if _, err := os.Lstat(old); err != nil {
			continue
		}
		if !replace {
			return fault.New(fault.Usage, "%s exists", old).WithHint("--force replaces it, and keeps the old one in %s", filepath.Join(dir, ".replaced"))
		}
		if aside == "" {
			err := os.MkdirAll(filepath.Join(dir, ".replaced"), 0o755)
			if err == nil {
				aside, err = os.MkdirTemp(filepath.Join(dir, ".replaced"), name+"-")
			}
			if err != nil {
				return err
			}
		}
		if err := os.Rename(old, filepath.Join(aside, name+suffix)); err != nil {
			return fmt.Errorf("move the old %s aside: %w", name, err)
		}
	}
	return nil
}
