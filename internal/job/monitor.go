package job

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"pcop/internal/focus"
	"pcop/internal/job/engine"
	"pcop/internal/job/stall"
	"pcop/internal/llm"
	"pcop/internal/shell"
	"pcop/internal/text"
	"pcop/internal/workspace"
)

// A task is the engine.Monitor of its conversation.

// BeginWrite implements [engine.Monitor].
func (t *task) BeginWrite(path string) (func() error, error) {
	end, err := t.actor.BeginWrite(path)
	if errors.Is(err, workspace.ErrProtected) { // the scope has refused what --protect names, so it is git's
		t.refused(&focus.Refusal{Path: t.job.relative(path)})
		return nil, err
	}
	return t.orStop(end, err)
}

// shellTask has each command recorded before it starts, and tracked with begin
// unless that is nil.
func (t *task) shellTask(begin func() (func() error, error)) shell.Task {
	return shell.Task{Before: func(process shell.Process) (func() error, error) {
		if err := t.job.journal.append(entry{Command: &process}); err != nil || begin == nil {
			return nil, t.stopOn(err)
		}
		end, err := begin()
		t.job.warnOfUnsaved()
		return t.orStop(end, err)
	}}
}

// orStop makes a failure to keep track of files end the round. Were the model
// merely told, it could go on with work that cannot be undone.
func (t *task) orStop(end func() error, err error) (func() error, error) {
	if err != nil {
		return nil, t.stopOn(err)
	}
	return func() error { return t.stopOn(end()) }, nil
}

func (t *task) stopOn(err error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil && t.interrupt != nil {
		t.interrupt(err)
	}
	return err
}

func (t *task) refused(r *focus.Refusal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.Path != "" && t.refusal == nil {
		t.refusal = r
	}
}

// Used implements [engine.Monitor].
func (t *task) Used(usage llm.Usage) {
	t.mu.Lock()
	t.outcome.CostUSD += usage.Cost.Total
	t.mu.Unlock()
	t.job.progress.update(func(s *Snapshot) { s.CostUSD += usage.Cost.Total })
}

// Called implements [engine.Monitor].
func (t *task) Called(call engine.Call) (note string) {
	const room = 2000
	files := t.fingerprint()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.outcome.ToolCalls++
	t.waiting.Store(false)
	if full := fullDiskIn(call); full != nil {
		t.interrupt(full)
		return ""
	}
	switch t.detector.Call(call.Tool, call.Args, call.Result, files) {
	case stall.Warn:
		return repeatedCallNote
	case stall.Stalled:
		t.interrupt(&setback{
			err:      errStalled("made the same %s call %d times, with the same result", call.Tool, stall.CallLimit),
			feedback: repeatedCallNote,
			repeated: fmt.Sprintf("The call:\n\n%s\nIts result:\n\n%s",
				codeBlock(call.Tool+" "+text.Head(call.Args, room)), codeBlock(text.Tail(call.Result, room))),
		})
	case stall.Fine:
	}
	return ""
}

// fullDiskIn returns the error of a write that failed for want of room, which
// no model can mend. An engine has only the words of a tool's error.
func fullDiskIn(call engine.Call) error {
	if !call.Failed || call.Tool != "write" && call.Tool != "edit" {
		return nil
	}
	line, _, _ := strings.Cut(call.Result, "\n")
	for _, errno := range fullDisk {
		if before, _, ok := strings.Cut(line, ": "+errno.Error()); ok {
			return fmt.Errorf("%s: %w", before, errno)
		}
	}
	return nil
}

// fullDisk lists the ways in which a write finds no room.
var fullDisk = []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG}

// Doing implements [engine.Monitor].
func (t *task) Doing(activity string) {
	t.job.progress.doing(t, t.job.project.Secrets.Mask(activity))
}

// Waiting implements [engine.Monitor].
func (t *task) Waiting(why string) {
	t.waiting.Store(true)
	t.Doing("waiting")
	t.job.progress.announce(EventWaiting, t.label, why)
}
