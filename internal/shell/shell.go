// Package shell runs every command that pcop starts for a model, a check, a
// pipeline stage or an extension.
//
// A command gets no terminal and no provider keys, runs in the sandbox in a
// process group of its own, and has a time limit. What it leaves running in
// the background lives until [Runner.Close], or until pcop dies.
//
// The firewall is not here: callers judge a command before they run it.
package shell

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"pcop/internal/sandbox"
	"pcop/internal/secret"
)

// Limits on a command.
const (
	DefaultTimeout = 10 * time.Minute
	NoTimeout      = time.Duration(-1) // the context alone ends the command
	MaxScript      = 1 << 20
	MaxBytes       = 50 << 10 // of output that a Result holds by default
	MaxLines       = 2000
)

// Options describe a Runner. Only Dir is needed.
type Options struct {
	Dir     string
	Sandbox *sandbox.Sandbox // closed with the Runner
	// Secrets are masked in output. A variable whose value holds one is hidden, too.
	Secrets *secret.Masker
	Hide    []string      // names of variables that commands do not get
	Pass    []string      // names that they get in spite of Hide and Secrets
	Env     []string      // NAME=value for every command
	Shell   string        // by default bash, or else sh
	Timeout time.Duration // by default DefaultTimeout
}

// A Task is what differs between the users of one Runner.
type Task struct {
	Limits sandbox.Limits
	Env    []string // NAME=value
	// Before is called before a command starts, with a Process that has no
	// Group yet but is enough for [EndLeftovers]. An error stops the command.
	// Otherwise after, if not nil, is called when the command has ended.
	Before func(Process) (after func() error, err error)
	// OnStart is called when a command has started.
	OnStart func(Process)
}

// A Command is a shell script or, if Argv is set, a program and its arguments.
type Command struct {
	Script  string
	Argv    []string
	Stdin   io.Reader     // copied in the background; the command may end before it does
	Env     []string      // NAME=value
	Dir     string        // relative to the Runner's
	Timeout time.Duration // by default the Runner's
	// Files become descriptors 3 and up of a program in Argv. They are closed once it has started.
	Files []*os.File
	// OnlyEnv leaves out the variables that would be inherited from pcop.
	OnlyEnv bool
	// Stdout and Stderr, if set, get the masked bytes in place of the Result.
	Stdout, Stderr io.Writer
	// SplitStderr keeps standard error out of Result.Output.
	SplitStderr bool
	// MaxOutput is the number of bytes to keep, in place of MaxBytes and MaxLines.
	MaxOutput int
	// OnOutput gets the output as it arrives: masked, in whole characters.
	OnOutput func(chunk string)
}

// A Result is how a command ended.
type Result struct {
	Output   Output
	Stderr   Output         // with SplitStderr
	ExitCode int            // 128+n after signal n; never 0 if TimedOut or Canceled
	Signal   syscall.Signal // that killed it, or 0
	TimedOut bool
	Canceled bool
	Timeout  time.Duration // that applied
	Denied   string        // what the sandbox stopped, if anything
}

// Status says in a few words how a command failed. It is "" after success.
func (r *Result) Status() string {
	switch {
	case r.TimedOut:
		return fmt.Sprintf("Command timed out after %g seconds", r.Timeout.Seconds())
	case r.Canceled:
		return "Command aborted"
	case r.ExitCode != 0:
		return fmt.Sprintf("Command exited with code %d", r.ExitCode)
	}
	return ""
}

// Report returns the output as a model should read it, with notes on what was
// cut, on the sandbox and on a failure.
func (r *Result) Report() string {
	report := Plain(r.Output.Text)
	add := func(format, note string) {
		if note == "" {
			return
		}
		if report != "" && report[len(report)-1] != '\n' {
			report += "\n"
		}
		report += fmt.Sprintf(format, note)
	}
	add("[%s]", r.Output.note())
	add("%s", Plain(r.Stderr.Text))
	add("[%s]", r.Stderr.note())
	add("[%s]", r.Denied)
	add("%s", r.Status())
	return report
}

// Quote returns word as one word of a shell script, whatever it holds.
func Quote(word string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./"
	if word != "" && strings.Trim(word, safe) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// A Runner runs commands. It is safe for concurrent use.
type Runner struct {
	*shared
	task Task
}

// shared is what a Runner has in common with those derived from it.
type shared struct {
	opts  Options
	id    func() string
	shell func() (string, error)
	env   func() []string
	count atomic.Int64 // of commands

	mu      sync.Mutex
	closed  bool
	tethers []*tether // of groups that may have a live process
}

// New returns a Runner. It does no work until the first command.
func New(opts Options) *Runner {
	if opts.Sandbox == nil {
		opts.Sandbox = sandbox.Unconfined()
	}
	opts.Timeout = cmp.Or(opts.Timeout, DefaultTimeout)
	return &Runner{shared: &shared{
		opts:  opts,
		id:    sync.OnceValue(func() string { return rand.Text()[:16] }),
		shell: sync.OnceValues(func() (string, error) { return findShell(opts.Shell) }),
		env:   sync.OnceValue(baseEnv),
	}}
}

// For returns a Runner for one task. It costs nothing, and needs no closing.
func (r *Runner) For(task Task) *Runner { return &Runner{shared: r.shared, task: task} }

// Task returns what [Runner.For] was given, to derive a further Runner from.
func (r *Runner) Task() Task { return r.task }

// Sandbox returns the sandbox that commands run in. It is never nil.
func (r *Runner) Sandbox() *sandbox.Sandbox { return r.opts.Sandbox }

// Close kills all that the commands of r and its relatives left running.
func (r *Runner) Close() error {
	r.mu.Lock()
	tethers, again := r.tethers, r.closed
	r.tethers, r.closed = nil, true
	r.mu.Unlock()
	if again {
		return nil
	}
	for _, t := range tethers {
		t.cut()
	}
	if r.count.Load() > 0 {
		killMarked(markPrefix + r.id() + "=")
	}
	return r.opts.Sandbox.Close()
}

// hold keeps t until its group is empty or the Runner closes.
func (r *Runner) hold(t *tether) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		t.cut()
		return
	}
	r.tethers = append(r.tethers, t)
}

// prune lets go of the groups of finished commands that have no process left.
func (r *Runner) prune(finished *tether) {
	r.mu.Lock()
	defer r.mu.Unlock()
	finished.finished = true
	r.tethers = slices.DeleteFunc(r.tethers, func(t *tether) bool {
		if !t.finished || groupAlive(t.group) {
			return false
		}
		t.cut()
		return true
	})
}
