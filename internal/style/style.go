// Package style colours text and fits it to a number of terminal cells.
//
// It uses only the terminal's own palette and no backgrounds, so the same
// output suits light and dark themes, and nothing has to be asked at start-up.
package style

import (
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
)

// A Style is the escape sequence that switches it on.
type Style string

// The styles.
const (
	Plain     Style = ""
	Bold      Style = "\x1b[1m"
	Dim       Style = "\x1b[2m"
	Italic    Style = "\x1b[3m"
	Underline Style = "\x1b[4m"
	Reverse   Style = "\x1b[7m"
	Strike    Style = "\x1b[9m"
	Red       Style = "\x1b[31m"
	Green     Style = "\x1b[32m"
	Yellow    Style = "\x1b[33m" // faint on light themes, so for marks only
	Blue      Style = "\x1b[34m"
	Magenta   Style = "\x1b[35m"
	Cyan      Style = "\x1b[36m"
)

const reset = "\x1b[m"

// Paint returns text in the style. Parts that are painted already get both.
func (s Style) Paint(text string) string {
	if s == Plain || text == "" {
		return text
	}
	return string(s) + strings.ReplaceAll(text, reset, reset+string(s)) + reset
}

var decolour = sync.OnceValue(func() *strings.Replacer {
	var pairs []string
	for _, colour := range []Style{Red, Green, Yellow, Blue, Magenta, Cyan} {
		pairs = append(pairs, string(colour), "")
	}
	return strings.NewReplacer(pairs...)
})

// Colourless removes the colours, and leaves the other styles.
func Colourless(s string) string { return decolour().Replace(s) }

// SpinDelay is how long a spinner shows each of its frames.
const SpinDelay = 120 * time.Millisecond

// Spoke returns the frame that a spinner has come to. With no frames, it is the usual spinner.
func Spoke(frames []string, elapsed time.Duration) string {
	if len(frames) == 0 {
		frames = strings.Split("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", "")
	}
	return frames[int(elapsed/SpinDelay)%len(frames)]
}

// Width returns the cells that a line takes.
func Width(line string) int { return ansi.StringWidth(line) }

// Fit cuts a line to at most width cells, and marks the cut.
func Fit(line string, width int) string {
	if len(line) <= width {
		return line
	}
	return ansi.Truncate(line, max(width, 1), "…")
}

// Pad fills a line with spaces up to width cells.
func Pad(line string, width int) string {
	return line + strings.Repeat(" ", max(width-Width(line), 0))
}

// Wrap breaks text between words into lines of at most width cells.
func Wrap(s string, width int) []string {
	if len(s) > width {
		s = ansi.Wrap(s, max(width, 2), "")
	}
	return Break(s, width) // the word wrapper lets some lines run over
}

// Break is like [Wrap], but fills each line and keeps all spaces, as code needs.
func Break(s string, width int) []string {
	if len(s) > width {
		s = ansi.Hardwrap(s, max(width, 2), true)
	}
	lines := strings.Split(s, "\n")
	// Each line opens and closes its own styles, so that it can be moved or prefixed.
	open := ""
	for i := range lines {
		lines[i] = open + lines[i]
		if open = openStyles(lines[i]); open != "" {
			lines[i] += reset
		}
	}
	return lines
}

func openStyles(line string) (open string) {
	if i := strings.LastIndex(line, reset); i >= 0 {
		line = line[i+len(reset):]
	}
	for {
		_, rest, found := strings.Cut(line, "\x1b[")
		if !found {
			return open
		}
		var params string
		params, line, _ = strings.Cut(rest, "m")
		open += "\x1b[" + params + "m"
	}
}

// Indent puts first before the first of the lines and rest before the others, in place.
func Indent(lines []string, first, rest string) []string {
	for i := range lines {
		if lines[i] == "" {
			first = strings.TrimRight(first, " ")
		}
		lines[i], first = first+lines[i], rest
	}
	return lines
}

// Hang wraps text beside a mark, such as a bullet.
func Hang(mark, text string, width int) []string {
	n := Width(mark)
	return Indent(Wrap(text, width-n), mark, strings.Repeat(" ", n))
}
