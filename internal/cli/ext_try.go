package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"pcop/internal/extension"
	"pcop/internal/fault"
	"pcop/internal/harness"
	"pcop/internal/sandbox"
	"pcop/internal/scenario"
	"pcop/internal/shell"
	"pcop/internal/text"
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
