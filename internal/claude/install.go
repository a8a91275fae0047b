package claude

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"pcop/internal/config"
	"pcop/internal/fault"
	"pcop/internal/prompt"
)

// A Setup is what to install, and where.
type Setup struct {
	Target
	Extras
	Self     string         // see [Self]
	PiSkills []prompt.Skill // for Extras.Skills
	DryRun   bool
}

// Action is what happens to a file.
type Action string

// The actions. A file that is already as it should be has none.
const (
	Create Action = "create"
	Update Action = "update"
	Remove Action = "remove"
	Keep   Action = "keep" // the user has changed it, so it is theirs
)

// A Change is one file's fate.
type Change struct {
	Action Action `json:"action"`
	Path   string `json:"path"`
}

// Install brings the plugin's folder up to date, writes a starter config if
// there is none, and returns what that changed.
func Install(s Setup) ([]Change, error) {
	r, err := s.receipt()
	if err != nil {
		return nil, err
	}
	if entries, _ := os.ReadDir(s.Dir()); r.Version == 0 && len(entries) > 0 {
		return nil, fault.New(fault.Usage, "%s exists, and pcop did not make it", s.Dir()).WithHint("move it away, and install again")
	}
	f := folder{dir: s.Dir(), dryRun: s.DryRun, receipt: r}
	f.Version, f.Extras, f.Folders = receiptVersion, s.Extras, max(r.Folders, missingFolders(s.Dir()))

	starter, configFile := item{text: config.Starter}, s.Dirs.ConfigFile()
	needsConfig := !exists(configFile)
	if needsConfig {
		f.Config, f.ConfigFolders = starter.digest(), max(r.ConfigFolders, missingFolders(s.Dirs.Config))
	}
	if err := f.sync(s.contents()); err != nil || !needsConfig {
		return f.changes, err
	}
	f.changes = append(f.changes, Change{Create, configFile})
	if s.DryRun {
		return f.changes, nil
	}
	return f.changes, write(configFile, starter)
}

// Uninstall removes what [Install] added, except for files that were changed since.
func Uninstall(t Target, dryRun bool) ([]Change, error) {
	r, err := t.receipt()
	if err != nil || r.Version == 0 {
		return nil, err
	}
	f := folder{dir: t.Dir(), dryRun: dryRun, receipt: r}
	if err := f.sync(nil); err != nil {
		return f.changes, err
	}
	configFile := t.Dirs.ConfigFile()
	switch found := digestAt(os.DirFS(t.Dirs.Config), filepath.Base(configFile)); {
	case r.Config == "" || found == "":
	case found != r.Config || found == foreign:
		f.changes = append(f.changes, Change{Keep, configFile})
	default:
		if f.changes = append(f.changes, Change{Remove, configFile}); !dryRun {
			err = os.Remove(configFile)
		}
	}
	if err != nil || dryRun {
		return f.changes, err
	}
	err = os.Remove(filepath.Join(f.dir, receiptFile))
	removeEmpty(f.dir, r.Folders)
	removeEmpty(t.Dirs.Config, r.ConfigFolders)
	return f.changes, err
}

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
