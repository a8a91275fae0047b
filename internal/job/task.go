package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"pcop/internal/fault"
	"pcop/internal/focus"
	"pcop/internal/job/engine"
	"pcop/internal/job/stall"
	"pcop/internal/llm/retry"
	"pcop/internal/text"
	"pcop/internal/workspace"
)

// A task is a prompt, a model, a write scope and checks. It works in rounds: the
// model does what it can, the task judges that, and a setback goes back to the
// model until the tries run out.
type task struct {
	job     *Job
	work    Work
	label   string // what people call it
	outcome *Outcome

	files   []string // names that it may write, besides its focus
	attach  string   // a file for the first message
	family  string   // set for the tasks of a burst, which share the tree
	opening *setback // a failure to start from, in place of a first round

	actor   *workspace.Actor
	scope   focus.Scope
	waiting atomic.Bool // the provider has failed, and not answered since

	mu        sync.Mutex // guards what follows and the outcome's counters, which the engine reports from any goroutine
	interrupt context.CancelCauseFunc
	detector  stall.Detector
	refusal   *focus.Refusal
}

// A setback is why a round did not finish its task.
type setback struct {
	err      error  // what the task ends with if it has no tries left
	feedback string // what the model is told
	final    bool   // another try would not help
	repeated string // what went in circles, if that is the setback
}

func (s *setback) Error() string { return s.err.Error() }

func (j *Job) newTask(outcome *Outcome, work Work) *task {
	return &task{job: j, work: work, label: outcome.Name, outcome: outcome}
}

// enter gives the task its place in the tree and on the display.
func (t *task) enter() (leave func(), err error) {
	dir := t.job.record.Spec.Dir
	t.scope = focus.Scope{ReadOnly: t.work.ReadOnly, OnRefusal: t.refused}
	if t.scope.Focus, err = focus.Compile(dir, focus.Patterns{Globs: t.work.Focus, Files: t.files}); err != nil {
		return nil, err
	}
	if t.scope.Protect, err = focus.Compile(dir, focus.Patterns{Globs: t.work.Protect}); err != nil {
		return nil, err
	}
	protect, err := focus.Compile(dir, focus.Patterns{Globs: append(t.hookGlobs(), t.work.Protect...)})
	if err != nil {
		return nil, err
	}
	t.actor = t.job.tree.Actor(ownerOf(t.outcome.Name), t.scope.Focus, protect)
	t.outcome.Checks, t.outcome.CheckOutput, t.outcome.StallFile = nil, "", ""
	t.Doing("starting")
	return func() { t.job.progress.leave(t) }, nil
}

// run works until the task is done, has failed or is stopped.
func (t *task) run(ctx context.Context) (err error) {
	leave, err := t.enter()
	if err != nil {
		return err
	}
	defer leave()
	if t.work.Loop == nil {
		var cancel context.CancelFunc
		ctx, cancel = t.timed(ctx, "the task")
		defer cancel()
	} else if deadline, ok := ctx.Deadline(); ok {
		ctx = retry.WithPatience(ctx, deadline)
	}
	conversation, message, err := t.open(ctx)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, conversation.Close(err == nil)) }()
	return t.rounds(ctx, conversation, message)
}

func (t *task) timed(ctx context.Context, what string) (context.Context, context.CancelFunc) {
	limit := t.work.timeout()
	return context.WithTimeoutCause(ctx, limit,
		fault.New(fault.Timeout, "%s was still running after %s", what, limit).WithHint("raise --timeout"))
}

// open starts or reopens the conversation, and returns its next message.
func (t *task) open(ctx context.Context) (engine.Conversation, engine.Message, error) {
	j, spec := t.job, t.job.record.Spec
	model, err := j.model(ctx, t.work.Model, t.work)
	if err != nil {
		return nil, engine.Message{}, err
	}
	t.outcome.Model, t.outcome.EscalatedFrom, t.outcome.Transcript = model.String(), "", t.transcript()
	track := t.actor.BeginCommand
	if t.work.ReadOnly { // the sandbox keeps its commands from writing
		track = nil
	}
	options := engine.Task{
		Model: model, Instructions: t.instructions(), Family: t.family, Scope: t.scope, FreezeGit: t.family != "",
		Yolo: spec.Yolo, Shell: t.shellTask(track), Transcript: t.outcome.Transcript, Monitor: t,
	}
	message := engine.Message{Text: t.firstMessage(), File: t.attach}
	if options.FreezeGit {
		if options.Shell.Env, err = j.workerEnv(); err != nil {
			return nil, message, halt{err}
		}
	}
	if err := os.MkdirAll(filepath.Dir(options.Transcript), 0o700); err != nil {
		return nil, message, err
	}
	if _, err := os.Stat(options.Transcript); err == nil {
		message.Text = resumeMessage + message.Text
	} else if t.work.ReadOnly && !spec.NoCache && !j.project.HasExtensions() { // one may rewrite a request after the cache has seen it
		options.Cache = j.record.store.cacheDir()
	}
	conversation, err := j.engines[t.work.Engine].Open(ctx, options)
	return conversation, message, err
}

// transcript returns the file of the task's conversation. A step has one for
// good. A burst's task starts afresh in each run, as its files do.
func (t *task) transcript() string {
	name := fmt.Sprintf("%s-%08x", fileLabel(t.label), hashOf(t.outcome.Name)>>32)
	if t.family != "" {
		name += fmt.Sprint("-", t.job.journal.runs)
	}
	return filepath.Join(t.job.record.path(transcriptsDir), name+".jsonl")
}

func (t *task) rounds(ctx context.Context, conversation engine.Conversation, message engine.Message) error {
	lastRound, tries := t.lastRound(), 0
	if t.opening != nil { // the work that failed was the first try
		tries++
	}
	for failure := t.opening; ; {
		if failure != nil && (failure.repeated != "" || t.work.Loop == nil && tries > t.work.retries()) {
			if t.work.Escalate == "" || t.outcome.EscalatedFrom != "" {
				return t.giveUp(failure)
			}
			if err := t.escalate(ctx, conversation); err != nil {
				return err
			}
			tries, message.Text = 0, escalationMessage+message.Text
		}
		if t.outcome.Rounds == lastRound {
			return fault.New(fault.MaxTurns, "not done after %s; in the last, %v", text.Count(lastRound, "round"), failure).WithHint("raise --max-turns")
		}

		var err error
		if failure, err = t.round(ctx, conversation, message); err != nil || failure == nil {
			return err
		}
		t.job.progress.announce(EventSetback, t.label, fmt.Sprintf("round %d: %v", t.outcome.Rounds, failure))
		if failure.final {
			return failure.err
		}
		if err := t.checkpoint(); err != nil {
			return err
		}
		tries, message = tries+1, engine.Message{Text: failure.feedback}
	}
}

// lastRound returns the round after which a loop stops, or -1 if none does. A
// loop that is resumed at its limit gets as many rounds again.
func (t *task) lastRound() int {
	if t.work.Loop == nil || t.work.Loop.Rounds == 0 && t.job.record.Spec.MaxTime > 0 {
		return -1
	}
	limit := cmp.Or(t.work.Loop.Rounds, DefaultRounds)
	if limit <= t.outcome.Rounds {
		limit += t.outcome.Rounds
	}
	return limit
}

// checkpoint records the rounds so far, in case the process is killed.
func (t *task) checkpoint() error {
	soFar := *t.outcome
	soFar.Status = Pending
	return t.job.journal.append(entry{Outcome: &soFar})
}

func (t *task) escalate(ctx context.Context, conversation engine.Conversation) error {
	model, err := t.job.model(ctx, t.work.Escalate, t.work)
	if err != nil {
		return err
	}
	t.outcome.EscalatedFrom, t.outcome.Model, t.detector = t.outcome.Model, model.String(), stall.Detector{}
	t.job.progress.announce(EventSetback, t.label, "escalating to "+model.String())
	return conversation.Use(ctx, model)
}

func (t *task) giveUp(failure *setback) error {
	if failure.repeated == "" {
		return failure.err
	}
	var err error
	if t.outcome.StallFile, err = t.writeStallReport(failure); err != nil {
		t.job.Warn("the stall report was not written: %v", err)
	}
	return failure.err
}

// round sends a message and judges what comes of it. With neither a setback nor
// an error, the task is done.
func (t *task) round(ctx context.Context, conversation engine.Conversation, message engine.Message) (*setback, error) {
	before := t.fingerprint()
	failure, err := t.ask(ctx, conversation, message)
	// With a deadline of its own the job waits out an outage, and that costs no round.
	for failure != nil && t.waiting.Load() && t.job.record.Spec.MaxTime > 0 && fault.ReasonOf(failure.err) == fault.Timeout {
		failure, err = t.ask(ctx, conversation, engine.Message{Text: outageMessage})
	}
	// Whatever ended the round, protected files must not stay changed.
	breach, _, breachErr := t.enforce()
	if err = cmp.Or(err, breachErr); err != nil {
		return nil, err
	}
	t.outcome.Rounds++
	after := t.fingerprint()
	if failure = cmp.Or(breach, failure); failure == nil {
		if failure, err = t.judge(ctx); err != nil || failure == nil {
			return nil, err
		}
	}
	if t.work.Loop != nil && failure.repeated == "" && !failure.final {
		switch t.detector.Round(t.outcome.Response, before, after) {
		case stall.Warn:
			failure.feedback += "\n\n" + repeatedRoundNote
		case stall.Stalled:
			failure.repeated = "The reply:\n\n" + codeBlock(t.outcome.Response)
			failure.err = errStalled("gave the same reply %d rounds in a row and changed no file; %v", stall.RoundLimit, failure.err)
		case stall.Fine:
		}
	}
	return failure, nil
}

// ask has the model work on a message. It returns a setback if the model was stopped in a way that another round may mend.
func (t *task) ask(ctx context.Context, conversation engine.Conversation, message engine.Message) (*setback, error) {
	round, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	t.mu.Lock()
	t.interrupt = interrupt
	t.mu.Unlock()
	if t.work.Loop != nil {
		var cancel context.CancelFunc
		round, cancel = t.timed(round, "the round")
		defer cancel()
	}
	t.waiting.Store(false)
	reply, err := conversation.Ask(round, message)
	t.outcome.Response, t.outcome.Cached, t.outcome.Signalled = t.job.project.Secrets.Mask(reply.Text), reply.Cached, false
	if stopped, ok := errors.AsType[*setback](err); ok {
		return stopped, nil
	}
	if reason := fault.ReasonOf(err); t.work.Loop != nil && ctx.Err() == nil && (reason == fault.Timeout || reason == fault.MaxTurns) {
		return &setback{err: err, feedback: fmt.Sprintf(cutShortMessage, err)}, nil
	}
	return nil, err
}

// fingerprint returns a string that changes when the task's files do.
func (t *task) fingerprint() string {
	return fmt.Sprint(t.job.tree.Changes(ownerOf(t.outcome.Name)))
}

func errStalled(format string, args ...any) error {
	return fault.New(fault.Stalled, "stalled: the model "+format, args...).WithHint("a stronger model (-m) may get further")
}
