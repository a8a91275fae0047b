package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pcop/internal/fault"
	"pcop/internal/text"
)

// shownProblems is how many of a file's problems one error lists.
const shownProblems = 8

// A position is a line and a column, from 1.
type position struct{ line, column int }

func (s source) where(at position) string { return fmt.Sprintf("%s:%d:%d", s.Path, at.line, at.column) }

type problem struct {
	at            position
	message, hint string
}

// problems gathers what is wrong with a file, so that one run shows it all.
type problems struct {
	source source
	list   []problem
}

func (p *problems) report(at position, hint, format string, args ...any) {
	p.list = append(p.list, problem{at, fmt.Sprintf(format, args...), hint})
}

// err returns the problems in the order of the file, or nil. The last one's hint is the error's.
func (p *problems) err() error {
	if len(p.list) == 0 {
		return nil
	}
	slices.SortStableFunc(p.list, func(a, b problem) int { return cmp.Or(a.at.line-b.at.line, a.at.column-b.at.column) })
	list := slices.Compact(p.list) // an alias repeats its anchor's
	var lines []string
	for _, each := range list[:min(len(list), shownProblems)] {
		lines = append(lines, p.source.where(each.at)+": "+each.message, "hint: "+each.hint)
	}
	if rest := len(list) - shownProblems; rest > 0 {
		lines = append(lines, "and "+text.Count(rest, "more problem"), "hint: mend these first")
	}
	last := len(lines) - 1
	return fault.New(fault.Usage, "%s", strings.Join(lines[:last], "\n")).WithHint("%s", strings.TrimPrefix(lines[last], "hint: "))
}

// didYouMean returns the start of a hint about a slip, or "".
func didYouMean(word string, candidates []string) string {
	const longest = 100
	if len(word) > longest {
		return ""
	}
	if best := text.Closest(word, candidates); best != "" {
		return "did you mean " + quote(best) + "? "
	}
	return ""
}

func quote(s string) string { return strconv.Quote(text.Head(s, 80)) }

func listOf(names []string) string {
	return cmp.Or(text.Head(strings.Join(names, ", "), 300), "(none)")
}
