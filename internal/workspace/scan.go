package workspace

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"pcop/internal/fault"
	"pcop/internal/paths"
	"pcop/internal/tools"
)

const (
	maxEntries = 1_000_000
	// Scans look at everything until they have looked at this many paths in
	// all. Past that, having the kernel report changes costs less.
	watchAfter = 2_000
)

// A scanner finds the paths that no longer look as they last did.
type scanner struct {
	root    string
	git     *repo
	rules   *ignoreRules
	entries map[string]entry
	skipped map[string]bool // ignored folders, and what the caller left out
	loose   map[string]bool // looked at by name in every scan, wherever they are
	watcher watcher
	looked  int
	stale   bool // the watcher's word does not cover all that is unrecorded

	// The scan under way.
	number uint32
	quiet  bool // what is met is the starting point, not a change
	found  []sighting
	swept  map[string]bool // folders in which whatever was not met is gone
	blind  map[string]bool // folders that could not be read
}

// A sighting is a path that may have changed, with its stamp now.
type sighting struct {
	path  string
	stamp stamp
}

func newScanner(root string, git *repo, skip []string) scanner {
	s := scanner{
		root: root, git: git, rules: newIgnoreRules(root, git),
		entries: map[string]entry{}, skipped: map[string]bool{}, loose: map[string]bool{},
	}
	for _, p := range skip {
		s.skipped[s.key(paths.Real(p))] = true
	}
	return s
}

// key returns the name under which an absolute, real path is recorded.
func (s *scanner) key(abs string) string {
	if rel, err := filepath.Rel(s.root, abs); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return abs
}

func (s *scanner) abs(key string) string {
	if filepath.IsAbs(key) {
		return key
	}
	return filepath.Join(s.root, key)
}

// watched reports whether a folder's contents are scanned.
func (s *scanner) watched(dir string) bool { return dir == "." || s.entries[dir].Stamp.isDir() }

func (s *scanner) begin(quiet bool) {
	s.number++
	s.quiet, s.found = quiet, nil
	s.swept, s.blind = map[string]bool{}, map[string]bool{}
}

// scanAll looks at all that may have changed since the last scan.
func (s *scanner) scanAll() error {
	s.rules.forget()
	dirty, complete := s.watcher.drain()
	if complete && !s.stale {
		slices.Sort(dirty)
		for _, p := range slices.Compact(dirty) {
			if s.watched(path.Dir(p)) && !below(p, s.swept) {
				s.visit(p)
			}
		}
	} else {
		if s.looked > watchAfter || s.git.roughSize() > watchAfter {
			s.watcher.start()
		}
		s.stale, s.swept["."] = false, true
		s.walk(".")
	}
	s.watchControl()
	for p := range s.loose {
		s.visit(p)
	}
	if len(s.entries)+len(s.found) > maxEntries {
		return fault.New(fault.Usage, "%s holds more than %d files outside ignored folders", s.root, maxEntries).
			WithHint("work in a smaller folder, or list the large ones in .gitignore")
	}
	return nil
}

// watchControl has scans look at the files that make git run commands, and returns them.
func (s *scanner) watchControl() []string {
	files := s.git.controlFiles()
	for i, file := range files {
		files[i] = s.key(file)
		s.loose[files[i]] = true
	}
	return files
}

// visit looks at one path, and at all below it.
func (s *scanner) visit(p string) {
	st, err := stampAt(unix.AT_FDCWD, s.abs(p))
	if s.entries[p].Stamp.isDir() && !s.loose[p] {
		s.swept[p] = true
	}
	s.meet(p, st, err)
}

func (s *scanner) walk(dir string) {
	s.watcher.add(s.abs(dir), dir)
	folder, err := os.Open(s.abs(dir))
	if err != nil {
		s.blind[dir] = true
		return
	}
	defer folder.Close()
	names, err := folder.Readdirnames(-1)
	if err != nil {
		s.blind[dir] = true
	}
	prefix, fd := dir+"/", int(folder.Fd())
	if dir == "." {
		prefix = ""
	}
	for _, name := range names {
		if len(s.entries) > maxEntries {
			return
		}
		st, err := stampAt(fd, name)
		s.meet(prefix+name, st, err)
	}
}

func (s *scanner) meet(p string, st stamp, err error) {
	s.looked++
	old, known := s.entries[p]
	if !known && s.leftOut(p, st) {
		return
	}
	if known && old.seen == s.number {
		return
	}
	if err != nil { // unknown is not gone
		st, s.blind[p] = old.Stamp, true
	}
	switch {
	case s.quiet && !known && st.Mode != 0:
		old, known = entry{Stamp: st}, true
	case old.Stamp != st || old.Racy:
		s.found = append(s.found, sighting{p, st})
	}
	if known {
		old.seen = s.number
		s.entries[p] = old
	}
	if st.isDir() && !s.loose[p] {
		s.walk(p)
	}
}

// leftOut reports whether a path that is not yet known stays unknown. A folder
// keeps its first verdict: if new ignore rules let one in, its old files would
// look newly made, and a revert would delete them.
func (s *scanner) leftOut(p string, st stamp) bool {
	if base := path.Base(p); base == ".git" || base == paths.Workspace || strings.HasPrefix(base, tools.TempPrefix) || s.skipped[p] {
		return true
	}
	if st.isDir() && s.rules.ignored(p) && !s.git.tracksBelow(p) {
		s.skipped[p] = true
	}
	return s.skipped[p]
}

// admit starts to watch an ignored folder, as it stands now.
func (s *scanner) admit(dir string) {
	if st, err := stampAt(unix.AT_FDCWD, s.abs(dir)); err == nil && st.isDir() {
		delete(s.skipped, dir)
		s.entries[dir] = entry{Stamp: st}
		s.begin(true)
		s.walk(dir)
	}
}

// finish ends a scan and returns its sightings, in order of path.
func (s *scanner) finish() []sighting {
	if len(s.swept) > 0 {
		for p, e := range s.entries {
			if e.seen != s.number && below(p, s.swept) && !below(p, s.blind) {
				s.found = append(s.found, sighting{path: p})
			}
		}
	}
	slices.SortFunc(s.found, func(a, b sighting) int { return strings.Compare(a.path, b.path) })
	return slices.CompactFunc(s.found, func(a, b sighting) bool { return a.path == b.path })
}

// below reports whether one of dirs holds p, at any depth.
func below(p string, dirs map[string]bool) bool {
	for len(dirs) > 0 && p != "." && p != "/" {
		if p = path.Dir(p); dirs[p] {
			return true
		}
	}
	return false
}
