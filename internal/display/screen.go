package display

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"pcop/internal/job"
	"pcop/internal/text"
)

const (
	mostLiveLines = 12
	// In a burst every worker meets the same outage, so waits are noted only this often.
	waitNoteEvery = 5 * time.Second
)

// A Screen shows a job on a terminal: notes that stay, and below them live lines.
//
// It changes no mode of the terminal and keeps the cursor above the live lines,
// so a resize cannot make it erase anything else, and a kill leaves nothing to restore.
type Screen struct {
	terminal   *os.File
	stop, done chan struct{}
	drawn      bool // live lines are on the terminal
	noted      bool

	mu       sync.Mutex
	snap     job.Snapshot
	events   []job.Event // not yet noted
	lastWait time.Time
	warned   []string
}

// CanDraw reports whether f is a terminal that a [Screen] can draw on.
func CanDraw(f *os.File) bool { return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" }

// NewScreen starts to draw on a terminal. Call Close before writing anything else to it.
func NewScreen(terminal *os.File) *Screen {
	s := &Screen{terminal: terminal, stop: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(s.done)
		ticker := time.NewTicker(FrameEvery)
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

// Show takes a job's news, as [job.Options.Progress]. It never waits for the terminal.
func (s *Screen) Show(e job.Event, snap job.Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.snap = snap
	switch {
	case e.Kind == job.EventActivity:
		return
	case e.Kind == job.EventWaiting && time.Since(s.lastWait) < waitNoteEvery:
		return
	case e.Kind == job.EventWaiting:
		s.lastWait = time.Now()
	case e.Kind == job.EventWarning:
		s.warned = append(s.warned, e.Text)
	case e.Outcome != nil: // which the job goes on to change
		e.Outcome = &job.Outcome{Status: e.Outcome.Status}
	}
	s.events = append(s.events, e)
}

// Close writes the last notes, and takes the live lines away.
func (s *Screen) Close() {
	close(s.stop)
	<-s.done
	if s.noted {
		fmt.Fprintln(s.terminal)
	}
}

// Unnoted returns the warnings that the screen has not shown whole, which a summary has yet to.
func (s *Screen) Unnoted(warnings []string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(warnings), func(w string) bool { return slices.Contains(s.warned, text.Line(w, len(w))) })
}

func (s *Screen) draw(live bool) {
	s.mu.Lock()
	snap, events := s.snap, s.events
	s.events = nil
	s.mu.Unlock()

	var frame strings.Builder
	if s.drawn {
		frame.WriteString("\r" + ansi.EraseScreenBelow)
	}
	style := For(s.terminal)
	for _, e := range events {
		for _, line := range style.Note(e, snap) {
			frame.WriteString(line + "\n")
			s.noted = true
		}
	}
	if s.drawn = live && snap.Job != ""; s.drawn {
		height := mostLiveLines
		if _, rows, err := term.GetSize(int(s.terminal.Fd())); err == nil && rows > 0 {
			height = min(height, rows-1)
		}
		style.Width = style.width() - 1 // some terminals wrap at once in the last column
		lines := style.Live(snap, time.Now(), height)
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
