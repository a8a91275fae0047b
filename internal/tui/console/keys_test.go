package console

import (
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

var spellings = map[string]string{
	"aB 日\r\n\t\x7f":                             "aB 日<enter><ctrl+j><tab><backspace>",
	"\x1b[A\x1bOB\x1b[1;5D\x1b[Z\x1b[5~\x1b":     "<up><down><ctrl+left><shift+tab><pgup><esc>",
	"\x1b\r\x1bb\x1b[1;3A\x1f\x1d":               "<alt+enter><alt+b><alt+up><ctrl+_><ctrl+]>",
	"\x1b[13;2u\x1b[27;2;13~\x1b[99;69u\x1b\x1b": "<shift+enter><shift+enter><ctrl+c><esc><esc>",
	"\x1b[200~a\r\nb\r\x1b[A\x03\x1b[201~\r":     "(a\nb\n\x1b[A\x03)<enter>",
	"\x1b[200~never closed":                      "(never closed)",
	"\x9bM.ab\x9dc\x1b\x9bb":                     "M.abc<alt+b>",
	"\x1b[?62;4c\xffx":                           "x",
}

// spell gives a decoder some input in pieces of a size, and writes out the keys.
func spell(d *decoder, input string, size int) string {
	var keys []Key
	for chunk := range slices.Chunk([]byte(input), size) {
		keys = append(keys, d.decode(chunk, false)...)
	}
	var b strings.Builder
	for _, key := range append(keys, d.decode(nil, true)...) {
		switch key.Name {
		case Typed:
			b.WriteString(key.Text)
		case Pasted:
			b.WriteString("(" + key.Text + ")")
		default:
			b.WriteString("<" + key.Name + ">")
		}
	}
	return b.String()
}

func TestKeysAreTheSameHoweverTheyArrive(t *testing.T) {
	for input, want := range spellings {
		for size := 1; size <= len(input); size++ {
			if got := spell(new(decoder), input, size); got != want {
				t.Fatalf("%q by %d: got %q, want %q", input, size, got, want)
			}
		}
	}
}

// FuzzDecoder checks that no input leaves the decoder stuck, and that any input comes whole through a paste.
func FuzzDecoder(f *testing.F) {
	for input := range spellings {
		f.Add(input, uint8(0))
	}
	f.Fuzz(func(t *testing.T, input string, size uint8) {
		var d decoder
		spell(&d, input, int(size)+1)
		pasted, _, _ := strings.Cut(input, ansi.BracketedPasteEnd)
		got := spell(&d, ansi.BracketedPasteStart+pasted+ansi.BracketedPasteEnd+"\r", int(size)+1)
		if want := "(" + strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(pasted) + ")<enter>"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
