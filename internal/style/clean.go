package style

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Visible returns a foreign name as one line that cannot act on a terminal. What could is written
// as an escape, such as \x1b. Removing it would hide text: a sequence that is never closed runs to the end.
func Visible(name string) string {
	if !strings.ContainsFunc(name, acts) {
		return name
	}
	var b strings.Builder
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		if acts(r) {
			b.WriteString(strings.Trim(strconv.Quote(name[:size]), `"`))
		} else {
			b.WriteRune(r)
		}
		name = name[size:]
	}
	return b.String()
}

// acts holds for control codes, for bytes that are not UTF-8, and for what breaks a line or turns its direction.
func acts(r rune) bool {
	return unicode.IsControl(r) || r == utf8.RuneError || r >= '\u2028' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069'
}

// Clean is [Visible] for a text: its lines stay lines, and its tabs become spaces.
func Clean(s string) string {
	lines := strings.Split(strings.ReplaceAll(s, "\t", "    "), "\n")
	for i, line := range lines {
		lines[i] = Visible(strings.TrimSuffix(line, "\r"))
	}
	return strings.Join(lines, "\n")
}
