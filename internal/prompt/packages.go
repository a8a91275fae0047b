package prompt

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"

	"pcop/internal/paths"
	"pcop/internal/text"
)

// A Package is an entry of "packages" in Pi's settings. Only Pi installs them.
type Package struct {
	Source string
	Root   string // where it is, once installed

	dirs  paths.Dirs
	entry gjson.Result
}

// ParsePackage reads an entry of the settings.json in the folder base: a source, or an object that holds one.
func ParsePackage(raw json.RawMessage, base string, dirs paths.Dirs) (Package, error) {
	p := Package{dirs: dirs, entry: gjson.ParseBytes(raw)}
	if p.Source = p.entry.Str; p.entry.IsObject() {
		p.Source = p.entry.Get("source").Str
	}
	if p.Source == "" {
		return p, fmt.Errorf("%s: cannot read the package %s", filepath.Join(base, "settings.json"), raw)
	}
	p.Root = dirs.Abs(base, installed(p.Source))
	return p, nil
}

// Wanted reports whether the entry takes any "extensions", "skills" or "prompts" from the package.
func (p Package) Wanted(kind string) bool {
	return !p.entry.IsObject() || !p.entry.Get(kind).IsArray() || len(p.entry.Get(kind).Array()) > 0
}

// Allows reports whether the entry takes one of the package's files of that kind.
func (p Package) Allows(kind, path string) bool {
	filter := List{p.Root, p.dirs, nil}
	if p.entry.IsObject() {
		filter.Entries = stringsOf(p.entry.Get(kind))
	}
	// Here a plain entry adds nothing: like a glob, it selects among the package's files.
	return p.Wanted(kind) && filter.enabled(path, func(string) bool { return true })
}

// sources returns what the package declares of "skills" or "prompts", or else its folder of that name.
func (p Package) sources(kind string, scope Scope) []source {
	if !p.Wanted(kind) {
		return nil
	}
	manifest, _ := text.ReadFile(filepath.Join(p.Root, "package.json")) // it need not have one
	list := List{p.Root, p.dirs, []string{kind}}
	if declared := gjson.Get(manifest, "pi"); declared.IsObject() {
		list.Entries = stringsOf(declared.Get(kind))
	}
	var all []source
	for _, entry := range list.Entries {
		if isSwitch(entry) {
			continue
		}
		matches, _ := doublestar.Glob(os.DirFS(p.Root), filepath.Clean(entry)) // a malformed glob matches nothing
		for _, match := range matches {
			all = append(all, source{place: place{dir: filepath.Join(p.Root, match), scope: scope}, list: list, pkg: &p, kind: kind})
		}
	}
	return all
}

func stringsOf(list gjson.Result) []string {
	var items []string
	for _, item := range list.Array() {
		items = append(items, item.Str)
	}
	return slices.DeleteFunc(items, func(s string) bool { return s == "" })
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
