package prompt

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"pcop/internal/paths"
)

// Globs select files below a folder as the lines of a .gitignore do, with braces too.
type Globs struct {
	Dir      string
	Patterns []string
}

// Match reports whether the globs select an absolute path, or a folder that it is in.
func (g Globs) Match(path string) bool {
	if len(g.Patterns) == 0 || !paths.Within(g.Dir, path) {
		return false
	}
	rel := strings.TrimPrefix(path[len(g.Dir):], "/")
	matched := false
	for _, pattern := range g.Patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		pattern = strings.TrimSuffix(pattern, "/")
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
		if glob(pattern, rel) || glob(pattern+"/**", rel) {
			matched = !negated
		}
	}
	return matched
}

func anyMatch(globs []Globs, path string) bool {
	return slices.ContainsFunc(globs, func(g Globs) bool { return g.Match(path) })
}

// glob reports whether name matches pattern. A malformed pattern matches nothing.
func glob(pattern, name string) bool {
	ok, _ := doublestar.Match(pattern, name)
	return ok
}

// A List is one of the resource lists in Pi's settings: "skills", "prompts" or
// "extensions". It holds paths to add, globs that narrow those, and entries that
// switch any file off (!glob, -path) or back on (+path).
type List struct {
	Base    string // the folder of the settings file
	Dirs    paths.Dirs
	Entries []string
}

// Paths returns the files and folders that the list adds, absolute.
func (l List) Paths() []string {
	var added []string
	for _, e := range l.Entries {
		if e = strings.TrimSpace(e); e != "" && !isSwitch(e) && !strings.ContainsAny(e, "*?") {
			added = append(added, l.Dirs.Abs(l.Base, e))
		}
	}
	return added
}

// Enabled reports whether a file stays on. Added says that it was found through [List.Paths].
func (l List) Enabled(path string, added bool) bool {
	return l.enabled(path, func(entry string) bool { return added && strings.ContainsAny(entry, "*?") })
}

// enabled is [List.Enabled], given which of the entries that are no switches narrow the files.
func (l List) enabled(path string, narrows func(entry string) bool) bool {
	var narrowed, included, excluded, forcedOn, forcedOff bool
	for _, e := range l.Entries {
		switch {
		case strings.HasPrefix(e, "!"):
			excluded = excluded || l.matches(e[1:], path)
		case strings.HasPrefix(e, "+"):
			forcedOn = forcedOn || l.names(e[1:], path)
		case strings.HasPrefix(e, "-"):
			forcedOff = forcedOff || l.names(e[1:], path)
		case narrows(e):
			narrowed, included = true, included || l.matches(e, path) || l.names(e, path)
		}
	}
	return !forcedOff && (forcedOn || (!excluded && included == narrowed))
}

func isSwitch(entry string) bool { return strings.ContainsRune("!+-", rune(entry[0])) }

func (l List) matches(pattern, path string) bool {
	if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
		pattern = filepath.Join(l.Dirs.Home, rest)
	}
	return slices.ContainsFunc(spellings(path), func(p string) bool {
		rel, _ := filepath.Rel(l.Base, p)
		return glob(pattern, rel) || glob(pattern, filepath.Base(p)) || glob(pattern, p)
	})
}

func (l List) names(entry, path string) bool {
	return slices.Contains(spellings(path), l.Dirs.Abs(l.Base, entry))
}

// spellings returns the paths that stand for a file: a skill goes by its folder too.
func spellings(path string) []string {
	if filepath.Base(path) == skillFile {
		return []string{path, filepath.Dir(path)}
	}
	return []string{path}
}
