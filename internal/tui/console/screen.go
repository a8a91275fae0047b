package console

import (
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"pcop/internal/style"
)

// settleDelay is longer than the 250 ms for which tmux holds back the news of a resize.
const settleDelay = 400 * time.Millisecond

// A Frame is one update of the screen.
type Frame struct {
	Done []string // join the transcript, for good
	Live []string // replace the last frame's; what does not fit is cut from the top
	// Cursor is a place in Live, or nil to hide it.
	Cursor *Point
}

// A Point counts rows and cells from 0.
type Point struct{ Row, Col int }

// screen is what the last frame left on the terminal.
type screen struct {
	live     []string
	at       Point
	width    int
	paging   bool
	resizing bool
}

// Resize takes note that the terminal's size has changed.
//
// While a window is dragged, it wraps lines at widths that we hear of late or never, so the cursor
// would lose its way back to the top of the live area. It waits there instead. From the second
// resize on, the area stays empty, or its wrapped lines would push it into the scrollback.
func (c *Console) Resize() {
	c.measure()
	c.resized, c.dragged, c.resizing = time.Now(), time.Since(c.resized) < settleDelay, true
}

// Resizing reports whether the last frame was a makeshift, which another should soon replace.
func (s *screen) Resizing() bool { return s.resizing }

// Draw shows a frame with one write.
func (c *Console) Draw(f Frame) {
	resizing := time.Since(c.resized) < settleDelay
	if resizing && c.dragged {
		f.Live = nil
	}
	cut := max(len(f.Live)-c.Height, 0)
	live := slices.Clone(f.Live[cut:])
	if len(live) == 0 {
		live = []string{""}
	}
	for i, line := range live {
		live[i] = style.Fit(line, c.Width)
	}
	at := Point{Row: len(live) - 1}
	if resizing {
		at, f.Cursor = Point{}, nil
	} else if f.Cursor != nil {
		at = Point{max(f.Cursor.Row-cut, 0), min(f.Cursor.Col, c.Width-1)}
	}
	stale := len(f.Done) > 0 || c.width != c.Width || c.resizing || c.paging
	if !stale && at == c.at && slices.Equal(live, c.live) {
		return
	}

	var b strings.Builder
	b.WriteString(ansi.SetModeSynchronizedOutput + ansi.HideCursor)
	if c.paging {
		b.WriteString(ansi.ResetModeAltScreenSaveCursor)
	}
	b.WriteString("\r" + up(c.rowsAbove(c.Width)))
	old := c.live
	if stale || len(live) < len(old) {
		// Erasing from the top left corner would make tmux save the screen to its history.
		b.WriteString(ansi.EraseEntireLine + " " + ansi.EraseScreenBelow + "\r")
		old = nil
	}
	for _, line := range f.Done {
		b.WriteString(line)
		b.WriteString("\r\n")
	}
	// Terminals disagree on the width of some scripts and emoji, and a live line that wrapped could not be erased.
	b.WriteString(ansi.ResetModeAutoWrap)
	for i, line := range live {
		if i > 0 {
			b.WriteString("\r\n")
		}
		if i >= len(old) || line != old[i] {
			b.WriteString(ansi.EraseEntireLine + line)
		}
	}
	b.WriteString(ansi.SetModeAutoWrap + "\r" + up(len(live)-1-at.Row))
	if at.Col > 0 {
		b.WriteString(ansi.CursorForward(at.Col))
	}
	if f.Cursor != nil {
		b.WriteString(ansi.ShowCursor)
	}
	b.WriteString(ansi.ResetModeSynchronizedOutput)
	c.screen = screen{live: live, at: at, width: c.Width, resizing: resizing}
	c.Send(b.String())
}

// rowsAbove returns how far the cursor is below the top of the live area. A
// terminal that has become narrower has wrapped those lines again.
func (s *screen) rowsAbove(width int) int {
	if width >= s.width {
		return s.at.Row
	}
	rows := s.at.Col / width
	for _, line := range s.live[:s.at.Row] {
		rows += len(style.Break(line, width))
	}
	return rows
}

// Page fills the alternate screen with lines, until the next [Console.Draw].
func (c *Console) Page(lines []string) {
	var b strings.Builder
	b.WriteString(ansi.SetModeSynchronizedOutput + ansi.HideCursor + ansi.ResetModeAutoWrap)
	if !c.paging {
		b.WriteString(ansi.SetModeAltScreenSaveCursor)
	}
	for i, line := range lines {
		b.WriteString(ansi.CursorPosition(1, i+1) + ansi.EraseEntireLine + style.Fit(line, c.Width))
	}
	c.paging = true
	c.Send(b.String() + ansi.SetModeAutoWrap + ansi.ResetModeSynchronizedOutput)
}

func up(rows int) string {
	if rows <= 0 {
		return ""
	}
	return ansi.CursorUp(rows)
}
