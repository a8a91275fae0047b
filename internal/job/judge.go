package job

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"pcop/internal/fault"
	"pcop/internal/focus"
	"pcop/internal/guard"
	"pcop/internal/job/expand"
	"pcop/internal/sandbox"
	"pcop/internal/shell"
	"pcop/internal/text"
	"pcop/internal/workspace"
)

const (
	// checkOutputBytes is how much of the end of a check's output the model gets.
	checkOutputBytes = 16 << 10
	// checkRuns is how often checks are run in all, if protected files keep changing under them.
	checkRuns = 10
)

// judge decides whether the model's last reply finishes the task.
func (t *task) judge(ctx context.Context) (*setback, error) {
	work, outcome := t.work, t.outcome
	if work.Loop != nil {
		if outcome.Signalled = hasLine(outcome.Response, work.Loop.signal()); !outcome.Signalled {
			return &setback{
				err:      fault.New(fault.MaxTurns, "the reply did not have %s on a line of its own", work.Loop.signal()),
				feedback: fmt.Sprintf(goOnMessage, work.Loop.signal()),
			}, nil
		}
	}
	changed := len(t.job.tree.Changes(ownerOf(outcome.Name))) > 0
	if t.refusal != nil && !changed && !work.ReadOnly && t.opening == nil {
		return t.refusedSetback(t.refusal), nil
	}
	if work.Expect != "" && !hasLine(outcome.Response, work.Expect) {
		return &setback{err: fault.New(fault.Rejected, "the reply does not have %s on a line of its own", work.Expect), final: true}, nil
	}
	failure, err := t.check(ctx)
	if work.Command == "" && outcome.ToolCalls == 0 && t.family == "" && !work.ReadOnly && (work.Loop != nil || len(work.Checks) > 0) && failure == nil {
		t.job.Warn("%s: the model said that it was done, but called no tool and changed no file", t.label)
	}
	return failure, err
}

// hasLine reports whether a reply has word on a line of its own, outside code
// blocks, where it would only be quoted. Bold type is fine.
func hasLine(reply, word string) bool {
	quoted := false
	for line := range strings.Lines(reply) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "```"), strings.HasPrefix(line, "~~~"):
			quoted = !quoted
		case !quoted && (line == word || line == "**"+word+"**"):
			return true
		}
	}
	return false
}

// refusedSetback is for a task that was refused a write and changed nothing. If
// its scope was too narrow, only the user can mend that.
func (t *task) refusedSetback(r *focus.Refusal) *setback {
	if r.Flag != "--focus" {
		err := fault.New(fault.CheckFailed, "the model changed nothing: it tried to write %s, which %s forbids", r.Path, r.Flag)
		if r.Flag == "" {
			err = fault.New(fault.CheckFailed, "the model changed nothing: it tried to write %s, which makes git run commands", r.Path).
				WithHint("--focus opens a hook in the work tree, if it names the hook or its folder")
		}
		return &setback{err: err, feedback: fmt.Sprintf(protectedMessage, r.Path)}
	}
	flags := "--focus"
	if t.family != "" {
		flags = "--out or --focus"
	}
	err := fault.New(fault.Rejected, "the model changed nothing: it tried to write %s, which needs %s", r.Path, flags)
	return &setback{err: err.WithHint("if it should write there, name the path with %s", flags), final: true}
}

// enforce restores protected files. It also reports whether any had changed, by whomever.
func (t *task) enforce() (failure *setback, disturbed bool, err error) {
	breach, err := t.actor.Enforce()
	if err == nil && len(breach.Undone) > 0 {
		err = t.job.reportRestored(breach.Undone)
	}
	switch {
	case err != nil:
		return nil, false, err
	case len(breach.Foreign) > 0:
		return nil, true, t.job.errForeign("from outside the job", breach.Foreign)
	case len(breach.Own) > 0:
		names := listOf(t.job.record.namesOf(breach.Own))
		failure = &setback{
			err:      fault.New(fault.CheckFailed, "protected files were changed, and have been restored: %s", names),
			feedback: fmt.Sprintf(breachMessage, names),
		}
	}
	return failure, breach.Disturbed, nil
}

// reportRestored keeps what was overwritten, which is the user's work if they saved it while a command ran.
func (j *Job) reportRestored(undone []workspace.Change) error {
	patch, err := j.keepPatch("protected", undone)
	if patch != "" {
		patch = "; the change is kept in " + patch
	}
	j.Warn("protected files changed while a command ran, and were restored: %s%s", listOf(j.record.names(undone)), patch)
	return err
}

func (j *Job) errForeign(how string, tracked []string) error {
	return fault.New(fault.Conflict, "protected files were changed %s: %s", how, listOf(j.record.namesOf(tracked))).
		WithHint("make sure that they are as you want them")
}

// check runs the task's checks on intact protected files. If they pass while
// other files change, as by a formatter or in the background, they run once more.
func (t *task) check(ctx context.Context) (*setback, error) {
	if len(t.work.Checks) == 0 {
		return nil, nil
	}
	settled := t.attach != "" // a burst's items change files all the time, and are checked again at the end
	for range checkRuns {
		revision := t.job.tree.Revision()
		failure, err := t.runChecks(ctx)
		breach, disturbed, breachErr := t.enforce()
		if err != nil || breachErr != nil || breach != nil {
			return breach, cmp.Or(err, breachErr)
		}
		if disturbed {
			continue
		}
		if failure == nil && !t.work.ExpectFail {
			if !settled && t.job.tree.AlteredSince(revision) {
				settled = true
				continue
			}
			t.notePassed(revision)
		}
		return failure, nil
	}
	return &setback{err: fault.New(fault.CheckFailed, "protected files kept changing while the checks ran"), final: true}, nil
}

// runChecks stops at the first check that fails.
func (t *task) runChecks(ctx context.Context) (*setback, error) {
	for _, command := range t.work.Checks {
		t.Doing("check: " + command)
		result, err := t.runCommand(ctx, shell.Command{Script: command, MaxOutput: checkOutputBytes}, sandbox.Limits{})
		if err != nil {
			return nil, err
		}
		if result.ExitCode == 0 {
			t.outcome.CheckOutput = ""
			continue
		}
		t.outcome.CheckOutput = result.Report()
		if t.work.ExpectFail && !result.TimedOut {
			return nil, nil
		}
		return &setback{
			err:      fault.New(fault.CheckFailed, "the check failed: %s (%s)", text.Line(command, 200), statusOf(result)),
			feedback: fmt.Sprintf(checkFailedMessage, command, result.Report()),
		}, nil
	}
	if t.work.ExpectFail {
		return &setback{err: fault.New(fault.CheckFailed, "the check passed, but it must fail"), feedback: mustFailMessage}, nil
	}
	return nil, nil
}

// runCommand runs one of the user's commands, through the firewall and in the
// sandbox. One that cannot run is an error that stops the job, not a failure.
func (t *task) runCommand(ctx context.Context, command shell.Command, limits sandbox.Limits) (*shell.Result, error) {
	const cannotExecute, notFound = 126, 127
	if err := t.job.allow(ctx, command.Script); err != nil {
		return nil, err
	}
	script := command.Script
	command.Script, command.Timeout = expand.Strict(script), t.work.timeout()
	task := t.shellTask(t.actor.BeginCheck)
	task.Limits = limits
	result, err := t.job.project.Shell.For(task).Run(ctx, command)
	switch {
	case err != nil:
		return nil, err
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case result.ExitCode == cannotExecute, result.ExitCode == notFound:
		return nil, halt{fault.New(fault.CheckFailed, "%s cannot run (exit %d): %s",
			text.Line(script, 200), result.ExitCode, text.Line(text.Tail(result.Output.Text, 300), 300)).
			WithHint("install what it needs, or give another --check")}
	}
	return result, nil
}

func (j *Job) allow(ctx context.Context, command string) error {
	return j.project.Guard.Check(ctx, command, guard.Caller{Dir: j.record.Spec.Dir, Yolo: j.record.Spec.Yolo})
}

// command runs a step that is a shell command, and then its checks.
func (t *task) command(ctx context.Context) error {
	if t.work.ReadOnly && !t.job.project.Shell.Sandbox().Active() {
		t.work.Protect = []string{filepath.Join(focus.Escape(t.job.record.Root), "**")} // what cannot be prevented is taken back
	}
	leave, err := t.enter()
	if err != nil {
		return err
	}
	defer leave()
	t.Doing(t.work.Command)
	result, err := t.runCommand(ctx, shell.Command{Script: t.work.Command, MaxOutput: MaxOutput}, sandbox.Limits{ReadOnly: t.work.ReadOnly})
	failure, _, breachErr := t.enforce()
	if err = cmp.Or(err, breachErr); err != nil {
		return err
	}
	t.outcome.Response = strings.TrimRight(result.Output.Text, "\n")
	if t.outcome.Truncated = result.Output.Truncated; t.outcome.Truncated {
		t.outcome.Response = result.Report()
	}
	shown, mustFail := text.Line(t.work.Command, 200), t.work.ExpectFail && len(t.work.Checks) == 0
	switch {
	case failure != nil:
	case result.TimedOut:
		return fault.New(fault.Timeout, "%s was still running after %s", shown, result.Timeout).WithHint("raise --timeout")
	case mustFail && result.ExitCode == 0:
		return fault.New(fault.CheckFailed, "%s succeeded, but it must fail", shown)
	case !mustFail && result.ExitCode != 0:
		t.outcome.CheckOutput = text.Tail(result.Report(), checkOutputBytes)
		return fault.New(fault.CheckFailed, "%s failed (%s)", shown, statusOf(result))
	default:
		failure, err = t.judge(ctx)
	}
	if failure != nil && err == nil {
		return failure.err
	}
	return err
}

// notePassed remembers the revision of the tree on which the task's checks passed.
func (t *task) notePassed(revision int) {
	t.outcome.Checks = t.work.Checks
	t.job.mu.Lock()
	defer t.job.mu.Unlock()
	for _, command := range t.work.Checks {
		t.job.passed[command] = revision
	}
}

// unproven returns the checks that have not passed on the tree as it stands now.
func (j *Job) unproven(checks []string) ([]string, error) {
	if err := j.tree.Scan(); err != nil {
		return nil, err
	}
	revision := j.tree.Revision()
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(checks), func(command string) bool {
		passedAt, passed := j.passed[command]
		return passed && passedAt == revision
	}), nil
}

// Verify runs those of work's checks that have not passed on the tree as it
// stands, so that a result can say that it is verified. It returns the output of one that fails.
func (j *Job) Verify(ctx context.Context, name string, work Work) (output string, err error) {
	if work.Checks, err = j.unproven(work.Checks); err != nil {
		return "", err
	}
	outcome := &Outcome{Name: name}
	failure, err := j.newTask(outcome, work).verify(ctx)
	if failure != nil && err == nil {
		err = failure.err
	}
	return outcome.CheckOutput, err
}

// verify runs the checks alone.
func (t *task) verify(ctx context.Context) (*setback, error) {
	leave, err := t.enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	return t.check(ctx)
}

// statusOf says in a few words how a command failed.
func statusOf(r *shell.Result) string {
	if r.TimedOut {
		return "still running after " + r.Timeout.String()
	}
	return fmt.Sprint("exit ", r.ExitCode)
}
