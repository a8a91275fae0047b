package display

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"pcop/internal/job"
	"pcop/internal/shell"
	"pcop/internal/style"
	"pcop/internal/text"
	"pcop/internal/workspace"
)

const (
	listedRows     = 15 // of each list
	listedFailures = 5
	outputLines    = 12 // of a check's output
)

// Summary returns a result for people, with stats as its diffstat. The verdict comes last, where the eye is.
func (l Look) Summary(r *job.Result, stats []workspace.FileStat) []string {
	var blocks [][]string
	var verdict []string
	switch {
	case r.Plan != nil:
		blocks, verdict = l.plan(r.Plan)
	case r.Undo != nil:
		blocks, verdict = l.undo(r)
	default:
		blocks = [][]string{l.response(r), l.output(r.CheckOutput, outputLines), l.stages(r.Stages), l.failures(r), l.Diffstat(stats), l.atWork(r)}
		verdict = l.facts(l.verdict(r)...)
	}
	blocks = append(blocks, l.remarks(r))
	if r.Error != "" {
		verdict = append(verdict, l.Wrap(style.Red, "error: "+r.Error)...)
	}
	if r.Hint != "" {
		verdict = append(verdict, l.Wrap(style.Plain, "hint: "+r.Hint)...)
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

func (l Look) verdict(r *job.Result) []string {
	state := State(r)
	facts := []string{l.mark(state) + " " + l.Paint(style.Bold, style.Visible(r.Kind)+" "+strings.ReplaceAll(style.Visible(state), "_", " "))}
	if r.Verified {
		facts = append(facts, l.Paint(style.Green, "verified"))
	} else if state == job.StatusOK && len(r.FilesModified) > 0 {
		facts = append(facts, l.Paint(style.Yellow, "not verified by a check"))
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
	return append(facts, text.Dollars(r.CostUSD), Roughly(time.Duration(r.LatencyMS)*time.Millisecond), l.Paint(style.Dim, "job "+style.Visible(r.Job)))
}

func (l Look) response(r *job.Result) []string {
	if r.Response != nil {
		return l.Wrap(style.Plain, strings.Trim(*r.Response, "\n"))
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
	return l.list(names, func(i int, name string) string { return name + "  " + l.Paint(style.Dim, style.Visible(replies[i])) })
}

// output returns the last lines of what a command printed.
func (l Look) output(printed string, most int) []string {
	lines := slices.Collect(strings.Lines(strings.TrimSpace(printed)))
	lines = lines[max(len(lines)-most, 0):]
	for i, line := range lines {
		lines[i] = indent + l.Paint(style.Dim, "│") + strings.TrimRight(" "+style.Clean(text.Plain(line)), " \n")
	}
	return l.clip(lines)
}

// list draws a row for each of the first names, and counts the rest.
func (l Look) list(names []string, row func(i int, name string) string) (lines []string) {
	for i, name := range column(names[:min(len(names), listedRows)], l.width()*3/5) {
		lines = append(lines, strings.TrimRight(indent+row(i, name), " "))
	}
	return l.clip(append(lines, l.more(len(names)-listedRows)...))
}

func (l Look) names(names []string) []string {
	return l.list(names, func(_ int, name string) string { return name })
}

func (l Look) more(rest int) []string {
	if rest <= 0 {
		return nil
	}
	return []string{indent + l.Paint(style.Dim, fmt.Sprintf("and %d more; --json --full lists them", rest))}
}

func (l Look) stages(stages []job.StageResult) []string {
	var names, statuses []string
	for _, stage := range stages {
		status := stage.Status
		if stage.Runs > 1 {
			status += ", " + text.Count(stage.Runs, "run")
		}
		names, statuses = append(names, stage.Name), append(statuses, status)
	}
	statuses = column(statuses, l.width())
	return l.list(names, func(i int, name string) string {
		row := l.mark(stages[i].Status) + " " + name + "  " + statuses[i]
		if stages[i].Model != "" {
			row += fmt.Sprintf("  %7s  %s", text.Dollars(stages[i].CostUSD), l.Paint(style.Dim, style.Visible(stages[i].Model)))
		}
		return row
	})
}

func (l Look) failures(r *job.Result) (lines []string) {
	const itemOutputLines = 4
	if r.BurstResult == nil {
		return nil
	}
	for _, item := range r.Results[:min(r.Counts.Failed, len(r.Results), listedFailures)] {
		head := indent + l.mark(item.Status) + " " + column([]string{item.File}, l.width()-4)[0]
		if item.Patch != "" {
			head += l.Paint(style.Dim, ", rolled back")
		}
		lines = append(append(lines, head), l.output(cmp.Or(item.CheckOutput, item.Error), itemOutputLines)...)
	}
	return l.clip(append(lines, l.more(r.Counts.Failed-listedFailures)...))
}

func (l Look) atWork(r *job.Result) []string {
	if r.Progress == nil {
		return nil
	}
	return l.clip(l.workers(*r.Progress, time.Now(), listedRows))
}

func (l Look) remarks(r *job.Result) (lines []string) {
	for _, warning := range r.Warnings[:min(len(r.Warnings), listedRows)] {
		lines = append(lines, l.Wrap(style.Yellow, "warning: "+warning)...)
	}
	lines = append(lines, l.clip(l.more(len(r.Warnings)-listedRows))...)
	if others := r.OtherChanges; len(others) > 0 {
		lines = append(lines, l.Wrap(style.Yellow, text.Count(len(others), "file")+" changed meanwhile, not by this job, such as "+style.Visible(others[0]))...)
	}
	if r.Deploy != "" {
		lines = append(lines, l.Wrap(style.Plain, "Nothing loads the draft yet. Read "+style.Visible(r.Draft)+", and")...)
		lines = append(lines, "enable it with: "+style.Visible(r.Deploy)) // on one line, to be copied
	}
	if r.StallFile != "" {
		lines = append(lines, l.Wrap(style.Plain, "Stall report: "+style.Visible(r.StallFile))...)
	}
	if r.BurstResult != nil && r.SummaryFile != "" {
		lines = append(lines, l.Wrap(style.Plain, "Every file's reply: "+style.Visible(r.SummaryFile))...)
	}
	return lines
}

func (l Look) plan(plan *job.Plan) (blocks [][]string, verdict []string) {
	var names []string
	for _, step := range plan.Steps {
		names = append(names, step.Name)
	}
	steps := l.list(names, func(i int, name string) string {
		step := plan.Steps[i]
		if step.Command != "" {
			return fmt.Sprintf("%s  %7s  %s", name, "", l.Paint(style.Dim, "$ "+style.Visible(strings.TrimSpace(step.Command))))
		}
		return fmt.Sprintf("%s  %7s  %s", name, text.Dollars(step.CostUSD), l.Paint(style.Dim, style.Visible(step.Model)))
	})
	return [][]string{l.names(plan.Files), steps}, l.Wrap(style.Plain, fmt.Sprintf("%s, at a rough estimate of %s; the budget is %s. Nothing was run.",
		text.Count(plan.Tasks, "task"), text.Dollars(plan.CostUSD), text.Dollars(plan.Budget)))
}

func (l Look) undo(r *job.Result) (blocks [][]string, verdict []string) {
	switch {
	case len(r.Restored) > 0:
		verdict = l.facts(l.mark(r.Status)+" "+l.Paint(style.Bold, "undone"), text.Count(len(r.Restored), "file")+" restored", l.Paint(style.Dim, "job "+style.Visible(r.Job)))
	case r.Status == job.StatusOK:
		verdict = l.Wrap(style.Plain, "Job "+r.Job+" has no changes to undo.")
	}
	if r.Patch != "" { // on one line however long, to be copied
		verdict = append(verdict, l.Paint(style.Dim, "To redo it: git apply "+style.Visible(shell.Quote(r.Patch))))
	}
	return [][]string{l.names(r.Restored)}, verdict
}
