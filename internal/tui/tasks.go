package tui

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"pcop/internal/agent"
	"pcop/internal/fault"
	"pcop/internal/harness"
	"pcop/internal/llm"
)

// tasks run one at a time and in the order typed, so that a prompt after /new reaches the new session.
type tasks struct {
	waiting []task
	running bool
	// ctx is for all that was started since the last Escape.
	ctx    context.Context
	cancel context.CancelCauseFunc

	activities []*activity
}

type task struct {
	typed string // shown while it waits, and given back if it fails
	run   func(ctx context.Context) error
}

// An activity is something slow that the status line names.
type activity struct {
	label string
	since time.Time
	view  View // may be nil
}

// A View draws something that changes, in at most height lines.
type View func(width, height int) []string

func (t *tasks) renew(parent context.Context) { t.ctx, t.cancel = context.WithCancelCause(parent) }

// enqueue needs the lock.
func (u *UI) enqueue(typed string, run func(context.Context) error) {
	if u.closed {
		return
	}
	u.tasks.waiting = append(u.tasks.waiting, task{typed, run})
	if !u.tasks.running {
		u.tasks.running = true
		u.detach(func() error {
			for u.runNext() {
			}
			return nil
		})
	}
}

func (u *UI) runNext() (more bool) {
	var next task
	var ctx context.Context
	u.locked(func() {
		if u.tasks.running = len(u.tasks.waiting) > 0 && u.ctx.Err() == nil; u.tasks.running {
			next, ctx, u.tasks.waiting = u.tasks.waiting[0], u.tasks.ctx, u.tasks.waiting[1:]
		}
	})
	if next.run == nil {
		return false
	}
	err := next.run(ctx)
	u.report(err)
	u.update(func() {
		if err != nil && (!strings.HasPrefix(next.typed, "/") || errors.Is(err, errWorking)) {
			u.giveBack(next.typed)
		}
	})
	return true
}

// detach runs something long beside the tasks.
func (u *UI) detach(run func() error) {
	u.background.Go(func() { u.guarded(func() { u.report(run()) }) })
}

// Busy shows a label with a clock, a view, or both, until done is called.
func (u *UI) Busy(label string, view View) (done func()) {
	a := &activity{label, time.Now(), view}
	u.update(func() { u.tasks.activities = append(u.tasks.activities, a) })
	return func() {
		u.update(func() {
			u.tasks.activities = slices.DeleteFunc(u.tasks.activities, func(other *activity) bool { return other == a })
		})
	}
}

func (u *UI) working() bool { return u.turn.doing != "" || len(u.tasks.activities) > 0 }

// interrupt stops all work, and puts what was queued back in the editor. It needs the lock.
func (u *UI) interrupt() {
	u.tasks.cancel(&fault.Error{Reason: fault.Interrupted, Err: harness.ErrAborted, Signal: errQuit.Signal})
	u.tasks.renew(u.ctx)
	u.h.Abort()
	u.takeBackTasks()
	u.enqueue("", func(ctx context.Context) error {
		u.h.Wait(ctx)
		return u.dequeue(ctx)
	})
}

func (u *UI) takeBackTasks() {
	var typed []string
	u.tasks.waiting = slices.DeleteFunc(u.tasks.waiting, func(t task) bool {
		typed = append(typed, t.typed)
		return t.typed != ""
	})
	u.giveBack(typed...)
}

func (u *UI) dequeue(ctx context.Context) error {
	if u.h.Agent.Pending() > 0 {
		queued := u.h.Agent.ClearQueues(ctx)
		u.update(func() { u.giveBack(slices.Concat(queued.Steering, queued.FollowUp)...) })
	}
	return nil
}

// giveBack puts texts in the editor, before what is there. It needs the lock.
func (u *UI) giveBack(texts ...string) {
	blank := func(s string) bool { return s == "" }
	if texts = slices.DeleteFunc(texts, blank); len(texts) > 0 {
		u.editor.Set(strings.Join(slices.DeleteFunc(append(texts, u.editor.Text()), blank), "\n\n"))
	}
}

// submit acts on what was typed. It needs the lock.
func (u *UI) submit(typed string, delivery agent.Delivery) {
	name, args := splitCommand(typed)
	if name == "quit" || name == "exit" {
		u.quit(errQuit) // at once, whatever is queued
		return
	}
	u.enqueue(typed, func(ctx context.Context) error {
		if strings.HasPrefix(typed, "!") {
			u.detach(func() error { return u.shell(ctx, typed) })
			return nil
		}
		if handled, err := u.command(ctx, name, args, typed); handled {
			return err
		}
		return u.send(ctx, harness.Input{Text: typed, Delivery: delivery})
	})
}

// send starts a run, or queues the input for the one that is going on.
func (u *UI) send(ctx context.Context, in harness.Input) error {
	if u.h.Model() == nil && !strings.HasPrefix(in.Text, "/") {
		return errNoModel
	}
	done := u.Busy("Working", nil)
	submission, err := u.h.Submit(ctx, in)
	if err != nil || submission.Disposition != harness.Started {
		done()
		return err
	}
	u.locked(func() { u.turn.ownRuns++ })
	u.detach(func() error {
		defer done()
		err := submission.Run()
		var report string
		u.locked(func() { u.turn.ownRuns, report, u.turn.report = u.turn.ownRuns-1, u.turn.report, "" })
		if err != nil && ctx.Err() == nil {
			_ = u.dequeue(ctx) // no run is left to deliver them
		}
		if err != nil && strings.Contains(report, err.Error()) {
			return nil
		}
		return err
	})
	return nil
}

// submitAll sends the command line's prompts: the first now, and the others as follow-ups. It needs the lock.
func (u *UI) submitAll(inputs []harness.Input) {
	for _, in := range inputs {
		if in.Delivery = agent.FollowUp; strings.HasPrefix(in.Text, "/") && !in.Literal {
			u.submit(in.Text, in.Delivery)
		} else {
			u.enqueue(in.Text, func(ctx context.Context) error { return u.send(ctx, in) })
		}
	}
}

// shell runs "!command", or "!!command", which the model is not told of.
func (u *UI) shell(ctx context.Context, typed string) error {
	command, private := strings.CutPrefix(typed[1:], "!")
	if command = strings.TrimSpace(command); command == "" {
		return nil
	}
	running := userCall(&llm.BashRun{Command: command, ExcludeFromContext: private})
	defer u.Busy("Running", func(int, int) []string { return running.live(u.view()) })()
	run, err := u.h.Bash(ctx, harness.UserCommand{Command: command, Private: private, OnOutput: func(chunk string) {
		u.update(func() { running.addOutput(chunk) })
	}})
	if err == nil {
		u.print(userCall(run).block)
		u.refresh()
	}
	return err
}
