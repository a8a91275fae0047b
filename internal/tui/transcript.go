package tui

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"pcop/internal/fault"
	"pcop/internal/harness"
	"pcop/internal/style"
	"pcop/internal/text"
	"pcop/internal/tui/markdown"
)

// A block is one thing in the transcript. It is printed once, folded, and kept for the pager.
type block func(view) []string

// A view says how to draw a block.
type view struct {
	width    int
	whole    bool   // nothing is folded
	thinking bool   // thinking is not folded
	folded   string // if set, is shown in place of folded thinking
	mask     func(string) string
}

// clean makes foreign text fit to show.
func (v view) clean(s string) string {
	if v.mask != nil {
		s = v.mask(s)
	}
	return style.Clean(s)
}

type transcript struct {
	blocks   []block
	unsent   []string // lines for the next frame
	opened   bool     // until then, blocks wait for the header
	thinking bool
	short    bool // the last block was one line
}

func (t *transcript) add(b block, v view) {
	if t.blocks = append(t.blocks, b); t.opened {
		t.write(b(v))
	}
}

// write sets a block's lines off from the one before, unless both are one line with a mark.
func (t *transcript) write(lines []string) {
	if len(lines) == 0 {
		return
	}
	short := len(lines) == 1 && strings.ContainsAny(lines[0], "✓✗")
	if !short || !t.short {
		t.unsent = append(t.unsent, "")
	}
	t.unsent, t.short = append(t.unsent, lines...), short
}

// open prints the header, and then what was waiting for it.
func (t *transcript) open(header block, v view) {
	t.blocks = append([]block{header}, t.blocks...)
	t.release(v)
}

func (t *transcript) release(v view) {
	if !t.opened {
		t.opened = true
		for _, b := range t.blocks {
			t.write(b(v))
		}
	}
}

func (t *transcript) take() (lines []string) {
	lines, t.unsent = t.unsent, nil
	return lines
}

// view needs the lock.
func (u *UI) view() view {
	v := view{width: u.con.Width, thinking: u.transcript.thinking, folded: u.looks.thinking}
	if u.h != nil {
		v.mask = u.h.Project.Secrets.Mask
	}
	return v
}

// add needs the lock; print takes it.
func (u *UI) add(b block)   { u.transcript.add(b, u.view()) }
func (u *UI) print(b block) { u.update(func() { u.add(b) }) }

func (u *UI) note(format string, args ...any) { u.print(noteBlock(fmt.Sprintf(format, args...))) }

// Warn adds a warning to the transcript.
func (u *UI) Warn(warning string) { u.print(warningBlock(warning)) }

// Print adds plain text to the transcript.
func (u *UI) Print(s string) {
	if s = strings.Trim(s, "\n"); s != "" {
		u.print(func(v view) []string { return style.Wrap(v.clean(s), v.width) })
	}
}

// PrintLines adds lines that are styled already, and hold no foreign control codes.
func (u *UI) PrintLines(lines []string) {
	if len(lines) > 0 {
		u.print(func(view) []string { return lines })
	}
}

// Width returns the terminal's columns.
func (u *UI) Width() (width int) {
	u.locked(func() { width = u.con.Width })
	return width
}

func (u *UI) report(err error) {
	if err == nil || errors.Is(err, harness.ErrAborted) || errors.Is(err, context.Canceled) || u.ctx.Err() != nil {
		return
	}
	u.print(errorBlock(err.Error(), fault.HintOf(err)))
}

func markDone() string   { return style.Green.Paint("✓") + " " }
func markFailed() string { return style.Red.Paint("✗") + " " }

func noteBlock(note string) block {
	return func(v view) []string { return style.Wrap(style.Dim.Paint(v.clean(note)), v.width) }
}

func warningBlock(warning string) block {
	return func(v view) []string {
		return style.Hang((style.Yellow + style.Bold).Paint("! "), v.clean(warning), v.width)
	}
}

func errorBlock(message, hint string) block {
	return func(v view) []string {
		lines := style.Hang(markFailed(), style.Red.Paint(v.clean(message)), v.width)
		if hint != "" {
			lines = append(lines, style.Hang("  ", style.Dim.Paint(v.clean(hint)), v.width)...)
		}
		return lines
	}
}

func promptBlock(prompt string) block {
	const shown = 12
	return func(v view) []string {
		if name, ok := strings.CutPrefix(prompt, `<skill name="`); ok && !v.whole {
			name, _, _ = strings.Cut(name, `"`)
			_, args, _ := strings.Cut(prompt, "</skill>")
			return style.Hang(promptMark(), style.Bold.Paint(v.clean("/skill:"+name+" "+strings.TrimSpace(args))), v.width)
		}
		wrap := func(line string, width int) []string { return style.Wrap(style.Bold.Paint(line), width) }
		return style.Indent(v.fold(strings.Trim(prompt, "\n"), shown, head, 2, wrap), promptMark(), "  ")
	}
}

func promptMark() string { return (style.Cyan + style.Bold).Paint("❯") + " " }

func markdownBlock(source string) block {
	return func(v view) []string { return markdown.Render(v.clean(source), v.width) }
}

const faint = style.Dim + style.Italic

// aside draws text that is no part of the answer. Folded, it is one line.
func (v view) aside(s string, unfolded bool) []string {
	if unfolded || v.whole {
		return style.Wrap(faint.Paint(v.clean(s)), v.width)
	}
	return []string{style.Fit(faint.Paint(text.Line(v.clean(text.Head(s, 8*v.width)), 8*v.width)), v.width)}
}

func thinkingBlock(thinking string) block {
	return func(v view) []string {
		switch thinking := strings.TrimSpace(thinking); {
		case thinking == "":
			return nil
		case v.folded != "" && !v.thinking:
			return v.aside(v.folded, false)
		default:
			return v.aside("Thinking: "+thinking, v.thinking)
		}
	}
}

func summaryBlock(label, summary string) block {
	return func(v view) []string { return v.aside(label+": "+summary, false) }
}

// Which end of a text is left when it is folded.
type end bool

const head, tail end = false, true

func foldNote(hidden string) string { return style.Dim.Paint("… " + hidden + " (ctrl+o)") }

// fold draws at most limit rows of s, indented by that many cells, and a row that counts the rest.
// It looks at no more of s than it shows.
func (v view) fold(s string, limit int, keep end, indent int, draw func(line string, width int) []string) (rows []string) {
	width, part := v.width-indent, s
	if room := 4 * (limit + 2) * v.width; !v.whole && keep == head {
		part = text.Head(s, room)
	} else if !v.whole {
		part = text.Tail(s, room)
	}
	var lineOf []int // for each row
	for i, line := range strings.Split(v.clean(part), "\n") {
		for _, row := range draw(line, width) {
			rows, lineOf = append(rows, row), append(lineOf, i)
		}
	}
	if v.whole || len(rows) <= limit+1 && len(part) == len(s) {
		return rows
	}
	from := 0
	if limit = min(limit, len(rows)); keep == tail {
		from = len(rows) - limit
	}
	rest := "more"
	if hidden := strings.Count(s, "\n") - (lineOf[from+limit-1] - lineOf[from]); hidden > 0 {
		rest = text.Count(hidden, "more line")
	}
	note := []string{style.Fit(foldNote(rest), width)}
	if keep == tail {
		return append(note, rows[from:]...)
	}
	return append(rows[:limit], note...)
}
