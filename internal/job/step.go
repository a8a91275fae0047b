package job

import (
	"context"
	"errors"
	"net/http"

	"pcop/internal/fault"
	"pcop/internal/llm"
)

// Status is how far a step or an item has come.
type Status string

// The statuses. Work that a limit or a signal stopped is pending.
const (
	Done    Status = "ok"
	Failed  Status = "failed"
	Pending Status = "pending"
)

// An Outcome is what a step or an item has done, over all runs of the job.
type Outcome struct {
	Name   string       `json:"name"`
	Status Status       `json:"status"`
	Reason fault.Reason `json:"reason,omitempty"`
	Error  string       `json:"error,omitempty"`
	Hint   string       `json:"hint,omitempty"`

	Response      string   `json:"response,omitempty"`
	Files         []string `json:"files,omitempty"` // changed, from the working directory
	Model         string   `json:"model,omitempty"` // that had the last word
	EscalatedFrom string   `json:"escalated_from,omitempty"`
	CostUSD       float64  `json:"cost_usd,omitempty"`
	ToolCalls     int      `json:"tool_calls,omitempty"`
	Rounds        int      `json:"rounds,omitempty"`
	Cached        bool     `json:"cached,omitempty"`
	Truncated     bool     `json:"truncated,omitempty"` // the response is only the end of a command's output
	Signalled     bool     `json:"signalled,omitempty"` // the last reply had a loop's signal
	// Checks are the commands that passed when the work ended, for [Job.Verify].
	Checks      []string `json:"checks,omitempty"`
	CheckOutput string   `json:"check_output,omitempty"` // of the check that failed last

	Transcript string `json:"transcript,omitempty"`
	StallFile  string `json:"stall_file,omitempty"`
	Patch      string `json:"patch,omitempty"` // the attempt that was rolled back

	Items       []*Item `json:"-"` // of a burst
	SummaryFile string  `json:"summary_file,omitempty"`
}

// An Item is a burst's file, and what became of it.
type Item struct {
	File string
	Outcome

	work *itemWork
}

// settle notes how the work ended.
func (o *Outcome) settle(err error) {
	o.Status, o.Reason, o.Error, o.Hint = Done, fault.ReasonOf(err), "", fault.HintOf(err)
	if err != nil {
		o.Status, o.Error = Failed, err.Error()
	}
	if StopsJob(err) {
		o.Status = Pending
	}
}

// halt marks an error after which no other work should start.
type halt struct{ error }

func (h halt) Unwrap() error { return h.error }

// StopsJob reports whether err is a reason to start no more work, such as a
// spent budget or a signal, as against the failure of one piece of it.
func StopsJob(err error) bool {
	if _, ok := errors.AsType[halt](err); ok {
		return true
	}
	if failure, ok := errors.AsType[*llm.Error](err); ok && (failure.Kind == llm.KindAuth || failure.Status == http.StatusNotFound) {
		return true
	}
	switch fault.ReasonOf(err) {
	case fault.Budget, fault.Quota, fault.Interrupted, fault.System, fault.Conflict, fault.Usage:
		return true
	}
	return false
}

// Do runs a step, unless an earlier run of the job finished it. Steps may run at
// the same time. Each needs a name of its own; to run work again, use a new one.
// The outcome is never nil.
func (j *Job) Do(ctx context.Context, name string, work Work) (*Outcome, error) {
	outcome := j.journal.outcome(name)
	if outcome.Status == Done && work.Burst == nil {
		return &outcome, nil
	}
	j.progress.announce(EventStepStarted, name, "")
	var err error
	switch {
	case work.Burst != nil:
		err = j.burst(ctx, &outcome, work)
	case work.Command != "":
		err = j.newTask(&outcome, work).command(ctx)
	default:
		err = j.newTask(&outcome, work).run(ctx)
	}
	err = j.finish(ctx, &outcome, err)
	j.progress.emit(Event{Kind: EventStepEnded, Name: name, Text: string(outcome.Status), Outcome: &outcome}, nil)
	return &outcome, err
}

// Recorded returns what earlier runs of the job, or this one, made of a step.
func (j *Job) Recorded(name string) Outcome { return j.journal.outcome(name) }

// finish puts the end of a step or an item in the journal. Work that cannot be recorded is not done.
func (j *Job) finish(ctx context.Context, outcome *Outcome, err error) error {
	if err != nil && ctx.Err() != nil {
		err = halt{context.Cause(ctx)}
	}
	err = j.project.Secrets.MaskError(unwritable(err))
	outcome.Files = j.record.names(j.tree.Changes(ownerOf(outcome.Name)))
	outcome.settle(err)
	if saveErr := j.journal.append(entry{Outcome: outcome}); saveErr != nil {
		outcome.settle(saveErr)
		return saveErr
	}
	return err
}

// OneStep returns the program of a job that is a single step.
func OneStep(name string, work Work) Program { return oneStep{Name: name, Work: work} }

type oneStep Step

func (s oneStep) Steps() []Step { return []Step{Step(s)} }

func (s oneStep) Run(ctx context.Context, j *Job, result *Result) error {
	before := j.Recorded(s.Name)
	outcome, err := j.Do(ctx, s.Name, s.Work)
	result.describe(outcome, s.Work)
	if before.Status == Done && err == nil { // an earlier run died at its very end
		result.CheckOutput, err = j.Verify(ctx, s.Name, Work{Checks: outcome.Checks, Protect: s.Work.Protect, Timeout: s.Work.Timeout})
	}
	result.Verified = len(outcome.Checks) > 0
	return err
}
