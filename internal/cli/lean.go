package cli

import (
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"pcop/internal/claude"
	"pcop/internal/fault"
)

// leanLink is the name of a link to pcop that stands for `pcop lean`.
const leanLink = "claude-lean"

func (a *app) leanCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "lean [--yolo] [CLAUDE ARGS]",
		Short: "Start Claude Code with a short prompt, five tools and the firewall",
		Long: `Start Claude Code with a short prompt (yours, if ~/.claude/SYSTEM.md exists), only Bash, Read, Edit, Write and Skill,
and pcop's firewall. CLAUDE.md, rules and skills still load. Arguments go to claude; see claude --help.

--yolo skips Claude Code's permission prompts. The firewall holds either way.
A link to pcop named ` + leanLink + ` does the same as this command.`,
		Example: `  pcop lean
  pcop lean --continue
  pcop lean --yolo -p "Fix the failing test"`,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && (args[0] == "--help" || args[0] == "-h") {
				return cmd.Help()
			}
			return a.lean(args)
		},
	}
}

func (a *app) newLean(dir string) (claude.Lean, error) {
	self, err := claude.Self()
	return claude.Lean{Dirs: a.dirs, Dir: dir, Self: self, Now: time.Now()}, err
}

// lean replaces this process, so Claude Code has the terminal and the signals to itself.
func (a *app) lean(given []string) error {
	program, err := claude.Find()
	if err != nil {
		return err
	}
	lean, err := a.newLean(a.dirs.Abs("", "."))
	if err != nil {
		return err
	}
	args, err := lean.Args(given)
	if err != nil {
		return err
	}
	err = syscall.Exec(program, append([]string{program}, args...), lean.Environ(os.Environ()))
	return fault.New(fault.Usage, "starting %s: %w", program, err).WithHint("check that `claude --version` works")
}
