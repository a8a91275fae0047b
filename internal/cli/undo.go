package cli

import (
	"github.com/spf13/cobra"

	"pcop/internal/fault"
	"pcop/internal/workspace"
)

type undoOptions struct {
	jobQuery
	partial, force bool
}

func (a *app) undoCommand() *cobra.Command {
	var opts undoOptions
	cmd := &cobra.Command{
		Use:   "undo [JOB]",
		Short: "Take back a job's changes",
		Long: `Give every file that a job changed, by default the project's newest job, its old
bytes and mode. Changes made by its commands count too. If you have edited one of
those files since, nothing is undone and the files are named. Git's index, HEAD and
stash are never touched.`,
		Example: `  pcop undo
  pcop undo 270131-091500-k3xq --partial`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return a.undo(args, opts) },
	}
	cmd.Flags().BoolVar(&opts.partial, "partial", false, "leave the files that have changed since, and undo the rest")
	cmd.Flags().BoolVar(&opts.force, "force", false, "undo those files too, and keep what that overwrites as a patch")
	return a.withJobQuery(cmd, &opts.jobQuery)
}

func (a *app) undo(args []string, opts undoOptions) error {
	policy := workspace.StopOnConflict
	switch {
	case opts.partial && opts.force:
		return fault.New(fault.Usage, "--partial and --force do not go together").WithHint("give one of them")
	case opts.partial:
		policy = workspace.SkipConflicts
	case opts.force:
		policy = workspace.Force
	}
	record, err := a.findJob(args, opts.cwd)
	if err != nil {
		return err
	}
	result, err := record.Undo(policy)
	if err != nil {
		return err
	}
	return a.endWith(result, opts.full)
}
