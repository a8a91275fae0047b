package cli

import (
	"fmt"
	"io"

	"pcop/internal/job"
	"pcop/internal/text"
)

// What progress may take of stderr when that is no terminal. The reader is often
// a model, which pays for each character. Notes stop early, to leave room for
// the milestones.
const (
	progressBytes     = 1000
	progressNoteBytes = 700
	progressLineBytes = 200
	milestones        = 4
)

// progressLines is the display that writes a plain line for each thing worth saying.
type progressLines struct {
	w         io.Writer
	unlimited bool
	written   int
	waits     int
	muted     bool
}

func newProgressLines(w io.Writer, unlimited bool) *progressLines {
	return &progressLines{w: w, unlimited: unlimited}
}

func (p *progressLines) Show(e job.Event, now job.Snapshot) {
	about := e.Name + ": "
	if e.Name == now.Kind || e.Name == "" {
		about = ""
	}
	switch e.Kind {
	case job.EventStarted:
		p.write(progressBytes, "job %s: %s", now.Job, e.Text)
	case job.EventWarning:
		p.note(now, "warning: %s", e.Text)
	case job.EventSetback:
		p.note(now, "%s%s", about, e.Text)
	case job.EventWaiting:
		// In a burst every worker meets the same outage.
		if p.waits++; p.waits <= 2 || p.unlimited && len(now.Workers) == 1 {
			p.note(now, "%s%s", about, e.Text)
		}
	case job.EventStepEnded:
		if about != "" {
			p.write(progressBytes, "%s%s, %s so far", about, e.Text, text.Dollars(now.CostUSD))
		}
	case job.EventItemEnded:
		ended, total := now.Items.Ended(), now.Items.Total()
		if p.unlimited {
			p.write(progressBytes, "%d/%d %s%s", ended, total, about, e.Text)
		} else if total >= 2*milestones && ended < total && ended*milestones/total > (ended-1)*milestones/total {
			p.write(progressBytes, "%d of %d files, %d failed, %s", ended, total, now.Items.Failed, text.Dollars(now.CostUSD))
		}
	case job.EventStepStarted, job.EventActivity, job.EventEnded:
	}
}

func (p *progressLines) note(now job.Snapshot, format string, args ...any) {
	if !p.muted && !p.write(progressNoteBytes, format, args...) {
		p.muted = true
		p.write(progressBytes, "for more, run `pcop jobs show %s`", now.Job)
	}
}

// write writes a line, unless that would take the total past limit.
func (p *progressLines) write(limit int, format string, args ...any) bool {
	room := progressLineBytes
	if p.unlimited {
		room *= 3
	}
	line := "pcop: " + text.Line(fmt.Sprintf(format, args...), room) + "\n"
	if !p.unlimited && p.written+len(line) > limit {
		return false
	}
	p.written += len(line)
	_, _ = io.WriteString(p.w, line) // a reader that has gone must not stop the job
	return true
}

func (p *progressLines) Close() {}
