package cli

import (
	"io"
	"slices"
	"strings"

	"pcop/internal/display"
	"pcop/internal/job"
	"pcop/internal/workspace"
)

// A jobDisplay shows a job's progress on stderr.
type jobDisplay interface {
	Show(job.Event, job.Snapshot)
	// Close ends the display, so that the result can be printed.
	Close()
}

func (a *app) newJobDisplay() jobDisplay {
	if a.ui != nil {
		return newJobPane(a.ui)
	}
	if display.CanDraw(a.stderr) {
		return display.NewScreen(a.stderr)
	}
	return newProgressLines(a.stderr, isTerminal(a.stderr))
}

// describeJob writes a result for people.
func (a *app) describeJob(w io.Writer, r *job.Result) {
	if a.ui != nil {
		a.ui.PrintLines(display.Look{Width: a.width(), Color: true}.Summary(r, a.diffstat(r)))
		return
	}
	writeLines(w, display.For(a.stdout).Summary(r, a.diffstat(r)))
}

func (a *app) diffstat(r *job.Result) (stats []workspace.FileStat) {
	if len(r.FilesModified) == 0 {
		return nil
	}
	record, err := job.In(a.dirs).Find(r.Job, "")
	if err == nil {
		stats, err = record.Diffstat()
	}
	if err != nil {
		a.notify(err.Error())
	}
	return stats
}

func writeLines(w io.Writer, lines []string) {
	_, _ = io.WriteString(w, strings.Join(slices.Concat(lines, []string{""}), "\n"))
}
