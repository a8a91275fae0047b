package job

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
	"time"

	"pcop/internal/fault"
)

// How often a job looks for a request to stop, and others look at the job.
const pollEvery = 100 * time.Millisecond

// Detach hands the job to a new process, which outlives this one and its terminal.
func (j *Job) Detach(ctx context.Context) (*Result, error) {
	defer j.close()
	if err := j.begin(ctx); err != nil {
		return nil, err
	}
	j.warnOfCost()
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	output, err := os.OpenFile(j.record.path(outputFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, unwritable(err)
	}
	defer output.Close()
	cmd := exec.Command(self, "resume", j.record.ID)
	cmd.Env = append(os.Environ(), handedVariable+"="+j.record.ID)
	cmd.Stderr, cmd.ExtraFiles = output, []*os.File{j.lock.file}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go cmd.Wait() //nolint:errcheck // it is only reaped; its result is in the store

	result := j.record.runningResult()
	result.Sandbox, result.Warnings = j.project.Shell.Sandbox().Status(), j.project.Warnings()
	return result, nil
}

// watch keeps other processes informed while the job runs, and stops it when one asks.
func (j *Job) watch(stop context.CancelCauseFunc) (end func()) {
	done, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		ticker := time.NewTicker(pollEvery)
		defer ticker.Stop()
		var saved time.Time
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			if _, err := os.Stat(j.record.path(cancelFile)); err == nil {
				stop(&fault.Error{Reason: fault.Interrupted, Err: errors.New("the job was cancelled"), Signal: syscall.SIGTERM})
			}
			if now := j.progress.snapshot(); now.LastActivity.After(saved) {
				saved = now.LastActivity
				_ = j.record.writeJSON(progressFile, now) // it is only for show
			}
		}
	}()
	return func() { close(done); <-ended }
}

// Cancel stops a running job as SIGTERM would, and returns its result. A file
// carries the request, since the job may share its process with others.
func (r *Record) Cancel(ctx context.Context) (*Result, error) {
	for r.Running() { // a run that is just starting clears the file away
		if err := os.WriteFile(r.path(cancelFile), nil, 0o600); err != nil {
			return nil, err
		}
		if _, err := r.Wait(ctx, pollEvery, nil); err != nil {
			return nil, err
		}
	}
	return r.Result()
}

// Wait returns the job's result once no process holds it. Meanwhile it passes
// each new snapshot to progress, if that is not nil. After a timeout other than
// zero, the result says how far the job has come, with the reason "timeout".
func (r *Record) Wait(ctx context.Context, timeout time.Duration, progress func(Snapshot)) (*Result, error) {
	began := time.Now()
	for seen := (time.Time{}); r.Running() && (timeout == 0 || time.Since(began) < timeout); {
		if progress != nil {
			if now := r.lastSnapshot(); now.LastActivity.After(seen) {
				seen = now.LastActivity
				progress(now)
			}
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pollEvery / 4):
		}
	}
	result, err := r.Result()
	if err == nil && result.State == StateRunning {
		result.setStatus(fault.New(fault.Timeout, "job %s is still running", r.ID).WithHint("%s", result.Hint))
	}
	return result, err
}

// lastSnapshot returns what the job last said of itself, which may be nothing.
func (r *Record) lastSnapshot() Snapshot {
	now := Snapshot{Job: r.ID, Kind: r.Spec.Kind, Started: r.Started}
	_ = r.readJSON(progressFile, &now)
	return now
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
