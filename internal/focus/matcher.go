package focus

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"pcop/internal/fault"
	"pcop/internal/paths"
)

// Patterns name a set of files, relative to a working folder or absolute.
//
// A glob has "*", "?", "[a-z]", "{a,b}" and "**". One with a "*" and no slash,
// such as "*_test.go", matches at any depth. A match of a folder covers all
// below it. A glob also matches the file of exactly its name, as "[id].tsx".
type Patterns struct {
	Globs []string `json:"globs,omitempty"`
	Files []string `json:"files,omitempty"` // only ever names
}

// Escape returns a glob that matches only name.
func Escape(name string) string {
	var glob strings.Builder
	for i := range len(name) {
		if strings.IndexByte(`*?[]{},\`, name[i]) >= 0 {
			glob.WriteByte('\\')
		}
		glob.WriteByte(name[i])
	}
	return glob.String()
}

// A Matcher tests paths against Patterns. A nil Matcher is empty and matches nothing.
type Matcher struct {
	dir      string // real
	source   Patterns
	literals map[string]bool // absolute, as written and as they really are
	globs    []glob
}

// A glob is a pattern for the paths below a folder.
type glob struct{ base, pattern string }

// Compile returns the Matcher for p in the working folder dir. Links in the
// fixed part of a pattern are resolved now.
func Compile(dir string, p Patterns) (*Matcher, error) {
	dirs := paths.Default()
	m := &Matcher{dir: paths.Real(dirs.Abs("", dir)), source: p, literals: map[string]bool{}}
	for _, name := range slices.Concat(p.Files, p.Globs) {
		if name == "" {
			return nil, fault.New(fault.Usage, "a file pattern is empty").WithHint("name a file, a folder or a glob such as 'src/**'")
		}
		path := m.abs(name)
		m.literals[path], m.literals[paths.Real(path)] = true, true
	}
	for _, pattern := range p.Globs {
		if !doublestar.ValidatePattern(pattern) {
			return nil, fault.New(fault.Usage, "%q is not a valid glob", pattern).
				WithHint(`close each [ and {, or write \[ and \{ for the characters themselves`)
		}
		if !strings.Contains(pattern, "/") && strings.Contains(strings.ReplaceAll(pattern, `\*`, ""), "*") {
			pattern = "**/" + pattern
		}
		base, rest := split(filepath.Clean(pattern))
		base = dirs.Abs(m.dir, base)
		if rest == "" {
			m.literals[base], m.literals[paths.Real(base)] = true, true
		} else {
			m.globs = append(m.globs, glob{paths.Real(base), rest})
		}
	}
	return m, nil
}

// split returns the leading part of a pattern that has no wildcard, unescaped, and the rest.
func split(pattern string) (base, rest string) {
	var fixed []byte
	slash, after := 0, 0 // the last one's end, in fixed and in pattern
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '*', '?', '[', '{':
			return string(fixed[:slash]), pattern[after:]
		case '\\':
			i = min(i+1, len(pattern)-1)
		case '/':
			slash, after = len(fixed)+1, i+1
		}
		fixed = append(fixed, pattern[i])
	}
	return string(fixed), ""
}

func (m *Matcher) abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(m.dir, path)
}

// Empty reports whether m has no pattern.
func (m *Matcher) Empty() bool { return m == nil || len(m.literals) == 0 }

// Match reports whether a path, absolute or relative to the working folder, is
// in the set. It does not touch the disk, so resolve links first where they matter.
func (m *Matcher) Match(path string) bool {
	if m.Empty() {
		return false
	}
	for path = m.abs(path); ; path = filepath.Dir(path) {
		if m.literals[path] {
			return true
		}
		for _, g := range m.globs {
			if path != g.base && paths.Within(g.base, path) &&
				doublestar.MatchUnvalidated(g.pattern, strings.TrimPrefix(path[len(g.base):], "/")) {
				return true
			}
		}
		if path == "/" {
			return false
		}
	}
}

// String lists the patterns as they were given.
func (m *Matcher) String() string {
	if m == nil {
		return ""
	}
	return strings.Join(slices.Concat(m.source.Files, m.source.Globs), ", ")
}
