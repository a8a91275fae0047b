package tools

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// describeChange returns an edit's details: a unified patch, and a diff with
// line numbers for display.
func describeChange(name, before, after string) details {
	const context = 4
	before, after = toLF(before), toLF(after)
	unified, err := udiff.ToUnifiedDiff(name, name, before, udiff.Lines(before, after), context)
	if err != nil {
		return details{} // the change is made, and only its picture is missing
	}
	d := details{Patch: unified.String()}
	width := len(strconv.Itoa(max(lineCount(before), lineCount(after))))
	var rows []string
	row := func(sign byte, number *int, line udiff.Line) {
		rows = append(rows, fmt.Sprintf("%c%*d %s", sign, width, *number, strings.TrimSuffix(line.Content, "\n")))
		*number++
	}
	for _, hunk := range unified.Hunks {
		if hunk.FromLine > 1 {
			rows = append(rows, fmt.Sprintf(" %*s ...", width, ""))
		}
		from, to := hunk.FromLine, hunk.ToLine
		for _, line := range hunk.Lines {
			if line.Kind != udiff.Equal && d.FirstChangedLine == 0 {
				d.FirstChangedLine = to
			}
			switch line.Kind {
			case udiff.Delete:
				row('-', &from, line)
			case udiff.Insert:
				row('+', &to, line)
			case udiff.Equal:
				row(' ', &from, line)
				to++
			}
		}
	}
	d.Diff = strings.Join(rows, "\n")
	return d
}
