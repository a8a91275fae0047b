package node

import (
	"cmp"
	"context"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"pcop/internal/extension/js"
	"pcop/internal/shell"
)

// A Runner judges a command and runs it, as [shell.Runner.Run] does.
type Runner func(context.Context, shell.Command) (*shell.Result, error)

// children runs the commands of one VM.
type children struct {
	env    Env
	inputs sync.Map // a child's id, to its *input
}

type input struct {
	*io.PipeReader
	writer *io.PipeWriter
}

type childArgs struct {
	ID        int // of a child whose stdin is a pipe
	Argv      []string
	Cwd       string
	Env       []string
	OnlyEnv   bool    // nothing is inherited
	Timeout   float64 // milliseconds
	Input     Data
	MaxBuffer int
	Binary    bool // return the output in base64
}

// An exit is how a command ended. The output is a string or, if binary, bytes.
type exit struct {
	Stdout    any  `json:"stdout"`
	Stderr    any  `json:"stderr"`
	Code      int  `json:"code"`
	Killed    bool `json:"killed"`
	Truncated bool `json:"truncated"`
	// Failure is the code of Node's error if the program did not start. Stderr then says why.
	Failure string `json:"failure,omitempty"`
}

func (c *children) funcs() js.Funcs {
	return js.Funcs{
		"child.run":   js.Typed(c.collect),
		"child.spawn": js.Typed(c.stream),
		"child.write": js.Action(func(ctx context.Context, a childArgs) error {
			in := c.input(a.ID)
			defer context.AfterFunc(ctx, func() { in.Close() })()
			_, _ = in.writer.Write(a.Input.bytes()) // a child need not read all of its input
			return nil
		}),
		"child.end": js.Action(func(_ context.Context, a childArgs) error { return c.input(a.ID).writer.Close() }),
		"child.forget": js.Action(func(_ context.Context, a childArgs) error {
			c.inputs.Delete(a.ID)
			return nil
		}),
	}
}

// input returns a child's stdin, to whichever of its reader and its writer asks first.
func (c *children) input(id int) *input {
	reader, writer := io.Pipe()
	in, _ := c.inputs.LoadOrStore(id, &input{reader, writer})
	return in.(*input)
}

// collect runs a command and returns its output. Too much output ends the command.
func (c *children) collect(ctx context.Context, a childArgs) (exit, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	limit := min(cmp.Or(a.MaxBuffer, maxData), maxData)
	stdout, stderr := &capped{room: limit, full: stop}, &capped{room: limit, full: stop}
	command := shell.Command{Stdout: stdout, Stderr: stderr}
	if data := a.Input.bytes(); len(data) > 0 {
		command.Stdin = strings.NewReader(string(data))
	}
	e := c.run(ctx, a, command)
	if e.Failure != "" {
		return e, nil
	}
	e.Stdout, e.Stderr = string(stdout.data), string(stderr.data)
	if a.Binary {
		e.Stdout, e.Stderr = stdout.data, stderr.data
	}
	if e.Truncated = stdout.room < 0 || stderr.room < 0; e.Truncated {
		e.Code = cmp.Or(e.Code, 1)
	}
	return e, nil
}

// stream runs a command and reports its output as progress.
func (c *children) stream(ctx context.Context, a childArgs) (exit, error) {
	to := func(fd int) io.Writer {
		return progressWriter(func(piece []byte) { js.Progress(ctx, []any{fd, piece}) })
	}
	command := shell.Command{Stdout: to(1), Stderr: to(2)}
	if a.ID != 0 {
		in := c.input(a.ID)
		defer in.Close()
		command.Stdin = in
	}
	return c.run(ctx, a, command), nil
}

func (c *children) run(ctx context.Context, a childArgs, command shell.Command) exit {
	ownPath := a.OnlyEnv || slices.ContainsFunc(a.Env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") })
	if len(a.Argv) == 0 || !ownPath && !c.exists(a.Argv[0], a.Cwd) {
		return exit{Stdout: "", Stderr: "spawn " + strings.Join(a.Argv[:min(1, len(a.Argv))], "") + " ENOENT", Code: 1, Failure: "ENOENT"}
	}
	command.Argv, command.Dir, command.Env, command.OnlyEnv = a.Argv, a.Cwd, a.Env, a.OnlyEnv
	command.Timeout = shell.NoTimeout
	if a.Timeout > 0 {
		command.Timeout = time.Duration(a.Timeout * float64(time.Millisecond))
	}
	result, err := c.env.Run(ctx, command)
	if err != nil {
		return exit{Stdout: "", Stderr: err.Error(), Code: 1, Killed: ctx.Err() != nil, Failure: "EACCES"}
	}
	return exit{Code: result.ExitCode, Killed: result.TimedOut || result.Canceled}
}

func (c *children) exists(program, cwd string) bool {
	if strings.Contains(program, "/") {
		program = abs(abs(c.env.Dir, cmp.Or(cwd, ".")), program)
	}
	_, err := exec.LookPath(program)
	return err == nil
}

// capped keeps what it has room for, and calls full when there is more.
type capped struct {
	data []byte
	room int
	full func()
}

func (c *capped) Write(p []byte) (int, error) {
	c.data = append(c.data, p[:min(len(p), max(c.room, 0))]...)
	if c.room -= len(p); c.room < 0 {
		c.full()
	}
	return len(p), nil
}
