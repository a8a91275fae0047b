package doctor

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// ignoreMark on a line, or alone on the line before it, keeps the line from being checked.
const ignoreMark = "<!-- doctor: ignore -->"

// A line is one line of a prompt file.
type line struct {
	number  int
	text    string
	fenced  bool
	shell   bool // in a block of shell commands
	section int  // counts headings
}

// A mention is a name or a command, and where it stands.
type mention struct {
	text string
	line line
}

// A page is the lines of a prompt file that make claims, and the text of each section in lower case.
type page struct {
	lines    []line
	sections []string
}

func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

var (
	comment  = pattern(`(?s)<!--.*?-->`)
	codeSpan = pattern("`([^`]+)`")
	// A line that warns against a name does not claim that it exists.
	denial      = pattern(`(?i)\b(never|don't|do not|there is no|no longer|was removed|instead of)\b[^.;,]*$`)
	listItem    = pattern("^\\s*(?:[-*+|]|\\d+[.)])\\s+[*`]*(\\w+)[*`]*\\s*(?:$|[-:|(–—])")
	enumeration = pattern("(?:`\\w+`(?:,? and |,? or |, ?| ?/ ?| -> | → ))+`\\w+`")
)

func parsePage(content string) page {
	var (
		p        page
		section  strings.Builder
		fence    string
		language string
	)
	written := strings.Split(content, "\n")
	bare := comment().ReplaceAllStringFunc(content, func(c string) string { return strings.Repeat("\n", strings.Count(c, "\n")) })
	for i, text := range strings.Split(bare, "\n") {
		trimmed := strings.TrimSpace(text)
		switch {
		case fence != "" && strings.HasPrefix(trimmed, fence):
			fence = ""
			continue
		case fence == "" && (strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~")):
			language = strings.TrimLeft(trimmed, trimmed[:1])
			fence = trimmed[:len(trimmed)-len(language)]
			continue
		case fence == "" && strings.HasPrefix(trimmed, "#"):
			p.sections = append(p.sections, section.String())
			section.Reset()
		}
		section.WriteString(strings.ToLower(text) + "\n")
		if strings.Contains(written[i], ignoreMark) || (i > 0 && strings.TrimSpace(written[i-1]) == ignoreMark) {
			continue
		}
		shell := fence != "" && slices.Contains([]string{"", "sh", "bash", "shell", "zsh", "console"}, strings.ToLower(strings.TrimSpace(language)))
		p.lines = append(p.lines, line{i + 1, text, fence != "", shell, len(p.sections)})
	}
	p.sections = append(p.sections, section.String())
	return p
}

// find returns the first group of each match of re that the words before it do not deny.
func (p page) find(re *regexp.Regexp) []mention {
	const clause = 80
	var found []mention
	for _, l := range p.lines {
		for _, at := range re.FindAllStringSubmatchIndex(l.text, -1) {
			if !denial().MatchString(l.text[max(at[0]-clause, 0):at[0]]) {
				found = append(found, mention{l.text[at[2]:at[3]], l})
			}
		}
	}
	return found
}

// commands returns the code spans, and the lines of shell blocks.
func (p page) commands() []mention {
	found := slices.DeleteFunc(p.find(codeSpan()), func(m mention) bool { return m.line.fenced })
	for _, l := range p.lines {
		if l.shell {
			found = append(found, mention{strings.TrimPrefix(strings.TrimSpace(l.text), "$ "), l})
		}
	}
	return found
}

// series returns the names that stand together: `a`, `b` and `c` in a line, or those that start the items of a list.
func (p page) series() [][]mention {
	var all [][]mention
	var items []mention
	for _, l := range p.lines {
		for _, run := range enumeration().FindAllString(l.text, -1) {
			var names []mention
			for _, match := range codeSpan().FindAllStringSubmatch(run, -1) {
				names = append(names, mention{match[1], l})
			}
			all = append(all, names)
		}
		if match := listItem().FindStringSubmatch(l.text); match != nil {
			items = append(items, mention{match[1], l})
		} else if l.text == "" || l.text[0] == '#' {
			all, items = append(all, items), nil
		}
	}
	return append(all, items)
}

// strangers returns the unknown names of each series that is mostly known ones.
func (p page) strangers(known func(string) bool) []mention {
	var found []mention
	for _, names := range p.series() {
		unknown := slices.DeleteFunc(slices.Clone(names), func(m mention) bool { return known(m.text) })
		if kin := len(names) - len(unknown); kin >= 2 && kin >= len(unknown) {
			found = append(found, unknown...)
		}
	}
	return found
}
