package prompt

import (
	"encoding/json"
	"path/filepath"
)

// SourceInfo says where a skill or template was found, in Pi's words.
type SourceInfo struct {
	Path    string `json:"path"`
	Source  string `json:"source"` // "auto" in a usual folder, a package's source, or else "local"
	Scope   Scope  `json:"scope"`
	Origin  string `json:"origin"`
	BaseDir string `json:"baseDir,omitempty"`
}

// A source is a file or folder of skills or templates.
type source struct {
	place
	list   List // what can switch its files off
	listed bool // a setting, flag or extension names it, so it ought to exist
	claude bool // its files follow Claude Code's rules
	// A package's entry in the settings can switch off its files of each kind, too.
	pkg  *Package
	kind string
}

func (s source) info(path string) SourceInfo {
	info := SourceInfo{Path: path, Source: "auto", Scope: s.scope, Origin: "top-level", BaseDir: s.list.Base}
	if s.listed {
		info.Source, info.BaseDir = "local", ""
	}
	if s.pkg != nil {
		info.Source, info.Origin = s.pkg.Source, "package"
	}
	return info
}

// sources returns where to look for "skills" or "prompts" in Pi's order: the first of a name wins.
func (l *loader) sources(kind string, opts Sources) []source {
	var all []source
	add := func(at place, entries []string) {
		list := List{at.dir, l.opts.Dirs, entries}
		for _, path := range list.Paths() {
			all = append(all, source{place: place{dir: path, scope: at.scope}, list: list, listed: true})
		}
		all = append(all, source{place: at.sub(kind), list: list})
	}
	addShared := func(at place, entries []string) {
		if at = at.sub(".agents"); kind == "skills" {
			all = append(all, source{place: at.sub(kind), list: List{at.dir, l.opts.Dirs, entries}})
		}
	}
	addPackages := func(base string, scope Scope, entries []json.RawMessage) {
		for _, raw := range entries {
			// Loading extensions tells the user of a package that is malformed or missing.
			if p, err := ParsePackage(raw, base, l.opts.Dirs); err == nil {
				all = append(all, p.sources(kind, scope)...)
			}
		}
	}
	if !opts.Off {
		add(l.placeOf(l.opts.Dir).sub(".pi"), opts.Project)
		for _, at := range l.projectPlaces() {
			addShared(at, opts.Project)
		}
		add(place{dir: l.opts.Dirs.Pi, scope: User}, opts.User)
		addShared(place{dir: l.opts.Dirs.Home, scope: User}, opts.User)
		addPackages(filepath.Join(l.opts.Dir, ".pi"), Project, l.opts.ProjectPackages)
		addPackages(l.opts.Dirs.Pi, User, l.opts.UserPackages)
	}
	for _, path := range opts.Extra {
		all = append(all, source{place: place{dir: l.opts.Dirs.Abs(l.opts.Dir, path), scope: Temporary}, listed: true})
	}
	return all
}

// claudeSources returns Claude Code's folders of "skills" or "commands" in its order: the user's first.
func (l *loader) claudeSources(kind string, opts Sources) []source {
	if opts.Off {
		return nil
	}
	at := func(claude place, entries []string) source {
		return source{place: claude.sub(kind), list: List{claude.dir, l.opts.Dirs, entries}, claude: true}
	}
	all := []source{
		at(place{dir: filepath.Join(l.opts.Managed, ".claude"), scope: Managed}, nil),
		at(place{dir: l.opts.Dirs.Claude, scope: User}, opts.User),
	}
	for _, project := range l.projectPlaces() {
		all = append(all, at(project.sub(".claude"), opts.Project))
	}
	return all
}

// projectPlaces returns the working directory and the folders above it, up to its repository if it has one.
func (l *loader) projectPlaces() []place {
	top := ""
	if exists(filepath.Join(l.root, ".git")) {
		top = l.root
	}
	var places []place
	for _, at := range l.upTo(top) {
		if at.scope == Project {
			places = append(places, at)
		}
	}
	return places
}

// openSource returns the file or folder of s.
func (l *loader) openSource(s source) (entry, bool) {
	if s.listed && !exists(s.dir) {
		l.skip(s.dir, Broken, "a flag, setting or extension names it, but it does not exist")
		return entry{}, false
	}
	return l.open(s.place)
}

// wanted reports whether a file of s is switched on, and not among those that were read.
func (l *loader) wanted(s source, e entry, read map[string]bool) bool {
	if read[e.real] {
		return false
	}
	read[e.real] = true
	if !s.list.Enabled(e.path, s.listed) || (s.pkg != nil && !s.pkg.Allows(s.kind, e.path)) {
		l.skip(e.path, Off, "settings.json switches it off")
		return false
	}
	return true
}
