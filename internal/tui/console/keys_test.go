package console

import (
	"slices"
	"strings"
	"testing"
)

func TestKeysAreTheSameHoweverTheyArrive(t *testing.T) {
	for input, want := range map[string]string{
		"aB 日\r\n\t\x7f":                             "aB 日<enter><ctrl+j><tab><backspace>",
		"\x1b[A\x1bOB\x1b[1;5D\x1b[Z\x1b[5~\x1b":     "<up><down><ctrl+left><shift+tab><pgup><esc>",
		"\x1b\r\x1bb\x1b[1;3A\x1f\x1d":               "<alt+enter><alt+b><alt+up><ctrl+_><ctrl+]>",
		"\x1b[13;2u\x1b[27;2;13~\x1b[99;69u\x1b\x1b": "<shift+enter><shift+enter><ctrl+c><esc><esc>",
		"\x1b[200~a\r\nb\r\x1b[A\x03\x1b[201~\r":     "(a\nb\n\x1b[A\x03)<enter>",
		"\x1b[200~never closed":                      "(never closed)",
		"\x1b[?62;4c\xffx":                           "x",
	} {
		for size := 1; size <= len(input); size++ {
			var d decoder
			var keys []Key
			for chunk := range slices.Chunk([]byte(input), size) {
				keys = append(keys, d.decode(chunk, false)...)
			}
			var got strings.Builder
			for _, key := range append(keys, d.decode(nil, true)...) {
				switch key.Name {
				case Typed:
					got.WriteString(key.Text)
				case Pasted:
					got.WriteString("(" + key.Text + ")")
				default:
					got.WriteString("<" + key.Name + ">")
				}
			}
			if got.String() != want {
				t.Fatalf("%q by %d: got %q, want %q", input, size, got.String(), want)
			}
		}
	}
}
