package workspace

import (
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// A Scope is a set of paths, relative to the root. The zero Scope is empty.
type Scope struct {
	Paths []string `json:"paths,omitempty"`
	Globs []string `json:"globs,omitempty"` // one that matches a folder covers all below it
}

// Everything returns the scope of all paths.
func Everything() Scope { return Scope{Globs: []string{"**"}} }

// Match reports whether the scope holds a path.
func (s Scope) Match(p string) bool {
	if slices.Contains(s.Paths, p) {
		return true
	}
	for ; len(s.Globs) > 0 && p != "." && p != "/"; p = path.Dir(p) {
		if slices.ContainsFunc(s.Globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, p) }) {
			return true
		}
	}
	return false
}
