package claude

import (
	"os"
	"path/filepath"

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
