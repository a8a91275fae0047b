package tui

import (
	"slices"

	"pcop/internal/style"
	"pcop/internal/tui/console"
)

// A pager shows the transcript with nothing folded, on the alternate screen, so
// that the scrollback stays as it is. It draws blocks from the end, as far as the user scrolls.
type pager struct {
	blocks []block
	mask   func(string) string

	width, rows int
	drawn       int      // how many of the last blocks are in lines
	lines       []string // last line first
	back        int      // lines between the screen and the end
}

// press reports whether the pager stays open.
func (p *pager) press(key console.Key) bool {
	name := key.Name
	if name == console.Typed {
		name = key.Text
	}
	switch name {
	case "esc", "q", "ctrl+o", "ctrl+c":
		return false
	case "up", "k":
		p.back++
	case "down", "j":
		p.back--
	case "pgup", "b", "ctrl+b":
		p.back += p.rows
	case "pgdown", " ", "ctrl+f":
		p.back -= p.rows
	case "home", "g":
		p.back = 1 << 30
	case "end", "G":
		p.back = 0
	}
	return true
}

func (p *pager) view(width, height int) []string {
	if width != p.width {
		p.width, p.drawn, p.lines = width, 0, nil
	}
	p.rows = max(height-1, 1)
	for ; len(p.lines) < p.back+p.rows && p.drawn < len(p.blocks); p.drawn++ {
		lines := p.blocks[len(p.blocks)-1-p.drawn](view{width: width, whole: true, mask: p.mask})
		if len(lines) > 0 {
			p.lines = append(p.lines, "")
		}
		for _, line := range slices.Backward(lines) {
			rows := style.Break(line, width)
			slices.Reverse(rows)
			p.lines = append(p.lines, rows...)
		}
	}
	p.back = max(min(p.back, len(p.lines)-p.rows), 0)
	page := slices.Clone(p.lines[p.back:min(p.back+p.rows, len(p.lines))])
	slices.Reverse(page)
	page = append(page, make([]string, p.rows-len(page))...)
	return append(page, rule("Unfolded"+style.Dim.Paint(" · ↑↓ pgup pgdn · q closes"), width))
}
