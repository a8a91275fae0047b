package cli

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"pcop/internal/extension"
	"pcop/internal/fault"
	"pcop/internal/harness"
	"pcop/internal/paths"
	"pcop/internal/scenario"
	"pcop/internal/trust"
)

type deployOptions struct {
	sandbox        string
	project, force bool
}

func (a *app) extDeployCommand() *cobra.Command {
	var opts deployOptions
	cmd := &cobra.Command{
		Use:   "deploy NAME|PATH",
		Short: "Test a draft or a file, and put it where pcop and Pi load it",
		Example: `  pcop ext deploy word-count
  pcop ext deploy --project ./guard.ts`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.deployExtension(cmd.Context(), args[0], opts) },
	}
	cmd.Flags().BoolVar(&opts.project, "project", false, "deploy to this project's .pi/extensions, not the user's")
	cmd.Flags().BoolVar(&opts.force, "force", false, "replace a deployed extension of the same name")
	cmd.Flags().StringVar(&opts.sandbox, "sandbox", "", sandboxUsage)
	return a.withResult(cmd)
}

func (a *app) deployExtension(ctx context.Context, name string, opts deployOptions) error {
	source, result, err := a.tryExtension(ctx, name, opts.sandbox)
	if err != nil {
		return err
	}
	if result.ExitCode != 0 {
		return a.printTrial(result)
	}
	dir := filepath.Join(a.dirs.Pi, "extensions")
	if opts.project {
		dir = a.dirs.Abs("", ".pi/extensions")
	}
	if err := a.checkClashes(ctx, result.Report, dir); err != nil {
		return err
	}
	if result.Deployed, err = extension.Deploy(source, dir, opts.force); err != nil {
		return err
	}
	if level, _ := trust.In(a.dirs).Lookup(a.dirs.Abs("", ".")); opts.project && level != trust.Trusted {
		a.notify("it loads only in a trusted project: " + trust.Hint)
	}
	return a.printTrial(result)
}

// checkClashes refuses a tool or flag that another extension has, since then neither pcop nor Pi would start.
func (a *app) checkClashes(ctx context.Context, report scenario.Report, dir string) error {
	deployed := extension.Info{Source: extension.Source{Path: report.Path}}
	for _, name := range report.Tools {
		deployed.Tools = append(deployed.Tools, extension.ToolInfo{Name: name})
	}
	for _, name := range report.Flags {
		deployed.Flags = append(deployed.Flags, extension.FlagInfo{Name: name})
	}
	staying := slices.DeleteFunc(a.registered(ctx), func(other extension.Info) bool {
		return other.Name() == report.Name && paths.Within(paths.Real(dir), other.Path)
	})
	if err := extension.Conflict(append(staying, deployed)); err != nil {
		return fault.New(fault.Usage, "%w", err).WithHint("rename it in one of the two, or remove one")
	}
	return nil
}

// registered returns what the extensions that load here register. If they do not load, there is nothing to compare with.
func (a *app) registered(ctx context.Context) []extension.Info {
	user, err := harness.LoadUser(a.dirs)
	if err != nil {
		return nil
	}
	project, err := harness.Open(ctx, user, harness.ProjectOptions{})
	if err != nil {
		return nil
	}
	defer project.Close()
	h, err := project.New(harness.Options{})
	if err != nil || h.LoadExtensions(ctx) != nil || h.Extensions() == nil {
		return nil
	}
	defer h.Extensions().Close()
	return h.Extensions().Infos()
}
