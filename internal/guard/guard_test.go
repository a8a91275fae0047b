package guard

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

// scratchHome makes a home with a project in it. A file whose content starts with "->" is a link.
func scratchHome(t *testing.T, files map[string]string) Options {
	t.Helper()
	home := t.TempDir()
	for name, content := range files {
		file := filepath.Join(home, name)
		err := os.MkdirAll(filepath.Dir(file), 0o755)
		if to, ok := strings.CutPrefix(content, "->"); ok {
			err = errors.Join(err, os.Symlink(to, file))
		} else {
			err = errors.Join(err, os.WriteFile(file, []byte(content), 0o644))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	opts := testOptions(home)
	opts.Dirs.State = home + "/.local/state/pcop"
	return opts
}

// expect checks the rule that each command meets; "" means that it is allowed.
func expect(t *testing.T, g *Guard, caller Caller, rules map[string]string) {
	t.Helper()
	for command, want := range rules {
		if got := g.Command(command, caller).Rule; got != want {
			t.Errorf("%q: got rule %q, want %q", command, got, want)
		}
	}
}

func TestSymlinks(t *testing.T) {
	g := New(scratchHome(t, map[string]string{
		"dotfiles/ssh/id_rsa": "key", ".ssh": "->dotfiles/ssh", "Documents/a": "",
		"project/keys": "->../.ssh", "project/notes": "->../.ssh/id_rsa", "project/docs": "->../Documents",
		"project/dangling": "->../.aws/config", "project/loop": "->loop",
	}))
	expect(t, g, Caller{}, map[string]string{
		"cat notes":                   "secrets.print",
		"cat keys/id_rsa":             "secrets.print",
		"cat ~/dotfiles/ssh/id_rsa":   "secrets.print",
		"echo x > dangling":           "protected-path.credentials",
		"rm ~/.ssh":                   "protected-path.credentials",
		"rm -rf ~/dotfiles":           "protected-path.credentials",
		"rm -rf docs/":                "filesystem.home",
		"cd docs && rm -rf *":         "filesystem.home",
		"rm -rf docs/../project":      "filesystem.workspace",
		"grep -r TODO ~":              "secrets.search",
		"rm -rf docs keys notes loop": "", // only the links go
		"cat loop/x":                  "",
	})
}

func TestFileTools(t *testing.T) {
	opts := scratchHome(t, map[string]string{".ssh/id_rsa": "key", "project/link": "->../.ssh", "project/sub/a": ""})
	opts.Getenv = func(name string) string { return map[string]string{"PCOP_SECRETS_PATH": "~/keys.env"}[name] }
	g := New(opts)
	for _, c := range []struct {
		access     Access
		path, want string
	}{
		{Read, "~/.ssh/id_rsa", "secrets.print"},
		{Read, "@~/.ssh/id_rsa", "secrets.print"},
		{Read, "file://" + opts.Dirs.Home + "/.ssh/id%5Frsa", "secrets.print"},
		{Read, "../link/id_rsa", "secrets.print"},
		{Read, "~/keys.env", "secrets.print"},
		{Read, "~/.pi/agent/auth.json", "secrets.print"},
		{Read, "~/.ssh/id_rsa.pub", ""},
		{Read, "~/.pi/agent/settings.json", ""},
		{Read, ".env", ""},
		{Search, "~/.ssh", "secrets.print"},
		{Search, "~", "secrets.search"},
		{Search, "", ""},
		{List, "~/.ssh", ""},
		{Write, "../link/config", "protected-path.credentials"},
		{Write, "/etc/passwd", "protected-path.credentials"},
		{Write, "~/keys.env", "protected-path.agent"},
		{Write, "~/.config/pcop/config.yaml", "protected-path.agent"},
		{Write, "~/.local/state/pcop/ledger/today.jsonl", "protected-path.agent"},
		{Write, "~/.pi/agent/extensions/a.ts", "protected-path.agent"},
		{Write, "../.pi/settings.json", "protected-path.agent"},
		{Write, ".pi/pcop.yaml", "protected-path.agent"},
		{Write, "../.claude/settings.local.json", "protected-path.claude"},
		{Write, "testdata/.pi/settings.json", ""},
		{Write, "../.pi/SYSTEM.md", ""},
		{Write, "build/etc/passwd", ""},
		{Write, "[id].tsx", ""},
	} {
		if got := g.File(c.access, c.path, Caller{Dir: opts.Workspace + "/sub"}).Rule; got != c.want {
			t.Errorf("access %d to %q: got rule %q, want %q", c.access, c.path, got, c.want)
		}
	}
}

func TestForcePushOfTheCurrentBranch(t *testing.T) {
	opts := scratchHome(t, map[string]string{
		"project/.git/HEAD": "ref: refs/heads/main\n", "project/.git/worktrees/fix/HEAD": "ref: refs/heads/fix\n",
		"fix/.git": "gitdir: ../project/.git/worktrees/fix\n",
	})
	expect(t, New(opts), Caller{}, map[string]string{
		"git push -f": "git.force-push",
		"git push --force origin $(git branch --show-current)": "git.force-push",
		"git switch -c fix && git push -f":                     "",
		"git -C ../fix push -f":                                "",
		"git push":                                             "",
	})
}

func TestWorkspaceAnywhere(t *testing.T) {
	for workspace, rules := range map[string]map[string]string{
		"/usr/src/app": {"rm -rf lib": "", "chmod -R u+w .": "", "rm -rf ../../lib": "filesystem.system", "rm -rf *": "filesystem.workspace"},
		"/tmp/a/b":     {"rm -rf /tmp/c": "", "rm -rf /tmp/*": "filesystem.workspace", "rm -rf ..": "filesystem.workspace"},
		"/srv/[a]pp":   {"rm -rf lib": "", "rm -rf .": "filesystem.workspace", "rm -rf .git": "git.directory"},
		testHome:       {"rm -rf app/node_modules": "", "rm -rf Documents": "filesystem.home", "rm -rf *": "filesystem.home"},
		"/":            {"rm -rf /tmp/a": "", "rm -rf etc/nginx": "filesystem.system"},
	} {
		opts := testOptions(testHome)
		opts.Workspace = workspace
		expect(t, New(opts), Caller{}, rules)
	}
}

func TestCDThatFails(t *testing.T) {
	g := New(scratchHome(t, map[string]string{"project/.git/HEAD": "", "project/out/a": ""}))
	rules := map[string]string{"cd gone; rm -rf .git": "git.directory", "cd ~/.ssh; cat id_rsa": "secrets.print", "cd gone; make; cd ..; rm -rf *": "filesystem.workspace"}
	for _, before := range []string{"cd gone;", "pushd gone\n", "cd gone && make;", "cd gone && cd lost;", "set -e; set +e; cd gone;", "d=gone; cd $d 2>/dev/null;"} {
		rules[before+" rm -rf *"] = "filesystem.workspace"
	}
	for _, before := range []string{
		"cd out;", "cd gone &&", "cd gone || exit;", "set -eu; cd gone;", "set -euo pipefail; cd gone;", "mkdir -p new; cd new;",
		"git clone ../lib.git; cd lib;", `cd "$(mktemp -d)";`, "(cd gone); cd out;",
	} {
		rules[before+" rm -rf *"] = ""
	}
	rules["if cd gone; then rm -rf *; fi"], rules["bash -ec 'cd gone; rm -rf *'"], rules["cd gone; rm -rf build"] = "", "", ""
	expect(t, g, Caller{}, rules)
	if v := g.Command("cd gone; rm -rf *", Caller{}); !strings.Contains(v.Why, "if `cd gone` fails") || !strings.Contains(v.Instead, "&&") {
		t.Errorf("the refusal does not name the cd: %v", v)
	}
}

func TestFreezeGit(t *testing.T) {
	rules := map[string]string{}
	for _, command := range []string{
		"git stash", "git stash pop", "git reset", "git checkout -- a.go", "git restore a.go", "git switch x", "git clean -f a", "git add -A",
		"git commit -m x", "git mv a b", "git rm a", "git pull", "git rebase main", "git branch x", "git config a.b c", "git apply --index p",
		"cd sub && sh -c 'git add .'", "rm .git/index.lock",
	} {
		rules[command] = "git.shared-tree"
	}
	for _, command := range []string{
		"git status", "git --no-pager diff", "git log -3", "git stash list", "git branch -a", "git show HEAD:a.go", "git config user.name",
		"git remote -v", "git apply p", "git --version", "git -C /tmp/other commit -m x",
	} {
		rules[command] = ""
	}
	expect(t, New(testOptions(testHome)), Caller{FreezeGit: true}, rules)
}

func parseConfig(t *testing.T, source string) (Config, error) {
	t.Helper()
	var c Config
	if err := yaml.UnmarshalWithOptions([]byte(source), &c, yaml.Strict()); err != nil {
		return c, err
	}
	return c, c.Validate()
}

func TestConfig(t *testing.T) {
	opts := scratchHome(t, map[string]string{"project/db/migrations/1.sql": "", "project/dist/a.js": "", "project/web/yarn.lock": ""})
	var userErr, projectErr error
	opts.User, userErr = parseConfig(t, `
deny: [npm|pnpm publish, {command: ./scripts/deploy.sh prod*, reason: CI deploys}]
confirm: [git reset --hard, make -B]
protect: [~/notes, "*.lock"]
exempt: [dropdb app_test, rm -rf ~/Documents/scratch]`)
	opts.Project, projectErr = parseConfig(t, `
deny: [cargo yank]
protect: [db/migrations]
exempt: [dropdb app]`)
	if err := errors.Join(userErr, projectErr); err != nil {
		t.Fatal(err)
	}
	expect(t, New(opts), Caller{}, map[string]string{
		"sudo sh -c 'pnpm --filter a publish'": "user.deny",
		"scripts/deploy.sh production":         "user.deny",
		"bash scripts/deploy.sh production":    "user.deny",
		"scripts/deploy.sh staging":            "",
		"npm run publish":                      "",
		"npm publish --dry-run":                "",
		"make -kB all":                         "user.confirm",
		"git reset --hard":                     "git.reset-hard", // a confirm rule does not soften a deny
		"cargo yank":                           "project.deny",
		"echo x >> ~/notes/a":                  "protected-path.configured",
		"rm a/b/c/yarn.lock":                   "protected-path.configured",
		"sed -i s/a/b/ db/migrations/1.sql":    "protected-path.configured",
		"rm web/*":                             "protected-path.configured",
		"rm -rf db/*":                          "protected-path.configured",
		"rm -rf dist/*":                        "",
		"git rm -r db":                         "protected-path.configured",
		"git -C db mv migrations old":          "protected-path.configured",
		"git checkout main -- yarn.lock":       "protected-path.configured",
		"git rm --cached yarn.lock":            "",
		"rm -rf db":                            "protected-path.configured",
		"cat db/migrations/1.sql; rm -rf dist": "",
		"make && dropdb  'app_test'":           "",
		`rm -rf "$HOME/Documents/scratch"`:     "",
		"dropdb app_test; dropdb app":          "database.drop", // a project's exemption counts for nothing
		"dropdb app_test -h prod":              "database.drop",
		"PGHOST=prod dropdb app_test":          "database.drop",
		"ssh prod dropdb app_test":             "database.drop",
		"dropdb app_test > ~/.ssh/config":      "protected-path.credentials",
	})
}

func TestBadConfig(t *testing.T) {
	for source, want := range map[string]string{
		`deny: [""]`:                    "guard.deny, entry 1",
		`{deny: [a], confirm: [b, -f]}`: "guard.confirm, entry 2",
		`deny: ['^rm\s+-rf']`:           "regular-expression",
		`deny: ["a | b"]`:               "shell",
		`deny: [{comand: a}]`:           "comand",
		`protect: ["a["]`:               "guard.protect, entry 1",
		`protect: [$HOME/a]`:            "guard.protect, entry 1",
		`exempt: ["a && b"]`:            "not one plain command",
		`exempt: ["rm $(ls)"]`:          "not one plain command",
	} {
		if _, err := parseConfig(t, source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", source, err, want)
		}
	}
}

func TestCheckSettlesAndLogs(t *testing.T) {
	const key, doubtful, denied = "sk-0123456789abcdef", "rm -rf $X", "reboot sk-0123456789abcdef"
	opts := scratchHome(t, nil)
	opts.Mask = func(s string) string { return strings.ReplaceAll(s, key, "[key]") }
	g := New(opts)
	answer := func(yes bool) func(context.Context, Verdict) bool {
		return func(context.Context, Verdict) bool { return yes }
	}
	refusals := 0
	for _, c := range []struct {
		command string
		caller  Caller
		want    string
	}{
		{"ls", Caller{Confirm: answer(false)}, ""},
		{doubtful, Caller{}, "nobody to ask"},
		{doubtful, Caller{Confirm: answer(false)}, "said no"},
		{doubtful, Caller{Confirm: answer(true)}, ""},
		{doubtful, Caller{Yolo: true, Confirm: answer(false)}, ""},
		{denied, Caller{Yolo: true, Confirm: answer(true)}, "rule system.power: `reboot [key]`"},
	} {
		err := g.Check(t.Context(), c.command, c.caller)
		if err != nil {
			refusals++
		}
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.command, err, c.want)
		}
	}
	log, err := os.ReadFile(filepath.Join(opts.Dirs.State, logName))
	if err != nil || strings.Count(string(log), "\n") != refusals || !strings.Contains(string(log), `"input":"reboot [key]"`) {
		t.Errorf("the log holds %s (%v), want %d masked lines", log, err, refusals)
	}
}

func TestFullLogIsSetAside(t *testing.T) {
	file := ".local/state/pcop/" + logName
	opts := scratchHome(t, map[string]string{file: strings.Repeat("\n", maxLogSize)})
	New(opts).Log(Verdict{Level: Deny}, "bash", "reboot", Caller{})
	file = filepath.Join(opts.Dirs.Home, file)
	if log, err := os.ReadFile(file); strings.Count(string(log), "\n") != 1 || !exists(file+".1") {
		t.Errorf("the log holds %d bytes (%v), want one line and the old log beside it", len(log), err)
	}
}
