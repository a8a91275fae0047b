package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"pcop/internal/config"
	"pcop/internal/fault"
	"pcop/internal/guard"
	"pcop/internal/harness"
	"pcop/internal/paths"
	"pcop/internal/secret"
	"pcop/internal/shell"
	"pcop/internal/text"
)

// hookBlocks is the only exit code of a hook at which Claude Code blocks the call.
const hookBlocks = 2

type guardResult struct {
	Status string `json:"status"`
	guard.Verdict
}

func (a *app) guardCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "guard",
		Short: "Use the firewall alone: judge a command, or guard Claude Code",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.guardCheckCommand(), &cobra.Command{
		Use:   "hook",
		Short: "Answer one PreToolUse call from Claude Code, on stdin",
		Long: `Answer one PreToolUse call from Claude Code, on stdin.

It prints "deny" or "ask" with the reason, or nothing, so that Claude Code's own
permission check follows. Input or config that cannot be read blocks the call.`,
		Example: `  echo '{"tool_name":"Bash","cwd":"/tmp","tool_input":{"command":"git stash clear"}}' | pcop guard hook`,
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := a.guardHook(); err != nil {
				a.printError(fmt.Errorf("the call is blocked, because it could not be checked: %w", err))
				return exitStatus(hookBlocks)
			}
			return nil
		},
	}, &cobra.Command{
		Use: "worker-git TREE GIT [ARGS]", Short: "Judge a git that a burst's worker starts", Hidden: true,
		Args: cobra.MinimumNArgs(2), DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error { return guard.WorkerGit(args[0], args[1], args[2:]) },
	})
	return cmd
}

func (a *app) guardCheckCommand() *cobra.Command {
	var caller guard.Caller
	cmd := &cobra.Command{
		Use:   "check COMMAND",
		Short: "Judge a command without running it: exit 0 allows, 1 refuses",
		Example: `  pcop guard check 'cd / && rm -rf *'
  pcop guard check - < deploy.sh`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// After a whole command line, which is no program's name, the flags are ours again.
			if args[0] == "-" || strings.ContainsAny(args[0], " \t\n;&|<>()$`") {
				if err := cmd.Flags().Parse(args[1:]); err != nil || cmd.Flags().NArg() > 0 {
					return fault.New(fault.Usage, "%q follows the command, and is not a flag of guard check", strings.Join(args[1:], " ")).
						WithHint("put the whole command in one pair of quotes")
				}
				args = args[:1]
			}
			return a.guardCheck(args, caller)
		},
	}
	cmd.Flags().SetInterspersed(false) // later flags belong to the command
	cmd.Flags().StringVarP(&caller.Dir, "cwd", "d", ".", "judge it as if it ran in `DIR`")
	cmd.Flags().BoolVar(&caller.Yolo, "yolo", false, "exit 0 for a command that only needs confirming")
	return a.withResult(cmd)
}

func (a *app) guardCheck(args []string, caller guard.Caller) error {
	command, err := a.commandToCheck(args)
	if err != nil {
		return err
	}
	caller.Dir = a.dirs.Abs("", caller.Dir)
	if info, err := os.Stat(caller.Dir); err != nil || !info.IsDir() {
		return fault.New(fault.Usage, "--cwd: %s is not a folder", caller.Dir)
	}
	g, err := a.openGuard(caller.Dir)
	if err != nil {
		return err
	}
	v := g.Command(command, caller)
	result, refused := guardResult{"ok", v}, v.Level == guard.Deny || v.Level == guard.Confirm && !caller.Yolo
	if refused {
		result.Status = "error"
		g.Log(v, "check", command, caller)
	}
	err = a.printResult(result, func(w io.Writer) {
		if v.Level == guard.Allow {
			fmt.Fprintln(w, v.Level)
			return
		}
		fmt.Fprintf(w, "%s (%s)\n  %s\n%s.\nInstead: %s.\n", v.Level, v.Rule, v.Part, v.Why, v.Instead)
	})
	if err == nil && refused {
		return exitStatus(1)
	}
	return err
}

// commandToCheck takes one argument as a command line, several as its words, and "-" as stdin.
func (a *app) commandToCheck(args []string) (string, error) {
	if len(args) > 1 {
		words := make([]string, len(args))
		for i, arg := range args {
			words[i] = shell.Quote(arg)
		}
		return strings.Join(words, " "), nil
	}
	if args[0] != "-" {
		return args[0], nil
	}
	command, err := text.Read(a.stdin, "the command", guard.MaxCommand)
	if err != nil {
		return "", fault.New(fault.Usage, "%w", err)
	}
	return command, nil
}

func (a *app) guardHook() error {
	call, err := guard.ReadClaudeCall(a.stdin)
	if err != nil {
		return err
	}
	g, err := a.openGuard(a.dirs.Abs("", cmp.Or(os.Getenv("CLAUDE_PROJECT_DIR"), call.Dir)))
	if err != nil {
		return err
	}
	return g.AnswerClaude(a.stdout, call)
}

// openGuard returns the firewall of the project that dir is in. Keys are read
// only for a refusal, since a hook runs before every tool call.
func (a *app) openGuard(dir string) (*guard.Guard, error) {
	root := cmp.Or(paths.GitRoot(dir), dir)
	user, err := config.Load(a.dirs.ConfigFile())
	if err != nil {
		return nil, err
	}
	project, err := config.LoadProject(dir, root)
	if err != nil {
		return nil, err
	}
	masker := sync.OnceValues(func() (*secret.Masker, error) {
		u, err := harness.LoadUser(a.dirs)
		if err != nil {
			return nil, err
		}
		m := secret.New()
		u.Keys.Watch(func(key string) { m.Add(key) })
		return m, nil
	})
	mask := func(s string) string {
		m, err := masker()
		if err != nil {
			return "(hidden, as it may hold a key: see pcop doctor)"
		}
		return m.Mask(s)
	}
	return guard.New(guard.Options{Dirs: a.dirs, Workspace: root, User: user.Guard, Project: project.Guard, Mask: mask}), nil
}
