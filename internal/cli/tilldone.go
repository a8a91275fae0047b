package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"pcop/internal/job"
)

func (a *app) tillDoneCommand() *cobra.Command {
	var flags jobFlags
	cmd := &cobra.Command{
		Use:   "till-done PROMPT...",
		Short: "Work in rounds until the model says done and the checks agree",
		Long: `Work on a task in rounds of one conversation. It is done when the model gives the
signal on a line of its own and every --check passes. A model that goes in circles
is handed to --escalate, or else stopped with a report in .pi_workspace/errors/.`,
		Example: `  pcop till-done --check 'go test ./...' --protect '*_test.go' 'Make the tests pass'
  pcop till-done --max-time 8h --budget 20 --detach --check 'make lint test' - < PLAN.md`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.startTask(cmd.Context(), job.Spec{Kind: job.KindTillDone, Work: job.Work{Loop: &job.Loop{}}}, args, &flags)
		},
	}
	specFlag(&flags, cmd.Flags(), "done-signal", "", fmt.Sprintf("the `WORD` with which the model says that it is done (default %s)", job.DefaultSignal),
		asText, func(s *job.Spec, v string) { s.Work.Loop.Signal = v })
	maxTurnsFlag(&flags, cmd.Flags())
	return a.withJobFlags(cmd, &flags)
}

func maxTurnsFlag(flags *jobFlags, f *pflag.FlagSet) {
	specFlag(flags, f, "max-turns", "", fmt.Sprintf("stop a loop after `N` rounds (default %d, or no limit with --max-time)", job.DefaultRounds),
		job.AtLeast(1), func(s *job.Spec, v int) { s.Work.Loop.Rounds = v })
}
