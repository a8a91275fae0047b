package editor

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"pcop/internal/style"
	"pcop/internal/tui/console"
)

func TestKeys(t *testing.T) {
	for _, c := range []struct{ start, keys, want string }{
		{"a 👩‍👩‍👧", "backspace", "a |"},
		{"one two.three", "alt+b ctrl+w", "one two|three"},
		{"one two three", "ctrl+w ctrl+w home ctrl+y", "two three|one "},
		{"one two", "ctrl+w left ctrl+w ctrl+y alt+y", "two| "},
		{"one\ntwo", "home ctrl+u", "one|two"},
		{"one\ntwo", "up ctrl+k ctrl+k ctrl+- ctrl+-", "one|\ntwo"},
		{"日本語\nabcd", "up", "日本|語\nabcd"},
		{"draft", "up up up", "older|"},
		{"draft", "up up down down down", "draft|"},
	} {
		var e Editor
		e.Remember("older")
		e.Remember("newer")
		e.Set(c.start)
		e.View(40, 5)
		for key := range strings.FieldsSeq(c.keys) {
			e.Press(console.Key{Name: key})
		}
		if got := e.Before() + "|" + e.text[e.cursor:]; got != c.want {
			t.Errorf("%q, %s: got %q, want %q", c.start, c.keys, got, c.want)
		}
	}
}

func TestAnyKeysLeaveASoundView(t *testing.T) {
	names := strings.Fields("left right up down home end alt+b alt+f backspace delete ctrl+w alt+d ctrl+u ctrl+k ctrl+y alt+y ctrl+- ctrl+j ctrl+] ctrl+alt+] pgup")
	texts := []string{"word ", "x", "日本", "\t", "e\u0301", "\u0301", "👍🏽", "\x1b[2J", "\xff", "\U00100000", strings.Repeat("long\n", 20), strings.Repeat("w", 30)}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var e Editor
		e.Remember("an\x07entry")
		width := 10 + random.IntN(30)
		for range 60 {
			key := console.Key{Name: names[random.IntN(len(names))]}
			if random.IntN(3) == 0 {
				key = console.Key{Name: []string{console.Typed, console.Pasted}[random.IntN(2)], Text: texts[random.IntN(len(texts))]}
			}
			before := e.Text()
			if e.Press(key); key.Name == console.Pasted && (len(e.Text()) != len(before)+len(key.Text) || !strings.Contains(e.Text(), key.Text)) {
				t.Fatalf("pasting %q into %q gave %q", key.Text, before, e.Text())
			}
			lines, at := e.View(width, 4)
			if len(lines) > 4 || at.Row < 0 || at.Row >= len(lines) || at.Col >= width || !utf8.ValidString(e.Before()) {
				t.Fatalf("%q: the cursor is at %v in %q", e.text, at, lines)
			}
			for _, line := range lines {
				if style.Width(line) >= width || strings.Contains(line, "\x1b[2J") {
					t.Fatalf("%q at %d: bad line %q", e.text, width, line)
				}
			}
		}
	}
}
