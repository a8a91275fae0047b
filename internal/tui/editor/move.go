package editor

import (
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

const pageRows = 10

func (e *Editor) move(key string) {
	switch key {
	case "left", "ctrl+b":
		e.cursor = e.previous()
	case "right", "ctrl+f":
		e.cursor = e.next()
	case "alt+left", "ctrl+left", "alt+b":
		e.cursor = e.wordStart()
	case "alt+right", "ctrl+right", "alt+f":
		e.cursor = e.wordEnd()
	case "home", "ctrl+a":
		e.cursor = e.lineStart()
	case "end", "ctrl+e":
		e.cursor = e.lineEnd()
	case "up":
		if !e.climb(-1) {
			e.recall(e.back + 1)
		}
	case "down":
		if !e.climb(1) {
			e.recall(e.back - 1)
		}
	case "pgup", "ctrl+pgup":
		e.climb(-pageRows)
	case "pgdown", "ctrl+pgdown":
		e.climb(pageRows)
	case "ctrl+]":
		e.jump = 1
	case "ctrl+alt+]":
		e.jump = -1
	}
}

// cluster returns the first character of s as people count them.
func cluster(s string) (string, int) { return ansi.FirstGraphemeCluster(s, ansi.GraphemeWidth) }

func (e *Editor) next() int {
	if e.cursor == len(e.text) {
		return e.cursor
	}
	c, _ := cluster(e.text[e.cursor:])
	return e.cursor + len(c)
}

func (e *Editor) previous() int {
	for i := e.lineStart(); i < e.cursor; {
		c, _ := cluster(e.text[i:])
		if i+len(c) >= e.cursor {
			return i
		}
		i += len(c)
	}
	return max(e.cursor-1, 0)
}

func (e *Editor) lineStart() int { return strings.LastIndexByte(e.Before(), '\n') + 1 }

func (e *Editor) lineEnd() int {
	line, _, _ := strings.Cut(e.text[e.cursor:], "\n")
	return e.cursor + len(line)
}

func isWord(r rune) bool {
	return r == '_' || unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark)
}
func isSign(r rune) bool { return !isWord(r) && !unicode.IsSpace(r) }

// skipWord trims white space, and then a word or a run of other signs.
func skipWord(s string, trim func(string, func(rune) bool) string) string {
	s = trim(s, unicode.IsSpace)
	if rest := trim(s, isWord); rest != s {
		return rest
	}
	return trim(s, isSign)
}

func (e *Editor) wordStart() int { return len(skipWord(e.Before(), strings.TrimRightFunc)) }
func (e *Editor) wordEnd() int {
	return len(e.text) - len(skipWord(e.text[e.cursor:], strings.TrimLeftFunc))
}

func (e *Editor) jumpTo(char string, direction int) {
	if direction < 0 {
		if i := strings.LastIndex(e.Before(), char); i >= 0 {
			e.cursor = i
		}
	} else if i := strings.Index(e.text[e.next():], char); i >= 0 {
		e.cursor = e.next() + i
	}
}

// climb moves by rows of the screen, and reports whether there was one to move to.
func (e *Editor) climb(by int) bool {
	rows := e.layout()
	at := e.locate(rows)
	to := min(max(at.Row+by, 0), len(rows)-1)
	if to == at.Row {
		return false
	}
	col := 0
	for _, c := range rows[to] {
		e.cursor = c.offset
		if col += c.width; col > at.Col {
			break
		}
	}
	return true
}

func (e *Editor) recall(back int) {
	if back < 0 || back > len(e.history) {
		return
	}
	if e.back == 0 {
		e.draft = e.state
	}
	if e.back, e.state = back, e.draft; back > 0 {
		s := e.inline(e.history[len(e.history)-back])
		e.state = state{s, len(s)}
	}
}
