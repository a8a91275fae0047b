package cli

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"pcop/internal/chart"
	"pcop/internal/job"
	"pcop/internal/shell"
	"pcop/internal/text"
)

// summaryRows is how much of each list a summary shows.
const summaryRows = 15

// describeJob writes a result for people.
func (a *app) describeJob(w io.Writer, r *job.Result) {
	switch {
	case r.Plan != nil:
		describePlan(w, r.Plan)
	case r.Undo != nil:
		describeUndo(w, r)
	default:
		a.describeWork(w, r)
	}
	if r.Error != "" {
		fmt.Fprintln(w, "error:", text.Plain(r.Error))
	}
	if r.Hint != "" {
		fmt.Fprintln(w, "hint:", text.Plain(r.Hint))
	}
}

func (a *app) describeWork(w io.Writer, r *job.Result) {
	if r.Response != nil && *r.Response != "" {
		fmt.Fprintf(w, "%s\n\n", strings.TrimSpace(text.Plain(*r.Response)))
	}
	if r.CheckOutput != "" {
		fmt.Fprintf(w, "%s\n\n", strings.TrimSpace(text.Plain(text.Tail(r.CheckOutput, 1500))))
	}
	var rows [][]string
	for _, stage := range r.Stages {
		rows = append(rows, []string{stage.Name, stage.Status, stage.Model, text.Dollars(stage.CostUSD)})
	}
	if r.BurstResult != nil {
		for _, item := range r.Results[:r.Counts.Failed] {
			rows = append(rows, []string{item.File, item.Status, text.Line(item.Error, 100), ""})
		}
	}
	if r.Progress != nil {
		for _, worker := range r.Progress.Workers {
			rows = append(rows, []string{worker.Name, worker.Activity, roughly(time.Since(worker.Since)), ""})
		}
	}
	writeRows(w, "lllr", rows)
	a.describeChanges(w, r)
	if len(r.OtherChanges) > 0 {
		fmt.Fprintf(w, "%s changed meanwhile, not by this job, such as %s\n", text.Count(len(r.OtherChanges), "file"), text.Line(r.OtherChanges[0], 200))
	}
	if r.Deploy != "" {
		fmt.Fprintf(w, "Nothing loads the draft yet. Read %s, and enable it with: %s\n", r.Draft, text.Plain(r.Deploy))
	}
	if r.StallFile != "" {
		fmt.Fprintln(w, "Stall report:", r.StallFile)
	}
	fmt.Fprintln(w, strings.Join(jobFacts(r), " · "))
}

// jobFacts returns the parts of a summary's last line.
func jobFacts(r *job.Result) []string {
	facts := []string{"job " + r.Job, jobState(r)}
	if r.Verified {
		facts = append(facts, "verified")
	} else if r.Status == job.StatusOK && r.State == "" && len(r.FilesModified) > 0 {
		facts = append(facts, "not verified: no --check")
	}
	var counts job.Counts
	if r.BurstResult != nil {
		counts = r.Counts
	} else if r.Progress != nil {
		counts = r.Progress.Items
	}
	if counts.Total() > 0 {
		facts = append(facts, fmt.Sprintf("%d changed, %d unchanged, %d failed, %d pending", counts.Changed, counts.Unchanged, counts.Failed, counts.Pending))
	}
	if r.LoopResult != nil {
		facts = append(facts, text.Count(r.Turns, "round"))
	}
	if r.TaskResult != nil && r.Cached {
		facts = append(facts, "cached")
	}
	if r.Progress != nil {
		facts = append(facts, "last active "+roughly(time.Since(r.Progress.LastActivity))+" ago")
	}
	return append(facts, text.Dollars(r.CostUSD), roughly(time.Duration(r.LatencyMS)*time.Millisecond))
}

// jobState says in a word how a job stands.
func jobState(r *job.Result) string { return cmp.Or(r.State, string(r.Reason), r.Status) }

func (a *app) describeChanges(w io.Writer, r *job.Result) {
	if len(r.FilesModified) == 0 {
		return
	}
	record, err := job.In(a.dirs).Find(r.Job, "")
	if err != nil {
		return
	}
	stats, err := record.Diffstat()
	if err != nil {
		a.notify(err.Error())
	}
	var rows [][]string
	for _, stat := range stats {
		row := []string{stat.Path, "+" + strconv.Itoa(stat.Added), "-" + strconv.Itoa(stat.Removed)}
		if stat.Binary {
			row = []string{stat.Path, "binary", ""}
		}
		rows = append(rows, row)
	}
	writeRows(w, "lrr", rows)
}

func describePlan(w io.Writer, plan *job.Plan) {
	writeNames(w, plan.Files)
	var rows [][]string
	for _, step := range plan.Steps {
		rows = append(rows, []string{step.Name, text.Line(cmp.Or(step.Model, step.Command), 60), text.Dollars(step.CostUSD)})
	}
	writeRows(w, "llr", rows)
	fmt.Fprintf(w, "%s, at a rough estimate of %s; the budget is %s. Nothing was run.\n",
		text.Count(plan.Tasks, "task"), text.Dollars(plan.CostUSD), text.Dollars(plan.Budget))
}

func describeUndo(w io.Writer, r *job.Result) {
	writeNames(w, r.Restored)
	for _, warning := range r.Warnings {
		fmt.Fprintln(w, "warning:", text.Plain(warning))
	}
	switch {
	case len(r.Restored) > 0:
		fmt.Fprintf(w, "Undid job %s: %s restored.\n", r.Job, text.Count(len(r.Restored), "file"))
	case r.Status == job.StatusOK:
		fmt.Fprintf(w, "Job %s has no changes to undo.\n", r.Job)
	}
	if r.Patch != "" {
		fmt.Fprintln(w, "To redo it: git apply", shell.Quote(r.Patch))
	}
}

func writeNames(w io.Writer, names []string) {
	rows := make([][]string, len(names))
	for i, name := range names {
		rows[i] = []string{name}
	}
	writeRows(w, "l", rows)
}

// writeRows writes the first rows as a table, and counts the rest.
func writeRows(w io.Writer, align string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	chart.Table(w, align, rows[:min(len(rows), summaryRows)])
	if len(rows) > summaryRows {
		fmt.Fprintf(w, "and %d more; --json --full lists them\n", len(rows)-summaryRows)
	}
	fmt.Fprintln(w)
}

// roughly writes a length of time in its largest unit.
func roughly(d time.Duration) string {
	switch {
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0fs", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0fm", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0fh", d.Hours())
	}
	return fmt.Sprintf("%.0fd", d.Hours()/24)
}
