package highlight

import (
	"strings"
	"testing"

	"pcop/internal/style"
)

func TestLine(t *testing.T) {
	marks := strings.NewReplacer(string(style.Magenta), "K<", string(style.Green), "S<", string(style.Dim), "C<",
		string(style.Cyan), "N<", string(style.Blue), "F<", string(style.Red), "R<", "\x1b[m", ">")
	for _, c := range []struct{ language, code, want string }{
		{"Go", `if f(x1, 2) { s = "a\"//" } // if`, `K<if> F<f>(x1, N<2>) { s = S<"a\"//"> } C<// if>`},
		{"go", "a /* b\nif */ go `\\\n` x.type", "a C</* b>\nC<if */> K<go> S<`\\>\nS<`> x.type"},
		{"py", "'''a\n'b''' # c", "S<'''a>\nS<'b'''> C<# c>"},
		{"rust", `&'a str, &'a u8, 'x'`, `&'a str, &'a u8, S<'x'>`},
		{"sh", "echo $# it's\ndone", "echo $# it's\nK<done>"},
		{"sql", "Select 1", "K<Select> N<1>"},
		{"diff", "-a\n+b", "R<-a>\nS<+b>"},
		{"klingon", "if 1", "if 1"},
	} {
		code, lines := New(c.language), strings.Split(c.code, "\n")
		for i := range lines {
			lines[i] = marks.Replace(code.Line(lines[i]))
		}
		if got := strings.Join(lines, "\n"); got != c.want {
			t.Errorf("%s: got %s, want %s", c.language, got, c.want)
		}
	}
}
