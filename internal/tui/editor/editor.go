// Package editor is a text box of several lines, with Pi's keys. It does no I/O.
package editor

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"pcop/internal/text"
	"pcop/internal/tui/console"
)

const (
	// A paste above either limit shows as a label.
	pasteLines, pasteBytes = 10, 1000
	// maxInline is the most text that is laid out for each key; more becomes a label too.
	maxInline = 32 << 10
	// firstLabel is the private-use character that stands for the first paste. As
	// one character, a label moves, deletes and comes back like any other.
	firstLabel = '\U00100000'
	maxUndo    = 200
)

type state struct {
	text   string
	cursor int // in bytes
}

// An Editor holds a text and a cursor. The zero Editor is empty and ready to use.
type Editor struct {
	// Secret draws a dot for each character.
	Secret bool

	state
	pastes []string
	width  int // of the last view

	undo    []state
	killed  []string // newest last
	last    action
	jump    int // the direction in which to look for the next character typed, if any
	history []string
	back    int   // how many entries back in the history the text is from
	draft   state // what was there before
}

// An action is a kind of edit that the next one may continue.
type action int

const (
	other action = iota
	typing
	killing
	yanking
)

// Text returns the text, with each paste in place of its label.
func (e *Editor) Text() string {
	var b strings.Builder
	for _, r := range e.text {
		if paste, ok := e.paste(r); ok {
			b.WriteString(paste)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Empty reports whether there is no text.
func (e *Editor) Empty() bool { return e.text == "" }

// Before returns what stands before the cursor.
func (e *Editor) Before() string { return e.text[:e.cursor] }

// Set replaces the text. Undo brings the old one back.
func (e *Editor) Set(s string) {
	e.replace(0, len(e.text), e.inline(s))
	e.last = other
}

// Complete replaces the n bytes before the cursor.
func (e *Editor) Complete(n int, s string) {
	e.replace(e.cursor-n, e.cursor, e.inline(s))
	e.last = other
}

// Remember adds an entry to the history.
func (e *Editor) Remember(s string) {
	if n := len(e.history); s != "" && (n == 0 || e.history[n-1] != s) {
		e.history = append(e.history, s)
	}
}

// Browsing reports whether the text is an unchanged entry of the history.
func (e *Editor) Browsing() bool { return e.back > 0 }

// Press applies a key. It ignores those that it does not know.
func (e *Editor) Press(key console.Key) {
	last, jump := e.last, e.jump
	e.last, e.jump = other, 0
	switch key.Name {
	case console.Typed:
		e.typed(key.Text, last, jump)
	case console.Pasted:
		e.pasted(key.Text)
	case "shift+enter", "ctrl+j":
		e.replace(e.cursor, e.cursor, "\n")
	case "backspace", "shift+backspace", "ctrl+h":
		e.replace(e.previous(), e.cursor, "")
	case "delete", "shift+delete", "ctrl+d":
		e.replace(e.cursor, e.next(), "")
	case "ctrl+w", "alt+backspace":
		e.kill(e.wordStart(), e.cursor, last)
	case "alt+d", "alt+delete":
		e.kill(e.cursor, e.wordEnd(), last)
	case "ctrl+u":
		e.kill(min(e.lineStart(), e.previous()), e.cursor, last)
	case "ctrl+k":
		e.kill(e.cursor, max(e.lineEnd(), e.next()), last)
	case "ctrl+y":
		e.yank(0)
	case "alt+y":
		if n := len(e.killed); last == yanking {
			newest := e.killed[n-1]
			e.killed = slices.Insert(e.killed[:n-1], 0, newest)
			e.yank(len(newest))
		}
	case "ctrl+-", "ctrl+_":
		if n := len(e.undo); n > 0 {
			e.state, e.undo = e.undo[n-1], e.undo[:n-1]
		}
	default:
		e.move(key.Name)
	}
}

func (e *Editor) typed(s string, last action, jump int) {
	if jump != 0 {
		_, n := utf8.DecodeRuneInString(s)
		e.jumpTo(s[:n], jump)
		s = s[n:]
	}
	if s == "" {
		return
	}
	e.replace(e.cursor, e.cursor, e.inline(s))
	if last == typing && s != " " && len(e.undo) > 1 { // a word is undone as one
		e.undo = e.undo[:len(e.undo)-1]
	}
	e.last = typing
}

func (e *Editor) pasted(s string) {
	if len(s) > pasteBytes || strings.Count(s, "\n") > pasteLines {
		e.replace(e.cursor, e.cursor, e.label(s))
	} else {
		e.replace(e.cursor, e.cursor, e.inline(s))
	}
}

func (e *Editor) replace(from, to int, s string) {
	if from == to && s == "" {
		return
	}
	e.undo = append(e.undo[max(len(e.undo)-maxUndo, 0):], e.state)
	e.text, e.cursor, e.back = e.text[:from]+s+e.text[to:], from+len(s), 0
}

// kill cuts text for [Editor.yank]. Cuts in a row add up.
func (e *Editor) kill(from, to int, last action) {
	cut, newest := e.text[from:to], len(e.killed)-1
	switch {
	case cut == "":
		return
	case last != killing:
		e.killed = append(e.killed, cut)
	case from < e.cursor:
		e.killed[newest] = cut + e.killed[newest]
	default:
		e.killed[newest] += cut
	}
	e.replace(from, to, "")
	e.last = killing
}

// yank puts the newest cut in place of the n bytes before the cursor.
func (e *Editor) yank(n int) {
	if len(e.killed) > 0 {
		e.replace(e.cursor-n, e.cursor, e.killed[len(e.killed)-1])
		e.last = yanking
	}
}

// inline returns s, or a label for it if it is too long or not safe to draw.
func (e *Editor) inline(s string) string {
	unsafe := func(r rune) bool {
		return r >= firstLabel || r == utf8.RuneError || unicode.IsControl(r) && r != '\n' && r != '\t'
	}
	if len(s) > maxInline || strings.ContainsFunc(s, unsafe) {
		return e.label(s)
	}
	return s
}

func (e *Editor) label(s string) string {
	i := slices.Index(e.pastes, s)
	if i < 0 {
		i, e.pastes = len(e.pastes), append(e.pastes, s)
	}
	return string(firstLabel + rune(i))
}

func (e *Editor) paste(r rune) (string, bool) {
	if r < firstLabel {
		return "", false
	}
	return e.pastes[r-firstLabel], true
}

func describe(paste string) string {
	return fmt.Sprintf("[pasted %s, %s]", text.Count(strings.Count(strings.TrimSuffix(paste, "\n"), "\n")+1, "line"), text.Size(len(paste)))
}
