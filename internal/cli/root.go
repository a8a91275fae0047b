package cli

import (
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"pcop/internal/fault"
)

// Version is set when a release is built.
var Version = "0.1.0-dev"

// A group is a heading in the help, and the commands under it.
type group struct {
	title    string
	commands []*cobra.Command
}

func (a *app) groups() []group {
	return []group{
		{"Jobs", []*cobra.Command{
			a.runCommand(),
			a.tillDoneCommand(),
			a.burstCommand(),
			a.pipelineCommand(),
			a.metaCommand(),
		}},
		{"After a job", []*cobra.Command{
			a.jobsCommand(),
			a.resumeCommand(),
			a.undoCommand(),
			a.costCommand(),
			a.cacheClearCommand(),
		}},
		{"Set-up", []*cobra.Command{
			a.demoCommand(),
			a.modelsCommand(),
			a.extCommand(),
			a.initCommand(),
			a.trustCommand(),
			a.contextCommand(),
			a.doctorCommand(),
			a.guardCommand(),
			a.piBridgeCommand(),
		}},
		{"Claude Code and Pi", []*cobra.Command{
			a.installCommand(),
			a.uninstallCommand(),
			a.leanCommand(),
			a.serveCommand(),
		}},
	}
}

// Commands returns the whole command tree, for documentation.
func Commands() *cobra.Command { return newApp().root([]string{"pcop", "help"}) }

// root returns the command tree, set to run args.
func (a *app) root(args []string) *cobra.Command {
	if filepath.Base(args[0]) == leanLink {
		args = slices.Insert(slices.Clone(args), 1, "lean")
	}
	cobra.EnableCommandSorting = false
	root := a.agentCommand()
	root.Version, root.SilenceErrors, root.SilenceUsage = Version, true, true
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(usageError)
	root.SetArgs(args[1:])
	for _, g := range a.groups() {
		root.AddGroup(&cobra.Group{ID: g.title, Title: g.title + ":"})
		for _, cmd := range g.commands {
			cmd.GroupID = g.title
			root.AddCommand(cmd)
		}
	}
	if !namesCommand(root, args[1:]) {
		// In `pcop -p cost`, "cost" is the prompt.
		root.ResetCommands()
		root.CompletionOptions.DisableDefaultCmd = true
	}
	explainArgErrors(root)
	return root
}

func namesCommand(root *cobra.Command, args []string) bool {
	builtin := []string{"help", "-h", "--help", "completion", cobra.ShellCompRequestCmd, cobra.ShellCompNoDescRequestCmd}
	return len(args) > 0 && (slices.Contains(builtin, args[0]) ||
		slices.ContainsFunc(root.Commands(), func(c *cobra.Command) bool { return c.Name() == args[0] }))
}

// explainArgErrors makes a wrong number of arguments a usage error, as a wrong flag is.
func explainArgErrors(cmd *cobra.Command) {
	if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error { return usageError(cmd, check(cmd, args)) }
	}
	for _, sub := range cmd.Commands() {
		explainArgErrors(sub)
	}
}

func usageError(cmd *cobra.Command, err error) error {
	if fault.ReasonOf(err) != fault.System {
		return err
	}
	return fault.New(fault.Usage, "%w", err).WithHint("`%s --help` shows the flags, with examples", cmd.CommandPath())
}
