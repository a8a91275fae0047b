package tools

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

func edits(pairs ...string) args {
	var list []edit
	for i := 0; i < len(pairs); i += 2 {
		list = append(list, edit{pairs[i], pairs[i+1]})
	}
	return args{"path": "f", "edits": list}
}

func TestEditChangesOnlyItsSpan(t *testing.T) {
	for _, c := range []struct{ file, old, text, want string }{
		{bom + "a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", bom + "a\r\nx\r\ny\r\nc\r\n"},
		{"a\r\nb\nc\nd\r\ne\r\nf\r\n", "b\nc\nd\n", "b\nC\nd\n", "a\r\nb\nC\nd\r\ne\r\nf\r\n"},
		{"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		{"a\nb\n", "a\r\nb", "a\r\nc", "a\nc\n"},
		{"caf\xe9\nx=1\n\x93", "x=1", "x=2", "caf\xe9\nx=2\n\x93"},
		{"keep  \na  \nb\t\nc \n", "a\nb\nc", "a\nB\nc", "keep  \na  \nB\nc \n"},
		{"‘k’\nsay(“hi”) – x\n", `say("hi") - x`, "y", "‘k’\ny\n"},
		{"ﬁ cafe\u0301 z", "café", "tea", "ﬁ tea z"},
		{"a\u00a0b\n", "a b  ", "c", "c\n"},
		{"'a' ‘a’", "'a'", "b", "b ‘a’"},
		{"a $1", "a", "$& $1", "$& $1 $1"},
		{"", "", "new", "new"},
	} {
		b := newBench(t, "f", c.file)
		b.ok("edit", edits(c.old, c.text))
		b.holds("f", c.want)
	}
}

func TestFailedEditChangesNothing(t *testing.T) {
	const source = "func a() {\n\treturn 1\n}\n\nfunc b() {\n\treturn 1\n}\n\nfunc total(items []int) {\n\tsum := 0\n}\n"
	for _, c := range []struct {
		file string
		args args
		want string
	}{
		{source, edits("func total(items []int) {\n    sum := 0", "x"), "9: func total(items []int) {\n10: \tsum := 0"},
		{source, edits("return 1", "x"), "1: func a() {\n2: \treturn 1\n5: func b() {\n6: \treturn 1"},
		{source, edits("func a", "func c", "zebra", "x"), "edits[1]: oldText was not found"},
		{source, edits("func b()", "x", "b() {", "y"), "edits[0] and edits[1] overlap"},
		{source, edits("func a", "func a"), "leave it as it is"},
		{source, edits("", "x"), "oldText is empty"},
		{source, args{"path": "f", "edits": []edit{}}, "edits is empty"},
		{source, args{"path": "f", "oldText": "func a"}, "newText"},
		{source, args{"path": "g", "oldText": "a", "newText": "b"}, "does not exist"},
		{source, edits(source, "func c() {}\n// ... rest of the code ...\n"), "stands in for"},
		{"aaa", edits("aa", "b"), "more than once"},
		{"‘a’ ‛a’", edits("'a'", "b"), "more than once"},
		{"ﬁx", edits("ix", "b"), "not found"},
		{"foobar", edits("foo ", "b"), "not found"},
		{"caf\xe9", edits("caf\uFFFD", "tea"), "not UTF-8"},
		{"caf\xe9", edits("caf", "thé"), "not UTF-8"},
		{"\xff\xfea\x00", edits("a", "b"), "UTF-16"},
		{"KEY = " + testKey, edits("KEY: 1", "b"), "1: KEY = [masked-key-"},
	} {
		b := newBench(t, "f", c.file)
		b.fails("edit", c.args, c.want)
		b.holds("f", c.file)
	}
}

func TestEditAcceptsHarmlessSlips(t *testing.T) {
	one := args{"oldText": "a", "newText": "b"}
	for _, a := range []args{
		{"path": "f", "edits": one},
		{"path": "f", "edits": `[{"oldText":"a","newText":"b"}]`},
		{"path": "f", "oldText": "a", "newText": "b", "why": "because"},
		{"file_path": "f", "old_string": "a", "new_string": "b"},
	} {
		b := newBench(t, "f", "a")
		b.ok("edit", a)
		b.holds("f", "b")
	}
}

func TestEditDetails(t *testing.T) {
	b := newBench(t, "f", numbered(30))
	var d details
	b.must(json.Unmarshal(b.ok("edit", edits("line 7\n", "seven\nmore\n", "line 10\n", "", "line 25\n", "x\ny\n")).Details, &d))
	for _, want := range []string{"    ...\n  3 line 3\n", "- 7 line 7\n+ 7 seven\n+ 8 more\n  8 line 8\n", "-25 line 25\n+25 x\n+26 y\n"} {
		if !strings.Contains(d.Diff, want) || d.FirstChangedLine != 7 || !strings.Contains(d.Patch, "@@ -21,9 +21,10 @@") {
			t.Fatalf("no %q in %+v", want, d)
		}
	}
}

func TestConversationsTakeTurnsOnAFile(t *testing.T) {
	b := newBench(t, "f", numbered(20))
	var all sync.WaitGroup
	for i := range 20 {
		all.Go(func() { bench{t, New(b.opts)}.ok("edit", edits(fmt.Sprintf("line %d\n", i+1), "done\n")) })
	}
	all.Wait()
	b.holds("f", strings.Repeat("done\n", 20))
}

// Replacing one line, alone or by a whole rewrite, leaves every other byte.
func TestRandomFilesKeepTheirOtherBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(list ...string) string { return list[random.IntN(len(list))] }
	for range 1000 {
		lines := make([]string, 3+random.IntN(8))
		for i := range lines {
			lines[i] = fmt.Sprintf("<%d>", i) + pick("", "“q”", "e\u0301", "ﬁ", "\rx") + pick("", " ", "\t") + pick("\n", "\r\n")
		}
		i := 1 + random.IntN(len(lines)-2)
		mark := pick("", bom)
		file := mark + strings.Join(lines, "")
		want := strings.Replace(file, lines[i], "new"+lineEnd(lines[i]), 1)
		seen := toLF
		if random.IntN(2) == 0 {
			seen = func(s string) string { return fold(s, true).text }
		}
		e := edit{seen(strings.Join(lines[i-1:i+2], "")), seen(lines[i-1]) + "new\n" + seen(lines[i+1])}
		if got, err := applyEdits(file, []edit{e}, nil); got != want {
			t.Fatalf("edit of %q by %q: %q, %v", file, e, got, err)
		}
		if got, err := rewrite(file, toLF(strings.TrimPrefix(want, bom))); got != want {
			t.Fatalf("rewrite of %q: %q, %v", file, got, err)
		}
	}
}

func FuzzEdit(f *testing.F) {
	f.Add("a \r\n“b”\n\xe9\n", "a\n\"b\"", "c\n")
	f.Add("e\u0301\r\r\nﬁ \n", "é\r\r\nfi\n ", "")
	f.Fuzz(func(t *testing.T, file, old, text string) {
		if !utf8.ValidString(old) || !utf8.ValidString(text) {
			t.Skip("arguments come from JSON")
		}
		got, err := applyEdits(file, []edit{{old, text}}, nil)
		if err == nil && utf8.ValidString(file) && !utf8.ValidString(got) {
			t.Errorf("the edit broke a character: %q", got)
		}
		if got, err := rewrite(file, toLF(file)); err == nil && got != file && !strings.Contains(file, "\r\r") && !strings.Contains(file, bom) {
			t.Errorf("a rewrite with the same text gave %q", got)
		}
	})
}
