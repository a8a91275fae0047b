package claude

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

// A folder is the plugin's folder while it changes.
type folder struct {
	receipt
	dir     string
	dryRun  bool
	changes []Change
}

// sync makes the folder hold want in place of the items of its receipt.
func (f *folder) sync(want map[string]item) error {
	names := slices.Concat(slices.Collect(maps.Keys(f.Items)), slices.Collect(maps.Keys(want)))
	slices.Sort(names)
	names = slices.Compact(names)
	// Removals go first, as a skill may turn from a link into a folder.
	for _, name := range names {
		if _, wanted := want[name]; !wanted {
			if err := f.remove(name); err != nil {
				return err
			}
		}
	}
	for _, name := range names {
		if item, wanted := want[name]; wanted {
			if err := f.put(name, item); err != nil {
				return err
			}
		}
	}
	return f.save()
}

func (f *folder) remove(name string) error {
	path, found, ours := filepath.Join(f.dir, name), f.digest(name), f.Items[name]
	delete(f.Items, name)
	switch {
	case found == "":
	case found != ours || found == foreign:
		f.changes = append(f.changes, Change{Keep, path})
	case f.dryRun:
		f.changes = append(f.changes, Change{Remove, path})
	default:
		if err := os.Remove(path); err != nil {
			return err
		}
		f.changes = append(f.changes, Change{Remove, path})
	}
	if !f.dryRun && f.inside(name) {
		removeEmpty(filepath.Dir(path), strings.Count(name, "/"))
	}
	return nil
}

func (f *folder) put(name string, want item) error {
	path, action := filepath.Join(f.dir, name), Update
	switch found := f.digest(name); {
	case found == want.digest():
		f.Items[name] = found
		return nil
	case found == "":
		action = Create
	case found != f.Items[name] || found == foreign:
		f.changes = append(f.changes, Change{Keep, path})
		return nil
	}
	if !f.dryRun {
		// A new file is on the receipt before it is on the disk, so an interrupted install can be undone.
		if action == Create {
			f.Items[name] = want.digest()
		}
		if err := f.save(); err != nil {
			return err
		}
		if err := write(path, want); err != nil {
			return err
		}
	}
	f.Items[name], f.changes = want.digest(), append(f.changes, Change{action, path})
	return nil
}

// digest returns the digest of an item. One that is reached through a link is not ours.
func (f *folder) digest(name string) string {
	if !f.inside(name) {
		return foreign
	}
	return digestAt(os.DirFS(f.dir), name)
}

func (f *folder) inside(name string) bool {
	for dir := filepath.Dir(name); fs.ValidPath(name); dir = filepath.Dir(dir) {
		if dir == "." {
			return true
		}
		if info, err := os.Lstat(filepath.Join(f.dir, dir)); err == nil && !info.IsDir() {
			break
		}
	}
	return false
}

func (f *folder) save() error {
	content := item{text: encode(f.receipt)}
	if f.dryRun || digestAt(os.DirFS(f.dir), receiptFile) == content.digest() {
		return nil
	}
	return write(filepath.Join(f.dir, receiptFile), content)
}

func write(path string, i item) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if i.link != "" {
		return renameio.Symlink(i.link, path)
	}
	return renameio.WriteFile(path, []byte(i.text), 0o644)
}
