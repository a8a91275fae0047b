package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"pcop/internal/fault"
	"pcop/internal/job"
	"pcop/internal/text"
)

func (a *app) runCommand() *cobra.Command {
	var flags jobFlags
	return a.withJobFlags(&cobra.Command{
		Use:   "run PROMPT...",
		Short: "Do one task, and check it",
		Long: `Do one task. When the model has finished, pcop runs each --check and sends a
failure back to it. The changes can be seen with "pcop jobs diff" and taken back
with "pcop undo". A "-" in place of the prompt, or among its words, reads stdin.`,
		Example: `  pcop run 'Add a --verbose flag to cmd/serve' --check 'go build ./...'
  pcop run --read-only 'Where are sessions expired?'
  pcop run -m fast --escalate smart --protect 'tests/**' --check 'pytest -q' 'Fix the parser'
  git diff | pcop run --read-only 'Review this change:' -`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.startTask(cmd.Context(), job.Spec{Kind: job.KindRun}, args, &flags)
		},
	}, &flags)
}

// startTask starts a job whose prompt is the command's arguments.
func (a *app) startTask(ctx context.Context, spec job.Spec, args []string, flags *jobFlags) error {
	if len(args) == 0 {
		return fault.New(fault.Usage, "no prompt was given").WithHint("say what to do, as in: pcop %s 'Fix the build'; a - reads it from stdin", spec.Kind)
	}
	var err error
	if spec.Work.Prompt, err = a.joinWords(ctx, args); err != nil {
		return err
	}
	return a.startJob(ctx, spec, flags)
}

// joinWords returns arguments as one text, with stdin in the place of a "-".
func (a *app) joinWords(ctx context.Context, args []string) (string, error) {
	i := slices.Index(args, "-")
	if i < 0 {
		return strings.Join(args, " "), nil
	}
	piped, err := readAll(ctx, a.stdin, "standard input", text.MaxFile)
	before, after := strings.Join(args[:i], " "), strings.Join(args[i+1:], " ")
	return strings.Trim(before+"\n\n"+strings.Trim(piped, "\n")+"\n\n"+after, "\n"), err
}
