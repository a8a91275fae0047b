package pipeline

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// What a placeholder may name.
const (
	inputName    = "input"
	checkName    = "check"
	varsName     = "vars"
	responsePart = "response"
	filesPart    = "files"
)

// Other double braces, as in --format '{{.ID}}' or style={{top: 0}}, are text.
var placeholderPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\{ *([\pL\pN_][\pL\pN_.-]*|[\pL\pN_][\pL\pN_ -]*\.(?:response|files)) *\}\}`)
})

// A placeholder is {{name}} or {{name.part}}.
type placeholder struct {
	written    string
	name, part string
}

// placeholders returns those of a text, each once.
func (p phrase) placeholders() (list []placeholder) {
	seen := map[string]bool{}
	for _, match := range placeholderPattern().FindAllStringSubmatch(p.text, -1) {
		if name, part, _ := strings.Cut(match[1], "."); !seen[match[0]] {
			list, seen[match[0]] = append(list, placeholder{match[0], name, part}), true
		}
	}
	return list
}

// only returns the placeholder that is all of a text, or else the zero one.
func (p phrase) only() placeholder {
	if list := p.placeholders(); len(list) == 1 && list[0].written == strings.TrimSpace(p.text) {
		return list[0]
	}
	return placeholder{}
}

func (p placeholder) isInput() bool { return p.name == inputName && p.part == "" }
func (p placeholder) isCheck() bool { return p.name == checkName && p.part == "" }
func (p placeholder) isVar() bool   { return p.name == varsName && p.part != "" }

// ofStage reports whether the value is known only once a stage has run.
func (p placeholder) ofStage() bool {
	return p.name != varsName && (p.part == responsePart || p.part == filesPart)
}

// locate returns where a placeholder of a text stands in the file.
func (s source) locate(in phrase, p placeholder) position {
	number := 0
	for line := range strings.Lines(s.Text) {
		if number++; number < in.at.line {
			continue
		}
		if before, _, ok := strings.Cut(line, p.written); ok {
			if column := utf8.RuneCountInString(before) + 1; number > in.at.line || column >= in.at.column {
				return position{number, column}
			}
			break
		}
	}
	return in.at
}
