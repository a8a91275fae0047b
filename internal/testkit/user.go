package testkit

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"pcop/internal/testkit/modelserver"
)

// A User is an [Account] that lasts for one test, and fails it on any error.
type User struct {
	*Account
	tb testing.TB
}

// NewUser returns a user with an empty home folder and an empty project.
func NewUser(tb testing.TB) *User {
	tb.Helper()
	a, err := NewAccount(tb.TempDir())
	u := &User{Account: a, tb: tb}
	u.check(err)
	return u
}

// NewPeerUser returns a user who also has pi, claude, node and tsc.
func NewPeerUser(tb testing.TB) *User {
	tb.Helper()
	u := NewUser(tb)
	u.check(u.AddPeers())
	return u
}

func (u *User) check(err error) {
	u.tb.Helper()
	if err != nil {
		u.tb.Fatal(err)
	}
}

// Use points the formats' vendors at a server, as [Account.Connect] does.
func (u *User) Use(s *modelserver.Server, formats ...modelserver.Format) {
	u.tb.Helper()
	u.check(u.Connect(s, formats...))
}

// Write writes a file in the project or, after "~/", in the home folder.
func (u *User) Write(name, content string) {
	u.tb.Helper()
	u.check(u.WriteFile(name, content))
}

// Read returns the content of a file that is named as for [User.Write].
func (u *User) Read(name string) string {
	u.tb.Helper()
	data, err := os.ReadFile(u.Path(name))
	u.check(err)
	return string(data)
}

// GitInit makes the project a repository, with all its files committed.
func (u *User) GitInit() {
	u.tb.Helper()
	u.Run("sh", "-c", GitInit)
}

// Cmd returns a command for the test to start. It is killed when the test ends.
func (u *User) Cmd(name string, args ...string) *exec.Cmd {
	return u.Command(u.tb.Context(), name, args...)
}

// Output is what a command printed, and how it ended.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// JSON returns the value at a gjson path in stdout.
func (o Output) JSON(path string) gjson.Result { return gjson.Get(o.Stdout, path) }

// Run runs a command that must succeed.
func (u *User) Run(name string, args ...string) Output {
	u.tb.Helper()
	return u.Exits(0, name, args...)
}

// Exits runs a command that must end with the given exit code.
func (u *User) Exits(code int, name string, args ...string) Output {
	u.tb.Helper()
	out := u.Capture(u.Cmd(name, args...))
	if out.Code != code {
		u.tb.Fatalf("%s %q: exit code %d, want %d\nstdout: %s\nstderr: %s", name, args, out.Code, code, out.Stdout, out.Stderr)
	}
	return out
}

// Capture runs a command, whatever its exit code.
func (u *User) Capture(cmd *exec.Cmd) Output {
	u.tb.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit == nil {
		u.check(err)
	}
	return Output{Stdout: stdout.String(), Stderr: stderr.String(), Code: ExitCode(cmd.ProcessState)}
}

// ExitCode returns a process's status as a shell reports it: 128 plus the signal, if one killed it.
func ExitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
