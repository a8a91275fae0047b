package markdown

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"pcop/internal/style"
)

func TestRender(t *testing.T) {
	for source, want := range map[string]string{
		"# A\ntext\n\n\n\nmore":                    "A\n\ntext\n\nmore",
		"a_b \\* &amp; <b> [x](http://y) `*z*`":    "a_b * & <b> x\n(http://y) *z*",
		"Steps:\n1. one\n   - in\n2. two\n\nafter": "Steps:\n\n1. one\n   • in\n2. two\n\nafter",
		"- a\n\n- [x] b\n\n  c":                    "• a\n\n• [x] b\n\n      c",
		"````md\n```\n\n\tx\n````\nafter":          "┌─ md\n```\n\n    x\n└─\n\nafter",
		"```go\nnever closed":                      "┌─ go\nnever closed\n└─",
		"- a\n  ```\n  x\n\n  y\n  ```\n- b":       "• a\n  ┌─\n  x\n\n  y\n  └─\n• b",
		"> a\r\n> b\r\n":                           "│ a\n│ b",
		"see [a][1]\n\n[1]: http://x":              "see [a][1]\n\n[1]: http://x",
		"|a|n|\n|-|-:|\n|日本|10|\n||2|":             "a      n\n────  ──\n日本  10\n       2",

		"|first name|second name|\n|-|-|\n|some words|other words|": "first name: some\nwords\nsecond name: other\nwords",
	} {
		if got := ansi.Strip(strings.Join(Render(source, 20), "\n")); got != want {
			t.Errorf("%q:\n%s\nwant:\n%s", source, got, want)
		}
	}
}

func TestChunksChangeNothingAndLinesFit(t *testing.T) {
	pieces := []string{
		"\n", "\n", "\n\n", " ", " ", "  ", "- ", "1. ", "> ", "# ", "**", "*", "`", "```", "|", "\n|-|-|\n", "word", "a-long-hyphenated-word",
		"日本語", "👩‍👩‍👧", "é", "\x1b[2J", "\x1b]0;x\a", "&#27;[2J", "\t", "[a](b)", "<div>", "\r",
		"&#10;", "&#9;", "\xc2", "\x9b", "~~~", "[a]: ", "![", "](", ")", "<a:", ">", "[ ] ", "\\", "\n  ```", "\n===\n", "\u0301",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var source strings.Builder
		for range random.IntN(40) {
			source.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkStream(t, source.String(), 20+random.IntN(30), 1+random.IntN(20))
	}
}

func FuzzStream(f *testing.F) {
	for _, unit := range shapes() {
		f.Add(unit+unit, uint8(0), uint8(2))
	}
	f.Add("> 1. [a](b) <i>\n>    ~~~\n\n# &#27;\n[x]: y", uint8(20), uint8(0))
	f.Fuzz(func(t *testing.T, source string, width, size uint8) {
		checkStream(t, source, 20+int(width), 1+int(size))
	})
}

var styles = regexp.MustCompile(`\x1b\[\d*m`)

// checkStream draws a text that arrives in pieces of a size.
func checkStream(t *testing.T, source string, width, size int) {
	t.Helper()
	var s Stream
	var got []string
	for chunk := range slices.Chunk([]byte(source), size) {
		got = append(got, s.Write(string(chunk), width)...)
		for _, line := range s.Preview(width) {
			if style.Width(line) > width {
				t.Fatalf("%q at %d: the preview's %q is too wide", source, width, line)
			}
		}
	}
	got = append(got, s.Close(width)...)
	if want := Render(source, width); !slices.Equal(got, want) {
		t.Fatalf("%q:\n%q\nwant %q", source, got, want)
	}
	for _, line := range got {
		if strings.ContainsFunc(styles.ReplaceAllString(line, ""), unicode.IsControl) {
			t.Fatalf("%q: a control code got through in %q", source, line)
		}
	}
}

func shapes() map[string]string {
	return map[string]string{
		"paragraphs": "Some **words** in a `paragraph`.\n\n", "list": "- an item of a list\n", "one paragraph": "a line of text\n",
		"one line": "words without end ", "code": "```go\nx := f(1) // c\n", "table": "|a|b|\n|-|-|\n",
	}
}

func TestPreviewStaysSmall(t *testing.T) {
	for name, unit := range shapes() {
		var s Stream
		s.Write(strings.Repeat(unit, 20*previewBytes/len(unit)), 80)
		if size := len(ansi.Strip(strings.Join(s.Preview(80), "\n"))); size > 2*previewBytes {
			t.Errorf("%s: each frame would draw %d bytes", name, size)
		}
	}
}

// BenchmarkStream draws a frame for each kilobyte.
func BenchmarkStream(b *testing.B) {
	for name, unit := range shapes() {
		for _, kb := range []int{100, 1000} {
			source := []byte(strings.Repeat(unit, kb<<10/len(unit)))
			b.Run(fmt.Sprint(name, "/", kb, "KB"), func(b *testing.B) {
				for b.Loop() {
					var s Stream
					for chunk := range slices.Chunk(source, 1<<10) {
						s.Write(string(chunk), 100)
						s.Preview(100)
					}
					s.Close(100)
				}
			})
		}
	}
}
