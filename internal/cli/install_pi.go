package cli

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"pcop/internal/bridge"
	"pcop/internal/fault"
	"pcop/internal/harness"
	"pcop/internal/pisetup"
	"pcop/internal/sandbox"
)

func (a *app) installPi(ctx context.Context, opts installOptions) (result installResult, err error) {
	setup, err := a.piSetup(opts)
	if err != nil {
		return result, err
	}
	if setup.Self, err = lastingSelf(); err != nil {
		return result, err
	}
	user, err := harness.LoadUser(a.dirs)
	if err != nil {
		return result, err
	}
	usable := func(provider string) bool { return user.Keys.Source(provider) != "" || user.Keys.HasLogin(provider) }
	if choice, err := user.Catalog.Resolve(ctx, user.Route("agent", "smart"), usable); err == nil && usable(choice.Model.Provider) {
		setup.Model = choice.Model
	}
	report, err := pisetup.Install(ctx, setup)
	return installResult{Changes: report.Changes, Notes: report.Notes}, err
}

func (a *app) uninstallPi(ctx context.Context, opts installOptions) (installResult, error) {
	setup, err := a.piSetup(opts)
	if err != nil {
		return installResult{}, err
	}
	report, err := pisetup.Uninstall(ctx, setup)
	return installResult{Changes: report.Changes, Notes: report.Notes}, err
}

func (a *app) piSetup(opts installOptions) (pisetup.Options, error) {
	for _, name := range []string{"project", "mcp", "skills"} {
		if opts.flags.Changed(name) {
			return pisetup.Options{}, fault.New(fault.Usage, "--%s is for Claude Code, not for Pi", name).WithHint("leave it out")
		}
	}
	return pisetup.Options{Dir: a.dirs.Pi, DryRun: opts.dryRun, Notify: a.notify}, nil
}

// piBridgeCommand is what the installed extension starts.
func (a *app) piBridgeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "pi-bridge", Short: "Judge and run Pi's tool calls, on stdio", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			user, err := harness.LoadUser(a.dirs)
			if err != nil {
				return err
			}
			project, err := harness.Open(cmd.Context(), user, harness.ProjectOptions{
				Sandbox: sandbox.Off, Extensions: harness.ExtensionOptions{OnlyNamed: true},
				Env: []string{"PATH=" + filepath.Join(a.dirs.Pi, "bin") + ":" + os.Getenv("PATH")}, // where Pi keeps rg and fd
			})
			if err != nil {
				return err
			}
			defer project.Close()
			tools, err := bridge.NewTools(project, harness.Options{})
			if err != nil {
				return err
			}
			signal.Reset(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP) // nothing needs saving, and a read of stdin cannot be cancelled
			return bridge.Serve(cmd.Context(), a.stdin, a.stdout, tools.Methods())
		},
	}
}
