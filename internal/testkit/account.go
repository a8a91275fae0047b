package testkit

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"pcop/internal/testkit/modelserver"
)

// An Account is a scratch home folder, a project and the environment to use them in.
// Tests use it through a [User].
type Account struct {
	Home    string
	Project string
	Env     []string // a later entry overrides an earlier one
}

// wall stands in for every other host, and for the default ports of local model servers.
var wall = sync.OnceValue(func() string {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "tests may not reach "+r.Host, http.StatusForbidden)
	})).URL
})

// NewAccount creates an account in the folder dir, with pcop on its PATH.
func NewAccount(dir string) (*Account, error) {
	binary, err := Binary()
	if err != nil {
		return nil, err
	}
	tools, err := goEnv()
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	a := &Account{Home: filepath.Join(dir, "home"), Project: filepath.Join(dir, "project")}
	tmp := filepath.Join(dir, "tmp")
	a.Env = []string{
		"HOME=" + a.Home, "TMPDIR=" + tmp, "LANG=C.UTF-8",
		"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"),
		"GOCACHE=" + tools.cache, "GOTOOLCHAIN=local", "GOPROXY=off",
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
		"HTTPS_PROXY=" + wall(), "HTTP_PROXY=" + wall(), "NO_PROXY=127.0.0.1,localhost",
		"OLLAMA_HOST=" + wall(), "LLAMA_BASE_URL=" + wall(), "VLLM_BASE_URL=" + wall(),
	}
	return a, errors.Join(os.MkdirAll(a.Home, 0o755), os.MkdirAll(a.Project, 0o755), os.MkdirAll(tmp, 0o755))
}

// Peers returns the folder that .ci/peers installs Pi, Claude Code and Node in.
func Peers() (string, error) {
	dir := os.Getenv("PCOP_PEERS")
	if dir == "" {
		return "", errors.New("PCOP_PEERS is not set; run: export PCOP_PEERS=$(.ci/peers)")
	}
	if _, err := os.Stat(filepath.Join(dir, "node_modules", ".bin", "pi")); err != nil {
		return "", fmt.Errorf("PCOP_PEERS does not hold the peers; run .ci/peers: %w", err)
	}
	return filepath.Abs(dir)
}

// AddPeers puts pi, claude, node and tsc on the PATH, with telemetry and updates off.
func (a *Account) AddPeers() error {
	dir, err := Peers()
	if err != nil {
		return err
	}
	a.Env = append(a.Env,
		"PATH="+filepath.Join(dir, "node_modules", ".bin")+":"+filepath.Join(dir, "conda", "bin")+":"+a.Getenv("PATH"),
		"PCOP_PEERS="+dir,
		"PI_OFFLINE=1", "PI_SKIP_VERSION_CHECK=1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1",
	)
	return nil
}

// Getenv returns one of the account's variables.
func (a *Account) Getenv(name string) string {
	for _, entry := range slices.Backward(a.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Connect points the formats' vendors at a server. Pi does not read base URLs
// from the environment, so an account that has the peers also gets a models.json.
func (a *Account) Connect(s *modelserver.Server, formats ...modelserver.Format) error {
	a.Env = append(a.Env, s.Env(formats...)...)
	if a.Getenv("PCOP_PEERS") == "" {
		return nil
	}
	return a.WriteFile("~/.pi/agent/models.json", string(s.ModelsJSON(formats...)))
}

// Path resolves a name against the project or, after "~/", against the home folder.
func (a *Account) Path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(a.Home, rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.Project, name)
}

// WriteFile writes the file at [Account.Path], and makes its folders.
func (a *Account) WriteFile(name, content string) error {
	path := a.Path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

// Command returns a command that runs in the project, found on the account's PATH.
func (a *Account) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	for _, dir := range filepath.SplitList(a.Getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && !strings.Contains(name, "/") {
			name = path
			break
		}
	}
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env = a.Project, slices.Clone(a.Env)
	return cmd
}

// GitInit is a shell command that makes the current folder a repository, with all its files committed.
const GitInit = "git init -q -b main --template= && mkdir -p .git/hooks .git/info && git add -A && " +
	"git -c maintenance.auto=false commit -q --allow-empty -m 'Start the project'"
