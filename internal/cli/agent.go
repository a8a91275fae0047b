package cli

import "github.com/spf13/cobra"

func (a *app) agentCommand() *cobra.Command {
	return &cobra.Command{Use: "pcop", Short: "A lean coding agent and co-processor"}
}
