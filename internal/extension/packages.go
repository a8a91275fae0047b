package extension

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pcop/internal/prompt"
)

// addPackages adds the extensions of the packages that Pi has installed for a place.
func (found *sources) addPackages(s Search, p place) {
	for _, raw := range p.Packages {
		var listed struct {
			Source     string
			Extensions *[]string // narrows them; an empty list leaves none
		}
		if json.Unmarshal(raw, &listed.Source) != nil && json.Unmarshal(raw, &listed) != nil {
			s.Warn(fmt.Sprintf("%s: cannot read the package %s", filepath.Join(p.base, "settings.json"), raw))
			continue
		}
		if listed.Extensions != nil && len(*listed.Extensions) == 0 {
			continue
		}
		root := s.Dirs.Abs(p.base, installed(listed.Source))
		entries, err := packageEntries(root)
		if err != nil {
			s.Warn(fmt.Sprintf("skipped the package %s, which `pi install` must install first: %v", listed.Source, err))
		}
		if listed.Extensions != nil {
			filter := prompt.List{Base: root, Dirs: s.Dirs, Entries: *listed.Extensions}
			named := filter.Paths()
			entries = slices.DeleteFunc(entries, func(file string) bool {
				return !filter.Enabled(file, true) || len(named) > 0 && !slices.Contains(named, file)
			})
		}
		found.add(Source{Scope: p.scope, Package: listed.Source}, entries...)
	}
}

// installed returns where Pi keeps a package, from the folder of its settings.
func installed(source string) string {
	if name, ok := strings.CutPrefix(source, "npm:"); ok {
		return "npm/node_modules/" + withoutVersion(name)
	}
	address, isGit := strings.CutPrefix(source, "git:")
	if _, rest, ok := strings.Cut(address, "//"); ok {
		address, isGit = rest, true
	}
	if !isGit {
		return source
	}
	address = strings.Replace(strings.TrimPrefix(address, "git@"), ":", "/", 1)
	return "git/" + strings.TrimSuffix(withoutVersion(address), ".git")
}

func withoutVersion(name string) string {
	if at := strings.LastIndex(name, "@"); at > 0 {
		return name[:at]
	}
	return name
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
