package tui

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pcop/internal/llm"
	"pcop/internal/style"
	"pcop/internal/text"
	"pcop/internal/tui/console"
)

// A widget is an extension's lines beside the editor.
type widget struct {
	lines []string
	below bool
}

// looks are what extensions have put in place of the usual words and spinner.
type looks struct {
	working, thinking string
	spinner           []string // empty but not nil hides it
}

func (l looks) spoke(elapsed time.Duration) string {
	if l.spinner != nil && len(l.spinner) == 0 {
		return ""
	}
	return style.Cyan.Paint(oneLine(style.Spoke(l.spinner, elapsed))) + " "
}

// frame lays out the live area. From the top: work in progress, the status, the queue, the editor or a dialog, the footer.
func (u *UI) frame() console.Frame {
	width, height := u.con.Width, u.con.Height
	f := console.Frame{Done: u.transcript.take()}
	var box, above []string
	var cursor *console.Point
	switch {
	case len(u.dialogs) > 0:
		box, cursor = u.dialogs[0].view(width, height-2)
	case u.h != nil:
		box, cursor = u.editorBox(width, height)
		above = slices.Concat(u.status(width), u.queue(), u.widgetLines(false))
	default:
		return f
	}
	above = append([]string{""}, above...)
	room := max(height-len(above)-len(box)-1, 0)
	progress := u.progress(width, room)
	above = append(progress[max(len(progress)-room, 0):], above...)
	if f.Live, f.Cursor = slices.Concat(above, box), cursor; cursor != nil {
		cursor.Row += len(above)
	}
	return f
}

// progress draws what will join the transcript once it has ended.
func (u *UI) progress(width, height int) (lines []string) {
	const thinkingRows = 3
	switch r := u.turn.reply; {
	case r == nil:
	case r.kind == llm.DeltaThinking:
		rows := thinkingRows
		if u.transcript.thinking {
			rows = height
		}
		latest := u.view().clean(strings.TrimSpace(text.Tail(r.source.String(), 2*width*max(height, 1))))
		wrapped := style.Wrap(faint.Paint(latest), width)
		lines = append([]string{""}, wrapped[max(len(wrapped)-rows, 0):]...)
	case r.printed:
		lines = r.stream.Preview(width)
	default:
		lines = append([]string{""}, r.stream.Preview(width)...)
	}
	for _, c := range u.turn.calls {
		lines = append(append(lines, ""), c.live(u.view())...)
	}
	for _, a := range u.tasks.activities {
		if a.view != nil {
			lines = append(append(lines, ""), a.view(width, max(height-1, 1))...)
		}
	}
	return lines
}

func (u *UI) status(width int) []string {
	t := &u.turn
	doing, since := t.doing, t.since
	if doing == "" && len(u.tasks.activities) == 0 {
		return nil
	} else if doing == "" {
		doing, since = u.tasks.activities[0].label, u.tasks.activities[0].since
	}
	if doing == "" {
		return []string{style.Dim.Paint("esc stops")}
	}
	elapsed := time.Since(since)
	detail := " " + elapsed.Truncate(time.Second).String()
	if wait := time.Until(t.retryAt); wait > 0 {
		detail = " in " + (wait + time.Second).Truncate(time.Second).String()
	} else if t.argBytes > 1<<10 {
		detail += " · " + text.Size(t.argBytes)
	}
	if u.looks.working != "" && t.running && t.retryAt.IsZero() {
		doing = u.looks.working
	}
	return []string{style.Fit(u.looks.spoke(elapsed)+doing+style.Dim.Paint(detail+" · esc stops"), width)}
}

func (u *UI) queue() (lines []string) {
	const shown = 5
	add := func(kind string, texts ...string) {
		for _, s := range texts {
			if s != "" {
				lines = append(lines, style.Dim.Paint("↳ "+kind+": ")+oneLine(s))
			}
		}
	}
	add("steer", u.turn.queued.Steering...)
	add("follow-up", u.turn.queued.FollowUp...)
	if len(u.tasks.activities) > 0 {
		for _, t := range u.tasks.waiting {
			add("next", t.typed)
		}
	}
	if n := len(lines); n > shown {
		return append(lines[:shown-1], style.Dim.Paint(fmt.Sprintf("↳ and %d more", n-shown+1)))
	}
	return lines
}

func (u *UI) widgetLines(below bool) (lines []string) {
	for _, key := range slices.Sorted(maps.Keys(u.widgets)) {
		if w := u.widgets[key]; w.below == below {
			lines = append(lines, w.lines...)
		}
	}
	return lines
}

func (u *UI) editorBox(width, height int) ([]string, *console.Point) {
	lines, at := u.editor.View(width-2, max(height/3, 1))
	title := ""
	switch before := u.editor.Before(); {
	case strings.HasPrefix(before, "!!"):
		title = "shell, not shown to the model"
	case strings.HasPrefix(before, "!"):
		title = "shell"
	case u.editor.Empty() && len(u.queue()) > 0:
		lines[0] = style.Dim.Paint("alt+up edits the queue")
	case u.editor.Empty() && u.turn.running:
		lines[0] = style.Dim.Paint("enter steers · alt+enter follows up")
	}
	under := u.menu.view(width, min(menuRows, max(height-len(lines)-4, 1)))
	if len(under) == 0 {
		under = append(u.widgetLines(true), u.footer.view(width, u.lastKey.was("ctrl+c"))...)
	}
	box := slices.Concat([]string{rule(title, width)}, style.Indent(lines, promptMark(), "  "), []string{rule("", width)}, under)
	return box, &console.Point{Row: at.Row + 1, Col: at.Col + 2}
}

// rule returns a line across the screen, with a title in it.
func rule(title string, width int) string {
	if title == "" {
		return style.Dim.Paint(strings.Repeat("─", width))
	}
	title = style.Fit(title, width-4)
	return style.Dim.Paint("── ") + title + style.Dim.Paint(" "+strings.Repeat("─", max(width-style.Width(title)-4, 0)))
}
