package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pcop/internal/fault"
	"pcop/internal/job"
	"pcop/internal/text"
)

const (
	sentBackMessage = "This task has been done once, and its changes are in the files. Then the stage %q did not accept the work: %v. " +
		"Put right what it found, and keep the rest.\n\n%s"
	// complaintBytes is how much of a failed stage's output goes back with it.
	complaintBytes = 16 << 10
)

// A phase is where a stage stands in the current pass.
type phase int

const (
	waiting phase = iota
	active
	done
	failed
)

// A state is what has become of a stage. While it is active, only its own goroutine touches more than its phase.
type state struct {
	stage *stage
	job   *job.Job
	phase phase

	feedback string // from the stages that sent it back
	runs     int
	failures int // that on_fail was there for
	costUSD  float64
	files    []string

	// Of the latest run.
	last     job.Outcome
	err      error
	replayed bool // it ended before the job was resumed
}

// attempt brings the stage to an end once more.
func (st *state) attempt(ctx context.Context, work job.Work) {
	for {
		name := st.stage.name.text
		if st.runs++; st.runs > 1 {
			name += fmt.Sprint("#", st.runs)
		}
		recorded := st.job.Recorded(name)
		if recorded.Status == job.Failed && (recorded.Reason == fault.Rejected || st.stage.back != nil && isVerdict(recorded.Reason)) {
			st.replayed = true
			st.note(recorded, fault.New(recorded.Reason, "%s", recorded.Error))
		} else {
			st.replayed = recorded.Status == job.Done
			outcome, err := st.job.Do(ctx, name, work)
			if work.Burst != nil {
				if outcome.Response = responseOf(outcome.Items); len(outcome.Items) == 0 && fault.ReasonOf(err) == fault.Usage {
					err = fault.New(fault.Rejected, "%w", err) // it has no files, but earlier stages have spent
				}
			}
			st.note(*outcome, err)
		}
		// A verdict that stopped the job is asked for anew, not taken from the journal or its conversation.
		if st.err == nil || !st.replayed || st.stage.back != nil || !isVerdict(fault.ReasonOf(st.err)) {
			return
		}
	}
}

func (st *state) note(outcome job.Outcome, err error) {
	st.last, st.err, st.costUSD = outcome, err, st.costUSD+outcome.CostUSD
	st.files = slices.Compact(slices.Sorted(slices.Values(slices.Concat(st.files, outcome.Files))))
	if err != nil {
		return
	}
	blank, isTask := strings.TrimSpace(outcome.Response) == "", st.stage.run.text == ""
	switch {
	case outcome.Truncated && st.stage.quoted: // a review of the end of a diff must not pass for one of the whole
		st.err = fault.New(fault.Rejected, "its output is over %s, and a later stage needs all of it", text.Size(job.MaxOutput)).
			WithHint("have the command print less, or write to a file that the later stage reads")
	case st.stage.allowEmpty:
	case blank && st.stage.quoted:
		st.err = errEmpty("its response is empty, and a later stage needs it")
	case blank && isTask && len(st.files) == 0:
		st.err = errEmpty("it said nothing and changed nothing")
	case st.stage.expectFail && isTask && len(st.files) == 0:
		st.err = fault.New(fault.Rejected, "it changed no file, so the check was failing already").WithHint("make the check pass first")
	}
}

// isVerdict reports whether a reason is about the work, as against a limit or an outage.
func isVerdict(reason fault.Reason) bool {
	return slices.Contains([]fault.Reason{fault.Rejected, fault.CheckFailed, fault.ItemsFailed, fault.Stalled}, reason)
}

// goesBack counts a failure, and reports whether on_fail takes it. A job that
// is resumed with its retries spent goes back, and gets as many again.
func (st *state) goesBack(retries int) bool {
	if st.stage.back == nil || st.last.Status == job.Pending || !isVerdict(fault.ReasonOf(st.err)) {
		return false
	}
	st.failures++
	if st.replayed || st.failures%(retries+1) != 0 {
		return true
	}
	if st.failures > 1 {
		st.err = fmt.Errorf("%w, after %s to %q", st.err, text.Count(st.failures-1, "return"), st.stage.back.name.text)
	}
	return false
}

// complaint returns the failure as a message to the stage that it goes back to.
func (st *state) complaint() string {
	said := text.Head(st.last.Response, complaintBytes)
	if output := st.last.CheckOutput; output != "" {
		said = text.Tail(output, complaintBytes)
	}
	return fmt.Sprintf(sentBackMessage, st.stage.name.text, st.err, said)
}

func (st *state) result() job.StageResult {
	sum := st.last
	sum.CostUSD, sum.Files, sum.Error = st.costUSD, st.files, ""
	switch {
	case st.phase == done:
	case st.phase == waiting, st.last.Status == job.Pending && job.StopsJob(st.err):
		sum.Status = job.Pending
	case fault.ReasonOf(st.err) == fault.Rejected:
		sum.Status, sum.Error = job.Status(fault.Rejected), st.err.Error()
	default:
		sum.Status, sum.Error = job.Failed, st.err.Error()
	}
	result := sum.Stage(st.stage.name.text)
	result.Runs = st.runs
	return result
}
