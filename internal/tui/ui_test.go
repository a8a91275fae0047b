package tui

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"
)

func TestAPanicRestoresTheTerminal(t *testing.T) {
	t.Setenv("TERM", "xterm")
	master, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer master.Close()
	defer tty.Close()
	go func() { _, _ = io.Copy(io.Discard, master) }()
	before, _ := term.GetState(int(tty.Fd()))
	u, err := Open(t.Context(), tty, tty)
	if err != nil {
		t.Fatal(err)
	}

	u.detach(func() error { panic("in a task") })
	<-u.ctx.Done()
	if err := context.Cause(u.ctx); !strings.Contains(err.Error(), "in a task") {
		t.Errorf("the UI ended with %v", err)
	}
	u.print(func(view) []string { panic("in the last frame") })
	u.guarded(u.Close)
	if after, err := term.GetState(int(tty.Fd())); err != nil || *after != *before {
		t.Errorf("the terminal is still raw (%v)", err)
	}
}
