package display

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pcop/internal/style"
	"pcop/internal/text"
	"pcop/internal/workspace"
)

// Diffstat returns a row for each of the largest changes, and their sum.
func (l Look) Diffstat(stats []workspace.FileStat) (lines []string) {
	const longestGraph, shortestGraph = 30, 6
	if len(stats) == 0 {
		return nil
	}
	size := func(stat workspace.FileStat) int { return stat.Added + stat.Removed }
	shown := stats
	if len(shown) > listedRows {
		shown = slices.SortedStableFunc(slices.Values(stats), func(a, b workspace.FileStat) int { return cmp.Compare(size(b), size(a)) })[:listedRows]
	}
	var sum workspace.FileStat
	largest := 1
	for _, stat := range stats {
		sum.Added, sum.Removed, largest = sum.Added+stat.Added, sum.Removed+stat.Removed, max(largest, size(stat))
	}
	names := make([]string, len(shown))
	for i, stat := range shown {
		names[i] = stat.Path
	}
	digits := len(strconv.Itoa(largest))
	room := l.width() - len(indent+" | ") - digits - 1
	graph := max(min(room/3, longestGraph), shortestGraph)
	scale := func(n int) int { return min(n, (n*(graph-1)+largest-1)/largest) }
	for i, name := range column(names, room-graph) {
		change := fmt.Sprintf("%*d ", digits, size(shown[i])) +
			l.Paint(style.Green, strings.Repeat("+", scale(shown[i].Added))) + l.Paint(style.Red, strings.Repeat("-", scale(shown[i].Removed)))
		if shown[i].Binary {
			change = "binary"
		}
		lines = append(lines, strings.TrimRight(indent+name+l.Paint(style.Dim, " | ")+change, " "))
	}
	if len(stats) > 1 {
		total := text.Count(len(stats), "file") + " changed, " + l.Paint(style.Green, fmt.Sprint("+", sum.Added)) + " " + l.Paint(style.Red, fmt.Sprint("-", sum.Removed))
		if len(shown) < len(stats) {
			total += l.Paint(style.Dim, fmt.Sprintf("; these are the %d largest", len(shown)))
		}
		lines = append(lines, indent+total)
	}
	return l.clip(lines)
}

// Diff returns the lines of a patch in colour. They are whole, however wide.
func (l Look) Diff(patch string) (lines []string) {
	inHunk := false
	for line := range strings.Lines(patch) {
		tone := style.Plain
		switch {
		case strings.HasPrefix(line, "diff "):
			tone, inHunk = style.Bold, false
		case strings.HasPrefix(line, "@@"):
			tone, inHunk = style.Cyan, true
		case !inHunk:
			tone = style.Dim
		case line[0] == '+':
			tone = style.Green
		case line[0] == '-':
			tone = style.Red
		}
		lines = append(lines, l.Paint(tone, style.Clean(strings.TrimSuffix(line, "\n"))))
	}
	return lines
}
