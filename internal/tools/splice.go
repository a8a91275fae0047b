package tools

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff"

	"pcop/internal/text"
)

const bom = "\uFEFF"

func toLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// lineEnd returns the line ending that most of content has.
func lineEnd(content string) string {
	if 2*strings.Count(content, "\r\n") > strings.Count(content, "\n") {
		return "\r\n"
	}
	return "\n"
}

// splice returns what raw becomes when a model, which knows it as before,
// turns it into after. Lines that the model kept keep their bytes, and its
// own end in eol. Both texts have LF ends, and before has as many as raw.
func splice(raw, before, after, eol string) string {
	if raw == before && eol == "\n" {
		return after
	}
	lines := strings.SplitAfter(raw, "\n")
	var out strings.Builder
	out.Grow(len(after) + len(lines))
	done := 0 // bytes of before
	take := func(upTo int) (taken []string) {
		n := lineCount(before[done:upTo])
		taken, lines, done = lines[:n], lines[n:], upTo
		return taken
	}
	for _, e := range udiff.Lines(before, after) {
		out.WriteString(strings.Join(take(e.Start), ""))
		replaced, end := take(e.End), eol
		if len(replaced) > 0 && strings.HasSuffix(replaced[0], "\n") {
			end = lineEnd(replaced[0])
		}
		out.WriteString(strings.ReplaceAll(e.New, "\n", end))
	}
	out.WriteString(strings.Join(take(len(before)), ""))
	return out.String()
}

var placeholderPattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		comment = `(?://|#|/\*|<!--|--|;|\{/\*|\[|\(|\.\.\.|…)`
		dots    = `(?:\.\.\.|…)`
		what    = `(?:rest|remainder|remaining|existing|previous|original|other|everything else)\b`
		kept    = `(?:unchanged|the same|as before|as is|omitted|goes here)`
	)
	return regexp.MustCompile(`(?im)^[ \t]*` + comment + `[ \t(\[]*(?:` +
		dots + `[ \t(\[]*(?:the |keep )?` + what + `|` +
		`(?:the |keep |all )?` + what + `.{0,50}(?:` + kept + `|` + dots + `)[ \t.…)\]*/}>-]*$|` +
		`rest of (?:the )?(?:file|code)\W*$).*`)
})

// checkPlaceholder refuses a comment such as "... rest unchanged ..." that
// stands where the model left text out.
func checkPlaceholder(before, after string) error {
	if lineCount(after) >= lineCount(before) {
		return nil
	}
	for _, line := range placeholderPattern().FindAllString(after, -1) {
		if line = strings.TrimSpace(line); !strings.Contains(before, line) {
			return fmt.Errorf("%q stands in for text that would be lost; write all of it, or edit only what changes", text.Line(line, 100))
		}
	}
	return nil
}
