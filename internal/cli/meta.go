package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"pcop/internal/agent"
	"pcop/internal/display"
	"pcop/internal/fault"
	"pcop/internal/harness"
	"pcop/internal/job"
	"pcop/internal/meta"
	"pcop/internal/sandbox"
	"pcop/internal/text"
	"pcop/internal/trust"
)

func (a *app) metaCommand() *cobra.Command {
	var flags jobFlags
	var name string
	cmd := &cobra.Command{
		Use:   "meta DESCRIPTION...",
		Short: "Have a model write an extension, and test it until it works",
		Long: `Write an extension and a scenario that shows it working, into .pi/drafts/NAME. The
check is "pcop ext test", in the sandbox. Neither pcop nor Pi loads a draft: read it,
and then enable it with "pcop ext deploy NAME". In a conversation, this is /meta.`,
		Example: `  pcop meta 'Refuse edits to lock files'
  pcop meta --name todo 'A tool that keeps a to-do list, and /todo to show it'
  pcop meta --name todo 'Also let the model strike an item out'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			description, err := a.joinWords(cmd.Context(), args)
			if err != nil {
				return err
			}
			spec, err := meta.Spec(a.dirs, flags.cwd, name, description)
			if err != nil {
				return err
			}
			return a.startJob(cmd.Context(), spec, &flags)
		},
	}
	cmd.Flags().StringVar(&name, "name", "", "the draft's `NAME`, by default made from the description; a draft or deployed extension of that name is revised")
	a.withJobFlags(cmd, &flags)
	retries := cmd.Flags().Lookup("retries")
	retries.Usage = fmt.Sprintf("send a failed test back to the model `N` times (default %d)", meta.Retries)
	return cmd
}

// metaSlashCommand is /meta, in a conversation that was started with opts.
func (a *app) metaSlashCommand(opts *agentOptions) harness.Command {
	run := func(ctx context.Context, h *harness.Harness, description string) (string, error) {
		spec, err := meta.Spec(a.dirs, h.Project.Dir, "", description)
		if err != nil {
			return "", err
		}
		spec.BudgetUSD, spec.Yolo, spec.Sandbox = opts.budget, opts.yolo, sandbox.Mode(opts.sandbox)
		spec.Work.ReadOnly, spec.Work.Protect = opts.readOnly, opts.protect
		spec.Extensions, spec.NoExtensions, spec.Approve = opts.extensions, opts.noExtensions, h.Project.Trust.Level == trust.Trusted
		// Someone who chose a model, or sees its name before them, expects that one.
		if h.Model() != nil && (opts.model != "" || h.UI != nil && h.Project.Config.Routing[meta.Kind] == "") {
			spec.Work.Model = h.Model().String()
		}
		options := job.Options{Dirs: a.dirs, Programs: jobPrograms()}
		if h.UI != nil {
			status := func(line string) { h.UI.Show(agent.Display{Kind: agent.DisplayStatus, Key: meta.Kind, Text: line}) }
			defer status("")
			options.Progress = func(_ job.Event, now job.Snapshot) {
				if len(now.Workers) > 0 {
					status("meta: " + now.Workers[0].Activity + ", " + text.Dollars(now.CostUSD))
				}
			}
		}
		result, err := job.Run(ctx, spec, options)
		if err != nil {
			return "", err
		}
		if result.Error != "" { // the conversation shows it as its own
			err = fault.New(result.Reason, "%s", result.Error).WithHint("%s", result.Hint)
			result.Error, result.Hint = "", ""
		}
		return strings.Join(display.Look{Width: a.width()}.Summary(result, a.diffstat(result)), "\n"), err
	}
	return harness.Command{Name: meta.Kind, Description: "Have a model write and test an extension", ArgumentHint: "DESCRIPTION", Run: run}
}
