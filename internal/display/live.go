package display

import (
	"fmt"
	"strings"
	"time"

	"pcop/internal/job"
	"pcop/internal/style"
	"pcop/internal/text"
)

// Live returns how a running job stands at the time now, in at most height lines that fit the width.
func (l Look) Live(snap job.Snapshot, now time.Time, height int) []string {
	elapsed := max(now.Sub(snap.Started), 0)
	head := l.Paint(style.Cyan, style.Spoke(nil, elapsed)) + " " + l.Paint(style.Bold, style.Visible(snap.Kind))
	spend := text.Dollars(snap.CostUSD)
	if snap.BudgetUSD > 0 {
		spend += l.Paint(style.Dim, " of "+text.Dollars(snap.BudgetUSD))
	}
	facts := []string{head, spend, clock(elapsed)}
	if left, ok := timeLeft(snap, elapsed); ok {
		facts = append(facts, "about "+clock(max(left.Round(time.Second), time.Second))+" left")
	}
	lines := l.facts(facts...)
	if snap.Items.Total() > 0 {
		lines = append(lines, l.progress(snap.Items))
	}
	lines = append(lines, l.workers(snap, now, height-len(lines))...)
	return l.clip(lines[:max(min(len(lines), height), 0)])
}

// timeLeft goes by the pace of the items that this run has ended. Those under way count as half done.
func timeLeft(snap job.Snapshot, elapsed time.Duration) (time.Duration, bool) {
	ended := snap.Items.Ended() - snap.Carried
	if ended <= 0 || snap.Items.Pending == 0 {
		return 0, false
	}
	begun := float64(min(len(snap.Workers), snap.Items.Pending)) / 2
	return time.Duration(float64(elapsed) / (float64(ended) + begun) * (float64(snap.Items.Pending) - begun)), true
}

func clock(d time.Duration) string {
	seconds := int(d.Seconds())
	if seconds >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}

func (l Look) progress(items job.Counts) string {
	const shortestBar, longestBar, labelRoom = 5, 40, 30 // the bar keeps its length as the label grows
	label := fmt.Sprintf("%d/%d files", items.Ended(), items.Total())
	if items.Failed > 0 {
		label += ", " + l.Paint(style.Red, fmt.Sprint(items.Failed, " failed"))
	}
	cells := min(l.width()-len(indent)-1-max(style.Width(label), labelRoom), longestBar)
	if cells < shortestBar {
		return indent + label
	}
	ended := cells * items.Ended() / items.Total()
	failed := min((cells*items.Failed+items.Total()-1)/items.Total(), ended)
	return indent + l.Paint(style.Green, strings.Repeat("█", ended-failed)) + l.Paint(style.Red, strings.Repeat("█", failed)) +
		l.Paint(style.Dim, strings.Repeat("░", cells-ended)) + " " + label
}

// workers lists what each task is doing, those that have taken longest first.
func (l Look) workers(snap job.Snapshot, now time.Time, height int) (lines []string) {
	shown := snap.Workers
	if len(shown) > height {
		shown = shown[:max(height-1, 0)]
	}
	names := make([]string, len(shown))
	for i, worker := range shown {
		names[i] = worker.Name
	}
	for i, name := range column(names, l.width()/2) {
		line := indent
		if shown[i].Name != snap.Kind { // the job's only task needs no name, nor a clock of its own
			line += name + "  " + l.Paint(style.Dim, clock(max(now.Sub(shown[i].Since), 0))) + "  "
		}
		lines = append(lines, line+l.Paint(style.Dim, style.Visible(shown[i].Activity)))
	}
	if rest := len(snap.Workers) - len(shown); rest > 0 {
		lines = append(lines, indent+l.Paint(style.Dim, fmt.Sprintf("and %d more at work", rest)))
	}
	return lines
}

// Note returns the lines that an event leaves on the screen for good. Most leave none.
func (l Look) Note(e job.Event, snap job.Snapshot) []string {
	about := style.Visible(e.Name) + ": "
	if e.Name == "" || e.Name == snap.Kind {
		about = ""
	}
	switch e.Kind {
	case job.EventStarted:
		return l.Wrap(style.Dim, "job "+snap.Job+": "+e.Text)
	case job.EventWarning:
		return l.Wrap(style.Yellow, "warning: "+e.Text)
	case job.EventSetback:
		return l.clip([]string{l.Paint(style.Yellow, "↻ ") + about + style.Visible(e.Text)})
	case job.EventWaiting:
		return l.clip([]string{l.Paint(style.Yellow, "… ") + about + style.Visible(e.Text)})
	case job.EventStepEnded, job.EventItemEnded:
		if about != "" && e.Outcome != nil && (e.Kind == job.EventStepEnded || e.Outcome.Status == job.Failed) {
			return l.clip([]string{l.mark(string(e.Outcome.Status)) + " " + about + style.Visible(e.Text)})
		}
	case job.EventStepStarted, job.EventActivity, job.EventEnded:
	}
	return nil
}

// mark returns the sign for the status of a job, a stage or an item.
func (l Look) mark(status string) string {
	switch status {
	case job.StatusOK:
		return l.Paint(style.Green, "✓")
	case string(job.Pending), job.StateRunning, job.StateUndone:
		return l.Paint(style.Dim, "○")
	}
	return l.Paint(style.Red, "✗")
}
