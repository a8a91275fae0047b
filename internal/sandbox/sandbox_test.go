package sandbox_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pcop/internal/paths"
	"pcop/internal/sandbox"
	"pcop/internal/shell"
)

// A machine is a scratch home, under the temporary folder, with a git project in it.
type machine struct {
	testing.TB
	home   string
	runner *shell.Runner
}

const setup = `
mkdir -p .ssh .secrets .pi/agent .config/pcop .local/state/pcop dotfiles notes project/sub
for f in .ssh/id_ed25519 .secrets/token .pi/agent/auth.json keys.env dotfiles/id_rsa; do echo PRIVATE >$f; done
ln -s ../dotfiles/id_rsa .ssh/id_rsa
for f in .bashrc .config/pcop/config.yaml notes/todo project/a project/sub/b; do echo old >$f; done
printf '[user]\nname = T\nemail = t@example.com\n' >.gitconfig
cd project && git init -q && git add . && git commit -qm first && git worktree add -q ../linked`

func newMachine(t testing.TB, dir string, allow ...string) *machine {
	t.Helper()
	m := &machine{TB: t, home: paths.Real(t.TempDir())}
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "PI_CODING_AGENT_DIR", "CLAUDE_CONFIG_DIR"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", m.home)
	t.Setenv("PCOP_SECRETS_PATH", "~/keys.env")
	m.unconfined(setup)
	dir = filepath.Join(m.home, dir)
	box, err := sandbox.New(sandbox.Options{Mode: sandbox.Auto, Dirs: paths.Default(), Dir: dir, AllowWrite: allow})
	if err != nil {
		t.Fatal(err)
	}
	if !box.Active() {
		t.Skip(box.Warnings())
	}
	m.runner = shell.New(shell.Options{Dir: dir, Sandbox: box})
	t.Cleanup(func() { m.runner.Close() })
	return m
}

func (m *machine) unconfined(script string) {
	m.Helper()
	cmd := exec.CommandContext(m.Context(), "sh", "-ec", script)
	cmd.Dir = m.home
	if out, err := cmd.CombinedOutput(); err != nil {
		m.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (m *machine) limit(limits sandbox.Limits) { m.runner = m.runner.For(shell.Task{Limits: limits}) }

func (m *machine) run(script string) *shell.Result {
	m.Helper()
	res, err := m.runner.Run(m.Context(), shell.Command{Script: script})
	if err != nil {
		m.Fatal(err)
	}
	return res
}

func (m *machine) allows(scripts ...string) {
	m.Helper()
	for _, script := range scripts {
		if res := m.run(script); res.ExitCode != 0 || res.Denied != "" {
			m.Errorf("%s: %s", script, res.Report())
		}
	}
}

func (m *machine) stops(scripts ...string) {
	m.Helper()
	for _, script := range scripts {
		if res := m.run(script); res.ExitCode == 0 || !strings.Contains(res.Denied, "--allow-write") || strings.Contains(res.Output.Text, "PRIVATE") {
			m.Errorf("%s: exit %d: %s", script, res.ExitCode, res.Report())
		}
	}
}

const commit = "echo x >new && git add . && git commit -qm next"

func TestOrdinaryWorkSucceeds(t *testing.T) {
	for _, dir := range []string{"project", "project/sub", "linked", "linked/sub"} {
		newMachine(t, dir).allows(commit,
			"sed -i s/x/y/ new && mkdir d && mv new d/ && ln -s d l && rm -r d l",
			`f=$(mktemp) && echo x >"$f" && mv "$f" moved && cat moved >/dev/null`,
			"mkdir ~/.cache/tool && cat ~/.bashrc ~/notes/todo /etc/passwd >/dev/stderr")
	}
}

func TestNothingOutsideChangesAndKeysAreHidden(t *testing.T) {
	m := newMachine(t, "project")
	m.stops("echo x >>~/.bashrc", "touch ~/new", "rm ~/notes/todo", "mv ~/notes ~/n", "truncate -s0 ~/.bashrc", "cd ~/notes; touch bare",
		"touch ~/.config/pcop/config.yaml2", "touch ~/.local/state/pcop/x", "touch ~/.pi/agent/trust.json",
		"ln -s ~/.bashrc link; echo x >./link", "touch ../linked/x", "ln ~/.bashrc hard",
		"cat ~/.ssh/id_ed25519", "cat ~/.ssh/id_rsa", "cat ~/dotfiles/id_rsa", "cat ~/.secrets/token",
		"cat ~/.pi/agent/auth.json", "cat ~/keys.env", "cat /proc/self/root$HOME/keys.env")
	if res := m.run("ln ~/keys.env hard; cat hard"); strings.Contains(res.Output.Text, "PRIVATE") {
		t.Error("a hard link opened a key")
	}
	m.unconfined(`[ "$(cat .bashrc notes/todo)" = "$(printf 'old\nold')" ]`)
	if warnings := m.runner.Sandbox().Warnings(); len(warnings) != 3 || !strings.Contains(warnings[0], "~/.bashrc") {
		t.Errorf("warnings: %q", warnings)
	}
	if err := os.WriteFile(filepath.Join(m.home, "ours"), nil, 0o644); err != nil {
		t.Errorf("the sandbox binds pcop itself: %v", err)
	}
}

func TestOurMemoryAndEnvironmentAreClosed(t *testing.T) {
	m := newMachine(t, "project")
	res := m.run(`for f in /proc/$PPID/environ /proc/$PPID/task/*/{environ,mem,maps}; do
		head -c1 $f 2>&1 | grep -q 'Permission denied' && echo closed || { [ -e $f ] && echo OPEN $f; }; done`)
	if !strings.Contains(res.Output.Text, "closed") || strings.Contains(res.Output.Text, "OPEN") {
		t.Error(res.Output.Text)
	}
}

func TestLimits(t *testing.T) {
	m := newMachine(t, "linked")
	free := m.runner
	m.limit(sandbox.Limits{ReadOnly: true})
	m.stops("touch ./x", "echo x >./a", "rm sub/b", "git tag v1")
	m.allows("git status --short && git log -1 && cat a && mktemp")
	m.limit(sandbox.Limits{KeepGit: true})
	m.allows("sed -i s/old/new/ a && git diff")
	m.stops("git commit -qam next")
	m.runner = free
	m.allows(commit)
}

func TestAllowWriteSparesKeysAndConfig(t *testing.T) {
	m := newMachine(t, "project", "~", "../.secrets")
	m.allows("echo x >>~/.bashrc", "touch ~/notes/new", "cat ~/.secrets/token")
	m.stops("cat ~/.ssh/id_ed25519", "touch ~/.ssh/authorized_keys", "echo x >~/.config/pcop/config.yaml", "mv ~/.config ~/c")
}

func TestHomeAsTheProject(t *testing.T) {
	m := newMachine(t, ".")
	m.allows("touch notes/new")
	m.stops("cat .ssh/id_ed25519", "mkdir ./.aws", "touch .local/state/pcop/x")
}

func TestKeyFileInsideTheProject(t *testing.T) {
	m := newMachine(t, "project")
	t.Setenv("PCOP_SECRETS_PATH", "~/project/a")
	m.allows("sed -i s/old/new/ sub/b")
	m.stops("cat ./a")
	if res := m.run("touch ./new"); !strings.Contains(res.Denied, "also holds ~/project/a") {
		t.Error(res.Report())
	}
	m = newMachine(t, "project", "a")
	t.Setenv("PCOP_SECRETS_PATH", "~/project/a")
	m.allows("cat a && touch new")
}

func TestFilesReplacedLaterStayReadable(t *testing.T) {
	m := newMachine(t, "project")
	m.unconfined("touch -t 200001010000 .") // so that a change shows on any clock
	m.allows("true")
	m.unconfined("git config --global user.name U; mkdir .aws; echo PRIVATE >.aws/credentials")
	m.allows(commit)
	m.stops("cat ~/.aws/credentials")
}

func TestOtherDenialsAreNotBlamedOnTheSandbox(t *testing.T) {
	m := newMachine(t, "project")
	for _, script := range []string{"./a", "echo 'return errors.New(\"permission denied\")'"} {
		if res := m.run(script); res.Denied != "" {
			t.Errorf("%s: %s", script, res.Report())
		}
	}
}

func TestErrorsThatNameNoPathAreExplained(t *testing.T) {
	m := newMachine(t, "project")
	for output, want := range map[string]string{
		"git@example.com: Permission denied (publickey).":                                      "hides ~/.ssh",
		"error: gpg failed to sign the data":                                                   "~/.gnupg",
		`sudo: The "no new privileges" flag is set, which prevents sudo from running as root.`: "--sandbox off",
		"sqlite3.OperationalError: unable to open database file":                               "--allow-write",
	} {
		if note := m.runner.Sandbox().Explain(sandbox.Limits{}, m.home, output, true); !strings.Contains(note, want) {
			t.Errorf("%s: got %q, want %q in it", output, note, want)
		}
	}
}

func TestFileToolsGetTheSameRules(t *testing.T) {
	m := newMachine(t, "project")
	box := m.runner.Sandbox()
	for name, want := range map[string][2]bool{
		"project/new/file": {true, true}, ".bashrc": {true, false}, ".ssh/id_ed25519": {}, "keys.env": {},
	} {
		path := filepath.Join(m.home, name)
		if got := [2]bool{box.CheckRead(sandbox.Limits{}, path) == nil, box.CheckWrite(sandbox.Limits{}, path) == nil}; got != want {
			t.Errorf("%s: may read and write: %v", name, got)
		}
	}
}
