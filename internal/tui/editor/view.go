package editor

import (
	"slices"
	"strings"
	"unicode/utf8"

	"pcop/internal/style"
	"pcop/internal/tui/console"
)

// A cell is one character as it is drawn. Each line ends in an empty one, where the cursor can stand.
type cell struct {
	offset, width int
	shown         string
}

// View draws the text in at most height rows around the cursor, and returns the cursor's place in them.
func (e *Editor) View(width, height int) ([]string, console.Point) {
	e.width = width
	rows := e.layout()
	at := e.locate(rows)
	top := min(max(at.Row-height/2, 0), max(len(rows)-height, 0))
	var lines []string
	for _, row := range rows[top:min(top+height, len(rows))] {
		var b strings.Builder
		for _, c := range row {
			b.WriteString(c.shown)
		}
		lines = append(lines, b.String())
	}
	at.Row -= top
	return lines, at
}

// layout wraps the text between words. The last column is kept for the cursor.
func (e *Editor) layout() (rows [][]cell) {
	room := max(e.width-1, 4)
	var row []cell
	used := 0
	for i := 0; i < len(e.text); {
		char, width := cluster(e.text[i:])
		c := e.cell(cell{i, width, char}, room)
		i += len(char)
		if char == "\n" {
			rows, row, used = append(rows, append(row, c)), nil, 0
			continue
		}
		for len(row) > 0 && used+c.width > room {
			cut := afterLastSpace(row)
			for _, gone := range row[:cut] {
				used -= gone.width
			}
			rows, row = append(rows, row[:cut:cut]), row[cut:]
		}
		row, used = append(row, c), used+c.width
	}
	return append(rows, append(row, cell{offset: len(e.text)}))
}

func afterLastSpace(row []cell) int {
	for i, c := range slices.Backward(row) {
		if c.shown == " " {
			return i + 1
		}
	}
	return len(row)
}

// cell changes the characters that are not drawn as they are.
func (e *Editor) cell(c cell, room int) cell {
	r, _ := utf8.DecodeLastRuneInString(c.shown)
	if first, _ := utf8.DecodeRuneInString(c.shown); first >= firstLabel {
		r = first
	}
	switch paste, isLabel := e.paste(r); {
	case r == '\n':
		c.shown, c.width = "", 0
	case e.Secret:
		c.shown, c.width = "•", 1
	case isLabel:
		label := style.Fit(describe(paste), room)
		c.shown, c.width = style.Cyan.Paint(label), style.Width(label)
	case r == '\t':
		c.shown, c.width = "    ", 4
	}
	return c
}

func (e *Editor) locate(rows [][]cell) (at console.Point) {
	for r, row := range rows {
		col := 0
		for _, c := range row {
			if c.offset > e.cursor {
				return at
			}
			at, col = console.Point{Row: r, Col: col}, col+c.width
		}
	}
	return at
}
