package prompt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"pcop/internal/paths"
	"pcop/internal/text"
	"pcop/internal/trust"
)

// A loader finds and reads files, and is the one place that applies trust to them.
type loader struct {
	*Resources
	seen    seen
	context []File
	rules   []Rule
	skipped []Skip
}

// seen maps the real paths, and the texts, of loaded instructions to the file that brought them.
type seen map[seenKey]string

type seenKey struct{ real, text string }

func (r *Resources) newLoader(s seen) *loader { return &loader{Resources: r, seen: s} }

func (l *loader) skip(path string, cause Cause, format string, args ...any) {
	l.skipLine(path, 0, cause, format, args...)
}

func (l *loader) skipLine(path string, line int, cause Cause, format string, args ...any) {
	l.skipped = append(l.skipped, Skip{Path: path, Line: line, Cause: cause, Why: fmt.Sprintf(format, args...)})
}

// A place is a folder to look in, and whose it is.
type place struct {
	dir   string
	scope Scope
	// fence is the folder that links and imports may not leave without trust, or "".
	fence string
}

func (p place) sub(name string) place {
	p.dir = filepath.Join(p.dir, name)
	return p
}

// placeOf returns the place of the working directory, or of a folder above or below it.
func (r *Resources) placeOf(dir string) place {
	switch {
	case dir == r.opts.Dirs.Home:
		return place{dir: dir, scope: User}
	case paths.Within(r.root, dir):
		return place{dir, Project, r.root}
	}
	return place{dir, Project, dir}
}

// upTo returns the places from the working directory up to top, or to the file system's root.
func (r *Resources) upTo(top string) []place {
	var places []place
	for dir := r.opts.Dir; ; dir = filepath.Dir(dir) {
		places = append(places, r.placeOf(dir))
		if dir == top || dir == filepath.Dir(dir) {
			return places
		}
	}
}

// reach returns from, as it holds for a path that one of its files names. The
// user's file may name the project's, but does not lend that the user's reach.
func (r *Resources) reach(from place, path string) place {
	if from.fence == "" && !paths.Within(r.root, r.opts.Dirs.Home) && paths.Within(r.root, path) {
		from.fence = r.root
	}
	return from
}

// escapes reports whether a real path is out of bounds for a file of that place.
func (r *Resources) escapes(from place, path string) bool {
	return from.fence != "" && r.opts.Trust != trust.Trusted && !paths.Within(paths.Real(from.fence), path)
}

// An entry is a regular file or a folder that may be loaded.
type entry struct {
	path, real string
	isDir      bool
	from       place
}

// open returns what is at.dir itself, if that exists and trust allows it.
func (l *loader) open(at place) (entry, bool) {
	info, err := os.Lstat(at.dir)
	switch {
	case err != nil:
		return entry{}, false
	case at.scope == Project && l.opts.Trust == trust.Distrusted:
		l.skip(at.dir, Distrusted, "skipped, as the project is distrusted")
		return entry{}, false
	}
	return l.follow(entry{path: at.dir, real: paths.Real(at.dir), from: at}, info.Mode()|fs.ModeSymlink)
}

// find returns the first of the names that is a file in at.
func (l *loader) find(at place, names ...string) (entry, bool) {
	for _, name := range names {
		if e, ok := l.open(at.sub(name)); ok && !e.isDir {
			return e, true
		}
	}
	return entry{}, false
}

// child returns an entry of a folder. Only links cost further system calls.
func (l *loader) child(dir entry, name string, mode fs.FileMode) (entry, bool) {
	e := entry{path: filepath.Join(dir.path, name), real: filepath.Join(dir.real, name), from: dir.from}
	if mode&fs.ModeSymlink != 0 {
		e.real = paths.Real(e.real)
	}
	return l.follow(e, mode)
}

func (l *loader) follow(e entry, mode fs.FileMode) (entry, bool) {
	if mode&fs.ModeSymlink != 0 {
		if l.escapes(e.from, e.real) {
			l.skip(e.path, NeedsTrust, "skipped, as it links to %s, outside a project that is not trusted", l.Short(e.real))
			return entry{}, false
		}
		info, err := os.Stat(e.real)
		if err != nil {
			l.skip(e.path, Broken, "skipped, as it links to %s: %v", l.Short(e.real), cause(err))
			return entry{}, false
		}
		mode = info.Mode()
	}
	e.isDir = mode.IsDir()
	return e, e.isDir || mode.IsRegular()
}

// walk calls visit for each folder and Markdown file in dir, by name, and goes
// into the folders for which it returns true. It honours ignore files, as Pi
// does, if ignores is set.
func (l *loader) walk(dir entry, ignores bool, visit func(e entry, depth int) bool) {
	entered := map[string]bool{} // links can make a cycle
	var enter func(dir entry, depth int, ignored []Globs)
	enter = func(dir entry, depth int, ignored []Globs) {
		if entered[dir.real] {
			return
		}
		entered[dir.real] = true
		list, err := os.ReadDir(dir.path)
		if err != nil {
			l.skip(dir.path, Broken, "skipped: %v", cause(err))
		}
		if ignores {
			ignored = append(ignored, ignoreFiles(dir.path, list))
		}
		for _, item := range list {
			name := item.Name()
			if name[0] == '.' || name == "node_modules" || (item.Type().IsRegular() && !isMarkdown(name)) {
				continue
			}
			e, ok := l.child(dir, name, item.Type())
			switch {
			case !ok || (!e.isDir && !isMarkdown(name)):
			case anyMatch(ignored, e.path):
				l.skip(e.path, Off, "an ignore file lists it")
			case visit(e, depth) && e.isDir:
				enter(e, depth+1, ignored)
			}
		}
	}
	enter(dir, 0, nil)
}

func ignoreFiles(dir string, list []fs.DirEntry) Globs {
	globs := Globs{Dir: dir}
	for _, item := range list {
		if name := item.Name(); item.Type().IsRegular() && (name == ".gitignore" || name == ".ignore" || name == ".fdignore") {
			content, _ := text.ReadFile(filepath.Join(dir, name)) // unreadable, it hides nothing
			for line := range strings.Lines(content) {
				if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
					globs.Patterns = append(globs.Patterns, line)
				}
			}
		}
	}
	return globs
}

func isMarkdown(name string) bool { return strings.EqualFold(filepath.Ext(name), ".md") }

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

var (
	errNotText = errors.New("it is not a text file")
	errNotUTF8 = errors.New("it is not UTF-8, so some of its characters are lost; save it as UTF-8")
)

// readText returns a file's text. With errNotUTF8 it returns what could be read.
func readText(path string) (string, error) {
	content, err := text.ReadFile(path)
	content = strings.ReplaceAll(content, "\r", "\n") // in Markdown, that too ends a line
	switch {
	case err != nil:
		return "", cause(err)
	case strings.Contains(content, "\x00"):
		return "", errNotText
	case !utf8.ValidString(content):
		return strings.ToValidUTF8(content, string(utf8.RuneError)), errNotUTF8
	}
	return content, nil
}

// read returns a file's text, and notes what was wrong with it.
func (l *loader) read(path string) (string, bool) {
	content, err := readText(path)
	switch {
	case errors.Is(err, errNotUTF8):
		l.skip(path, Broken, "%v", err)
	case err != nil:
		l.skip(path, Broken, "skipped: %v", err)
		return "", false
	}
	return content, true
}

// cause drops the operation and path from an error, for messages that name the file already.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
