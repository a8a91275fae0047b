package export

import (
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer"
	mdhtml "github.com/yuin/goldmark/v2/renderer/html"
)

// A markdown converts Markdown to HTML, and shows any HTML in it as text.
type markdown struct {
	parser   parser.Parser
	renderer mdhtml.Renderer
}

func newMarkdown() markdown {
	return markdown{
		parser.New(parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser(), extension.NewTaskListItemParser())),
		mdhtml.New(
			mdhtml.WithExtensions(extension.NewTableHTMLRenderer(), extension.NewStrikethroughHTMLRenderer(), extension.NewTaskListItemHTMLRenderer()),
			mdhtml.WithHardWraps(),
			mdhtml.WithNodeRendererDecorator(ast.KindHTMLBlock, asText),
			mdhtml.WithNodeRendererDecorator(ast.KindRawHTML, asText),
		),
	}
}

func (m markdown) write(w io.Writer, source string) {
	data := []byte(source)
	_ = m.renderer.Render(w, data, m.parser.Parse(data)) // only the writer can fail
}

// asText escapes HTML, which goldmark would otherwise leave out.
func asText(mdhtml.NodeRenderer) mdhtml.NodeRenderer {
	return mdhtml.NodeRendererFunc(func(w io.Writer, source []byte, n ast.Node, entering bool, _ renderer.Context) (_ ast.WalkStatus, err error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.RawHTML:
			_, err = io.WriteString(w, html.EscapeString(n.Value.Str(source)))
		case *ast.HTMLBlock:
			escaped := html.EscapeString(strings.TrimSpace(n.Value.Str(source)))
			_, err = fmt.Fprintf(w, "<p>%s</p>\n", strings.ReplaceAll(escaped, "\n", "<br>\n"))
		}
		return ast.WalkSkipChildren, err
	})
}
