package cli

import (
	"context"
	"io"

	"pcop/internal/fault"
	"pcop/internal/job"
	"pcop/internal/meta"
	"pcop/internal/pipeline"
	"pcop/internal/text"
)

// jobPrograms has the kinds of job that package job does not know itself.
func jobPrograms() map[string]func(job.Spec) (job.Program, error) {
	return map[string]func(job.Spec) (job.Program, error){
		meta.Kind:     meta.Program,
		pipeline.Kind: pipeline.NewProgram,
	}
}

// startJob applies the flags to a new job's spec, and runs it as they say.
func (a *app) startJob(ctx context.Context, spec job.Spec, flags *jobFlags) error {
	spec.Dir = flags.cwd
	flags.apply(&spec)
	return a.launch(ctx, flags, func(opts job.Options) (*job.Job, error) { return job.New(ctx, spec, opts) })
}

// launch runs, detaches or only plans a job, and prints its result.
func (a *app) launch(ctx context.Context, flags *jobFlags, prepare func(job.Options) (*job.Job, error)) error {
	if flags.dryRun && flags.detach {
		return fault.New(fault.Usage, "--dry-run and --detach do not go together").WithHint("give one of them")
	}
	progress := a.newJobDisplay()
	j, err := prepare(job.Options{Dirs: a.dirs, Progress: progress.Show, Programs: jobPrograms()})
	var result *job.Result
	switch {
	case err != nil:
	case flags.dryRun:
		result = j.DryRun(ctx)
	case flags.detach:
		result, err = j.Detach(ctx)
	default:
		result, err = j.Run(ctx)
	}
	progress.Close()
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return err
	}
	if screen, ok := progress.(interface{ Unnoted([]string) []string }); ok && !a.wantsJSON() {
		result.Warnings = screen.Unnoted(result.Warnings)
	}
	return a.endWith(result, flags.full)
}

// endWith prints a result, and ends the command with its exit code.
func (a *app) endWith(result *job.Result, full bool) error {
	if err := a.printJob(result, full); err != nil {
		return err
	}
	if result.ExitCode == 0 {
		return nil
	}
	const room = 220 // with the progress lines, stderr stays within 1,500 characters
	if a.wantsJSON() {
		a.printError(fault.New(result.Reason, "%s", text.Line(result.Error, room)).WithHint("%s", text.Tail(result.Hint, room)))
	}
	return exitStatus(result.ExitCode)
}

func (a *app) printJob(result *job.Result, full bool) error {
	if a.wantsJSON() && !full {
		result = result.Brief()
	}
	return a.printResult(result, func(w io.Writer) { a.describeJob(w, result) })
}

// readAll is [text.Read] for a pipe, which may never end: it gives up on a signal.
func readAll(ctx context.Context, r io.Reader, name string, limit int) (string, error) {
	var content string
	done := make(chan error, 1)
	go func() {
		var err error
		content, err = text.Read(r, name, limit)
		done <- err
	}()
	select {
	case err := <-done:
		return content, err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}
