package prompt

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// A Template is one of Pi's prompt templates: text that /name stands for.
type Template struct {
	Name         string
	Description  string
	ArgumentHint string
	Text         string
	Source       SourceInfo
}

func (l *loader) loadTemplates() []Template {
	var templates []Template
	read, names := map[string]bool{}, map[string]string{}
	for _, s := range l.sources("prompts", l.opts.Templates) {
		visit := func(e entry, _ int) bool {
			if e.isDir {
				return s.pkg != nil || (s.listed && s.scope != Temporary) // Pi goes deeper only for what settings name
			}
			if !l.wanted(s, e, read) {
				return false
			}
			name := stem(e.path)
			if winner := names[name]; winner != "" {
				l.skip(e.path, Shadowed, "%s has the same name, and is used instead", l.Short(winner))
			} else if content, ok := l.read(e.path); ok {
				names[name] = e.path
				templates = append(templates, newTemplate(name, content, s.info(e.path)))
			}
			return false
		}
		if top, ok := l.openSource(s); ok && top.isDir {
			l.walk(top, true, visit)
		} else if ok {
			visit(top, 0)
		}
	}
	return templates
}

func newTemplate(name, content string, source SourceInfo) Template {
	header, body := splitFrontmatter(content)
	if header != nil {
		body = strings.TrimSpace(body)
	}
	const maxSummary = 60
	summary := firstLine(body)
	if runes := []rune(summary); len(runes) > maxSummary {
		summary = string(runes[:maxSummary]) + "..."
	}
	return Template{name, cmp.Or(header.text("description"), summary), header.text("argument-hint"), body, source}
}

// The forms are ${N:-default}, ${@:from:count} and $N. ARGUMENTS or @ can stand for N.
var templatePlaceholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$(?:\{(ARGUMENTS|@|\d+):-([^}]*)\}|\{@:(\d+)(?::(\d+))?\}|(ARGUMENTS|@|\d+))`)
})

// Fill returns the template with its placeholders replaced. Arguments count from 1.
func (t Template) Fill(arguments string) string {
	args := splitArguments(arguments)
	between := func(first, count int) string {
		rest := args[min(first, len(args)):]
		return strings.Join(rest[:min(count, len(rest))], " ")
	}
	pattern := templatePlaceholder()
	return pattern.ReplaceAllStringFunc(t.Text, func(placeholder string) string {
		match := pattern.FindStringSubmatch(placeholder)
		name, fallback, from, count := match[1]+match[5], match[2], match[3], match[4]
		switch {
		case from != "":
			return between(max(number(from)-1, 0), number(count))
		case name == "ARGUMENTS" || name == "@":
			return cmp.Or(between(0, len(args)), fallback)
		case number(name) == 0:
			return fallback
		}
		return cmp.Or(between(number(name)-1, 1), fallback)
	})
}

// number returns the value of a run of digits. None, or too many, are beyond any list.
func number(digits string) int {
	n, err := strconv.Atoi(digits)
	if err != nil {
		return math.MaxInt
	}
	return n
}

// splitArguments splits at white space. A quote at the start of a word groups
// words, if it is closed; any other, as in "don't", is an ordinary character.
func splitArguments(s string) []string {
	var args []string
	for s = strings.TrimLeftFunc(s, unicode.IsSpace); s != ""; s = strings.TrimLeftFunc(s, unicode.IsSpace) {
		var quoted string
		quoted, s = cutQuoted(s)
		end := strings.IndexFunc(s, unicode.IsSpace)
		if end < 0 {
			end = len(s)
		}
		args, s = append(args, quoted+s[:end]), s[end:]
	}
	return args
}

// cutQuoted returns the content of the quotation that s starts with, if any, and the rest.
func cutQuoted(s string) (quoted, rest string) {
	quote := s[:1]
	if quote != `"` && quote != "'" {
		return "", s
	}
	for i := 1; i < len(s); i++ {
		if strings.HasPrefix(s[i:], `\`+quote) {
			i++
		} else if s[i] == s[0] {
			return strings.ReplaceAll(s[1:i], `\`+quote, quote), s[i+1:]
		}
	}
	return "", s
}
