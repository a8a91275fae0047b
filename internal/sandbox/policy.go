package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"pcop/internal/paths"
)

// A grant is a tree without its holes.
type grant struct {
	root  string
	holes []string
}

// carve returns the grant of root without those of holes that lie below it.
func carve(root string, holes ...[]string) grant {
	g := grant{root: root}
	for _, hole := range slices.Concat(holes...) {
		if hole != root && paths.Within(root, hole) {
			g.holes = append(g.holes, hole)
		}
	}
	return g
}

func (g grant) holds(path string) bool {
	return paths.Within(g.root, path) && !within(g.holes, path)
}

// covers reports whether a command may do anything at path. It may not create
// or remove one in a folder that leads to a hole, as that right would reach the hole.
func (g grant) covers(path string) bool {
	return g.holds(path) && !slices.ContainsFunc(g.holes, func(hole string) bool {
		return paths.Within(path, hole) || paths.Within(filepath.Dir(path), hole) && !isDir(path)
	})
}

// A policy is what the commands of one task may do.
type policy struct {
	read  grant
	write []grant
	temp  string // replaces TMPDIR, if set
}

func (l *layout) policy(limits Limits) *policy {
	p := &policy{read: carve("/", l.hidden)}
	closed := slices.DeleteFunc(slices.Concat(l.hidden, l.locked), func(path string) bool { return slices.Contains(l.allowed, path) })
	var own []string
	switch {
	case limits.ReadOnly:
		closed = slices.Concat(closed, l.git, []string{l.project})
	case limits.KeepGit:
		own = []string{l.project}
		for _, git := range l.git {
			if !paths.Within(l.project, git) {
				closed = append(closed, git)
			}
		}
	default:
		own = append([]string{l.project}, l.git...)
	}
	for _, root := range own {
		if !slices.Contains(closed, root) && !within(l.hidden, root) {
			p.write = append(p.write, carve(root, closed))
		}
	}
	for _, root := range l.allowed { // the user's word opens even a closed folder
		p.write = append(p.write, carve(root, closed))
	}
	for _, root := range slices.Concat(slices.Collect(maps.Values(l.caches))...) {
		if !within(closed, root) && !paths.Within(root, l.home) {
			p.write = append(p.write, carve(root, closed))
		}
	}
	for _, device := range l.devices {
		p.write = append(p.write, grant{root: device})
	}

	// A temporary folder with a hole in it takes no new files, so it is not
	// granted at all, and commands get a private one in its place.
	for i, root := range l.temps {
		g := carve(root, closed, []string{l.home})
		if len(g.holes) == 0 && root != l.home && !within(closed, root) {
			p.write = append(p.write, g)
		} else if i == 0 {
			p.temp = l.private
			p.write = append(p.write, grant{root: l.private})
		}
	}
	return p
}

func within(trees []string, path string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return paths.Within(tree, path) })
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// A rule opens one file or whole tree.
type rule struct {
	path  string
	write bool
}

// rules spells p out in whole trees, and notes the folders that it listed to do so.
func (p *policy) rules(listed listing) []rule {
	rules := p.read.split(nil, false, listed)
	for _, g := range p.write {
		rules = g.split(rules, true, listed)
	}
	return rules
}

func (g grant) split(rules []rule, write bool, listed listing) []rule {
	if len(g.holes) == 0 {
		return append(rules, rule{g.root, write})
	}
	for _, e := range listed.list(g.root) {
		path := filepath.Join(g.root, e.Name())
		if e.Type()&os.ModeSymlink == 0 && !slices.Contains(g.holes, path) { // a link is judged by its target
			rules = carve(path, g.holes).split(rules, write, listed)
		}
	}
	return rules
}

// A listing has the modification times of folders that were granted entry by
// entry, where a new or replaced entry has no rights.
type listing map[string]time.Time

func (l listing) list(dir string) []os.DirEntry {
	// Shared temporary folders change all the time, through no business of ours.
	if info, err := os.Stat(dir); err == nil && info.Mode()&os.ModeSticky == 0 {
		l[dir] = info.ModTime()
	}
	entries, _ := os.ReadDir(dir) // what cannot be listed is not granted
	return entries
}

func (l listing) current() bool {
	for dir, modified := range l {
		if info, err := os.Stat(dir); err != nil || !info.ModTime().Equal(modified) {
			return false
		}
	}
	return true
}
