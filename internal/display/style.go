// Package display shows jobs to people.
//
// A [Style] turns a job's snapshot, events, result and patch into lines for a
// width, and does no I/O, so that any front end can place them. A [Screen]
// keeps those lines up to date on a terminal while a job runs.
//
// Whatever comes from a job is shown as text: no name or reply can act on the terminal.
package display

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"pcop/internal/text"
)

const (
	defaultWidth = 80
	ellipsis     = "…"
	indent       = "  "
)

// A Style says how lines are drawn. The zero Style is plain, and 80 cells wide.
type Style struct {
	Width int
	Color bool
}

// For returns the style of a file: a terminal's width, and colour unless NO_COLOR is set.
func For(f *os.File) Style {
	width, _, err := term.GetSize(int(f.Fd()))
	return Style{Width: width, Color: err == nil && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (s Style) width() int {
	if s.Width <= 0 {
		return defaultWidth
	}
	return s.Width
}

// Fits reports whether a line fits the width.
func (s Style) Fits(line string) bool { return ansi.StringWidth(line) <= s.width() }

// A Tone is a way to set text off. Tones are the terminal's own colours, so they suit any theme.
type Tone string

// The tones.
const (
	Normal Tone = ""
	Strong Tone = "1"
	Faint  Tone = "2"
	Bad    Tone = "31"
	Good   Tone = "32"
	Wary   Tone = "33"
	Accent Tone = "36"
)

// Paint returns a piece of one line in a tone.
func (s Style) Paint(tone Tone, piece string) string {
	if !s.Color || tone == Normal || piece == "" {
		return piece
	}
	return "\x1b[" + string(tone) + "m" + piece + "\x1b[m"
}

// Wrap returns a text as plain lines, broken between words. A word that is
// wider than the style stays whole, so that a path can be copied.
func (s Style) Wrap(tone Tone, prose string) (lines []string) {
	for line := range strings.Lines(prose) {
		line = strings.TrimRight(untab(text.Plain(line)), " \n")
		if line == "" || s.Fits(line) {
			lines = append(lines, s.Paint(tone, line))
			continue
		}
		unindented := strings.TrimLeft(line, " ")
		words := s.words(unindented)
		words[0] = line[:len(line)-len(unindented)] + words[0]
		for _, row := range s.pack(words, " ", "") {
			lines = append(lines, s.Paint(tone, row))
		}
	}
	return lines
}

// words splits a line at its spaces, but keeps a `command` whole if that fits.
func (s Style) words(line string) (words []string) {
	fields := strings.FieldsFunc(line, func(c rune) bool { return c == ' ' })
	for i := 0; i < len(fields); i++ {
		word := fields[i]
		if strings.Count(word, "`") == 1 && word[0] == '`' {
			rest := fields[i+1 : min(len(fields), i+s.width()/2+1)]
			end := slices.IndexFunc(rest, func(field string) bool { return strings.Contains(field, "`") })
			if span := strings.Join(fields[i:i+end+2], " "); s.Fits(span) {
				word, i = span, i+end+1
			}
		}
		words = append(words, word)
	}
	return words
}

// pack joins pieces into as few lines as fit. Each line but the first starts with hang.
func (s Style) pack(pieces []string, between, hang string) (lines []string) {
	used := 0
	for _, piece := range pieces {
		width := ansi.StringWidth(piece)
		switch more := ansi.StringWidth(between) + width; {
		case lines == nil:
			lines, used = []string{piece}, width
		case used+more <= s.width():
			lines[len(lines)-1] += between + piece
			used += more
		default:
			lines, used = append(lines, hang+piece), len(hang)+width
		}
	}
	return lines
}

// facts sets short pieces side by side, on further lines if need be.
func (s Style) facts(pieces ...string) []string {
	return s.clip(s.pack(pieces, s.Paint(Faint, " · "), indent))
}

func (s Style) clip(lines []string) []string {
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, s.width(), ellipsis)
	}
	return lines
}

// visible writes the characters that a terminal would act on, or not show, as escapes.
func visible(name string) string {
	var out strings.Builder
	for len(name) > 0 {
		c, size := utf8.DecodeRuneInString(name)
		if unicode.In(c, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || c == utf8.RuneError && size == 1 {
			out.WriteString(strings.Trim(strconv.Quote(name[:size]), `"`))
		} else {
			out.WriteRune(c)
		}
		name = name[size:]
	}
	return out.String()
}

// column returns names made visible and equally wide. One that is wider than
// most loses its start, since the end of a path says more.
func column(names []string, most int) []string {
	cells, widest := make([]string, len(names)), 0
	for i, name := range names {
		cells[i] = visible(name)
		for over := ansi.StringWidth(cells[i]) - max(most, 1); over > 0; over++ { // a cut inside a wide character leaves it
			if cut := ansi.TruncateLeft(cells[i], over+1, ellipsis); ansi.StringWidth(cut) <= max(most, 1) {
				cells[i] = cut
				break
			}
		}
		widest = max(widest, ansi.StringWidth(cells[i]))
	}
	for i, cell := range cells {
		cells[i] += strings.Repeat(" ", widest-ansi.StringWidth(cell))
	}
	return cells
}

func untab(line string) string { return strings.ReplaceAll(line, "\t", "    ") }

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
