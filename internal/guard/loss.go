package guard

import (
	"slices"
	"strings"

	"pcop/internal/guard/argv"
	"pcop/internal/guard/walk"
	"pcop/internal/paths"
)

const (
	systemFolders = "/bin /boot /dev /etc /home /lib /lib32 /lib64 /media /mnt /nix /opt /proc /root /run /sbin /snap /srv /sys /usr /var " +
		"/Applications /Library /System /Users /Volumes /private"
	personalFolders = "Documents Desktop Downloads Pictures Photos Music Videos Movies Library Dropbox OneDrive Public " +
		"projects Projects code src work dev repos workspace backup backups " +
		".config .local .local/share .kube .docker .mozilla .thunderbird .password-store"
	// Tools make these again, so they may go wherever they are.
	rebuiltNames = "node_modules|__pycache__|.cache|cache|caches|Caches|_cacache|DerivedData|tmp|temp|.venv|venv|.venvs|venvs|build|dist|target|" +
		"coverage|.next|.pytest_cache|.mypy_cache|.tox|.terraform|.DS_Store|Thumbs.db|[*].pyc|[*].swp|[*].tmp|[*]~"
	rebuiltSystemFolders = "/var/lib/apt/lists /var/lib/dpkg/lock* /usr/local/go /usr/share/doc /usr/share/man /usr/share/dotnet " +
		"/usr/local/lib/android /opt/ghc /opt/hostedtoolcache"
	essentialFiles = "/bin/* /sbin/* /lib/* /lib64/* /usr/bin/* /usr/sbin/* /usr/lib64/* /usr/lib/*-linux-* /etc/fstab /etc/hosts " +
		"/etc/ssh /etc/pam.d /var/lib/dpkg/status /var/lib/mysql/ib* /var/lib/postgresql/*/*/base"
)

// A loss is what a deletion destroys.
type loss int

const (
	noLoss loss = iota
	outsideLoss
	workspaceLoss
	homeLoss
	systemLoss
)

func (t *target) assessLoss() loss {
	p := trimEverything(t.path)
	switch {
	case t.guessed:
		return noLoss
	case t.op == move && (p == t.path || depth(p) == 0 || p == t.places().home):
		if l := t.vital(p); l != workspaceLoss {
			return l
		}
		return noLoss
	case t.op != remove && t.op != removeTree:
		return noLoss
	case t.op == remove && fixedPart(t.path) == t.path: // one file
		if under(p, strings.Fields(essentialFiles)...) && !t.isScratch(p) {
			return systemLoss
		}
		return noLoss
	}
	if l := t.vital(p); l != noLoss && (t.op == removeTree || p != t.path) {
		return l
	}
	if t.isScratch(t.path) || t.isRebuilt(p) {
		return noLoss
	}
	if strictlyIn(t.places().home, t.path) {
		return t.lossInHome(p)
	}
	return t.lossInSystem(p)
}

// vital returns the loss if p takes all of a folder that must never go.
func (t *target) vital(p string) loss {
	home := t.places().home
	takes := func(dir, list string) bool {
		return covers(p, dir) || slices.ContainsFunc(strings.Fields(list), func(name string) bool { return covers(p, dir+name) })
	}
	switch {
	case p == t.workspace() && p != home && p != "/":
		return workspaceLoss
	case p != home && depth(p) <= 1 && takes("", systemFolders):
		return systemLoss
	case relate(p, home) != apart && depth(p) <= depth(home)+2 && takes(home+"/", personalFolders):
		return homeLoss
	case covers(p, t.workspace()):
		return workspaceLoss
	}
	return noLoss
}

// isScratch reports whether p lies inside the workspace or a temp folder.
func (t *target) isScratch(p string) bool {
	home := t.places().home
	holds := func(dir string) bool {
		return strictlyIn(dir, p) && (!paths.Within(dir, home) || !paths.Within(home, p) && dir != "/")
	}
	return holds(t.workspace()) || holds(t.places().repository) || slices.ContainsFunc(t.places().temp, holds)
}

func (t *target) isRebuilt(p string) bool {
	if rest, ok := strings.CutPrefix(p, t.places().home+"/"); ok {
		p = "//" + rest
	} else if under(fixedPart(p), strings.Fields(rebuiltSystemFolders)...) {
		return true
	}
	names := strings.Split(p, "/")
	return slices.ContainsFunc(names[min(2, len(names)):], func(name string) bool { return matchesWord(rebuiltNames, name) })
}

func (t *target) lossInHome(p string) loss {
	home := t.places().home
	dir := fixedPart(p)
	first, _, _ := strings.Cut(strings.TrimPrefix(p, home+"/"), "/")
	searched := strings.Contains(p, walk.Some)
	switch {
	case searched && t.vital(dir) == homeLoss && first != "Downloads":
		return homeLoss
	case argv.In(first, "Documents Desktop Pictures Photos Music Videos Movies Dropbox OneDrive .password-store"):
		return homeLoss
	case first[0] == '.' || argv.In(first, "go bin Library miniconda3 anaconda3"): // an application's own files
		return noLoss
	case t.op == remove && !searched && p == t.path: // a few files, by a glob
		return noLoss
	}
	return outsideLoss
}

func (t *target) lossInSystem(p string) loss {
	dir := fixedPart(p)
	switch {
	case slices.Contains(t.places().temp, p):
		return systemLoss
	case t.op == remove && p == t.path && depth(dir) >= 3 && !under(p, strings.Fields(essentialFiles)...) && !under(p, "/var/lib"):
		return noLoss // a few files, by a glob
	case dir != p && covers(dir, t.places().home), under(dir, "/home", "/Users", "/root"):
		return homeLoss
	case depth(dir) <= 1,
		under(dir, strings.Fields(systemFolders)...) && !strictlyIn("/opt", dir) && !under(dir, "/usr/local/*/*", "/var/log/*", "/var/www/*/*", "/run/*"):
		return systemLoss
	case t.Host.Kind == walk.Container:
		return noLoss
	}
	return outsideLoss
}
