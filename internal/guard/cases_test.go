package guard

import (
	"path/filepath"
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
