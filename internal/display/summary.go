package display

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"pcop/internal/job"
	"pcop/internal/shell"
	"pcop/internal/text"
	"pcop/internal/workspace"
)

const (
	listedRows     = 15 // of each list
	listedFailures = 5
	outputLines    = 12 // of a check's output
)

// Summary returns a result for people, with stats as its diffstat. The verdict comes last, where the eye is.
func (s Style) Summary(r *job.Result, stats []workspace.FileStat) []string {
	var blocks [][]string
	var verdict []string
	switch {
	case r.Plan != nil:
		blocks, verdict = s.plan(r.Plan)
	case r.Undo != nil:
		blocks, verdict = s.undo(r)
	default:
		blocks = [][]string{s.response(r), s.output(r.CheckOutput, outputLines), s.stages(r.Stages), s.failures(r), s.Diffstat(stats), s.atWork(r)}
		verdict = s.facts(s.verdict(r)...)
	}
	blocks = append(blocks, s.remarks(r))
	if r.Error != "" {
		verdict = append(verdict, s.Wrap(Bad, "error: "+r.Error)...)
	}
	if r.Hint != "" {
		verdict = append(verdict, s.Wrap(Normal, "hint: "+r.Hint)...)
	}
	var lines []string
	for _, block := range blocks {
		if len(block) > 0 {
			lines = append(append(lines, block...), "")
		}
	}
	return append(lines, verdict...)
}

// State says in a word how a job stands.
func State(r *job.Result) string { return cmp.Or(r.State, string(r.Reason), r.Status) }

func (s Style) verdict(r *job.Result) []string {
	state := State(r)
	facts := []string{s.mark(state) + " " + s.Paint(Strong, visible(r.Kind)+" "+strings.ReplaceAll(visible(state), "_", " "))}
	if r.Verified {
		facts = append(facts, s.Paint(Good, "verified"))
	} else if state == job.StatusOK && len(r.FilesModified) > 0 {
		facts = append(facts, s.Paint(Wary, "not verified by a check"))
	}
	var counts job.Counts
	if r.BurstResult != nil {
		counts = r.Counts
	} else if r.Progress != nil {
		counts = r.Progress.Items
	}
	for i, n := range []int{counts.Changed, counts.Unchanged, counts.Failed, counts.Pending} {
		if n > 0 {
			facts = append(facts, fmt.Sprint(n, []string{" changed", " unchanged", " failed", " pending"}[i]))
		}
	}
	if r.LoopResult != nil {
		facts = append(facts, text.Count(r.Turns, "round"))
	}
	if r.TaskResult != nil && r.Cached {
		facts = append(facts, "cached")
	}
	if r.Progress != nil {
		facts = append(facts, "last active "+Roughly(time.Since(r.Progress.LastActivity))+" ago")
	}
	return append(facts, text.Dollars(r.CostUSD), Roughly(time.Duration(r.LatencyMS)*time.Millisecond), s.Paint(Faint, "job "+visible(r.Job)))
}

func (s Style) response(r *job.Result) []string {
	if r.Response != nil {
		return s.Wrap(Normal, strings.Trim(*r.Response, "\n"))
	}
	if r.BurstResult == nil || r.Counts.Changed > 0 {
		return nil
	}
	// A burst that changes nothing is run for its replies.
	var names, replies []string
	for _, item := range r.Results {
		if item.Status == job.ItemUnchanged {
			names, replies = append(names, item.File), append(replies, item.ResponsePreview)
		}
	}
	return s.list(names, func(i int, name string) string { return name + "  " + s.Paint(Faint, visible(replies[i])) })
}

// output returns the last lines of what a command printed.
func (s Style) output(printed string, most int) []string {
	lines := slices.Collect(strings.Lines(strings.TrimSpace(printed)))
	lines = lines[max(len(lines)-most, 0):]
	for i, line := range lines {
		lines[i] = indent + s.Paint(Faint, "│") + strings.TrimRight(" "+untab(text.Plain(line)), " \n")
	}
	return s.clip(lines)
}

// list draws a row for each of the first names, and counts the rest.
func (s Style) list(names []string, row func(i int, name string) string) (lines []string) {
	for i, name := range column(names[:min(len(names), listedRows)], s.width()*3/5) {
		lines = append(lines, strings.TrimRight(indent+row(i, name), " "))
	}
	return s.clip(append(lines, s.more(len(names)-listedRows)...))
}

func (s Style) names(names []string) []string {
	return s.list(names, func(_ int, name string) string { return name })
}

func (s Style) more(rest int) []string {
	if rest <= 0 {
		return nil
	}
	return []string{indent + s.Paint(Faint, fmt.Sprintf("and %d more; --json --full lists them", rest))}
}

func (s Style) stages(stages []job.StageResult) []string {
	var names, statuses []string
	for _, stage := range stages {
		status := stage.Status
		if stage.Runs > 1 {
			status += ", " + text.Count(stage.Runs, "run")
		}
		names, statuses = append(names, stage.Name), append(statuses, status)
	}
	statuses = column(statuses, s.width())
	return s.list(names, func(i int, name string) string {
		row := s.mark(stages[i].Status) + " " + name + "  " + statuses[i]
		if stages[i].Model != "" {
			row += fmt.Sprintf("  %7s  %s", text.Dollars(stages[i].CostUSD), s.Paint(Faint, visible(stages[i].Model)))
		}
		return row
	})
}

func (s Style) failures(r *job.Result) (lines []string) {
	const itemOutputLines = 4
	if r.BurstResult == nil {
		return nil
	}
	for _, item := range r.Results[:min(r.Counts.Failed, len(r.Results), listedFailures)] {
		head := indent + s.mark(item.Status) + " " + column([]string{item.File}, s.width()-4)[0]
		if item.Patch != "" {
			head += s.Paint(Faint, ", rolled back")
		}
		lines = append(append(lines, head), s.output(cmp.Or(item.CheckOutput, item.Error), itemOutputLines)...)
	}
	return s.clip(append(lines, s.more(r.Counts.Failed-listedFailures)...))
}

func (s Style) atWork(r *job.Result) []string {
	if r.Progress == nil {
		return nil
	}
	return s.clip(s.workers(*r.Progress, time.Now(), listedRows))
}

func (s Style) remarks(r *job.Result) (lines []string) {
	for _, warning := range r.Warnings[:min(len(r.Warnings), listedRows)] {
		lines = append(lines, s.Wrap(Wary, "warning: "+warning)...)
	}
	lines = append(lines, s.clip(s.more(len(r.Warnings)-listedRows))...)
	if others := r.OtherChanges; len(others) > 0 {
		lines = append(lines, s.Wrap(Wary, text.Count(len(others), "file")+" changed meanwhile, not by this job, such as "+visible(others[0]))...)
	}
	if r.Deploy != "" {
		lines = append(lines, s.Wrap(Normal, "Nothing loads the draft yet. Read "+visible(r.Draft)+", and")...)
		lines = append(lines, "enable it with: "+visible(r.Deploy)) // on one line, to be copied
	}
	if r.StallFile != "" {
		lines = append(lines, s.Wrap(Normal, "Stall report: "+visible(r.StallFile))...)
	}
	if r.BurstResult != nil && r.SummaryFile != "" {
		lines = append(lines, s.Wrap(Normal, "Every file's reply: "+visible(r.SummaryFile))...)
	}
	return lines
}

func (s Style) plan(plan *job.Plan) (blocks [][]string, verdict []string) {
	var names []string
	for _, step := range plan.Steps {
		names = append(names, step.Name)
	}
	steps := s.list(names, func(i int, name string) string {
		step := plan.Steps[i]
		if step.Command != "" {
			return fmt.Sprintf("%s  %7s  %s", name, "", s.Paint(Faint, "$ "+visible(strings.TrimSpace(step.Command))))
		}
		return fmt.Sprintf("%s  %7s  %s", name, text.Dollars(step.CostUSD), s.Paint(Faint, visible(step.Model)))
	})
	return [][]string{s.names(plan.Files), steps}, s.Wrap(Normal, fmt.Sprintf("%s, at a rough estimate of %s; the budget is %s. Nothing was run.",
		text.Count(plan.Tasks, "task"), text.Dollars(plan.CostUSD), text.Dollars(plan.Budget)))
}

func (s Style) undo(r *job.Result) (blocks [][]string, verdict []string) {
	switch {
	case len(r.Restored) > 0:
		verdict = s.facts(s.mark(r.Status)+" "+s.Paint(Strong, "undone"), text.Count(len(r.Restored), "file")+" restored", s.Paint(Faint, "job "+visible(r.Job)))
	case r.Status == job.StatusOK:
		verdict = s.Wrap(Normal, "Job "+r.Job+" has no changes to undo.")
	}
	if r.Patch != "" { // on one line however long, to be copied
		verdict = append(verdict, s.Paint(Faint, "To redo it: git apply "+visible(shell.Quote(r.Patch))))
	}
	return [][]string{s.names(r.Restored)}, verdict
}
