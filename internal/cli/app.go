// Package cli is pcop's command line: a file for each command.
//
// A command parses its flags into an options struct, calls a lower layer and
// prints what comes back. It returns its error and never exits; [Main] turns
// errors into messages and exit codes in one place.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"pcop/internal/fault"
	"pcop/internal/job"
	"pcop/internal/paths"
	"pcop/internal/text"
)

// An app is what every command needs from the process.
type app struct {
	stdin, stdout, stderr *os.File
	dirs                  paths.Dirs
	// asJSON is the --json flag of a command that has a result; see [app.withResult].
	asJSON bool
	// ui is set for a command that runs inside a conversation; see [app.runInside].
	ui *chat
}

func newApp() *app {
	return &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, dirs: paths.Default()}
}

// Main runs the command line and returns the exit code.
func Main(args []string) int {
	a := newApp()
	cmd, err := a.root(args).ExecuteContextC(interruptible())
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if _, ok := cmd.Annotations[resultAnnotation]; ok && a.wantsJSON() {
		_ = a.printJSON(job.FailureOf(err)) // the message below says the same
	}
	a.printError(err)
	return fault.ExitCode(err)
}

// windDown is how long work may take to stop after a signal. Jobs survive a kill, so none needs longer.
const windDown = 20 * time.Second

// interruptible returns a context that the first signal cancels, with the
// signal as its cause. A second Ctrl+C ends the process at once.
func interruptible() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 4)
	// SIGPIPE is caught so that a reader who goes away fails a write, and does not kill a job.
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	go func() {
		for sig := range signals {
			if sig != syscall.SIGPIPE {
				signal.Reset(syscall.SIGINT)
				stop := fault.Interrupt(sig.(syscall.Signal))
				cancel(stop)
				time.AfterFunc(windDown, func() { os.Exit(fault.ExitCode(stop)) })
			}
		}
	}()
	return ctx
}

// An exitStatus is the error of a command that has already said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

const resultAnnotation = "result"

// withResult marks cmd as one that prints a JSON object unless stdout is a
// terminal, also when it fails, and gives it --json.
func (a *app) withResult(cmd *cobra.Command) *cobra.Command {
	cmd.Annotations = map[string]string{resultAnnotation: ""}
	cmd.Flags().BoolVar(&a.asJSON, "json", false, "print JSON on a terminal too")
	return cmd
}

// wantsJSON reports whether results are for a program. PCOP_OUTPUT=text says that people read a pipe, as a CI log.
func (a *app) wantsJSON() bool {
	return a.asJSON || a.ui == nil && !isTerminal(a.stdout) && os.Getenv("PCOP_OUTPUT") != "text"
}

// printResult prints result as JSON, or lets forPeople describe it.
func (a *app) printResult(result any, forPeople func(io.Writer)) error {
	if a.wantsJSON() {
		return a.printJSON(result)
	}
	forPeople(a.stdout)
	return nil
}

func (a *app) printJSON(v any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

func (a *app) printError(err error) {
	a.notify(err.Error())
	if hint := fault.HintOf(err); hint != "" {
		fmt.Fprintln(a.stderr, "hint:", text.Plain(hint))
	}
}

// notify tells the user something, apart from the result.
func (a *app) notify(message string) { fmt.Fprintln(a.stderr, "pcop:", text.Plain(message)) }

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// width returns the columns of stdout.
func (a *app) width() int {
	if a.ui != nil {
		return a.ui.Width()
	}
	if columns, _, err := term.GetSize(int(a.stdout.Fd())); err == nil && columns > 0 {
		return columns
	}
	return 80
}
