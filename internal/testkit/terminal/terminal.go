// Package terminal runs a program on a pseudo-terminal, and shows what a person would see.
package terminal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// patience only ends a wait that has failed.
const patience = time.Minute

// A Terminal is a running program and its screen. It is safe for concurrent use.
type Terminal struct {
	Cmd    *exec.Cmd
	master *os.File
	cooked *term.State
	wait   func() error

	mu      sync.Mutex
	screen  *vt.Emulator
	output  strings.Builder
	changed chan struct{} // is closed and replaced at each change
	ended   bool
}

// Start runs cmd as the leader of a session on a new terminal. The caller must Close it.
func Start(cmd *exec.Cmd, width, height int) (*Terminal, error) {
	master, slave, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer slave.Close()
	t := &Terminal{Cmd: cmd, wait: sync.OnceValue(cmd.Wait), screen: vt.NewEmulator(width, height), changed: make(chan struct{})}
	if t.cooked, err = term.GetState(int(slave.Fd())); err != nil {
		return nil, errors.Join(err, master.Close())
	}
	if t.master, err = interruptible(master); err != nil {
		return nil, err
	}
	cmd.Env = append([]string{"TERM=xterm-256color"}, cmd.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = slave, slave, slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := errors.Join(t.Resize(width, height), cmd.Start()); err != nil {
		return nil, errors.Join(err, t.master.Close())
	}
	go t.read()
	go func() { _, _ = io.Copy(t.master, t.screen) }() // the terminal's answers to queries
	return t, nil
}

// interruptible replaces a file with one whose Close does not wait for a read.
func interruptible(f *os.File) (*os.File, error) {
	defer f.Close()
	fd, err := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	return os.NewFile(uintptr(fd), f.Name()), err
}

func (t *Terminal) read() {
	chunk := make([]byte, 64<<10)
	var pending []byte
	for ended := false; !ended; {
		n, err := t.master.Read(chunk)
		ended = err != nil
		pending = append(pending, chunk[:n]...)
		whole := len(pending) // half a frame is not shown
		if open := bytes.LastIndex(pending, []byte(ansi.SetModeSynchronizedOutput)); !ended && open > bytes.LastIndex(pending, []byte(ansi.ResetModeSynchronizedOutput)) {
			whole = open
		}
		t.mu.Lock()
		t.output.Write(pending[:whole])
		_, _ = t.screen.Write(pending[:whole]) // fails only once it is closed
		pending = pending[whole:]
		close(t.changed)
		t.changed, t.ended = make(chan struct{}), ended
		t.mu.Unlock()
	}
}

// Close ends the program, if it still runs.
func (t *Terminal) Close() {
	_ = syscall.Kill(-t.Cmd.Process.Pid, syscall.SIGKILL) // each step fails if it is done already
	_ = t.HangUp()
	_ = t.wait()
	_ = t.screen.Close()
}

// HangUp takes the terminal away, as closing its window does.
func (t *Terminal) HangUp() error { return t.master.Close() }

// Type sends keys.
func (t *Terminal) Type(keys string) error {
	_, err := t.master.WriteString(keys)
	return err
}

// Paste sends text as terminals do: between marks, with Enter for each line break.
func (t *Terminal) Paste(text string) error {
	return t.Type(ansi.BracketedPasteStart + strings.ReplaceAll(text, "\n", "\r") + ansi.BracketedPasteEnd)
}

// Resize changes the size. Unlike most terminals, this one does not wrap old lines again.
func (t *Terminal) Resize(width, height int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.screen.Resize(width, height)
	return t.control(func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(width), Row: uint16(height)})
	})
}

func (t *Terminal) control(use func(fd int) error) (failed error) {
	conn, err := t.master.SyscallConn()
	if err == nil {
		err = conn.Control(func(fd uintptr) { failed = use(int(fd)) })
	}
	return errors.Join(err, failed)
}

// Screen returns the visible text.
func (t *Terminal) Screen() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.screen.String()
}

// Text returns the scrollback and then the screen.
func (t *Terminal) Text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var b strings.Builder
	for _, line := range t.screen.Scrollback().Lines() {
		b.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return b.String() + t.screen.String()
}

// Output returns every byte that the program has written.
func (t *Terminal) Output() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.output.String()
}

// Await returns once holds does. It is asked again whenever the program has written.
func (t *Terminal) Await(what string, holds func() bool) error {
	for timeout := time.After(patience); ; {
		t.mu.Lock()
		changed, ended := t.changed, t.ended
		t.mu.Unlock()
		if holds() {
			return nil
		}
		if ended {
			return fmt.Errorf("the program ended before %s:\n%s", what, t.Screen())
		}
		select {
		case <-changed:
		case <-timeout:
			return fmt.Errorf("waited in vain for %s:\n%s", what, t.Screen())
		}
	}
}

// See waits until the screen shows all of texts.
func (t *Terminal) See(texts ...string) error {
	return t.Await(fmt.Sprintf("%q", texts), func() bool {
		screen := t.Screen()
		return !slices.ContainsFunc(texts, func(s string) bool { return !strings.Contains(screen, s) })
	})
}

// Wait returns once the program has ended and all its output is read.
func (t *Terminal) Wait() (*os.ProcessState, error) {
	err := t.Await("the end", func() bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		return t.ended
	})
	if err != nil {
		return nil, err
	}
	_ = t.wait() // the state has the exit code
	return t.Cmd.ProcessState, nil
}

// Restored returns an error if the terminal is not in the modes that it began with.
func (t *Terminal) Restored() error {
	for _, mode := range []struct{ name, on, off string }{
		{"bracketed paste", ansi.SetModeBracketedPaste, ansi.ResetModeBracketedPaste},
		{"the hidden cursor", ansi.HideCursor, ansi.ShowCursor},
		{"the alternate screen", ansi.SetModeAltScreenSaveCursor, ansi.ResetModeAltScreenSaveCursor},
		{"unwrapped lines", ansi.ResetModeAutoWrap, ansi.SetModeAutoWrap},
		{"Kitty's keys", "\x1b[>1u", "\x1b[<u"},
		{"xterm's keys", "\x1b[>4;1m", "\x1b[>4m"},
	} {
		if out := t.Output(); strings.LastIndex(out, mode.on) > strings.LastIndex(out, mode.off) {
			return fmt.Errorf("still on: %s", mode.name)
		}
	}
	return t.control(func(fd int) error {
		now, err := term.GetState(fd)
		if err == nil && *now != *t.cooked {
			err = errors.New("still on: raw mode")
		}
		return err
	})
}
