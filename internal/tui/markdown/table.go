package markdown

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	gfm "github.com/yuin/goldmark/v2/extension/ast"

	"pcop/internal/style"
)

const (
	gutter    = "  "
	minColumn = 10 // a table whose text would be squeezed further becomes a list
)

type table struct {
	rows   [][]string // the first is the header
	right  []bool
	widths []int
}

func (d document) table(n *gfm.Table, width int) []string {
	var t table
	t.read(d, n)
	if !t.shrink(width) {
		return t.records(width)
	}
	var rules []string
	for _, w := range t.widths {
		rules = append(rules, strings.Repeat("─", w))
	}
	lines := append(t.row(t.rows[0]), style.Dim.Paint(strings.Join(rules, gutter)))
	for _, row := range t.rows[1:] {
		lines = append(lines, t.row(row)...)
	}
	return lines
}

func (t *table) read(d document, parent ast.Node) {
	var row []string
	for n := range parent.Children() {
		cell, ok := n.(*gfm.TableCell)
		if !ok {
			t.read(d, n)
			continue
		}
		text := d.inlines(cell)
		if len(t.rows) == 0 {
			text = style.Bold.Paint(text)
			t.right, t.widths = append(t.right, cell.Alignment == gfm.AlignRight), append(t.widths, 1)
		}
		if column := len(row); column < len(t.widths) {
			row, t.widths[column] = append(row, text), max(t.widths[column], style.Width(text))
		}
	}
	if row != nil {
		t.rows = append(t.rows, row)
	}
}

// shrink narrows the widest columns until the table fits, and reports whether it can.
func (t *table) shrink(width int) bool {
	over := len(gutter)*(len(t.widths)-1) - width
	for i := range t.widths {
		t.widths[i] = min(t.widths[i], width)
		over += t.widths[i]
	}
	for ; over > 0; over-- {
		widest := slices.Index(t.widths, slices.Max(t.widths))
		if t.widths[widest] <= minColumn {
			return false
		}
		t.widths[widest]--
	}
	return true
}

func (t *table) row(cells []string) (lines []string) {
	offset := 0
	for column, cell := range cells {
		for i, part := range style.Wrap(cell, t.widths[column]) {
			if i == len(lines) {
				lines = append(lines, "")
			}
			start := offset
			if t.right[column] {
				start += t.widths[column] - style.Width(part)
			}
			lines[i] = style.Pad(lines[i], start) + part
		}
		offset += t.widths[column] + len(gutter)
	}
	return lines
}

// records draws each row as lines of "heading: value".
func (t *table) records(width int) (lines []string) {
	if len(t.rows) == 1 {
		return style.Wrap(strings.Join(t.rows[0], ", "), width)
	}
	for i, row := range t.rows[1:] {
		if i > 0 {
			lines = append(lines, "")
		}
		for column, cell := range row {
			lines = append(lines, style.Wrap(t.rows[0][column]+": "+cell, width)...)
		}
	}
	return lines
}
