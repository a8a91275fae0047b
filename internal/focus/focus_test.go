package focus

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pcop/internal/agent"
	"pcop/internal/fault"
)

func globs(t *testing.T, dir string, list ...string) *Matcher {
	t.Helper()
	m, err := Compile(dir, Patterns{Globs: list})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestMatch(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd [dir]")
	for _, c := range []struct{ glob, yes, no string }{
		{"src/**", "src/a/b.go", "src2/a.go"},
		{"src", "src/a/b.go", "lib/src/a.go"},
		{"./src/", "src/b.go", "srcx"},
		{"src/*.go", "src/a.go", "src/a/b.go"},
		{"*_test.go", "a/b/c_test.go", "a/c.go"},
		{"./*.go", "a.go", "a/b.go"},
		{"README.md", "README.md", "docs/README.md"},
		{"**", "a/.b", "../outside"},
		{".", "a/b", "../outside"},
		{"../lib/*.{ts,js}", "../lib/a.js", "lib/a.js"},
		{"app/[id]/page.tsx", "app/[id]/page.tsx", "app/x/page.tsx"},
		{Escape("a[1]{x}") + "/*.go", "a[1]{x}/b.go", "a1x/b.go"},
		{Escape("*.go"), "*.go", "a.go"},
	} {
		if m := globs(t, dir, c.glob); !m.Match(c.yes) || m.Match(c.no) {
			t.Errorf("%s: %s %v, %s %v", c.glob, c.yes, m.Match(c.yes), c.no, m.Match(c.no))
		}
	}
	if m, err := Compile(dir, Patterns{Files: []string{"*[.go"}}); err != nil || !m.Match("*[.go") || m.Match("a[.go") {
		t.Errorf("a file name was taken for a glob: %v", err)
	}
	for _, bad := range []string{"", "src/[a"} {
		if _, err := Compile(dir, Patterns{Globs: []string{bad}}); fault.ReasonOf(err) != fault.Usage {
			t.Errorf("%q: %v", bad, err)
		}
	}
}

func TestScopeJudgesRealPathsAfterRewrites(t *testing.T) {
	dir := t.TempDir()
	err := errors.Join(os.Mkdir(filepath.Join(dir, "src"), 0o755),
		os.Symlink("../main.go", filepath.Join(dir, "src/out")),
		os.Symlink("a_test.go", filepath.Join(dir, "src/alias")),
		os.Symlink("a.go", filepath.Join(dir, "src/link_test.go")),
		os.Symlink("src", filepath.Join(dir, "in")))
	if err != nil {
		t.Fatal(err)
	}
	var flag string
	hooks := &agent.Hooks{}
	Scope{Dir: dir, Focus: globs(t, dir, "src/**"), Protect: globs(t, dir, "*_test.go"), OnRefusal: func(r *Refusal) { flag = r.Flag }}.Install(hooks)
	agent.On(hooks, func(_ context.Context, call *agent.ToolCall) error {
		call.Input = json.RawMessage(strings.ReplaceAll(string(call.Input), "src/rewritten", "elsewhere"))
		return nil
	})
	for path, want := range map[string]string{
		"src/new/a.go": "", "in/a.go": "", dir + "/src/a.go": "",
		"main.go": "--focus", "src/../main.go": "--focus", "src/out": "--focus", "src/rewritten": "--focus",
		"src/a_test.go": "--protect", "src/alias": "--protect", "src/link_test.go": "--protect",
	} {
		flag = ""
		input, _ := json.Marshal(map[string]string{"path": path})
		err := hooks.Emit(t.Context(), &agent.ToolCall{CallRef: agent.CallRef{ToolName: "edit"}, Input: input})
		if flag != want || (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: flag %q, %v", path, flag, err)
		}
	}
}

func TestReadOnlyKeepsBashOnlyInTheSandbox(t *testing.T) {
	for _, sandboxed := range []bool{false, true} {
		hooks := &agent.Hooks{}
		Scope{Dir: t.TempDir(), ReadOnly: true, Sandboxed: sandboxed}.Install(hooks)
		for tool, allowed := range map[string]bool{"read": true, "write": false, "edit": false, "bash": sandboxed} {
			err := hooks.Emit(t.Context(), &agent.ToolCall{CallRef: agent.CallRef{ToolName: tool}, Input: []byte(`{"path":"a"}`)})
			if (err == nil) != allowed {
				t.Errorf("%s, sandboxed %v: %v", tool, sandboxed, err)
			}
		}
	}
}
