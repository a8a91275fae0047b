// Package chart draws tables and bar charts for a terminal.
package chart

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"pcop/internal/text"
)

const gap = "  "

// Table writes rows in columns. align has an 'l' or an 'r' for each column.
// Cells are shown as plain text, whatever they hold.
func Table(w io.Writer, align string, rows [][]string) {
	for _, line := range layOut(align, rows) {
		fmt.Fprintln(w, strings.TrimRight(line, " "))
	}
}

// Width returns the columns that a [Table] of at least one row takes.
func Width(align string, rows [][]string) int { return ansi.StringWidth(layOut(align, rows)[0]) }

// Bars writes a [Table] with a bar after each row, as long as its value and
// within width. Any first rows that have no value are headings.
func Bars(w io.Writer, width int, align string, rows [][]string, values []float64) {
	const longest = 40
	lines := layOut(align, rows)
	largest := 0.0
	for _, v := range values {
		largest = math.Max(largest, v)
	}
	for i, line := range lines {
		room := min(width-ansi.StringWidth(line)-len(gap)-1, longest)
		if i -= len(rows) - len(values); i >= 0 && values[i] > 0 && room > 0 {
			line += gap + bar(values[i]/largest*float64(room))
		}
		fmt.Fprintln(w, strings.TrimRight(line, " "))
	}
}

// bar draws a length in cells, to an eighth of one, and never nothing.
func bar(cells float64) string {
	eighths := max(int(math.Round(cells*8)), 1)
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

func layOut(align string, rows [][]string) []string {
	const longestCell = 200
	widths := make([]int, len(align))
	cells := make([][]string, len(rows))
	for r, row := range rows {
		cells[r] = make([]string, len(align))
		for c, cell := range row {
			cells[r][c] = text.Line(cell, longestCell)
			widths[c] = max(widths[c], ansi.StringWidth(cells[r][c]))
		}
	}
	lines := make([]string, len(rows))
	for r, row := range cells {
		for c, cell := range row {
			if pad := strings.Repeat(" ", widths[c]-ansi.StringWidth(cell)); align[c] == 'r' {
				row[c] = pad + cell
			} else {
				row[c] = cell + pad
			}
		}
		lines[r] = strings.Join(row, gap)
	}
	return lines
}
