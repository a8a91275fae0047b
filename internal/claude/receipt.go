package claude

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"pcop/internal/fault"
	"pcop/internal/text"
)

const (
	receiptFile    = ".installed.json"
	receiptVersion = 1
	// foreign is the digest of something that pcop cannot have written.
	foreign = "?"
)

// A receipt lists what pcop added, so that it never changes or removes anything else.
// It names files only inside the plugin's folder, as a repository could bring a forged one.
type receipt struct {
	Version int `json:"version"`
	Extras
	Items  map[string]string `json:"items"`            // path to digest
	Config string            `json:"config,omitempty"` // the digest of the starter config, if we wrote it
	// How many folders we created, going up from the plugin's and from the config's.
	Folders       int `json:"folders"`
	ConfigFolders int `json:"config_folders,omitempty"`
}

// receipt returns the target's receipt, which has no version if pcop is not installed.
func (t Target) receipt() (receipt, error) {
	var r receipt
	path := filepath.Join(t.Dir(), receiptFile)
	if err := text.ReadJSON(path, &r); err != nil {
		return r, err
	}
	if r.Version > receiptVersion {
		return r, fault.New(fault.Usage, "%s was written by a newer pcop", path).WithHint("upgrade pcop")
	}
	if r.Items == nil {
		r.Items = map[string]string{}
	}
	return r, nil
}

// Installed reports whether the plugin is there, and with which extras.
func (t Target) Installed() (Extras, bool) {
	r, err := t.receipt()
	return r.Extras, err == nil && r.Version > 0
}

// digestAt returns the digest of what is at name in a folder, or "" if nothing is.
func digestAt(dir fs.FS, name string) string {
	info, err := fs.Lstat(dir, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return ""
	case err == nil && info.Mode()&fs.ModeSymlink != 0:
		if link, err := fs.ReadLink(dir, name); err == nil {
			return item{link: link}.digest()
		}
	case err == nil && info.Mode().IsRegular():
		if data, err := fs.ReadFile(dir, name); err == nil {
			return item{text: string(data)}.digest()
		}
	}
	return foreign
}

// missingFolders returns how many folders, going up from dir, do not exist yet.
func missingFolders(dir string) int {
	n := 0
	for ; !exists(dir); dir = filepath.Dir(dir) {
		n++
	}
	return n
}

// removeEmpty removes up to n folders, going up from dir, as long as they are empty.
func removeEmpty(dir string, n int) {
	for ; n > 0; n, dir = n-1, filepath.Dir(dir) {
		// Remove would take a link to a folder, too.
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || os.Remove(dir) != nil {
			return
		}
	}
}
