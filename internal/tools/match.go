package tools

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"pcop/internal/secret"
	"pcop/internal/text"
)

// A document is a file's text, in which edits look for their place.
type document struct {
	raw     string
	isUTF8  bool
	secrets *secret.Masker

	exact, loose *folded // made on first use
}

type span struct{ start, end int }

// find returns the one place where old, which has LF line ends, occurs. Only
// if it is nowhere exactly does it overlook trailing blanks and typography.
func (d *document) find(old string) (span, error) {
	if old == "" {
		return span{}, nil
	}
	if d.exact == nil {
		d.exact = fold(d.raw, false)
	}
	matches := d.exact.search(old, false)
	if len(matches) == 0 {
		if d.loose == nil {
			d.loose = fold(d.raw, true)
		}
		if needle := fold(old, true).text; strings.TrimSpace(needle) != "" {
			matches = d.loose.search(needle, strings.TrimRight(old, " \t") != old)
		}
	}
	switch len(matches) {
	case 0:
		return span{}, fmt.Errorf("oldText was not found.%s", d.nearest(old))
	case 1:
		return matches[0], nil
	}
	return span{}, fmt.Errorf("oldText occurs more than once; add a line around it that tells these apart:%s", d.places(matches))
}

// A folded is a text with some differences taken out, and the way back.
type folded struct {
	text string
	// For each byte of text, where in the original its character starts and
	// ends, or -1 inside one. They are nil if text is the original.
	starts, ends []int32
}

// fold takes out CRLF and, if loose, trailing blanks, Unicode forms and the
// styles of quotes, dashes and spaces. Every line feed stays.
func fold(raw string, loose bool) *folded {
	if !loose && !strings.Contains(raw, "\r\n") {
		return &folded{text: raw}
	}
	f := &folded{starts: make([]int32, 0, len(raw)), ends: make([]int32, 0, len(raw))}
	out := make([]byte, 0, len(raw))
	trim := func() {
		for loose && len(out) > 0 && (out[len(out)-1] == ' ' || out[len(out)-1] == '\t') {
			n := len(out) - 1
			out, f.starts, f.ends = out[:n], f.starts[:n], f.ends[:n]
		}
	}
	for i := 0; i < len(raw); {
		unit, size := raw[i:i+1], 1
		switch rest := raw[i:]; {
		case strings.HasPrefix(rest, "\r\n"):
			unit, size = "\n", 2
		case loose && unit != "\n" && (rest[0] >= utf8.RuneSelf || len(rest) > 1 && rest[1] >= utf8.RuneSelf):
			size = max(norm.NFKC.NextBoundaryInString(rest, true), 1)
			if n := strings.IndexAny(rest[:size], "\r\n"); n > 0 { // after a broken character
				size = n
			}
			if unit = rest[:size]; utf8.ValidString(unit) {
				unit = strings.Map(plainRune, norm.NFKC.String(unit))
			}
		}
		if unit == "\n" {
			trim()
		}
		for range len(unit) {
			f.starts, f.ends = append(f.starts, -1), append(f.ends, -1)
		}
		f.starts[len(out)] = int32(i)
		out, i = append(out, unit...), i+size
		f.ends[len(out)-1] = int32(i)
	}
	trim()
	f.text = string(out)
	return f
}

func plainRune(r rune) rune {
	switch r {
	case '‘', '’', '‚', '‛':
		return '\''
	case '“', '”', '„', '‟':
		return '"'
	case '‐', '‒', '–', '—', '―', '−':
		return '-'
	}
	return r
}

const mostMatches = 8

// search returns the first few places of needle in the original, overlapping
// ones too. With lineEnd, a match must end a line.
func (f *folded) search(needle string, lineEnd bool) (matches []span) {
	for from := 0; len(matches) < mostMatches; {
		i := strings.Index(f.text[from:], needle)
		if i < 0 {
			break
		}
		m := span{from + i, from + i + len(needle)}
		from = m.start + 1
		if lineEnd && m.end < len(f.text) && f.text[m.end] != '\n' {
			continue
		}
		if f.starts != nil {
			m = span{int(f.starts[m.start]), int(f.ends[m.end-1])}
		}
		if m.start >= 0 && m.end >= 0 {
			matches = append(matches, m)
		}
	}
	return matches
}

// lineEndAt returns the ending of the line at offset or, if it has none, the usual one.
func (d *document) lineEndAt(offset int) string {
	if i := strings.IndexByte(d.raw[offset:], '\n'); i >= 0 {
		return lineEnd(d.raw[max(offset+i-1, 0) : offset+i+1])
	}
	return lineEnd(d.raw)
}

func (d *document) lines() []string { return strings.Split(toLF(d.raw), "\n") }

func (d *document) quote(lines []string, from, to int) string {
	var out strings.Builder
	for i := max(from, 0); i < min(to, len(lines)); i++ {
		fmt.Fprintf(&out, "\n%d: %s", i+1, text.Head(strings.ToValidUTF8(d.secrets.Mask(lines[i]), "\uFFFD"), 200))
	}
	return out.String()
}

// places shows each match with the line before it.
func (d *document) places(matches []span) string {
	lines := d.lines()
	var out strings.Builder
	shown := 0
	for _, m := range matches {
		line := strings.Count(d.raw[:m.start], "\n")
		out.WriteString(d.quote(lines, max(line-1, shown), line+1))
		shown = line + 1
	}
	if len(matches) == mostMatches {
		out.WriteString("\n(and perhaps more)")
	}
	return out.String()
}

// nearest shows the lines that old was most likely meant to be: the run of as
// many lines that has most of its words, the rare ones counting more.
func (d *document) nearest(old string) string {
	const mostLines = 20
	words := func(s string) []string {
		return strings.FieldsFunc(s, func(r rune) bool { return r <= ' ' || strings.ContainsRune("\"'`()[]{}<>,.;:=", r) })
	}
	wanted := strings.Split(strings.Trim(old, "\n"), "\n")
	wanted = wanted[:min(len(wanted), mostLines)]
	rows := map[string][]int{} // of wanted, by word
	for row, line := range wanted {
		for _, word := range words(line) {
			if list := rows[word]; len(list) == 0 || list[len(list)-1] != row {
				rows[word] = append(list, row)
			}
		}
	}
	lines := d.lines()
	found := map[string][]int{} // line numbers, by word
	for i, line := range lines {
		for _, word := range words(line) {
			if rows[word] != nil {
				found[word] = append(found[word], i)
			}
		}
	}
	scores, best := make([]int, len(lines)), 0
	for word, where := range found {
		for _, i := range where {
			for _, row := range rows[word] {
				scores[max(i-row, 0)] += 1 + 1000/len(where)
			}
		}
	}
	for i, score := range scores {
		if score > scores[best] {
			best = i
		}
	}
	if scores[best] == 0 {
		return " Nothing in the file is like it; read the file again."
	}
	return " The nearest lines, to copy exactly without their numbers:" + d.quote(lines, best-1, best+len(wanted)+1)
}
