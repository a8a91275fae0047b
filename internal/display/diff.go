package display

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pcop/internal/text"
	"pcop/internal/workspace"
)

// Diffstat returns a row for each of the largest changes, and their sum.
func (s Style) Diffstat(stats []workspace.FileStat) (lines []string) {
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
	room := s.width() - len(indent+" | ") - digits - 1
	graph := max(min(room/3, longestGraph), shortestGraph)
	scale := func(n int) int { return min(n, (n*(graph-1)+largest-1)/largest) }
	for i, name := range column(names, room-graph) {
		change := fmt.Sprintf("%*d ", digits, size(shown[i])) +
			s.Paint(Good, strings.Repeat("+", scale(shown[i].Added))) + s.Paint(Bad, strings.Repeat("-", scale(shown[i].Removed)))
		if shown[i].Binary {
			change = "binary"
		}
		lines = append(lines, strings.TrimRight(indent+name+s.Paint(Faint, " | ")+change, " "))
	}
	if len(stats) > 1 {
		total := text.Count(len(stats), "file") + " changed, " + s.Paint(Good, fmt.Sprint("+", sum.Added)) + " " + s.Paint(Bad, fmt.Sprint("-", sum.Removed))
		if len(shown) < len(stats) {
			total += s.Paint(Faint, fmt.Sprintf("; these are the %d largest", len(shown)))
		}
		lines = append(lines, indent+total)
	}
	return s.clip(lines)
}

// Diff returns the lines of a patch in colour. They are whole, however wide.
func (s Style) Diff(patch string) (lines []string) {
	inHunk := false
	for line := range strings.Lines(patch) {
		tone := Normal
		switch {
		case strings.HasPrefix(line, "diff "):
			tone, inHunk = Strong, false
		case strings.HasPrefix(line, "@@"):
			tone, inHunk = Accent, true
		case !inHunk:
			tone = Faint
		case line[0] == '+':
			tone = Good
		case line[0] == '-':
			tone = Bad
		}
		lines = append(lines, s.Paint(tone, visible(untab(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")))))
	}
	return lines
}
