package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"pcop/internal/text"
)

const (
	// drainTime is how long output is awaited from children that outlive the shell.
	drainTime = 100 * time.Millisecond
	// quickTime is how long most commands take at most.
	quickTime = 50 * time.Millisecond
	// graceTime is how long a command has between SIGTERM and SIGKILL.
	graceTime = 500 * time.Millisecond
	// maxArgument is a little under what Linux allows in one argument.
	maxArgument = 120 << 10

	exitCannotRun = 126
	exitNotFound  = 127
)

// Run runs c to its end. A command that fails, times out or is canceled has a
// Result, and so has a program that is missing (127) or cannot run (126). The
// error is for a command that pcop could not start, or one from Task.Before.
func (r *Runner) Run(ctx context.Context, c Command) (*Result, error) {
	res := &Result{Timeout: cmp.Or(c.Timeout, r.opts.Timeout)}
	if ctx.Err() != nil {
		res.Canceled, res.ExitCode = true, 128+int(syscall.SIGTERM)
		return res, nil //nolint:nilerr // cancellation is a result
	}
	if !filepath.IsAbs(c.Dir) {
		c.Dir = filepath.Join(r.opts.Dir, c.Dir)
	}
	if err := check(c); err != nil {
		return nil, err
	}
	process := Process{Mark: fmt.Sprintf("%s%s=%d.", markPrefix, r.id(), r.count.Add(1))}
	var after func() error
	var err error
	if r.task.Before != nil {
		if after, err = r.task.Before(process); err != nil {
			return nil, err
		}
	}
	err = r.run(ctx, c, process, res)
	if after != nil {
		err = errors.Join(err, after())
	}
	if err != nil {
		return nil, err
	}
	return res, nil
}

func (r *Runner) run(ctx context.Context, c Command, process Process, res *Result) error {
	c.SplitStderr = c.SplitStderr || c.Stderr != nil
	run, err := r.start(c, process)
	if res.ExitCode = exitCodeFor(err); res.ExitCode != 0 {
		if c.SplitStderr {
			res.Stderr.Text = err.Error() + "\n"
		} else {
			res.Output.Text = err.Error() + "\n"
		}
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot start the command: %w", err)
	}
	defer r.prune(run.tether)
	if r.task.OnStart != nil {
		r.task.OnStart(run.process)
	}
	err = run.wait(ctx, res)
	res.Denied = r.opts.Sandbox.Explain(r.task.Limits, c.Dir, res.Output.Text+res.Stderr.Text, res.ExitCode != 0)
	return err
}

func check(c Command) error {
	if len(c.Script) > MaxScript {
		return fmt.Errorf("the command is over the limit of %s; put it in a file and run that", text.Size(MaxScript))
	}
	if strings.ContainsRune(c.Script, 0) {
		return errors.New("the command holds a NUL character")
	}
	if info, err := os.Stat(cmp.Or(c.Dir, ".")); err != nil || !info.IsDir() {
		return fmt.Errorf("the working folder %s does not exist", c.Dir)
	}
	return nil
}

// exitCodeFor returns the status that a shell gives a program that it cannot
// start for this reason, or 0.
func exitCodeFor(err error) int {
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist) && isExecError(err):
		return exitNotFound
	case isExecError(err) && (errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOEXEC) || errors.Is(err, syscall.EISDIR)):
		return exitCannotRun
	}
	return 0
}

func isExecError(err error) bool {
	_, ok := errors.AsType[*exec.Error](err)
	return ok
}

// A running is a command that has started.
type running struct {
	process Process
	child   *os.Process
	release func()
	tether  *tether
	streams []*stream // output, then standard error if it is split off
	inputs  []*os.File
}

func (r *Runner) start(c Command, process Process) (_ *running, err error) {
	path, argv, err := r.program(c)
	if err != nil {
		return nil, err
	}
	run := &running{process: process}
	var files []*os.File // the child's ends, by descriptor
	defer func() {
		for _, f := range files {
			f.Close()
		}
		if err != nil {
			run.abandon()
		}
	}()
	if files, err = run.connect(r, c); err != nil {
		return nil, err
	}
	if len(files) > 3 {
		argv[2] = `eval "$(cat <&3)" 3<&-`
	}
	files = append(files, c.Files...)

	env := r.environ(c, process.Mark)
	var startErr error
	run.release, err = r.opts.Sandbox.Start(r.task.Limits, func(temp string) {
		if temp != "" {
			env = override(env, "TMPDIR="+temp)
			for _, s := range run.streams {
				s.tail.spillDir = temp // where later commands can read it
			}
		}
		attr := &os.ProcAttr{Dir: c.Dir, Env: env, Files: files, Sys: processAttr()}
		if program, args := direct(c.Script, env); program != "" && len(c.Argv) == 0 && r.opts.Shell == "" {
			attr.Env = override(env, "_="+program) // as bash does; some programs take their own name from it
			if run.child, startErr = os.StartProcess(program, args, attr); startErr == nil {
				return // otherwise the shell finds another way, or words the error
			}
		}
		run.child, startErr = os.StartProcess(path, argv, attr)
	})
	if err != nil {
		return nil, err
	}
	if startErr != nil {
		run.release()
		return nil, &exec.Error{Name: argv[0], Err: errors.Unwrap(startErr)}
	}
	run.process.Group = run.child.Pid
	run.tether = newTether(run.child.Pid)
	r.hold(run.tether)
	return run, nil
}

// connect makes the command's pipes and returns the child's ends, also after an error.
func (run *running) connect(r *Runner, c Command) (files []*os.File, err error) {
	stdin, err := run.input(c.Stdin)
	if err != nil {
		return nil, err
	}
	stdout, err := run.output(r, c)
	if err != nil {
		return []*os.File{stdin}, err
	}
	files = []*os.File{stdin, stdout, stdout}
	if c.SplitStderr {
		c.OnOutput, c.Stdout = nil, c.Stderr
		stderr, err := run.output(r, c)
		if err != nil {
			return files, err
		}
		files[2] = stderr
	}
	if len(c.Argv) == 0 && len(c.Script) > maxArgument {
		script, err := run.input(strings.NewReader(c.Script))
		if err != nil {
			return files, err
		}
		files = append(files, script)
	}
	return files, nil
}

func (run *running) input(data io.Reader) (*os.File, error) {
	if data == nil {
		return os.Open(os.DevNull)
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	run.inputs = append(run.inputs, ours)
	go func() {
		_, _ = io.Copy(ours, data) // a command need not read its input
		ours.Close()
	}()
	return theirs, nil
}

func (run *running) output(r *Runner, c Command) (*os.File, error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	t := &tail{maxBytes: MaxBytes, maxLines: MaxLines, onOutput: c.OnOutput}
	if c.MaxOutput > 0 {
		t.maxBytes, t.maxLines = c.MaxOutput, c.MaxOutput
	}
	var to io.Writer = t
	if c.Stdout != nil {
		to = c.Stdout
	}
	run.streams = append(run.streams, &stream{pipe: ours, tail: t, masked: r.opts.Secrets.Writer(to)})
	return theirs, nil
}

func (run *running) abandon() {
	for _, s := range run.streams {
		s.pipe.Close()
	}
}

// wait collects the output and the status, and stops the command if its time is up.
func (run *running) wait(ctx context.Context, res *Result) error {
	defer run.release()
	limited := ctx
	if res.Timeout > 0 {
		var cancel func()
		limited, cancel = context.WithTimeout(ctx, res.Timeout)
		defer cancel()
	}
	stopped := make(chan struct{})
	spare := context.AfterFunc(limited, func() {
		defer close(stopped)
		run.process.stop()
	})

	var state *os.ProcessState
	var err error
	reap := sync.OnceFunc(func() {
		state, err = run.child.Wait()
		if !spare() {
			res.Canceled = ctx.Err() != nil
			res.TimedOut = !res.Canceled
			<-stopped
		}
		for _, s := range run.streams {
			_ = s.pipe.SetReadDeadline(time.Now().Add(drainTime)) // fails once the reader is done
		}
	})
	// The end of the output is usually the end of the command. Only a slow one
	// is worth a thread that waits beside the reader.
	defer time.AfterFunc(quickTime, reap).Stop()
	var stderr sync.WaitGroup
	if len(run.streams) > 1 {
		stderr.Go(func() { res.Stderr = run.streams[1].collect() })
	}
	res.Output = run.streams[0].collect()
	reap()
	stderr.Wait()
	for _, f := range run.inputs {
		f.Close()
	}
	if err != nil {
		return err
	}

	res.ExitCode = state.ExitCode()
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		res.Signal, res.ExitCode = status.Signal(), 128+int(status.Signal())
	}
	if res.ExitCode == 0 && (res.TimedOut || res.Canceled) {
		res.ExitCode = 128 + int(syscall.SIGTERM)
	}
	return nil
}
