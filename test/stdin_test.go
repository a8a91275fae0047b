package test

import (
	"bufio"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"

	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

// speakAfter runs cmd with an open stdin, and writes a line to that once stderr has shown a notice.
// With no notice to wait for, stdin stays silent.
func speakAfter(t *testing.T, cmd *exec.Cmd, notice string) testkit.Output {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout = &stdout
	in, _ := cmd.StdinPipe()
	notices, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(notices); lines.Scan(); {
		if stderr.WriteString(lines.Text() + "\n"); notice != "" && strings.Contains(lines.Text(), notice) {
			_, _ = io.WriteString(in, "the diff\n") // the caller checks that it arrived
		}
	}
	_ = cmd.Wait() // the caller checks the code
	return testkit.Output{Stdout: stdout.String(), Stderr: stderr.String(), Code: testkit.ExitCode(cmd.ProcessState)}
}

// Each case waits out the same three seconds, so they are one test.
func TestStdinThatIsSlowToSpeak(t *testing.T) {
	t.Parallel()
	const echo = `{"text": "{{prompt}}"}`
	type stdinCase struct {
		reply, command, notice string
		want                   testkit.Output // Stderr is a part of it
	}
	cases := map[string]stdinCase{
		"left open by the caller": {echo, "exec pcop -p Review", "", testkit.Output{Stdout: "Review\n", Stderr: "open but silent"}},
		"inherited from a script": {echo, "pcop -p Review; exit", "", testkit.Output{Stdout: "Review\n", Stderr: "open but silent"}},
		"written too late": {
			`{"text": "Looks fine.", "delay": "5m"}`, "exec pcop -p Review", "open but silent", testkit.Output{Code: 2, Stderr: "had begun without it"},
		},
	}
	if runtime.GOOS == "linux" {
		whole := testkit.Output{Stdout: "the diff\n\nReview\n"}
		cases["a slow command"] = stdinCase{echo, "head -n 1 | pcop -p Review", "waiting for", whole}
		cases["a slow command, through a script"] = stdinCase{echo, "head -n 1 | sh -c 'pcop -p Review; exit'", "waiting for", whole}
	}
	var wg sync.WaitGroup
	for name, c := range cases {
		wg.Go(func() {
			t.Run(name, func(t *testing.T) {
				user := testkit.NewUser(t)
				user.Use(modelserver.Play(t, c.reply), modelserver.Anthropic)
				got := speakAfter(t, user.Cmd("sh", "-c", c.command), c.notice)
				if got.Code != c.want.Code || got.Stdout != c.want.Stdout || !strings.Contains(got.Stderr, c.want.Stderr) {
					t.Errorf("got %+v, want %+v", got, c.want)
				}
			})
		})
	}
	wg.Wait()
}
