package display

import (
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"pcop/internal/job"
	"pcop/internal/text"
)

// FrameEvery is how often the lines of [Style.Live] change by themselves.
const FrameEvery = 100 * time.Millisecond

const (
	spinner    = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
	longestBar = 40
)

// Live returns how a running job stands at the time now, in at most height lines that fit the width.
func (s Style) Live(snap job.Snapshot, now time.Time, height int) []string {
	elapsed, frames := max(now.Sub(snap.Started), 0), []rune(spinner)
	head := s.Paint(Accent, string(frames[int(elapsed/FrameEvery)%len(frames)])) + " " + s.Paint(Strong, visible(snap.Kind))
	spend := text.Dollars(snap.CostUSD)
	if snap.BudgetUSD > 0 {
		spend += s.Paint(Faint, " of "+text.Dollars(snap.BudgetUSD))
	}
	facts := []string{head, spend, clock(elapsed)}
	if left, ok := timeLeft(snap, elapsed); ok {
		facts = append(facts, "about "+clock(max(left.Round(time.Second), time.Second))+" left")
	}
	lines := s.facts(facts...)
	if snap.Items.Total() > 0 {
		lines = append(lines, s.progress(snap.Items))
	}
	lines = append(lines, s.workers(snap, now, height-len(lines))...)
	return s.clip(lines[:max(min(len(lines), height), 0)])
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

func (s Style) progress(items job.Counts) string {
	const shortestBar, labelRoom = 5, 30 // the bar keeps its length as the label grows
	label := fmt.Sprintf("%d/%d files", items.Ended(), items.Total())
	if items.Failed > 0 {
		label += ", " + s.Paint(Bad, fmt.Sprint(items.Failed, " failed"))
	}
	cells := min(s.width()-len(indent)-1-max(ansi.StringWidth(label), labelRoom), longestBar)
	if cells < shortestBar {
		return indent + label
	}
	ended := cells * items.Ended() / items.Total()
	failed := min((cells*items.Failed+items.Total()-1)/items.Total(), ended)
	return indent + s.Paint(Good, strings.Repeat("█", ended-failed)) + s.Paint(Bad, strings.Repeat("█", failed)) +
		s.Paint(Faint, strings.Repeat("░", cells-ended)) + " " + label
}

// workers lists what each task is doing, those that have taken longest first.
func (s Style) workers(snap job.Snapshot, now time.Time, height int) (lines []string) {
	shown := snap.Workers
	if len(shown) > height {
		shown = shown[:max(height-1, 0)]
	}
	names := make([]string, len(shown))
	for i, worker := range shown {
		names[i] = worker.Name
	}
	for i, name := range column(names, s.width()/2) {
		line := indent
		if shown[i].Name != snap.Kind { // the job's only task needs no name, nor a clock of its own
			line += name + "  " + s.Paint(Faint, clock(max(now.Sub(shown[i].Since), 0))) + "  "
		}
		lines = append(lines, line+s.Paint(Faint, visible(shown[i].Activity)))
	}
	if rest := len(snap.Workers) - len(shown); rest > 0 {
		lines = append(lines, indent+s.Paint(Faint, fmt.Sprintf("and %d more at work", rest)))
	}
	return lines
}

// Note returns the lines that an event leaves on the screen for good. Most leave none.
func (s Style) Note(e job.Event, snap job.Snapshot) []string {
	about := visible(e.Name) + ": "
	if e.Name == "" || e.Name == snap.Kind {
		about = ""
	}
	switch e.Kind {
	case job.EventStarted:
		return s.Wrap(Faint, "job "+snap.Job+": "+e.Text)
	case job.EventWarning:
		return s.Wrap(Wary, "warning: "+e.Text)
	case job.EventSetback:
		return s.clip([]string{s.Paint(Wary, "↻ ") + about + visible(e.Text)})
	case job.EventWaiting:
		return s.clip([]string{s.Paint(Wary, "… ") + about + visible(e.Text)})
	case job.EventStepEnded, job.EventItemEnded:
		if about != "" && e.Outcome != nil && (e.Kind == job.EventStepEnded || e.Outcome.Status == job.Failed) {
			return s.clip([]string{s.mark(string(e.Outcome.Status)) + " " + about + e.Text})
		}
	case job.EventStepStarted, job.EventActivity, job.EventEnded:
	}
	return nil
}

// mark returns the sign for the status of a job, a stage or an item.
func (s Style) mark(status string) string {
	switch status {
	case job.StatusOK:
		return s.Paint(Good, "✓")
	case string(job.Pending), job.StateRunning, job.StateUndone:
		return s.Paint(Faint, "○")
	}
	return s.Paint(Bad, "✗")
}
