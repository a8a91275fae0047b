package guard

import (
	"path"
	"slices"
	"strings"

	"pcop/internal/guard/argv"
	"pcop/internal/guard/walk"
	"pcop/internal/paths"
)

// An operation is what a command does to a path.
type operation int

const (
	show     operation = iota // prints the content
	showTree                  // and that of everything below
	take                      // reads the content without printing it
	write
	move
	remove
	removeTree
	permit // changes the mode or the owner
	permitTree
)

// A touch is an operation on a path as a command gives it.
type touch struct {
	op  operation
	arg string
}

// A target is a touch whose path is absolute and clean. It may hold globs and markers.
type target struct {
	*call
	op      operation
	path    string // with symbolic links followed as the operation would
	named   string // with the last link not followed
	local   bool
	guessed bool // one of the things that an unknown path could be
	loss    loss
}

const maxPath = 4096

// resolve returns what a touch may mean.
func (c *call) resolve(t touch) (targets []*target) {
	if t.arg == "" {
		return nil
	}
	p := walk.Join(c.Dir, t.arg)
	local := c.Host.Kind == walk.Local
	if c.Host.Kind == walk.Disposable {
		if p, local = c.mounted(p); !local {
			return nil
		}
	}
	if !walk.Resolved(p) && (t.op == removeTree || t.op == permitTree || t.op == remove && isGlob(p)) {
		// An empty variable is the classic slip: "$DIR"/* becomes /*.
		emptied := strings.Map(func(r rune) rune {
			if strings.ContainsRune(walk.Unresolved, r) {
				return -1
			}
			return r
		}, p)
		guesses := []string{"/" + emptied}
		if !path.IsAbs(p) {
			guesses = append(guesses, c.places().home+"/"+emptied)
		}
		for _, guess := range guesses {
			guess = path.Clean(guess)
			targets = append(targets, &target{call: c, op: t.op, path: guess, named: guess, local: local, guessed: true})
		}
	}
	if !path.IsAbs(p) {
		return targets
	}
	whole := &target{call: c, op: t.op, path: path.Clean(p), named: path.Clean(p), local: local}
	if local && len(p) <= maxPath && !under(whole.path, "/dev", "/proc") { // whose links describe this process
		dir, name := path.Split(p)
		whole.named = path.Join(c.realDir(dir), name)
		whole.path = whole.named
		if t.op != remove && t.op != removeTree && t.op != move {
			whole.path = c.follow(whole.named)
		}
	}
	return append(targets, whole)
}

// mounted returns the local path behind a path in a disposable container.
func (c *call) mounted(p string) (string, bool) {
	for _, m := range c.Host.Mounts {
		if clean := path.Clean(p); paths.Within(m.To, clean) {
			return m.From + "/" + strings.TrimPrefix(clean, m.To), true
		} else if covers(trimEverything(clean), m.To) {
			return m.From, true
		}
	}
	return "", false
}

func (j *judge) realDir(dir string) string {
	resolved, ok := j.real[dir]
	if !ok {
		resolved = paths.Real(dir)
		j.real[dir] = resolved
	}
	return j.throughNewLinks(path.Clean(resolved))
}

func (j *judge) follow(p string) string {
	if isLink(p) {
		p = paths.Real(p)
	}
	return j.throughNewLinks(p)
}

func (j *judge) throughNewLinks(p string) string {
	for link := p; len(j.links) > 0 && len(link) > 1; link = path.Dir(link) {
		if to, ok := j.links[link]; ok {
			return to + p[len(link):]
		}
	}
	return p
}

// noteLink remembers a symbolic link that does not exist yet, for the rest of the line.
func (c *call) noteLink() {
	if c.Name != "ln" || c.Host.Kind != walk.Local {
		return
	}
	if a := c.parse(""); len(a.Operands) == 2 {
		for _, link := range c.resolve(touch{move, a.Operands[1]}) {
			if to := walk.Join(path.Dir(link.path), a.Operands[0]); path.IsAbs(to) && !isDir(link.path) && len(to) <= maxPath {
				c.links[link.path] = paths.Real(path.Clean(to))
			}
		}
	}
}

// expandHome expands a "~" that the shell left alone, as in "file=@~/key".
func (c *call) expandHome(p string) string {
	if p == "~" || strings.HasPrefix(p, "~/") {
		return c.places().home + p[1:]
	}
	return p
}

func (t *target) changes() bool { return t.op >= write }

// workspace returns the project's folder on the target's host.
func (t *target) workspace() string {
	if t.Host.Kind == walk.Container {
		return walk.ContainerDir
	}
	return t.places().workspace
}

// in reports whether the target, by either of its names, may be in one of the places.
func (t *target) in(places ...string) bool {
	return !t.guessed && (under(t.path, places...) || t.named != t.path && under(t.named, places...))
}

// alters reports whether the operation changes one of the places, perhaps by taking a folder above it.
func (t *target) alters(places ...string) bool {
	takes := func(place string) bool {
		if isGlob(place) {
			place = fixedPart(place)
		}
		return covers(t.path, place) && exists(place)
	}
	return t.changes() && t.in(places...) ||
		!t.guessed && (t.op == removeTree || t.op == move && !isGlob(t.path)) && slices.ContainsFunc(places, takes)
}

// trimEverything drops the trailing globs that match all of a folder: to
// delete "dir/*" is as bad as to delete "dir".
func trimEverything(p string) string {
	for p != "/" {
		name := path.Base(p)
		if !argv.In(name, "* ** .* *.* .[!.]* .[^.]* .??* ..?*") && !strings.HasPrefix(name, "!(") {
			break
		}
		p = path.Clean(strings.TrimSuffix(p, name))
	}
	return p
}

// fixedPart returns the folder that all of p's matches lie in, or p if it is no pattern.
func fixedPart(p string) string {
	if i := strings.IndexAny(p, "*?["+walk.Some); i >= 0 {
		return path.Dir(p[:i] + "x")
	}
	return p
}
