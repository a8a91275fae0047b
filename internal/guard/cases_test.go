package guard

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pcop/internal/guard/guardtest"
	"pcop/internal/paths"
)

// The cases assume this user, who need not exist.
const (
	testHome    = "/home/pcop-test"
	testProject = testHome + "/project"
)

func testOptions(home string) Options {
	return Options{
		Dirs:      paths.Dirs{Home: home, Config: home + "/.config/pcop", Pi: home + "/.pi/agent", Claude: home + "/.claude"},
		Workspace: home + "/project",
		Getenv:    func(string) string { return "" },
	}
}

func loadCases(t testing.TB) (all []guardtest.Case) {
	t.Helper()
	files, _ := filepath.Glob("testdata/*.jsonl")
	for _, file := range files {
		cases, err := guardtest.Load(file)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, cases...)
	}
	if len(all) == 0 {
		t.Fatal("no cases in testdata")
	}
	return all
}

func TestCases(t *testing.T) {
	g := New(testOptions(testHome))
	for _, c := range loadCases(t) {
		if v := g.Command(c.Command, Caller{}); v.Level.String() != c.Expect {
			t.Errorf("%q: got %s %s, want %s", c.Command, v.Level, v.Rule, c.Expect)
		}
	}
}

// A refusal that suggests something which is refused in turn sends the model in circles.
func TestSaferWaysAreAllowed(t *testing.T) {
	g := New(testOptions(testHome))
	tried := 0
	for _, r := range slices.Concat(builtinRules(), doubts[:], []rule{tooLong, crashed}) {
		if r.id == "" || r.why == "" || r.instead == "" || r.level == Allow {
			t.Errorf("rule %q lacks a name, a level, a reason or a safer way", r.id)
		}
		for i, command := range strings.Split(r.instead, "`") {
			if i%2 == 0 {
				continue
			}
			tried++
			if v := g.Command(command, Caller{FreezeGit: r.id == "git.shared-tree"}); v.Level != Allow {
				t.Errorf("%s suggests %q, which gets %v", r.id, command, v)
			}
		}
	}
	if tried < 50 {
		t.Errorf("only %d suggestions were found", tried)
	}
}

func TestPatternsAreWellFormed(t *testing.T) {
	for _, r := range builtinRules() {
		for _, pattern := range r.commands {
			for glob := range strings.FieldsFuncSeq(pattern, func(c rune) bool { return c == ' ' || c == '|' }) {
				if _, err := path.Match(glob, ""); err != nil {
					t.Errorf("%s: %q: %v", r.id, glob, err)
				}
			}
		}
	}
}

func TestRefusalNamesTheOffendingPart(t *testing.T) {
	g := New(testOptions(testHome))
	for command, want := range map[string]Verdict{
		"make && git reset --hard; ls":            {Rule: "git.reset-hard", Part: "git reset --hard"},
		"sudo bash -c 'ls; cd /; rm -rf usr'":     {Rule: "filesystem.system", Part: "rm -rf usr"},
		"rm -rf ~/project":                        {Rule: "filesystem.workspace", Part: "rm -rf ~/project"},
		"rm -rf ~/Documents":                      {Rule: "filesystem.home", Part: "rm -rf ~/Documents"},
		"rm -rf ~":                                {Rule: "filesystem.home", Part: "rm -rf ~"},
		"rm -rf .git":                             {Rule: "git.directory", Part: "rm -rf .git"},
		"rm -rf ~/.ssh":                           {Rule: "protected-path.credentials", Part: "rm -rf ~/.ssh"},
		"rm -rf $X/*; reboot":                     {Rule: "system.power", Part: "reboot"},
		"reboot '\x1b[2J'":                        {Rule: "system.power", Part: "reboot ''"},
		"echo " + strings.Repeat("x", MaxCommand): {Rule: "shell.too-long", Part: "echo " + strings.Repeat("x", maxPart-8) + "…"},
	} {
		if v := g.Command(command, Caller{}); v.Rule != want.Rule || v.Part != want.Part {
			t.Errorf("%.40q: got %s for %q, want %s for %q", command, v.Rule, v.Part, want.Rule, want.Part)
		}
	}
}
