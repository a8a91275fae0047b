package scraper

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pcop/internal/agent"
	"pcop/internal/secret"
)

func TestScrape(t *testing.T) {
	for output, want := range map[string]string{
		"# app\n./main.go:7:2: undefined: x":                                                              "./main.go 7 undefined: x",
		"--- FAIL: TestA (0.00s)\n    a_test.go:9: got 1\nFAIL":                                           "a_test.go 9 got 1",
		"panic: boom\n\t/go/src/testing/testing.go:1 +0x1\n\t/p/a.go:5 +0x25":                             "/p/a.go 5 panic: boom",
		"src/a.ts(3,5): error TS2322: Bad type.":                                                          "src/a.ts 3 error TS2322: Bad type.",
		"a.c:1:1: warning: unused\na.c:4:9: error: expected ';'":                                          "a.c 4 error: expected ';'",
		"warning: unused\n --> src/a.rs:1:1\nerror[E0425]: no x\n --> src/main.rs:2:5":                    "src/main.rs 2 error[E0425]: no x",
		"Traceback (most recent call last):\n File \"a.py\", line 9\n File \"b.py\", line 2\nKeyError: 1": "b.py 2 KeyError: 1",
		"E   assert 1 == 2\n\ntest_a.py:4: AssertionError":                                                "test_a.py 4 AssertionError",
		"TypeError: no\n    at f (/p/a.js:3:9)":                                                           "/p/a.js 3 TypeError: no",
		"./run.sh: line 3: foo: command not found":                                                        "./run.sh 3 foo: command not found",
		"curl: (7) Failed to connect to http://example.test:8080":                                         " 0 curl: (7) Failed to connect to http://example.test:8080",
		"Traceback (most recent call last):\n File \"a.py\", line 9\nOSError: 13\n[the sandbox hides it]": "a.py 9 OSError: 13",
		"": " 0 Command exited with code 2",
	} {
		r := scrape(output + "\nCommand exited with code 2")
		if got := fmt.Sprintf("%s %d %s", r.File, r.Line, r.Message); got != want || r.ExitCode != 2 {
			t.Errorf("%q: got %q, exit %d", output, got, r.ExitCode)
		}
	}
}

func TestOnlyFailuresAreRecordedAndMasked(t *testing.T) {
	const key = "sk-test-0123456789abcdef"
	dir, hooks := t.TempDir(), &agent.Hooks{}
	Install(hooks, Options{Dir: dir, Secrets: secret.New(key), OnError: func(err error) { t.Error(err) }})
	for _, failed := range []bool{false, true} {
		_ = hooks.Emit(t.Context(), &agent.ToolEnd{
			CallRef: agent.CallRef{ToolName: "bash"}, Args: []byte(`{"command":"use ` + key + `"}`), IsError: failed,
			Result: agent.TextResult("a.go:3: bad " + key + "\nCommand exited with code 1"),
		})
	}
	files, _ := filepath.Glob(filepath.Join(dir, ".pi_workspace/errors/*.jsonl"))
	if len(files) != 1 {
		t.Fatalf("files: %q", files)
	}
	data, _ := os.ReadFile(files[0])
	var r Record
	if err := json.Unmarshal(data, &r); err != nil || r.Tool != "bash" || r.Line != 3 || r.ExitCode != 1 || r.Command == "" || strings.Contains(string(data), key) {
		t.Errorf("%s: %v", data, err)
	}
}
