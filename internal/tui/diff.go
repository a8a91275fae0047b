package tui

import (
	"slices"
	"strings"

	"pcop/internal/style"
	"pcop/internal/text"
	"pcop/internal/tui/highlight"
)

// diff draws an edit, whose lines each have a sign, a number and a text.
func (v view) diff(diff string) (rows []string) {
	lines := strings.Split(v.clean(diff), "\n")
	if !v.whole {
		lines = nearChanges(lines)
	}
	hidden := 0
	if !v.whole && len(lines) > diffRows+1 {
		lines, hidden = lines[:diffRows], len(lines)-diffRows
	}
	markChanges(lines)
	for _, line := range lines {
		if line = highlight.Diff(line); !v.whole {
			line = style.Fit(line, 3*(v.width-2))
		}
		rows = append(rows, style.Break(line, v.width-2)...)
	}
	if hidden > 0 {
		rows = append(rows, foldNote(text.Count(hidden, "more line")))
	}
	return rows
}

// nearChanges leaves out the lines that are not next to a change.
func nearChanges(lines []string) (kept []string) {
	changed := func(i int) bool { return i >= 0 && i < len(lines) && lines[i] != "" && lines[i][0] != ' ' }
	last := -1
	for i, line := range lines {
		if !changed(i-1) && !changed(i) && !changed(i+1) {
			continue
		}
		if last >= 0 && last < i-1 {
			kept = append(kept, "  …")
		}
		kept, last = append(kept, line), i
	}
	return kept
}

// markChanges points out what differs, wherever some lines replace as many others.
func markChanges(lines []string) {
	run := func(from int, sign string) (n int) {
		for from+n < len(lines) && strings.HasPrefix(lines[from+n], sign) {
			n++
		}
		return n
	}
	for i := 0; i < len(lines); {
		n := run(i, "-")
		if n > 0 && n == run(i+n, "+") {
			for k := i; k < i+n; k++ {
				lines[k], lines[k+n] = markWords(lines[k], lines[k+n])
			}
		}
		i += max(n, 1)
	}
}

// markWords marks the words between the start and the end that two lines share, unless that is most of them.
func markWords(before, after string) (string, string) {
	split := func(line string) (gutter string, words []string) {
		rest := strings.TrimLeft(strings.TrimLeft(line[1:], " "), "0123456789")
		return strings.TrimSuffix(line, rest), highlight.Words(rest)
	}
	gutterA, a := split(before)
	gutterB, b := split(after)
	start, end, most := 0, 0, min(len(a), len(b))
	for start < most && a[start] == b[start] {
		start++
	}
	for start+end < most && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	size := func(words ...[]string) int { return len(strings.TrimSpace(strings.Join(slices.Concat(words...), ""))) }
	if 2*size(b[:start], b[len(b)-end:]) < max(size(a), size(b)) {
		return before, after
	}
	mark := func(words []string) string {
		to := len(words) - end
		return strings.Join(words[:start], "") + style.Reverse.Paint(strings.Join(words[start:to], "")) + strings.Join(words[to:], "")
	}
	return gutterA + mark(a), gutterB + mark(b)
}
