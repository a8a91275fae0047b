package test

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"pcop/internal/testkit"
)

// An onlooker reads what a command writes to a pseudo-terminal.
type onlooker struct {
	t        *testing.T
	cmd      *exec.Cmd
	terminal *os.File
	seen     strings.Builder
}

func lookOn(t *testing.T, user *testkit.User, columns uint16, env []string, args ...string) *onlooker {
	t.Helper()
	w := &onlooker{t: t, cmd: user.Cmd("pcop", args...)}
	w.cmd.Env = append(append(w.cmd.Env, "TERM=xterm", "NO_COLOR="), env...)
	var err error
	if w.terminal, err = pty.StartWithSize(w.cmd, &pty.Winsize{Rows: 24, Cols: columns}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.terminal.Close() })
	return w
}

func (w *onlooker) await(pattern string) {
	w.t.Helper()
	for buffer, want := make([]byte, 4096), regexp.MustCompile(pattern); !want.MatchString(ansi.Strip(w.seen.String())); {
		n, err := w.terminal.Read(buffer)
		if w.seen.Write(buffer[:n]); err != nil {
			w.t.Fatalf("%s never showed:\n%s", pattern, ansi.Strip(w.seen.String()))
		}
	}
}

// end returns the exit code, and the text that is left once every live frame has been erased.
func (w *onlooker) end() (int, string) {
	_, _ = io.Copy(&w.seen, w.terminal) // a terminal ends with an error
	_ = w.cmd.Wait()
	var left []string
	for frame := range strings.SplitSeq(w.seen.String(), "\r"+ansi.EraseScreenBelow) {
		lines := strings.Split(frame, "\r\n")
		if up := regexp.MustCompile(`\x1b\[(\d*)A$`).FindStringSubmatch(frame); up != nil {
			for n := 1; ; n++ {
				if ansi.CursorUp(n) == up[0] {
					lines = lines[:len(lines)-n]
					break
				}
			}
		}
		left = append(left, strings.Join(lines, "\n"))
	}
	return testkit.ExitCode(w.cmd.ProcessState), ansi.Strip(strings.Join(left, ""))
}

// TestLiveDisplay watches a burst, its resumption and `jobs wait`, each held up by a check until the test has seen it.
func TestLiveDisplay(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	const odd = "b\x1b]0;title\a.txt"
	user.Write("a.txt", "old\n")
	user.Write(odd, "old\n")
	user.Write("~/replies.jsonl", `{"match": "Edit (.*\\.txt)", "tool": "write", "args": {"path": "{{1}}", "content": "new\nlines\n"}}
{"text": "Done."}`)
	check := "test {stem} = a || until test -f " + user.Path("~/seen") + "; do sleep 0.05; done"
	const live = `\$0.00 of \$5.00[^█░]*[█░]+ 1/2 files\s+b\\x1b\]0;title\\a.txt +\d+:\d\d +check: test`

	burst := lookOn(t, user, 80, nil, "burst", "--files", "*.txt", "--op", "Edit {file}", "--check", check, "-m", "script/"+user.Path("~/replies.jsonl"))
	burst.await(`about \S+ left`)
	burst.await(live)
	if err := burst.cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	code, left := burst.end()
	if code != 130 || !strings.Contains(left, "burst interrupted · 1 changed · 1 pending") || strings.Contains(left, "1/2 files") {
		t.Errorf("after SIGINT, exit %d and this on the screen:\n%s", code, left)
	}
	if raw := burst.seen.String(); strings.Contains(raw, "\x1b]") || !strings.Contains(raw, "\x1b[32m") {
		t.Errorf("want colour, and no control code from a name: %q", raw)
	}

	resume := lookOn(t, user, 80, nil, "resume")
	resume.await(live)
	wait := lookOn(t, user, 32, []string{"NO_COLOR=1"}, "jobs", "wait")
	wait.await(`1/2 files`)
	user.Write("~/seen", "")
	for _, w := range []*onlooker{resume, wait} {
		code, left := w.end()
		if code != 0 || !regexp.MustCompile(`(?s)a.txt +\| 3 \+\+-.*2 files changed, \+4 -2.*burst ok · verified`).MatchString(left) || strings.Contains(left, "1/2") {
			t.Errorf("%v: exit %d and this on the screen:\n%s", w.cmd.Args, code, left)
		}
	}
	if regexp.MustCompile(`\x1b\[[\d;]*m`).MatchString(wait.seen.String()) {
		t.Errorf("colour in spite of NO_COLOR: %q", wait.seen.String())
	}
	for line := range strings.SplitSeq(ansi.Strip(wait.seen.String()), "\r") {
		if ansi.StringWidth(line) > 32 {
			t.Errorf("wider than the terminal: %q", line)
		}
	}
}
