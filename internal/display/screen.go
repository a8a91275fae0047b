package display

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"pcop/internal/style"
)

const mostLiveLines = 12

// A Screen shows a job on a terminal: notes that stay, and below them live lines.
//
// It changes no mode of the terminal and keeps the cursor above the live lines,
// so a resize cannot make it erase anything else, and a kill leaves nothing to restore.
type Screen struct {
	Feed
	terminal   *os.File
	stop, done chan struct{}
	drawn      bool // live lines are on the terminal
	noted      bool
}

// CanDraw reports whether f is a terminal that a [Screen] can draw on.
func CanDraw(f *os.File) bool { return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" }

// NewScreen starts to draw on a terminal. Call Close before writing anything else to it.
func NewScreen(terminal *os.File) *Screen {
	s := &Screen{terminal: terminal, stop: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(s.done)
		ticker := time.NewTicker(style.SpinDelay)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				s.draw(s.inForeground())
			case <-s.stop:
				s.draw(false)
				return
			}
		}
	}()
	return s
}

// Close writes the last notes, and takes the live lines away.
func (s *Screen) Close() {
	close(s.stop)
	<-s.done
	if s.noted {
		fmt.Fprintln(s.terminal)
	}
}

func (s *Screen) draw(live bool) {
	var frame strings.Builder
	if s.drawn {
		frame.WriteString("\r" + ansi.EraseScreenBelow)
	}
	look := For(s.terminal)
	for _, line := range s.Notes(look) {
		frame.WriteString(line + "\n")
		s.noted = true
	}
	snap := s.Snapshot()
	if s.drawn = live && snap.Job != ""; s.drawn {
		height := mostLiveLines
		if _, rows, err := term.GetSize(int(s.terminal.Fd())); err == nil && rows > 0 {
			height = min(height, rows-1)
		}
		look.Width = look.width() - 1 // some terminals wrap at once in the last column
		lines := look.Live(snap, time.Now(), height)
		frame.WriteString(strings.Join(slices.Insert(lines, 0, ""), "\n") + "\r")
		if len(lines) > 0 {
			frame.WriteString(ansi.CursorUp(len(lines)))
		}
	}
	if frame.Len() > 0 {
		fmt.Fprint(s.terminal, frame.String()) // a terminal that has gone must not stop the job
	}
}

// inForeground is false for a job that the shell runs with &, which must not draw over the prompt.
func (s *Screen) inForeground() bool {
	group, err := unix.IoctlGetInt(int(s.terminal.Fd()), unix.TIOCGPGRP)
	return err != nil || int32(group) == int32(unix.Getpgrp())
}
