// Package demo gives a tour of pcop that needs no key.
//
// It runs the real commands in a temporary sample project, under a scratch
// account whose only model is a script. What it says happened, it has checked.
package demo

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"pcop/internal/display"
	"pcop/internal/fault"
	"pcop/internal/shell"
	"pcop/internal/style"
)

//go:embed sample replies.jsonl
var files embed.FS

// On a terminal, a reply takes a moment so that there is work to watch, and so does reading a step.
const (
	replyTime = 300 * time.Millisecond
	readTime  = 400 * time.Millisecond
)

const config = `model: %[1]q
prices:
  %[1]q: {input: 1, output: 5}
`

// A tour is the state of one run of the demo.
type tour struct {
	pcop  string
	out   *os.File
	look  display.Look
	paced bool
	home  string
}

// Run gives the tour on out, by running the executable pcop.
func Run(ctx context.Context, pcop string, out *os.File) (err error) {
	t := &tour{pcop: pcop, out: out, look: display.For(out), paced: display.CanDraw(out)}
	if t.home, err = os.MkdirTemp("", "pcop-demo-"); err != nil {
		return fault.New(fault.System, "the demo needs a temporary folder: %w", err).WithHint("set TMPDIR to one that you can write to")
	}
	defer func() { err = errors.Join(err, os.RemoveAll(t.home)) }()
	if t.home, err = filepath.Abs(t.home); err != nil {
		return err
	}
	if err := t.setUp(); err != nil {
		return err
	}
	t.say(style.Bold, "A tour of pcop, in a temporary sample project.")
	t.say(style.Plain, "The model is scripted: its replies were written in advance, its price is made up, and no key or network is used. "+
		"The commands, edits and checks are real.")
	for i, s := range steps() {
		if err := t.take(ctx, i+1, s); err != nil {
			return err
		}
	}
	t.print("")
	t.say(style.Bold, "Now on your own code")
	t.say(style.Plain, "Set ANTHROPIC_API_KEY, GEMINI_API_KEY or OPENAI_API_KEY, or use a local model with -m ollama/NAME. Then:")
	t.print("", "  pcop run 'Fix the failing test' --check 'make test'", "  pcop --help")
	return nil
}

func (t *tour) project() string { return filepath.Join(t.home, "shop") }

func (t *tour) setUp() error {
	sample, _ := fs.Sub(files, "sample") // it is embedded
	replies, _ := files.ReadFile("replies.jsonl")
	pace := time.Duration(0)
	if t.paced {
		pace = replyTime
	}
	script, settings := filepath.Join(t.home, "replies.jsonl"), filepath.Join(t.home, ".config", "pcop")
	return errors.Join(
		os.CopyFS(t.project(), sample),
		os.WriteFile(script, bytes.ReplaceAll(replies, []byte("PACE"), []byte(pace.String())), 0o600),
		os.MkdirAll(settings, 0o700),
		os.WriteFile(filepath.Join(settings, "config.yaml"), fmt.Appendf(nil, config, "script/"+script), 0o600),
	)
}

func (t *tour) take(ctx context.Context, number int, s step) error {
	t.print("")
	t.say(style.Bold, fmt.Sprintf("%d. %s", number, s.title))
	t.say(style.Plain, s.about)
	for _, c := range s.commands {
		t.print("")
		t.print(t.prompt(c.args)...)
		if err := t.run(ctx, c); err != nil {
			return err
		}
	}
	for _, name := range s.untouched {
		was, _ := files.ReadFile("sample/" + name)
		if now, err := os.ReadFile(filepath.Join(t.project(), name)); err != nil || !bytes.Equal(now, was) {
			return errAstray("%s is not as it was", name)
		}
	}
	if s.outcome != "" {
		t.print("")
		t.say(style.Plain, s.outcome)
	}
	if t.paced {
		select {
		case <-time.After(readTime):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// run runs pcop with none of the user's folders, settings or keys.
func (t *tour) run(ctx context.Context, c command) error {
	cmd := exec.CommandContext(ctx, t.pcop, c.args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.project(), t.out, t.out
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Env = []string{"HOME=" + t.home, "PCOP_OUTPUT=text"}
	for _, name := range []string{"PATH", "TERM", "NO_COLOR", "TZ", "TMPDIR"} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	err := cmd.Run()
	switch code := cmd.ProcessState.ExitCode(); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case cmd.ProcessState == nil:
		return err
	case code != c.exit:
		return errAstray("pcop %s ended with status %d, not %d", c.args[0], code, c.exit)
	}
	return nil
}

func errAstray(format string, args ...any) error {
	return fault.New(fault.System, "the demo went astray: "+format, args...).WithHint("`pcop doctor` looks for what is wrong with this machine's set-up")
}

// prompt returns a command as it would be typed, with a flag on a further line if it must be.
func (t *tour) prompt(args []string) []string {
	lines := []string{"$ pcop"}
	for i := 0; i < len(args); i++ {
		piece := shell.Quote(args[i])
		if strings.HasPrefix(piece, "--") && i+1 < len(args) {
			i++
			piece += " " + shell.Quote(args[i])
		}
		if last := &lines[len(lines)-1]; t.look.Fits(*last + " " + piece + ` \`) {
			*last += " " + piece
		} else {
			*last += ` \`
			lines = append(lines, "    "+piece)
		}
	}
	for i, line := range lines {
		lines[i] = t.look.Paint(style.Cyan, line)
	}
	return lines
}

func (t *tour) say(tone style.Style, prose string) { t.print(t.look.Wrap(tone, prose)...) }

func (t *tour) print(lines ...string) {
	for _, line := range lines {
		fmt.Fprintln(t.out, line)
	}
}
