package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

// toolFolders count as ignored even where no rule says so: tools fill them
// with what they can make again.
var toolFolders = []string{"node_modules", "__pycache__", ".venv", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox"}

// ignoreRules says what .gitignore files leave out.
type ignoreRules struct {
	top      string   // the repository's top folder, or else the root
	prefix   []string // the root's path below top
	exclude  string   // git's info/exclude
	patterns map[string][]gitignore.Pattern
}

func newIgnoreRules(root string, git *repo) *ignoreRules {
	r := &ignoreRules{top: root, patterns: map[string][]gitignore.Pattern{}}
	if git != nil {
		r.top, r.exclude = git.top, filepath.Join(git.commonDir, "info", "exclude")
		r.prefix = strings.FieldsFunc(strings.TrimPrefix(root, git.top), func(c rune) bool { return c == '/' })
	}
	return r
}

// forget has the rules read again when they are next needed.
func (r *ignoreRules) forget() { clear(r.patterns) }

// ignored reports whether a folder is left out of scans.
func (r *ignoreRules) ignored(dir string) bool {
	return slices.Contains(toolFolders, filepath.Base(dir)) || r.match(dir, true)
}

func (r *ignoreRules) match(p string, isDir bool) bool {
	parts := slices.Concat(r.prefix, strings.Split(p, "/"))
	parent := parts[:len(parts)-1]
	// A pattern also matches all below what it names. Where the parent is watched
	// in spite of one, all in it is too.
	matcher := gitignore.NewMatcher(r.inside(parent))
	return matcher.Match(parts, isDir) && (len(parent) == 0 || !matcher.Match(parent, true))
}

// inside returns the patterns that hold in a folder, weakest first.
func (r *ignoreRules) inside(dir []string) []gitignore.Pattern {
	key := filepath.Join(dir...)
	patterns, ok := r.patterns[key]
	if ok {
		return patterns
	}
	if len(dir) == 0 {
		patterns = readPatterns(r.exclude, nil)
	} else {
		patterns = r.inside(dir[:len(dir)-1])
	}
	patterns = append(slices.Clip(patterns), readPatterns(filepath.Join(r.top, key, ".gitignore"), dir)...)
	r.patterns[key] = patterns
	return patterns
}

func readPatterns(file string, domain []string) []gitignore.Pattern {
	data, _ := os.ReadFile(file) // a file that cannot be read ignores nothing
	var patterns []gitignore.Pattern
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
			patterns = append(patterns, gitignore.ParsePattern(line, domain))
		}
	}
	return patterns
}
