// Package display shows jobs to people.
//
// A [Look] turns a job's snapshot, events, result and patch into lines for a
// width, and does no I/O, so that any front end can place them. A [Screen]
// keeps those lines up to date on a terminal while a job runs.
//
// Whatever comes from a job is shown as text: no name or reply can act on the terminal.
package display

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"pcop/internal/style"
)

const (
	defaultWidth = 80
	indent       = "  "
)

// A Look says how lines are drawn. The zero Look is plain, and 80 cells wide.
type Look struct {
	Width int
	Color bool
}

// For returns the look of a file: a terminal's width, and colour unless NO_COLOR is set.
func For(f *os.File) Look {
	width, _, err := term.GetSize(int(f.Fd()))
	return Look{Width: width, Color: err == nil && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (l Look) width() int {
	if l.Width <= 0 {
		return defaultWidth
	}
	return l.Width
}

// Fits reports whether a line fits the width.
func (l Look) Fits(line string) bool { return style.Width(line) <= l.width() }

// Paint returns a piece of one line in a style, if the look has colour.
func (l Look) Paint(tone style.Style, piece string) string {
	if !l.Color {
		return piece
	}
	return tone.Paint(piece)
}

// Wrap returns a text as plain lines, broken between words. A word that is
// wider than the look stays whole, so that a path can be copied.
func (l Look) Wrap(tone style.Style, prose string) (lines []string) {
	for line := range strings.Lines(prose) {
		line = strings.TrimRight(style.Clean(line), " \n")
		if line == "" || l.Fits(line) {
			lines = append(lines, l.Paint(tone, line))
			continue
		}
		unindented := strings.TrimLeft(line, " ")
		words := l.words(unindented)
		words[0] = line[:len(line)-len(unindented)] + words[0]
		for _, row := range l.pack(words, " ", "") {
			lines = append(lines, l.Paint(tone, row))
		}
	}
	return lines
}

// words splits a line at its spaces, but keeps a `command` whole if that fits.
func (l Look) words(line string) (words []string) {
	fields := strings.FieldsFunc(line, func(c rune) bool { return c == ' ' })
	for i := 0; i < len(fields); i++ {
		word := fields[i]
		if strings.Count(word, "`") == 1 && word[0] == '`' {
			rest := fields[i+1 : min(len(fields), i+l.width()/2+1)]
			end := slices.IndexFunc(rest, func(field string) bool { return strings.Contains(field, "`") })
			if span := strings.Join(fields[i:i+end+2], " "); l.Fits(span) {
				word, i = span, i+end+1
			}
		}
		words = append(words, word)
	}
	return words
}

// pack joins pieces into as few lines as fit. Each line but the first starts with hang.
func (l Look) pack(pieces []string, between, hang string) (lines []string) {
	used := 0
	for _, piece := range pieces {
		width := style.Width(piece)
		switch more := style.Width(between) + width; {
		case lines == nil:
			lines, used = []string{piece}, width
		case used+more <= l.width():
			lines[len(lines)-1] += between + piece
			used += more
		default:
			lines, used = append(lines, hang+piece), len(hang)+width
		}
	}
	return lines
}

// facts sets short pieces side by side, on further lines if need be.
func (l Look) facts(pieces ...string) []string {
	return l.clip(l.pack(pieces, l.Paint(style.Dim, " · "), indent))
}

func (l Look) clip(lines []string) []string {
	for i, line := range lines {
		lines[i] = style.Fit(line, l.width())
	}
	return lines
}

// column returns names made visible and equally wide. One that is wider than
// most loses its start, since the end of a path says more.
func column(names []string, most int) []string {
	cells, widest := make([]string, len(names)), 0
	for i, name := range names {
		cells[i] = style.Visible(name)
		for over := style.Width(cells[i]) - max(most, 1); over > 0; over++ { // a cut inside a wide character leaves it
			if cut := ansi.TruncateLeft(cells[i], over+1, "…"); style.Width(cut) <= max(most, 1) {
				cells[i] = cut
				break
			}
		}
		widest = max(widest, style.Width(cells[i]))
	}
	for i, cell := range cells {
		cells[i] = style.Pad(cell, widest)
	}
	return cells
}

// Roughly writes a length of time in its largest unit.
func Roughly(d time.Duration) string {
	switch {
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", max(d, 0).Seconds())
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0fs", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0fm", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0fh", d.Hours())
	}
	return fmt.Sprintf("%.0fd", d.Hours()/24)
}
