package cli

import (
	"github.com/spf13/cobra"

	"pcop/internal/fault"
	"pcop/internal/job"
)

func (a *app) resumeCommand() *cobra.Command {
	var flags jobFlags
	cmd := &cobra.Command{
		Use:   "resume [JOB]",
		Short: "Go on with a job that was stopped, killed or failed",
		Long: `Go on with a job, by default the project's newest. Nothing that is finished is done
or paid for again. A flag replaces what the job had, and the rest stays.`,
		Example: `  pcop resume
  pcop resume 270131-091500-k3xq --budget 10
  pcop resume -m smart --max-turns 40`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.resume(cmd, args, &flags) },
	}
	maxTurnsFlag(&flags, cmd.Flags())
	concurrencyFlag(&flags, cmd.Flags())
	return a.withJobFlags(cmd, &flags)
}

func (a *app) resume(cmd *cobra.Command, args []string, flags *jobFlags) error {
	record, err := a.findJob(args, flags.cwd)
	if err != nil {
		return err
	}
	work := record.Spec.Work
	for flag, fits := range map[string]bool{"max-turns": work.Loop != nil, "concurrency": work.Burst != nil} {
		if cmd.Flags().Changed(flag) && !fits {
			return fault.New(fault.Usage, "--%s does not apply to job %s, which is a %s", flag, record.ID, record.Spec.Kind).WithHint("leave it out")
		}
	}
	if result, err := record.Result(); err == nil && result.Status == job.StatusOK && result.State == "" {
		a.notify("job " + record.ID + " is already done")
		return a.endWith(result, flags.full)
	}
	return a.launch(cmd.Context(), flags, func(opts job.Options) (*job.Job, error) {
		return job.Reopen(cmd.Context(), record, flags.apply, opts)
	})
}
