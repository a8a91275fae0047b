package extension

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"pcop/internal/prompt"
)

// addPackages adds the extensions of the packages that Pi has installed for a place.
func (found *sources) addPackages(s Search, p place) {
	for _, raw := range p.Packages {
		listed, err := prompt.ParsePackage(raw, p.base, s.Dirs)
		if err != nil {
			s.Warn(err.Error())
			continue
		}
		if !listed.Wanted("extensions") {
			continue
		}
		entries, err := packageEntries(listed.Root)
		if err != nil {
			s.Warn(fmt.Sprintf("skipped the package %s, which `pi install` must install first: %v", listed.Source, err))
		}
		entries = slices.DeleteFunc(entries, func(file string) bool { return !listed.Allows("extensions", file) })
		found.add(Source{Scope: p.scope, Package: listed.Source}, entries...)
	}
}

// packageEntries returns what a package declares, or else what its extensions folder holds.
func packageEntries(root string) ([]string, error) {
	info, err := os.Stat(root)
	if err != nil || !info.IsDir() {
		return Entries(root)
	}
	if own, err := ownEntries(root); len(own) > 0 || err != nil {
		return own, err
	}
	entries, _ := Entries(filepath.Join(root, "extensions")) // a package of skills has none
	return entries, nil
}
