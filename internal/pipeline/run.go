package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"pcop/internal/fault"
	"pcop/internal/job"
	"pcop/internal/text"
)

// A run is the state of a pipeline at work.
//
// It goes in passes. A pass runs every stage whose needs are met. If all that
// failed in it have an on_fail, their targets and what follows those are set to
// run again in the next. Which stages a whole pass runs does not depend on
// timing, so a resumed job finds its place by going through the passes again:
// the journal answers for each run of a stage that has ended.
type run struct {
	*program
	job    *job.Job
	states map[*stage]*state
}

// Run implements [job.Program].
func (p *program) Run(ctx context.Context, j *job.Job, result *job.Result) error {
	r := &run{program: p, job: j, states: map[*stage]*state{}}
	for _, s := range p.stages {
		r.states[s] = &state{stage: s, job: j}
	}
	failed, err := r.passes(ctx)
	r.describe(result, failed)
	if err != nil {
		return err
	}
	return r.verify(ctx, result)
}

// passes returns the error that stopped the pipeline, and its stage.
func (r *run) passes(ctx context.Context) (*state, error) {
	for {
		sentBack, stopped := r.pass(ctx)
		if stopped != nil {
			return stopped, fmt.Errorf("%s: %w", stopped.stage, stopped.err)
		}
		if len(sentBack) == 0 {
			return nil, nil
		}
		r.goBack(sentBack)
	}
}

// pass runs stages, together where they can. Once one has stopped the pipeline
// it starts no more, and lets those under way come to their own end.
func (r *run) pass(ctx context.Context) (sentBack []*state, stopped *state) {
	ended, running := make(chan *state), 0
	for {
		for _, s := range r.stages {
			if st := r.states[s]; stopped == nil && r.isReady(st) {
				b := binder{program: r.program, outputs: r.outputs()}
				work := b.work(s, st.feedback)
				st.phase, running = active, running+1
				go func() {
					if b.err != nil {
						st.last, st.err = job.Outcome{Status: job.Pending}, b.err
					} else {
						st.attempt(ctx, work)
					}
					ended <- st
				}()
			}
		}
		if running == 0 {
			return sentBack, stopped
		}
		st := <-ended
		st.phase, running = failed, running-1
		switch {
		case st.err == nil:
			st.phase, st.feedback = done, ""
		case st.goesBack(r.retries(st.stage)):
			sentBack = append(sentBack, st)
		default:
			stopped = cmp.Or(stopped, st)
		}
	}
}

func (r *run) isReady(st *state) bool {
	return st.phase == waiting && !slices.ContainsFunc(st.stage.after, func(s *stage) bool { return r.states[s].phase != done })
}

func (r *run) outputs() map[string]output {
	outputs := map[string]output{}
	for s, st := range r.states {
		if st.phase == done {
			outputs[s.name.text] = output{st.last.Response, st.files}
		}
	}
	return outputs
}

// goBack gives each failure to its on_fail stage, and sets that and all that follows it to run again.
func (r *run) goBack(sentBack []*state) {
	for _, s := range r.stages { // in the file's order, not that of the endings
		st := r.states[s]
		if !slices.Contains(sentBack, st) {
			continue
		}
		if !st.replayed {
			r.job.Setback(s.name.text, "going back to "+s.back.name.text)
		}
		target := r.states[s.back]
		target.feedback = strings.TrimSpace(target.feedback + "\n\n" + st.complaint())
		for other, otherState := range r.states {
			if other == s.back || other.before[s.back] {
				otherState.phase = waiting
			}
		}
	}
}

// verify runs again the checks that files have changed under since they passed.
func (r *run) verify(ctx context.Context, result *job.Result) error {
	final := job.Work{Protect: (&binder{program: r.program}).protected()}
	if !r.placed && r.checked == nil {
		final.Checks = slices.Clone(r.checks)
	}
	seen := map[string]bool{}
	for i, s := range r.stages {
		for _, check := range r.states[s].last.Checks {
			if !seen[check] {
				final.Checks, seen[check] = append(final.Checks, check), true
			}
		}
		final.Timeout = max(final.Timeout, cmp.Or(r.steps[i].Work.Timeout, job.DefaultTimeout))
	}
	if len(final.Checks) == 0 {
		return nil
	}
	var err error
	if result.CheckOutput, err = r.job.Verify(ctx, "final check.", final); err != nil {
		return fmt.Errorf("on the finished tree: %w", err)
	}
	result.Verified = true
	return nil
}

// describe fills in the result. Its response is that of the stage that stopped the pipeline, or else of the last.
func (r *run) describe(result *job.Result, stopped *state) {
	result.Pipeline = r.Name()
	for _, s := range r.stages {
		result.Stages = append(result.Stages, r.states[s].result())
	}
	last := cmp.Or(stopped, r.states[r.stages[len(r.stages)-1]]).last
	result.Response, result.StallFile = &last.Response, last.StallFile
	if stopped != nil && stopped.stage.run.text == "" { // a command's output is its response
		result.CheckOutput = last.CheckOutput
	}
}

// responseOf returns a burst's replies as one text.
func responseOf(items []*job.Item) string {
	var parts []string
	for _, item := range items {
		if reply := strings.TrimSpace(cmp.Or(item.Error, item.Response)); reply != "" {
			parts = append(parts, "## "+text.Line(item.File, len(item.File)+1)+"\n"+reply)
		}
	}
	return strings.Join(parts, "\n\n")
}

func errEmpty(why string) error {
	return fault.New(fault.Rejected, "%s", why).WithHint("if that is fine, give the stage `allow_empty: true`")
}
