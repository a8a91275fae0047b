package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"pcop/internal/job"
	"pcop/internal/text"
)

// A removal is the result of a command that deletes stored things.
type removal struct {
	Status  string `json:"status"`
	Removed int    `json:"removed"`
}

func (a *app) cacheClearCommand() *cobra.Command {
	return a.withResult(&cobra.Command{
		Use:     "cache-clear",
		Short:   "Forget the cached replies of read-only tasks",
		Example: "  pcop cache-clear",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			n, err := job.In(a.dirs).ClearCache()
			if err != nil {
				return err
			}
			return a.printResult(removal{job.StatusOK, n}, func(w io.Writer) { fmt.Fprintf(w, "Forgot the replies of %s.\n", text.Count(n, "task")) })
		},
	})
}
