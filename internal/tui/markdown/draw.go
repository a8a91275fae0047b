package markdown

import (
	"strconv"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"

	"pcop/internal/style"
	"pcop/internal/tui/highlight"
)

// narrowest is the width below which lists and quotes stop indenting.
const narrowest = 12

var markdownParser = sync.OnceValue(func() parser.Parser {
	return parser.New(parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser(), extension.NewTaskListItemParser()))
})

// A document is the source that a tree's nodes point into.
type document []byte

func draw(source string, width int) []string {
	if source == "" {
		return nil
	}
	d := document(source)
	return d.blocks(markdownParser().Parse(d), width, false)
}

func (d document) blocks(parent ast.Node, width int, tight bool) (lines []string) {
	for n := range parent.Children() {
		if len(lines) > 0 && !tight {
			lines = append(lines, "")
		}
		lines = append(lines, d.block(n, width)...)
	}
	return lines
}

func (d document) block(n ast.Node, width int) []string {
	switch n := n.(type) {
	case *ast.Heading:
		paint := style.Bold
		if n.Level <= 2 {
			paint += style.Blue
		}
		return style.Wrap(paint.Paint(d.inlines(n)), width)
	case *ast.ThematicBreak:
		return []string{style.Dim.Paint(strings.Repeat("─", min(width, 40)))}
	case *ast.CodeBlock:
		language, _ := n.Language(d)
		code := highlight.New(language)
		lines := []string{style.Fit(codeStart(style.Clean(language)), width)}
		for line := range strings.Lines(n.Value.Str(d)) {
			lines = append(lines, style.Break(code.Line(strings.TrimSuffix(line, "\n")), width)...)
		}
		return append(lines, codeEnd())
	case *ast.Blockquote:
		if width < narrowest {
			return d.blocks(n, width, false)
		}
		bar := style.Dim.Paint("│ ")
		return style.Indent(d.blocks(n, width-2, false), bar, bar)
	case *ast.List:
		return d.list(n, width)
	case *gfm.Table:
		return d.table(n, width)
	case *ast.HTMLBlock:
		return style.Break(strings.TrimRight(n.Value.Str(d), "\n"), width)
	case *ast.LinkReferenceDefinition: // its uses may have been printed already
		return style.Wrap("["+n.Label.Str(d)+"]: "+n.Destination.Str(d), width)
	}
	return style.Wrap(d.inlines(n), width)
}

func codeStart(language string) string {
	return style.Dim.Paint(strings.TrimSpace("┌─ " + language))
}
func codeEnd() string { return style.Dim.Paint("└─") }

func (d document) list(list *ast.List, width int) (lines []string) {
	if width < narrowest {
		for item := range list.Children() {
			lines = append(lines, d.blocks(item, width, true)...)
		}
		return lines
	}
	number := list.Start
	for item := range list.Children() {
		mark := "• "
		if list.IsOrdered() {
			mark = strconv.Itoa(number) + ". "
			number++
		}
		if status, ok := extension.TaskStatusOf(item); ok && status == extension.TaskStatusCompleted {
			mark += "[x] "
		} else if ok {
			mark += "[ ] "
		}
		body := d.blocks(item, width-style.Width(mark), list.IsTight)
		if len(body) == 0 {
			body = []string{""}
		}
		if len(lines) > 0 && !list.IsTight {
			lines = append(lines, "")
		}
		lines = append(lines, style.Indent(body, style.Dim.Paint(mark), style.Pad("", style.Width(mark)))...)
	}
	return lines
}

func (d document) inlines(parent ast.Node) string {
	var b strings.Builder
	for n := range parent.Children() {
		b.WriteString(d.inline(n))
	}
	return b.String()
}

// inline cleans decoded values again, since "&#27;" decodes to an escape.
func (d document) inline(n ast.Node) string {
	switch n := n.(type) {
	case *ast.Text:
		if n.SoftLineBreak() || n.HardLineBreak() {
			return style.Clean(n.Value.Value(d)) + "\n"
		}
		return style.Clean(n.Value.Value(d))
	case *ast.CodeSpan:
		return style.Cyan.Paint(style.Clean(n.Value.Value(d)))
	case *ast.Emphasis:
		return style.Italic.Paint(d.inlines(n))
	case *ast.Strong:
		return style.Bold.Paint(d.inlines(n))
	case *gfm.Strikethrough:
		return style.Strike.Paint(d.inlines(n))
	case *ast.Link:
		return link(d.inlines(n), n.Destination.Value(d))
	case *ast.Image:
		return link(d.inlines(n), n.Destination.Value(d))
	case *ast.AutoLink:
		return style.Underline.Paint(n.Label.Str(d))
	case *ast.RawHTML:
		return n.Value.Str(d)
	}
	return d.inlines(n)
}

// link shows the address too, so that a label cannot disguise it.
func link(label, address string) string {
	if address = style.Clean(address); address == label || address == "" {
		return style.Underline.Paint(label)
	}
	return style.Underline.Paint(label) + style.Dim.Paint(" ("+address+")")
}
