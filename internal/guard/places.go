package guard

import (
	"cmp"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"pcop/internal/paths"
)

// places are the paths that the rules care about. Where one is a symbolic
// link, a list holds both the link and what it leads to.
type places struct {
	home, workspace, repository string

	temp        []string
	credentials []string // nothing may change them
	own         []string // pcop's and Pi's settings, keys, trust and code
	claude      []string // Claude Code's settings, which hold the hook
	configured  []string // globs from the user's and the project's config
	keyStores   []string // nothing may print them
	ssh         []string // nor these, but for the files that are known to be public
}

func findPlaces(opts Options) *places {
	dirs := opts.Dirs
	p := &places{home: paths.Real(dirs.Home), workspace: paths.Real(opts.Workspace)}
	p.repository = cmp.Or(paths.GitRoot(p.workspace), p.workspace)

	var keyFile []string
	if file := opts.Getenv("PCOP_SECRETS_PATH"); file != "" {
		keyFile = below(path.Split(dirs.Abs("", file)))
	}
	p.temp = []string{"/tmp", "/var/tmp", "/dev/shm", "/private/tmp", "/private/var/tmp", "/private/var/folders"}
	if dir := opts.Getenv("TMPDIR"); path.IsAbs(dir) && !paths.Within(path.Clean(dir), dirs.Home) {
		p.temp = append(p.temp, paths.Real(path.Clean(dir)))
	}
	p.ssh = append(below(p.home, ".ssh"), "/root/.ssh", "/home/*/.ssh", "/Users/*/.ssh", "/etc/ssh/ssh_host_*_key")
	p.credentials = slices.Concat(p.ssh, below(p.home, ".secrets", ".aws", ".gnupg"), []string{"/boot"},
		below("/etc", "passwd", "shadow", "gshadow", "group", "sudoers", "sudoers.d"))
	p.keyStores = slices.Concat(keyFile, below(dirs.Pi, "auth.json"), below(dirs.Claude, ".credentials.json"),
		below(p.home, ".secrets", ".aws/credentials", ".aws/sso", ".gnupg/private-keys-v1.d", ".gnupg/secring.gpg"),
		below("/etc", "shadow", "shadow-", "gshadow"))

	p.own = slices.Concat(keyFile, below(dirs.Config, "."), below(dirs.State, "."),
		below(dirs.Pi, strings.Fields(loadedByPi+" auth.json models.json trust.json bin")...))
	p.claude = below(dirs.Claude, "settings.json")
	for _, root := range slices.Compact([]string{p.workspace, p.repository}) {
		p.own = append(p.own, projectFiles(root)...)
		p.claude = append(p.claude, below(root+"/.claude", "settings.json", "settings.local.json")...)
	}
	for _, glob := range slices.Concat(opts.User.Protect, opts.Project.Protect) {
		if !strings.Contains(glob, "/") && strings.Contains(glob, "*") { // at any depth, as with --protect
			glob = "**/" + glob
		}
		p.configured = append(p.configured, below(path.Split(dirs.Abs(p.workspace, glob)))...)
	}
	return p
}

// loadedByPi names what, in Pi's folder or a project's .pi, can run code or loosen settings.
const loadedByPi = "settings.json mcp.json extensions npm git"

func projectFiles(dir string) []string {
	return below(dir+"/.pi", strings.Fields(loadedByPi+" pcop.yaml")...)
}

// below returns the paths of names in dir, and where those that are links lead.
func below(dir string, names ...string) (all []string) {
	if dir == "" {
		return nil
	}
	resolved := paths.Real(path.Clean(dir))
	for _, name := range names {
		p := path.Join(resolved, name)
		all = append(all, p)
		if name == "." {
			all = append(all, dir)
		} else if isLink(p) {
			all = append(all, paths.Real(p))
		}
	}
	return all
}

// relation says how a path lies to a place.
type relation int

const (
	apart relation = iota
	above
	same
	inside
)

// relate compares two clean absolute paths, either of which may hold globs.
func relate(p, place string) relation {
	p, place = strings.TrimPrefix(p, "/"), strings.TrimPrefix(place, "/")
	for p != "" && place != "" {
		var a, b string
		a, p, _ = strings.Cut(p, "/")
		b, place, _ = strings.Cut(place, "/")
		if !sameName(a, b) {
			return apart
		}
	}
	switch {
	case place != "":
		return above
	case p != "":
		return inside
	}
	return same
}

func sameName(name, place string) bool {
	if runtime.GOOS == "darwin" { // whose file systems ignore case by default
		name, place = strings.ToLower(name), strings.ToLower(place)
	}
	if name == place {
		return true
	}
	if isGlob(name) && (name[0] == '.' || !strings.HasPrefix(place, ".")) { // as in the shell, "*" skips dotfiles
		if ok, _ := path.Match(strings.ReplaceAll(name, "[!", "[^"), place); ok {
			return true
		}
	}
	if !isGlob(place) {
		return false
	}
	ok, _ := path.Match(place, name)
	return ok
}

func isGlob(s string) bool {
	for i := range len(s) {
		if c := s[i]; c == '*' || c == '?' || c == '[' {
			return true
		}
	}
	return false
}

// covers reports whether p is place or a folder above it.
func covers(p, place string) bool {
	r := relate(p, place)
	return r == same || r == above
}

// under reports whether p is, or may be, in one of the places.
func under(p string, places ...string) bool {
	return slices.ContainsFunc(places, func(place string) bool { return relate(p, place) >= same })
}

// strictlyIn reports whether p is certain to lie below dir.
func strictlyIn(dir, p string) bool { return p != dir && paths.Within(dir, p) }

func depth(p string) int { return strings.Count(strings.TrimSuffix(p, "/"), "/") }

func isLink(p string) bool {
	_, err := os.Readlink(p)
	return err == nil
}

func isDir(p string) bool {
	info, err := os.Stat(p)
	return err == nil && info.IsDir()
}

func exists(p string) bool {
	_, err := os.Lstat(p)
	return err == nil
}
