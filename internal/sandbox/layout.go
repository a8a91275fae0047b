package sandbox

import (
	"cmp"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"pcop/internal/paths"
)

// A layout is where things are on this machine, as real paths. It is taken
// once, before any command runs, so that a command cannot widen it with a link.
type layout struct {
	home    string
	project string
	git     []string
	temps   []string // the first is the one that TMPDIR names
	caches  map[string][]string
	private string // stands in for a temporary folder that cannot be granted
	devices []string
	allowed []string
	hidden  []string // neither read nor written
	locked  []string // not written
}

func survey(opts Options) *layout {
	dirs := opts.Dirs
	resolve := func(list ...string) (resolved []string) {
		for _, path := range list {
			if path != "" {
				resolved = append(resolved, paths.Real(dirs.Abs(opts.Dir, path)))
			}
		}
		return resolved
	}
	l := &layout{
		home:    paths.Real(dirs.Home),
		project: paths.Real(dirs.Abs("", opts.Dir)),
		temps:   resolve(os.TempDir(), "/tmp", "/var/tmp", "/dev/shm"),
		caches:  caches(dirs),
		devices: devices(),
		allowed: resolve(opts.AllowWrite...),
		hidden:  resolve(keyStores(dirs)...),
		locked:  resolve(dirs.Config, dirs.ConfigFile(), dirs.State, dirs.Pi, dirs.Claude),
	}
	l.private = filepath.Join(l.temps[0], "pcop-tmp-"+rand.Text()[:12])
	for tool, folders := range l.caches {
		l.caches[tool] = resolve(folders...)
	}
	if root := paths.GitRoot(l.project); root != "" {
		own, common := paths.GitDirs(root)
		// A ".git" file can name any folder, and only a repository is granted for it.
		l.git = slices.DeleteFunc([]string{own, common}, func(dir string) bool { return !exists(filepath.Join(dir, "HEAD")) })
	}
	l.project = ProjectOf(l.project, dirs)
	return l
}

// ProjectOf returns the folder that the sandbox opens for work in dir, a real path.
func ProjectOf(dir string, dirs paths.Dirs) string {
	if root := paths.GitRoot(dir); root != "" && !paths.Within(root, paths.Real(dirs.Home)) { // a home kept in git is not one project
		return root
	}
	return dir
}

// devices returns those that ordinary programs open for writing. A GPU is opened so even to compute.
func devices() []string {
	nvidia, _ := filepath.Glob("/dev/nvidia*") // the pattern is valid
	return append(nvidia, "/dev/dri", "/dev/kfd", "/dev/dxg", "/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts")
}

func keyStores(dirs paths.Dirs) []string {
	stores := []string{
		"~/.ssh", "~/.secrets", "~/.gnupg", "~/.aws", "~/.azure", "~/.kube", "~/.password-store",
		"~/.git-credentials", "~/.docker/config.json", "~/.codex/auth.json", "~/.local/share/keyrings",
		"~/.config/gcloud", "~/.config/gh/hosts.yml", "~/.config/git/credentials",
		filepath.Join(dirs.Pi, "auth.json"), filepath.Join(dirs.Pi, "models.json"),
		filepath.Join(dirs.Claude, ".credentials.json"),
	}
	if file := os.Getenv("PCOP_SECRETS_PATH"); file != "" {
		stores = append(stores, dirs.Abs("", file))
	}
	// Dotfile managers keep the keys elsewhere and leave links.
	for _, dir := range []string{dirs.Abs("", "~/.ssh"), dirs.Abs("", "~/.secrets")} {
		entries, _ := os.ReadDir(dir) // most users lack one of them
		for _, e := range entries {
			public := strings.HasSuffix(e.Name(), ".pub") || slices.Contains([]string{"config", "known_hosts", "authorized_keys"}, e.Name())
			if e.Type()&os.ModeSymlink != 0 && !public {
				stores = append(stores, filepath.Join(dir, e.Name()))
			}
		}
	}
	return stores
}

// caches returns the build caches by the tool that makes them.
func caches(dirs paths.Dirs) map[string][]string {
	goEnv, _ := godotenv.Read(cmp.Or(os.Getenv("GOENV"), filepath.Join(filepath.Dir(dirs.Config), "go", "env"))) // optional
	env := func(name, fallback string) string {
		if value := cmp.Or(os.Getenv(name), goEnv[name]); filepath.IsAbs(value) {
			return value
		}
		return fallback
	}
	goPath, _, _ := strings.Cut(env("GOPATH", "~/go"), ":")
	cargo := env("CARGO_HOME", "~/.cargo")
	return map[string][]string{
		"sh":     {env("XDG_CACHE_HOME", "~/.cache")},
		"go":     {goPath + "/pkg", env("GOMODCACHE", ""), env("GOCACHE", ""), env("GOTMPDIR", "")},
		"npm":    {env("npm_config_cache", env("NPM_CONFIG_CACHE", "~/.npm"))},
		"pnpm":   {env("PNPM_HOME", "~/.local/share/pnpm") + "/store"},
		"yarn":   {env("YARN_CACHE_FOLDER", "~/.yarn/berry")},
		"bun":    {"~/.bun/install/cache"},
		"cargo":  {cargo + "/registry", cargo + "/git", env("CARGO_TARGET_DIR", "")},
		"uv":     {env("UV_CACHE_DIR", "")},
		"pip":    {env("PIP_CACHE_DIR", "")},
		"mvn":    {"~/.m2/repository", "~/.m2/wrapper"},
		"gradle": {env("GRADLE_USER_HOME", "~/.gradle")},
		"dotnet": {"~/.nuget/packages"},
		"ccache": {env("CCACHE_DIR", "")},
		"": { // granted where they exist, and never created
			env("VIRTUAL_ENV", ""), env("CONDA_PREFIX", ""), "~/.ivy2", "~/.pub-cache", "~/.ccache",
			cargo + "/.package-cache", cargo + "/.package-cache-mutate", cargo + "/.global-cache",
		},
	}
}

// createCaches makes the caches that an installed tool would make on its
// first run, since Landlock can grant only what exists.
func (l *layout) createCaches() {
	for tool, folders := range l.caches {
		missing := slices.DeleteFunc(slices.Clone(folders), exists)
		if tool == "" || len(missing) == 0 {
			continue
		}
		wrapper := filepath.Join(l.project, tool+"w") // as gradlew and mvnw
		if _, err := exec.LookPath(tool); err == nil || exists(wrapper) {
			for _, folder := range missing {
				_ = os.MkdirAll(folder, 0o755) // the tool will report a home that it cannot write
			}
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
