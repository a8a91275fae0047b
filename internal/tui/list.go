package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pcop/internal/style"
)

// An item is one choice. Its label and note are single clean lines.
type item struct {
	label, note string
}

// A list is the choices of a dialog or of the completion menu.
type list struct {
	items    []item
	shown    []int // indexes of items, best match first
	selected int   // an index of shown
}

// narrow shows the items that rank takes, the lowest rank first.
func (l *list) narrow(rank func(item) (int, bool)) {
	l.shown, l.selected = l.shown[:0], 0
	ranks := make([]int, len(l.items))
	for i, it := range l.items {
		var ok bool
		if ranks[i], ok = rank(it); ok {
			l.shown = append(l.shown, i)
		}
	}
	slices.SortFunc(l.shown, func(a, b int) int { return cmp.Or(ranks[a]-ranks[b], a-b) })
}

// hasWords takes the items that hold every word of a query, and keeps their order.
func hasWords(query string) func(item) (int, bool) {
	words := strings.Fields(strings.ToLower(query))
	return func(it item) (int, bool) {
		text := strings.ToLower(it.label + " " + it.note)
		return 0, !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	}
}

// move reports whether key is one that moves the selection.
func (l *list) move(key string) bool {
	const page = 8
	n := max(len(l.shown), 1)
	switch key {
	case "up", "ctrl+p":
		l.selected = (l.selected + n - 1) % n
	case "down", "ctrl+n":
		l.selected = (l.selected + 1) % n
	case "pgup":
		l.selected = max(l.selected-page, 0)
	case "pgdown":
		l.selected = min(l.selected+page, n-1)
	default:
		return false
	}
	return true
}

// view draws at most height rows.
func (l *list) view(width, height int) (lines []string) {
	rows := len(l.shown)
	if rows > height {
		rows = max(height-1, 1)
	}
	top := min(max(l.selected-rows/2, 0), len(l.shown)-rows)
	const steady = 50 // rows out of sight count too, so that the columns do not jump
	labels, notes := 0, 0
	for _, i := range l.shown[max(top-steady, 0):min(top+rows+steady, len(l.shown))] {
		labels, notes = max(labels, style.Width(l.items[i].label)), max(notes, style.Width(l.items[i].note))
	}
	const name = 32 // a label this short is a name, and is not cut for a note
	labels = min(labels, width-2, max(width-2-min(notes+2*min(notes, 1), width/3), name))
	for row, i := range l.shown[top : top+rows] {
		line := "  " + style.Pad(style.Fit(l.items[i].label, labels), labels)
		if top+row == l.selected {
			line = (style.Cyan + style.Bold).Paint("› " + line[2:])
		}
		if note := l.items[i].note; note != "" {
			line += "  " + style.Dim.Paint(note)
		}
		lines = append(lines, line)
	}
	if rows < len(l.shown) {
		lines = append(lines, style.Dim.Paint(fmt.Sprintf("  %d of %d", l.selected+1, len(l.shown))))
	}
	return lines
}
