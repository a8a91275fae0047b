// Package console owns the terminal: its modes, its keys and its screen.
//
// The screen has two parts. Finished lines are written once and then belong to
// the terminal's scrollback. Below them is a live area, which is redrawn where
// it has changed. So a frame costs the same however long the transcript is.
package console

import (
	"errors"
	"os"
	"os/signal"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"pcop/internal/style"
)

// Bracketed paste, and both protocols that tell Shift+Enter from Enter.
const (
	modesOn  = ansi.SetModeBracketedPaste + "\x1b[>1u\x1b[>4;1m"
	modesOff = "\x1b[>4m\x1b[<u" + ansi.ResetModeBracketedPaste + ansi.ShowCursor
)

// A Console is a terminal in raw mode. One goroutine may be in [Console.Read];
// all other calls must take turns.
type Console struct {
	Width, Height int

	in, out *os.File
	plain   bool // NO_COLOR
	cooked  *term.State
	held    bool // the terminal is in our modes
	resized time.Time
	dragged bool // that resize came soon after another
	reader
	screen
}

// Open takes the terminal. The caller must Close it.
func Open(in, out *os.File) (*Console, error) {
	c := &Console{in: in, out: out, plain: os.Getenv("NO_COLOR") != ""}
	var err error
	if c.cooked, err = term.GetState(int(in.Fd())); err != nil {
		return nil, err
	}
	if err := c.open(in); err != nil {
		return nil, err
	}
	if err := c.Take(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close gives the terminal back, and ends [Console.Read].
func (c *Console) Close() error {
	c.Release()
	return c.stop.Close()
}

// Held reports whether the terminal is ours to draw on.
func (c *Console) Held() bool { return c.held }

// Take puts the terminal in our modes.
func (c *Console) Take() error {
	if _, err := term.MakeRaw(int(c.in.Fd())); err != nil {
		return err
	}
	c.held = true
	c.measure()
	c.Send(modesOn)
	return nil
}

// Resume sets the terminal up again after another process stopped this one, if a shell has used it meanwhile.
func (c *Console) Resume() error {
	before, err := term.MakeRaw(int(c.in.Fd()))
	if err != nil {
		return err
	}
	if now, err := term.GetState(int(c.in.Fd())); err != nil || *now == *before {
		return err
	}
	c.screen = screen{paging: c.paging}
	c.Send(modesOff)
	return c.Take()
}

// Release removes the live area and leaves the terminal as it was found.
func (c *Console) Release() {
	if !c.held {
		return
	}
	c.Draw(Frame{})
	c.Send(modesOff)
	c.held = false
	_ = term.Restore(int(c.in.Fd()), c.cooked) // fails only if the terminal has gone
}

// Suspend stops the process for its shell, and returns when it goes on.
func (c *Console) Suspend() error {
	// Once a Go program has caught SIGTSTP, only SIGSTOP stops it: even with no shell to resume it.
	if session, err := unix.Getsid(0); err != nil || session == unix.Getpgrp() {
		return err
	}
	if !c.held { // the program that has the terminal restores it, and stops by itself
		return stop(os.Getpid())
	}
	c.Release()
	return errors.Join(stop(-unix.Getpgrp()), c.Take())
}

func stop(pid int) error {
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, unix.SIGCONT)
	defer signal.Stop(resumed)
	err := unix.Kill(pid, unix.SIGSTOP)
	if err == nil {
		<-resumed // this thread may run on for a moment
	}
	return err
}

func (c *Console) measure() {
	width, height, err := term.GetSize(int(c.out.Fd()))
	if err != nil || width == 0 || height == 0 {
		width, height = 80, 24
	}
	c.Width, c.Height = width, height
}

// Send writes a control sequence. A terminal that has gone shows as an error of [Console.Read].
func (c *Console) Send(sequence string) {
	if c.plain {
		sequence = style.Colourless(sequence)
	}
	_, _ = c.out.WriteString(sequence)
}
