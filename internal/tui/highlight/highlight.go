// Package highlight colours source code a line at a time, so that a block can
// be printed while it is still arriving.
//
// It knows comments, strings, numbers and keywords. A full lexer library would
// cost every pcop process a sixth of its start-up time, headless ones included.
package highlight

import (
	"slices"
	"strings"

	"pcop/internal/style"
)

// A Code colours the lines of one text in order. Copy it to try a line without moving on.
type Code struct {
	syntax *syntax
	inside *span // a comment or string that the last line left open
}

// New returns a Code for a language's name or file extension. One that it does not know stays plain.
func New(language string) Code {
	language = strings.ToLower(language)
	for _, s := range syntaxes() {
		if slices.Contains(s.names, language) {
			return Code{syntax: s}
		}
	}
	return Code{}
}

// Line returns the next line, coloured.
func (c *Code) Line(line string) string {
	if c.syntax == nil {
		return line
	}
	if c.syntax.diff {
		return Diff(line)
	}
	var b strings.Builder
	for i := 0; i < len(line); {
		n, paint := c.token(line, i)
		b.WriteString(paint.Paint(line[i : i+n]))
		i += n
	}
	return b.String()
}

// token returns the length and style of what starts at line[i].
func (c *Code) token(line string, i int) (int, style.Style) {
	rest := line[i:]
	if c.inside != nil {
		return c.finish(c.inside, rest, 0)
	}
	afterSpace := i == 0 || line[i-1] == ' '
	for k := range c.syntax.spans {
		if s := &c.syntax.spans[k]; strings.HasPrefix(rest, s.open) && (s.open != "#" || afterSpace) {
			return c.finish(s, rest, len(s.open))
		}
	}
	n := wordLength(rest)
	word := rest[:n]
	if c.syntax.anyCase {
		word = strings.ToLower(word)
	}
	switch {
	case n == 0:
		return 1, ""
	case word[0] >= '0' && word[0] <= '9':
		return n, style.Cyan
	case c.syntax.keywords[word] && (i == 0 || line[i-1] != '.' && line[i-1] != '-'):
		return n, style.Magenta
	case strings.HasPrefix(rest[n:], c.syntax.afterName):
		return n, style.Blue
	}
	return n, ""
}

// finish looks for the end of a span in rest, from an offset.
func (c *Code) finish(s *span, rest string, from int) (int, style.Style) {
	c.inside = nil
	if s.close == "" {
		return len(rest), s.style
	}
	for i := from; i < len(rest) && (s.longest == 0 || i <= s.longest); i++ {
		if strings.HasPrefix(rest[i:], s.close) {
			return i + len(s.close), s.style
		}
		if rest[i] == '\\' && s.escapes {
			i++
		}
	}
	if !s.multiline {
		return from, "" // an apostrophe, not a quote
	}
	c.inside = s
	return len(rest), s.style
}

// Words splits a line into words, operators, and the single characters between them.
func Words(line string) (words []string) {
	for line != "" {
		n := max(wordLength(line), len(line)-len(strings.TrimLeft(line, "<>=!&|+-:")), 1)
		words, line = append(words, line[:n]), line[n:]
	}
	return words
}

func wordLength(s string) (n int) {
	for n < len(s) && isWordByte(s[n]) {
		n++
	}
	return n
}

func isWordByte(b byte) bool {
	return b == '_' || b >= 0x80 || b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z'
}

// Diff colours a line of a patch by its sign.
func Diff(line string) string {
	switch {
	case strings.HasPrefix(line, "+"):
		return style.Green.Paint(line)
	case strings.HasPrefix(line, "-"):
		return style.Red.Paint(line)
	case strings.HasPrefix(line, "@@"):
		return style.Cyan.Paint(line)
	}
	return style.Dim.Paint(line)
}
