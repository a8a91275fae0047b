package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"pcop/internal/extension"
	"pcop/internal/fault"
	"pcop/internal/harness"
	"pcop/internal/paths"
	"pcop/internal/sandbox"
	"pcop/internal/scenario"
	"pcop/internal/shell"
	"pcop/internal/text"
	"pcop/internal/trust"
)

// A trialResult is the result of `ext test` and `ext deploy`.
type trialResult struct {
	Status string       `json:"status"`
	Reason fault.Reason `json:"reason,omitempty"`
	Error  string       `json:"error,omitempty"`
	scenario.Report
	Deployed string `json:"deployed,omitempty"`
	ExitCode int    `json:"exit_code"`
}

const sandboxUsage = "`MODE`: auto, require or off; by default auto for a draft or an untrusted project's extension, else off"

func (a *app) extTestCommand() *cobra.Command {
	var mode string
	cmd := &cobra.Command{
		Use:   "test NAME|PATH",
		Short: "Load an extension, list what it registers and play its scenario",
		Example: `  pcop ext test word-count
  pcop ext test ./extensions/guard.ts`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, result, err := a.tryExtension(cmd.Context(), args[0], mode)
			if err != nil {
				return err
			}
			return a.printTrial(result)
		},
	}
	cmd.Flags().StringVar(&mode, "sandbox", "", sandboxUsage)
	return a.withResult(cmd)
}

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

// tryExtension has a failed trial in its result. The error is for a trial that could not be held.
func (a *app) tryExtension(ctx context.Context, name, sandboxFlag string) (extension.Source, trialResult, error) {
	found, err := a.findExtension(ctx, name)
	if err != nil {
		return found.Source, trialResult{}, err
	}
	usual := sandbox.Auto
	if found.State == "on" {
		usual = sandbox.Off
	}
	mode, err := sandbox.ParseMode(cmp.Or(sandboxFlag, string(usual)))
	if err != nil {
		return found.Source, trialResult{}, err
	}
	if mode != sandbox.Off {
		result, err := a.tryConfined(ctx, found.Path, mode)
		return found.Source, result, err
	}
	report, err := scenario.Try(ctx, a.dirs.Home, found.Source)
	result := trialResult{Status: "ok", Report: report}
	if err != nil {
		result = trialResult{Status: "error", Reason: fault.CheckFailed, Error: text.Head(err.Error(), 4000), Report: report, ExitCode: 1}
	}
	return found.Source, result, context.Cause(ctx)
}

// tryConfined holds the trial in a pcop of its own, run as a job's check is: in
// the sandbox and with no keys. A trial has no need to change the project.
func (a *app) tryConfined(ctx context.Context, path string, mode sandbox.Mode) (result trialResult, err error) {
	self, err := os.Executable()
	if err != nil {
		return result, err
	}
	project, err := a.openWithoutExtensions(ctx, harness.ProjectOptions{Sandbox: mode})
	if err != nil {
		return result, err
	}
	defer project.Close()
	var output strings.Builder
	ran, err := project.Shell.For(shell.Task{Limits: sandbox.Limits{ReadOnly: true}}).Run(ctx, shell.Command{
		Argv: []string{self, "ext", "test", "--json", "--sandbox", string(sandbox.Off), path}, Stdout: &output, Stderr: a.stderr,
	})
	for _, warning := range project.Shell.Sandbox().Warnings() {
		a.notify(warning)
	}
	if err = cmp.Or(err, context.Cause(ctx)); err == nil && json.Unmarshal([]byte(output.String()), &result) != nil {
		err = fault.New(fault.CheckFailed, "the test of %s ended with no result: %s", path, ran.Status())
	}
	return result, err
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

func (a *app) printTrial(result trialResult) error {
	err := a.printResult(result, func(w io.Writer) {
		fmt.Fprintf(w, "%s (%s)\n", text.Plain(result.Name), text.Plain(a.dirs.Short(result.Path)))
		for _, row := range []struct {
			title string
			names []string
		}{{"events", result.Events}, {"tools", result.Tools}, {"commands", result.Commands}, {"flags", result.Flags}, {"no effect", result.Ignored}} {
			if len(row.names) > 0 {
				fmt.Fprintf(w, "  %-10s %s\n", row.title, text.Plain(strings.Join(row.names, ", ")))
			}
		}
		switch {
		case result.Error != "":
			a.notify(result.Error)
		case result.Scenario == "":
			fmt.Fprintln(w, "It loads. It has no scenario to play.")
		default:
			fmt.Fprintf(w, "It loads, and passes %s.\n", text.Count(result.Steps, "step"))
		}
		if result.Deployed != "" {
			fmt.Fprintln(w, "Deployed to", text.Plain(a.dirs.Short(result.Deployed)))
		}
	})
	if err == nil && result.ExitCode != 0 {
		return exitStatus(result.ExitCode)
	}
	return err
}
