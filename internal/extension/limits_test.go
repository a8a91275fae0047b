package extension_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"pcop/internal/agent"
	"pcop/internal/extension"
	"pcop/internal/extension/js"
	"pcop/internal/shell"
)

// bare is a conversation that only takes tools.
type bare struct{ extension.Conversation }

func (bare) SetTools([]extension.Tool) {}

func slowCommand(ctx context.Context, _ shell.Command) (*shell.Result, error) {
	select {
	case <-ctx.Done():
	case <-time.After(100 * time.Millisecond):
	}
	return &shell.Result{}, nil
}

// start runs extensions under tight limits, and returns their hooks and their failures.
func start(t *testing.T, limits js.Limits, code map[string]string, order ...string) (*agent.Hooks, chan string, error) {
	t.Helper()
	dir := t.TempDir()
	var sources []extension.Source
	for _, name := range order {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(code[name]), 0o600); err != nil {
			t.Fatal(err)
		}
		sources = append(sources, extension.Source{Path: path})
	}
	set, err := extension.Compile(filepath.Join(dir, "cache"), sources, nil)
	if err != nil {
		t.Fatal(err)
	}
	hooks, failures := new(agent.Hooks), make(chan string, 100)
	host, err := set.Start(t.Context(), extension.Config{
		Dir: dir, Output: io.Discard, Limits: limits, Hooks: hooks, Conversation: bare{}, Run: slowCommand,
		Report: func(f *extension.Failure) { failures <- f.Error() },
	})
	if err == nil {
		t.Cleanup(host.Close)
	}
	return hooks, failures, err
}

func call(ctx context.Context, hooks *agent.Hooks) error {
	return hooks.Emit(ctx, &agent.ToolCall{CallRef: agent.CallRef{ToolName: "bash"}, Input: []byte(`{}`)})
}

var (
	shortSpin   = js.Limits{Spin: 400 * time.Millisecond}
	smallMemory = js.Limits{Memory: 8 << 20}
)

const bystander = `export default (pi) => pi.on("input", () => ({ action: "transform", text: "still here" }));`

func TestRunawayGuardIsStoppedAndKeepsBlocking(t *testing.T) {
	for name, c := range map[string]struct {
		limits     js.Limits
		body, want string
	}{
		"loop":              {shortSpin, "for (let i = 0; ; i++) Math.sqrt(i)", `bad.ts:4: it was stopped: it ran for 400ms`},
		"loop that traps":   {shortSpin, "await null; for (;;) try { for (;;) {} } catch {}", `bad.ts:4: it was stopped: it ran for`},
		"loop in a timer":   {shortSpin, "await new Promise(() => setTimeout(() => { for (;;) Math.random() }))", `bad.ts:4: it was stopped: it ran for`},
		"backtracking":      {shortSpin, `/(a+)+b/.test("a".repeat(60))`, `bad.ts:4: it was stopped: it ran for`},
		"large strings":     {smallMemory, `for (;;) kept.push("x".repeat(1e5) + kept.length)`, `bad.ts:[34]: it was stopped: it used more than 8`},
		"small objects":     {smallMemory, "for (;;) kept = { kept }", `bad.ts:[34]: it was stopped: it used more than 8`},
		"in a callback":     {smallMemory, "await new Promise(() => setTimeout(() => { for (;;) kept = { kept } }))", `bad.ts:[34]: it was stopped: it used more than 8`},
		"in an interval":    {smallMemory, "await new Promise(() => setInterval(() => { for (;;) kept = { kept } }))", `bad.ts:[34]: it was stopped: it used more than 8`},
		"endless recursion": {js.Limits{}, "const down = () => 1 + down(); down()", `bad.ts:4: InternalError: stack overflow`},
	} {
		t.Run(name, func(t *testing.T) {
			code := map[string]string{
				"good.ts": bystander,
				"bad.ts":  "let kept: any = [];\nexport default function (pi) {\npi.on('tool_call', async () => {\n" + c.body + "\n});\n}",
			}
			hooks, failures, err := start(t, c.limits, code, "bad.ts", "good.ts")
			if err != nil {
				t.Fatal(err)
			}
			for range 2 {
				if err := call(t.Context(), hooks); err == nil || !regexp.MustCompile(c.want).MatchString(err.Error()) {
					t.Fatalf("the call was answered with %v, want %s", err, c.want)
				}
			}
			if report := <-failures; !regexp.MustCompile(c.want).MatchString(report) {
				t.Errorf("reported %q, want %s", report, c.want)
			}
			input := &agent.Input{Text: "hello"}
			if err := hooks.Emit(t.Context(), input); err != nil || input.Text != "still here" {
				t.Errorf("the other extension made the input %q, %v", input.Text, err)
			}
		})
	}
}

func TestEndlessPromisesStopEverything(t *testing.T) {
	code := map[string]string{"bad.ts": `export default (pi) => pi.on("tool_call", async () => { const again = () => Promise.resolve().then(() => void again()); again(); await new Promise(() => {}) })`}
	hooks, failures, err := start(t, shortSpin, code, "bad.ts")
	if err != nil {
		t.Fatal(err)
	}
	if err := call(t.Context(), hooks); err == nil {
		t.Error("the call was allowed")
	}
	if report := <-failures; !regexp.MustCompile(`bad.ts:1: it was stopped`).MatchString(report) {
		t.Errorf("reported %q", report)
	}
}

func TestRunawayFactoryFailsTheLoad(t *testing.T) {
	_, _, err := start(t, shortSpin, map[string]string{"bad.ts": "export default function () {\n\tfor (let i = 0; ; i++) {}\n}"}, "bad.ts")
	if err == nil || !regexp.MustCompile(`bad.ts:2: it was stopped`).MatchString(err.Error()) {
		t.Errorf("got %v", err)
	}
}

func TestAbortStopsAHandlerThatNeverPauses(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		limits js.Limits
		body   string
	}{
		"computing":        {js.Limits{}, "for (;;) Math.random()"},
		"running commands": {shortSpin, `for (;;) spawnSync("true")`},
	} {
		t.Run(name, func(t *testing.T) {
			code := "import { spawnSync } from 'node:child_process';\nexport default (pi) => pi.on('tool_call', () => { " + c.body + " })"
			hooks, failures, err := start(t, c.limits, map[string]string{"bad.ts": code}, "bad.ts")
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithCancel(t.Context())
			cancel()
			if call(ctx, hooks) == nil {
				t.Error("the call was allowed")
			}
			if report := <-failures; !regexp.MustCompile(`bad.ts:2: it was stopped: it did not pause when the work was aborted`).MatchString(report) {
				t.Errorf("reported %q", report)
			}
		})
	}
}

func TestAbortReachesAHandlerThatWaits(t *testing.T) {
	t.Parallel()
	code := map[string]string{"slow.ts": `export default (pi) => pi.on("tool_call", () => new Promise(() => {}))`}
	hooks, failures, err := start(t, js.Limits{}, code, "slow.ts")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := call(ctx, hooks); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the call blocked as cancelled", err)
	}
	if report := <-failures; !regexp.MustCompile(`slow.ts:1: it never finished`).MatchString(report) {
		t.Errorf("reported %q", report)
	}
}
