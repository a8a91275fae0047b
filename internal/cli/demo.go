package cli

import (
	"os"

	"github.com/spf13/cobra"

	"pcop/internal/demo"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Take a tour that needs no key",
		Long: `Watch a task, a burst with one failure, the cost and an undo. The real commands run
in a temporary sample project on a scripted model. Your own files, settings, jobs
and ledger are not touched.`,
		Example: "  pcop demo",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			return demo.Run(cmd.Context(), self, a.stdout)
		},
	}
}
