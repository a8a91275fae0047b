package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"pcop/internal/secret"
)

const testKey = "sk-test-0123456789abcdef"

func newRunner(t testing.TB, opts Options) *Runner {
	t.Helper()
	opts.Dir = t.TempDir()
	t.Setenv("TMPDIR", opts.Dir)
	r := New(opts)
	t.Cleanup(func() { r.Close() })
	return r
}

func run(t testing.TB, r *Runner, c Command) *Result {
	t.Helper()
	res, err := r.Run(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return res
}

// interrupt runs script and cancels it at its first output.
func interrupt(t *testing.T, r *Runner, script string) *Result {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	res, err := r.Run(ctx, Command{Script: script, OnOutput: func(string) { cancel() }})
	if err != nil {
		t.Fatal(err)
	}
	return res
}

func eventually(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw that %s", what)
		}
	}
}

func alive(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ")
}

func pids(t *testing.T, output string) (list []int) {
	t.Helper()
	for word := range strings.FieldsSeq(output) {
		if pid, err := strconv.Atoi(word); err == nil {
			list = append(list, pid)
		}
	}
	if len(list) == 0 {
		t.Fatalf("no process id in %q", output)
	}
	return list
}

func TestStatusAndOutput(t *testing.T) {
	r := newRunner(t, Options{})
	if err := os.WriteFile(filepath.Join(r.opts.Dir, "plain"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		Command
		code int
		want string
	}{
		"merged":         {Command{Script: "echo a; echo b >&2; exit 3"}, 3, "a\nb\nCommand exited with code 3"},
		"signal":         {Command{Script: "kill -KILL $$"}, 137, "code 137"},
		"argv is text":   {Command{Argv: []string{"echo", "$HOME; x"}}, 0, "$HOME; x\n"},
		"missing":        {Command{Argv: []string{"no-such-program"}}, 127, "no-such-program"},
		"missing path":   {Command{Argv: []string{"./absent"}}, 127, "absent"},
		"not executable": {Command{Argv: []string{"./plain"}}, 126, "plain"},
		"stdin":          {Command{Script: "cat", Stdin: strings.NewReader("fed")}, 0, "fed"},
		"unread stdin":   {Command{Script: "echo ok", Stdin: strings.NewReader(strings.Repeat("x", 1<<20))}, 0, "ok"},
		"no input":       {Command{Script: "read -r x || echo eof"}, 0, "eof"},
		"no terminal":    {Command{Script: "(: </dev/tty) 2>/dev/null || echo none"}, 0, "none"},
		"no prompts":     {Command{Script: "echo $GIT_PAGER $GIT_EDITOR $GIT_TERMINAL_PROMPT"}, 0, "cat true 0"},
		"folder and env": {Command{Script: "echo $PWD $A", Dir: "/", Env: []string{"A=1", "A=2"}}, 0, "/ 2"},
		"long script":    {Command{Script: "#" + strings.Repeat("x", 300<<10) + "\necho long"}, 0, "long"},
		"colours":        {Command{Script: `printf 'a\033[3'; printf '1mb\033[0m\r\nc'`}, 0, "ab\nc"},
		"open escape":    {Command{Script: `printf 'a\033]0;title\nb\n'`}, 0, "a\nb\n"},
		"quote":          {Command{Script: "printf '<%s>' " + Quote("it's $(x) *") + " " + Quote("") + " " + Quote("a;b")}, 0, "<it's $(x) *><><a;b>"},
	} {
		if res := run(t, r, c.Command); res.ExitCode != c.code || !strings.Contains(res.Report(), c.want) {
			t.Errorf("%s: exit %d, %q", name, res.ExitCode, res.Report())
		}
	}
}

func TestSplitStreams(t *testing.T) {
	r := newRunner(t, Options{Secrets: secret.New(testKey)})
	const script = "echo out; echo err " + testKey + " >&2"
	res := run(t, r, Command{Script: script, SplitStderr: true})
	var stdout, stderr strings.Builder
	run(t, r, Command{Script: script, Stdout: &stdout, Stderr: &stderr})
	for _, got := range [][2]string{{res.Output.Text, res.Stderr.Text}, {stdout.String(), stderr.String()}} {
		if got[0] != "out\n" || !strings.HasPrefix(got[1], "err [masked-key-") {
			t.Errorf("got %q", got)
		}
	}
}

func TestRefusals(t *testing.T) {
	r := newRunner(t, Options{})
	for want, c := range map[string]Command{
		"over the limit": {Script: strings.Repeat(" ", MaxScript+1)},
		"NUL":            {Script: "echo \x00"},
		"does not exist": {Script: "true", Dir: "gone"},
	} {
		if _, err := r.Run(t.Context(), c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	r.Close()
	if _, err := r.Run(t.Context(), Command{Script: "true"}); err == nil {
		t.Error("a closed Runner ran a command")
	}
}

func TestKeysStayOutOfTheEnvironment(t *testing.T) {
	t.Setenv("BY_NAME", "short")
	t.Setenv("BY_VALUE", "Bearer "+testKey)
	t.Setenv("PASSED", testKey)
	r := newRunner(t, Options{Hide: []string{"BY_NAME", "PASSED"}, Pass: []string{"PASSED"}, Secrets: secret.New(testKey)})
	got := run(t, r, Command{Script: `echo "${BY_NAME-unset} ${BY_VALUE-unset} ${#PASSED} $PASSED"`}).Output.Text
	if !strings.HasPrefix(got, "unset unset 24 [masked-key-") {
		t.Errorf("got %q", got)
	}
}

func TestLongOutputKeepsItsTailAndSpillsMasked(t *testing.T) {
	r := newRunner(t, Options{Secrets: secret.New(testKey)})
	out := run(t, r, Command{Script: "echo " + testKey + "; seq 100000"}).Output
	if !out.Truncated || out.Lines != 100001 || !strings.HasPrefix(out.Text, "98001\n") || !strings.HasSuffix(out.Text, "\n100000\n") {
		t.Errorf("%d lines, %.20q", out.Lines, out.Text)
	}
	whole, err := os.ReadFile(out.Spill)
	if err != nil || len(whole) != out.Bytes || !strings.HasPrefix(string(whole), "[masked-key-") {
		t.Errorf("the spill has %d of %d bytes, %.30q, %v", len(whole), out.Bytes, whole, err)
	}
}

func TestFailedSpillIsANote(t *testing.T) {
	r := newRunner(t, Options{})
	t.Setenv("TMPDIR", filepath.Join(r.opts.Dir, "missing"))
	res := run(t, r, Command{Script: "seq 3000"})
	if report := res.Report(); res.ExitCode != 0 || !strings.Contains(report, "3000\n") || !strings.Contains(report, "not all was saved") {
		t.Errorf("exit %d, %q", res.ExitCode, report[len(report)-200:])
	}
}

func TestCharactersSurviveChunksAndCuts(t *testing.T) {
	whole := strings.Repeat("é€😀", 40)
	for size := 1; size < 12; size++ {
		var streamed strings.Builder
		tail := &tail{maxBytes: 40 + size, maxLines: 10, spillDir: t.TempDir(), onOutput: func(s string) { streamed.WriteString(s) }}
		for i := 0; i < len(whole); i += size {
			fmt.Fprint(tail, whole[i:min(i+size, len(whole))])
		}
		got := tail.output().Text
		if streamed.String() != whole || !utf8.ValidString(got) || !strings.HasSuffix(whole, got) || len(got) < 37+size || len(tail.kept) > 120 {
			t.Errorf("chunks of %d: kept %q, streamed %q", size, got, streamed.String())
		}
	}
}

func TestDefaultTimeoutApplies(t *testing.T) {
	r := newRunner(t, Options{Timeout: 20 * time.Millisecond})
	if res := run(t, r, Command{Script: "sleep 600"}); !res.TimedOut || res.ExitCode == 0 || res.Status() != "Command timed out after 0.02 seconds" {
		t.Errorf("got %+v", res)
	}
}

func TestAbortEndsTheWholeCommand(t *testing.T) {
	for name, script := range map[string]string{
		"list":         "sleep 600 & echo $!; sleep 600; touch next",
		"ignores TERM": "trap '' TERM; sleep 600 & echo $!; sleep 600; touch next",
		"exits 0":      "trap 'exit 0' TERM; sleep 600 & echo $!; wait",
		"own group":    "set -m; sh -c 'echo $$; sleep 600' & wait; touch next",
	} {
		r := newRunner(t, Options{})
		res := interrupt(t, r, script)
		if !res.Canceled || res.ExitCode == 0 {
			t.Errorf("%s: %+v", name, res)
		}
		eventually(t, name+": the child ended", func() bool { return !alive(pids(t, res.Output.Text)[0]) })
		if _, err := os.Stat(filepath.Join(r.opts.Dir, "next")); err == nil {
			t.Errorf("%s: the next command ran", name)
		}
	}
}

func TestBackgroundLivesUntilClose(t *testing.T) {
	r := newRunner(t, Options{})
	res := run(t, r, Command{Script: `
		sleep 600 & echo $! >pids
		(until [ -e go ]; do echo chatter; sleep 0.01; done; echo more && touch spoke; sleep 600) & echo $! >>pids
		set -m; sleep 600 & echo $! >>pids
		exit 4`})
	if res.ExitCode != 4 {
		t.Fatalf("got %+v", res)
	}
	children := pids(t, run(t, r.For(Task{}), Command{Script: "touch go; until [ -e spoke ]; do sleep 0.01; done; cat pids"}).Output.Text)
	for _, pid := range children {
		if !alive(pid) {
			t.Errorf("process %d ended early", pid)
		}
	}
	r.Close()
	for _, pid := range children {
		eventually(t, "the child ended", func() bool { return !alive(pid) })
	}
}

func TestTaskCallbacks(t *testing.T) {
	r := newRunner(t, Options{})
	var calls []string
	var group int
	res := run(t, r.For(Task{
		Before: func(Process) (func() error, error) {
			calls = append(calls, "before")
			return func() error { calls = append(calls, "after"); return nil }, nil
		},
		OnStart: func(p Process) { calls, group = append(calls, "start"), p.Group },
	}), Command{Script: "echo $$"})
	if fmt.Sprint(calls) != "[before start after]" || group != pids(t, res.Output.Text)[0] {
		t.Errorf("calls %v, group %d, shell %s", calls, group, res.Output.Text)
	}

	full := errors.New("disk full")
	_, err := r.For(Task{Before: func(Process) (func() error, error) { return nil, full }}).Run(t.Context(), Command{Script: "touch ran"})
	if _, statErr := os.Stat(filepath.Join(r.opts.Dir, "ran")); !errors.Is(err, full) || statErr == nil {
		t.Errorf("the command was not stopped: %v", err)
	}
}

func TestEndLeftoversGoesByMarkNotNumber(t *testing.T) {
	var last Process
	r := newRunner(t, Options{}).For(Task{OnStart: func(p Process) { last = p }})
	start := func() (Process, int) {
		// The child speaks once it has replaced the shell, so that it is steadily marked.
		out := run(t, r, Command{Script: `mkfifo p; sh -c 'echo $$ >p; while :; do sleep 600; done' >/dev/null 2>&1 & cat p; rm p`})
		return last, pids(t, out.Output.Text)[0]
	}
	dead, leftover := start()
	other, bystander := start()
	dead.Group = other.Group
	if n := EndLeftovers(dead, Process{Group: other.Group}); n == 0 {
		t.Error("nothing was ended")
	}
	eventually(t, "the leftover ended", func() bool { return !alive(leftover) })
	if !alive(bystander) {
		t.Error("a process with a reused number was killed")
	}
}
