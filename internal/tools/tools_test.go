package tools

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pcop/internal/agent"
	"pcop/internal/llm"
	"pcop/internal/paths"
	"pcop/internal/secret"
	"pcop/internal/shell"
)

const testKey = "sk-test-0123456789abcdef"

type args = map[string]any

// A bench is a Set in a scratch folder, called as the loop calls it.
type bench struct {
	testing.TB
	*Set
}

func newBench(t testing.TB, files ...string) bench {
	t.Helper()
	dir, secrets := paths.Real(t.TempDir()), secret.New(testKey)
	runner := shell.New(shell.Options{Dir: dir, Secrets: secrets})
	t.Cleanup(func() { runner.Close() })
	b := bench{t, New(Options{Dir: dir, Runner: runner, Secrets: secrets})}
	for i := 0; i < len(files); i += 2 {
		b.put(files[i], files[i+1])
	}
	return b
}

func (b bench) path(name string) string { return filepath.Join(b.opts.Dir, name) }

func (b bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b bench) put(name, content string) {
	b.Helper()
	b.must(os.MkdirAll(filepath.Dir(b.path(name)), 0o755))
	b.must(os.WriteFile(b.path(name), []byte(content), 0o644))
}

func (b bench) holds(name, want string) {
	b.Helper()
	if got, err := os.ReadFile(b.path(name)); err != nil || string(got) != want {
		b.Errorf("%s holds %.300q (%v), want %.300q", name, got, err, want)
	}
}

func (b bench) call(tool string, a args) (agent.Result, bool) {
	raw, _ := json.Marshal(a)
	block := llm.Block{Type: llm.BlockToolCall, ID: "1", Name: tool, Arguments: raw}
	return agent.New(nil, &agent.Hooks{}, agent.Settings{}).CallTool(b.Context(), "", block, b.All())
}

func (b bench) expect(wantError bool, tool string, a args, wants []string) agent.Result {
	b.Helper()
	res, isError := b.call(tool, a)
	ok := isError == wantError && !strings.Contains(res.Text()+string(res.Details), testKey[:9])
	for _, want := range wants {
		ok = ok && strings.Contains(res.Text(), want)
	}
	if !ok {
		b.Errorf("%s %.200v: error %v, %.600q; want %q", tool, a, isError, res.Text(), wants)
	}
	return res
}

func (b bench) ok(tool string, a args, wants ...string) agent.Result {
	b.Helper()
	return b.expect(false, tool, a, wants)
}

func (b bench) fails(tool string, a args, wants ...string) {
	b.Helper()
	b.expect(true, tool, a, wants)
}

func TestDefaultDefinitionsStaySmall(t *testing.T) {
	list, err := newBench(t).Tools(Default()...)
	var specs []llm.ToolSpec
	for _, tool := range list {
		specs = append(specs, tool.ToolSpec)
	}
	if data, _ := json.Marshal(specs); err != nil || len(specs) != 4 || len(data) > 1050 {
		t.Errorf("%d tools in %d bytes, %v", len(specs), len(data), err)
	}
}

func TestBash(t *testing.T) {
	b := newBench(t)
	t.Setenv("TMPDIR", b.opts.Dir)
	b.opts.Env, b.opts.CommandPrefix = func() []string { return []string{"PI_MODEL=m"} }, "X=set"
	b.ok("bash", args{"command": "echo $PI_MODEL $X " + testKey}, "m set [masked-key-")
	b.ok("bash", args{"command": "true", "timeout": 1e300}, "(no output)")
	b.fails("bash", args{"command": "echo oops; exit 2"}, "oops\n\nCommand exited with code 2")
	b.fails("bash", args{"command": "sleep 600", "timeout": "0.01"}, "timed out after 0.01 seconds")
	b.fails("bash", args{"command": "echo " + b.opts.Secrets.Mask(testKey) + " >.env"}, "must not be written")
	var d details
	b.must(json.Unmarshal(b.ok("bash", args{"command": "seq 2001"}, "Full output: ").Details, &d))
	if d.FullOutputPath == "" || d.Truncation.TruncatedBy != "lines" || d.Truncation.TotalLines != 2001 {
		t.Errorf("details: %+v", d)
	}
}

func TestBashReportsProgress(t *testing.T) {
	b := newBench(t)
	res, err := b.bashTool().Run(t.Context(), agent.Call{
		Args:   []byte(`{"command":"echo early; until [ -e seen ]; do sleep 0.01; done; cat seen"}`),
		Update: func(partial agent.Result) { b.put("seen", "so far: "+partial.Text()) },
	})
	if err != nil || !strings.HasPrefix(res.Text(), "early\n") {
		t.Errorf("%q, %v", res.Text(), err)
	}
}

func TestSearchTools(t *testing.T) {
	b := newBench(t, ".gitignore", "dist\n", "dist/a.go", "needle", "a.go", "one\r\nNeedle(\r\ntwo\r\nthree\r\n",
		"src/b.go", "needle\nneedle\n", "src/c.bin", "needle\x00", "src/long.txt", strings.Repeat("x", 490)+testKey+"needle", "private", "needle")
	b.opts.Readable = func(path string) bool { return filepath.Base(path) != "private" }
	for _, c := range []struct {
		tool string
		args args
		want string
	}{
		{"grep", args{"pattern": "needle$", "glob": "*.go"}, "src/b.go:1: needle\nsrc/b.go:2: needle"},
		{"grep", args{"pattern": "NEEDLE(", "path": "a.go", "literal": true, "ignoreCase": true, "context": 1}, "a.go-1- one\na.go:2: Needle(\na.go-3- two"},
		{"grep", args{"pattern": "needle", "path": "src", "limit": 1}, "b.go:1: needle\n\n[There are more than 1 matches. Raise limit, or narrow the search.]"},
		{"grep", args{"pattern": "sk-test-0"}, "No matches\n[Not searched: 1 file too large or not readable.]"},
		{"find", args{"pattern": "*.go"}, "a.go\nsrc/b.go"},
		{"find", args{"pattern": "src/**/*.{bin,txt}"}, "src/c.bin\nsrc/long.txt"},
		{"find", args{"pattern": "*.rs"}, "No files match"},
		{"ls", args{}, ".gitignore\na.go\ndist/\nprivate\nsrc/"},
	} {
		if got := b.ok(c.tool, c.args).Text(); got != c.want {
			t.Errorf("%s %v: got %q", c.tool, c.args, got)
		}
	}
	b.ok("grep", args{"pattern": "xxx"}, "…")
	b.ok("ls", args{"limit": 2}, "more than 2 entries")
	b.fails("grep", args{"pattern": "("}, "literal")
	b.fails("find", args{"pattern": "[a"}, "not a valid glob")
	b.fails("ls", args{"path": "missing"}, "missing: no such file")
}
