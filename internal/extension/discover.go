package extension

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"pcop/internal/fault"
	"pcop/internal/paths"
	"pcop/internal/prompt"
	"pcop/internal/text"
)

// A Source is an extension's entry point, and how it was found.
type Source struct {
	Path    string       `json:"path"`
	Scope   prompt.Scope `json:"scope"`
	Package string       `json:"package,omitempty"` // as the settings name it
}

// Name returns what people call the extension: that of its [Source.Root].
func (s Source) Name() string {
	if root := s.Root(); root != s.Path {
		return filepath.Base(root)
	}
	return stem(s.Path)
}

// Root returns all that belongs to the extension: the package that declares it
// alone, or the folder of which it is the index, or else its file.
func (s Source) Root() string {
	root := s.Path
	for dir := filepath.Dir(s.Path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if own, _ := ownEntries(dir); slices.Equal(own, []string{s.Path}) {
			root = dir
		}
		if strings.HasPrefix(filepath.Base(dir), ".") { // what .pi holds is no part of a package around it
			break
		}
	}
	return root
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func (s Source) info() prompt.SourceInfo {
	if s.Package != "" {
		return prompt.SourceInfo{Path: s.Path, Source: s.Package, Scope: s.Scope, Origin: "package"}
	}
	return prompt.SourceInfo{Path: s.Path, Source: "local", Scope: s.Scope, Origin: "top-level"}
}

// Listed is what one settings.json says of extensions.
type Listed struct {
	Extensions []string
	Packages   []json.RawMessage
}

// A Search says where to look for extensions.
type Search struct {
	Dirs    paths.Dirs
	Dir     string // the project's folder
	Trusted bool   // whether the project's own code may load

	Named     []string // with -e, from the working directory
	OnlyNamed bool     // --no-extensions

	User, Project Listed
	Warn          func(string)
}

// Discover returns the extensions in Pi's load order: those named with -e, the
// project's, the user's, and those of installed packages.
func Discover(s Search) ([]Source, error) {
	var found sources
	for _, name := range s.Named {
		entries, err := Entries(s.Dirs.Abs("", name))
		if err == nil && len(entries) == 0 {
			err = errors.New("it holds no .ts or .js file")
		}
		if err != nil {
			return nil, fault.New(fault.Usage, "-e %s: %w", name, err).WithHint("name a .ts or .js file, or a folder with an index.ts")
		}
		found.add(Source{Scope: prompt.Temporary}, entries...)
	}
	if s.OnlyNamed {
		return found, nil
	}

	places := []place{{filepath.Join(s.Dir, ".pi"), prompt.Project, s.Project}, {s.Dirs.Pi, prompt.User, s.User}}
	if !s.Trusted {
		places = places[1:]
	}
	for _, p := range places {
		if err := found.addPlace(s, p); err != nil {
			return nil, fault.New(fault.Usage, "look for extensions: %w", err).WithHint(loadHint)
		}
	}
	for _, p := range places {
		found.addPackages(s, p)
	}
	return slices.DeleteFunc(found, func(s Source) bool { return stem(s.Path) == ForPi }), nil
}

// ForPi names the extension with which Pi calls on pcop. pcop has no use for it, and passes it over.
const ForPi = "pcop-bridge"

// A place is a folder with a settings.json.
type place struct {
	base  string
	scope prompt.Scope
	Listed
}

type sources []Source

// add leaves out a file that is there already, under whatever name.
func (found *sources) add(like Source, files ...string) {
	for _, file := range files {
		like.Path = paths.Real(file)
		if !slices.ContainsFunc(*found, func(s Source) bool { return s.Path == like.Path }) {
			*found = append(*found, like)
		}
	}
}

func (found *sources) addPlace(s Search, p place) error {
	list := prompt.List{Base: p.base, Dirs: s.Dirs, Entries: p.Extensions}
	usual := filepath.Join(p.base, "extensions")
	for _, root := range append(list.Paths(), usual) {
		entries, err := Entries(root)
		switch {
		case !errors.Is(err, fs.ErrNotExist) && err != nil:
			return err
		case err != nil && root != usual && !strings.Contains(root, "builtin:"):
			s.Warn(fmt.Sprintf("%s lists the extension %s, which does not exist", filepath.Join(p.base, "settings.json"), root))
		}
		found.add(Source{Scope: p.scope}, slices.DeleteFunc(entries, func(file string) bool { return !list.Enabled(file, root != usual) })...)
	}
	return nil
}

// Entries returns the entry points at a path: a file itself, a folder's own
// entry points, or else those of the files and folders in it.
func Entries(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	if own, err := ownEntries(path); len(own) > 0 || err != nil {
		return own, err
	}
	children, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var entries []string
	for _, child := range children {
		name, file := child.Name(), filepath.Join(path, child.Name())
		info, err := os.Stat(file)
		switch {
		case strings.HasPrefix(name, ".") || name == "node_modules":
		case err == nil && info.IsDir():
			own, err := ownEntries(file)
			if err != nil {
				return nil, err
			}
			entries = append(entries, own...)
		case isCode(name): // a broken link too, so that it fails by name
			entries = append(entries, file)
		}
	}
	return entries, nil
}

func isCode(name string) bool {
	return (strings.HasSuffix(name, ".ts") || strings.HasSuffix(name, ".js")) && !strings.HasSuffix(name, ".d.ts")
}

// ownEntries returns what a folder's package.json names, or else its index file.
func ownEntries(dir string) ([]string, error) {
	var manifest struct{ Pi struct{ Extensions []string } }
	if err := text.ReadJSON(filepath.Join(dir, "package.json"), &manifest); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var entries []string
	var missing error
	for _, pattern := range manifest.Pi.Extensions {
		if excluded, ok := strings.CutPrefix(pattern, "!"); ok {
			entries = slices.DeleteFunc(entries, func(file string) bool { return doublestar.MatchUnvalidated(filepath.Join(dir, excluded), file) })
			continue
		}
		matches, _ := doublestar.FilepathGlob(filepath.Join(dir, pattern)) // a bad pattern names nothing
		if len(matches) == 0 && isCode(pattern) {
			missing = fmt.Errorf("%s lists the extension %s, which does not exist", filepath.Join(dir, "package.json"), pattern)
		}
		for _, match := range matches {
			if match == dir {
				continue
			}
			found, err := Entries(match)
			if err != nil {
				return nil, err
			}
			entries = append(entries, found...)
		}
	}
	for _, index := range []string{"index.ts", "index.js"} {
		if _, err := os.Stat(filepath.Join(dir, index)); err == nil && len(entries) == 0 {
			entries = append(entries, filepath.Join(dir, index))
		}
	}
	if len(entries) == 0 {
		return nil, missing
	}
	return entries, nil
}
