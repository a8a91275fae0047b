package prompt

import (
	"regexp"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	mdtext "github.com/yuin/goldmark/v2/text"
)

// A reference is an @path in prose.
type reference struct {
	path string
	line int
}

var (
	referencePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[\s\pZ])(@(?:\\ |[^\s\pZ\\])+)`) })
	commentPattern   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)<!--.*?-->\n?`) })
)

// scanMarkdown returns body without its comment blocks, and the references that are outside code and comments.
func scanMarkdown(body string) (string, []reference) {
	if !strings.Contains(body, "@") && !strings.Contains(body, "<!--") {
		return body, nil
	}
	var (
		bare   strings.Builder
		copied int
		prose  []mdtext.Index
	)
	doc := parser.New().ParseStringSource(body)
	_ = ast.Walk(doc, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // the walker returns no error
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.Text:
			span := n.Value.Index()
			// The parser cuts text at each _ or *, even where it turns out to be no emphasis.
			if last := len(prose) - 1; last >= 0 && prose[last].Stop == span.Start {
				prose[last].Stop = span.Stop
			} else {
				prose = append(prose, span)
			}
		case *ast.HTMLBlock:
			if lines := n.Value.Segments(); n.HTMLBlockKind == ast.HTMLBlockKind2 {
				start, stop := lines[0].Start, lines[len(lines)-1].Stop
				bare.WriteString(body[copied:start])
				bare.WriteString(commentPattern().ReplaceAllString(body[start:stop], ""))
				copied = stop
			}
		}
		return ast.WalkContinue, nil
	})
	bare.WriteString(body[copied:])
	return bare.String(), references(body, prose)
}

func references(body string, prose []mdtext.Index) []reference {
	var refs []reference
	line, counted := 1, 0
	for _, span := range prose {
		words := body[span.Start:span.Stop]
		if span.Start < counted || !strings.Contains(words, "@") {
			continue
		}
		line, counted = line+strings.Count(body[counted:span.Start], "\n"), span.Start
		for _, match := range referencePattern().FindAllStringSubmatch(words, -1) {
			path, _, _ := strings.Cut(match[1][1:], "#")
			if path = strings.TrimRight(strings.ReplaceAll(path, `\ `, " "), ".,;:!?)"); path != "" {
				refs = append(refs, reference{path, line})
			}
		}
	}
	return refs
}

// firstLine returns the first line of body that is not blank.
func firstLine(body string) string {
	for line := range strings.Lines(body) {
		if strings.TrimSpace(line) != "" {
			return strings.TrimSuffix(line, "\n")
		}
	}
	return ""
}
