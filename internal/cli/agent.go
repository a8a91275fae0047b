package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"pcop/internal/agent"
	"pcop/internal/config"
	"pcop/internal/fault"
	"pcop/internal/focus"
	"pcop/internal/harness"
	"pcop/internal/job"
	"pcop/internal/ledger"
	"pcop/internal/sandbox"
	"pcop/internal/session"
	"pcop/internal/trust"
)

func (a *app) agentCommand() *cobra.Command {
	opts := &agentOptions{}
	cmd := &cobra.Command{
		Use:   "pcop [@FILE...] [PROMPT...]",
		Short: "A lean coding agent and co-processor",
		Example: `  pcop demo
  pcop -p "Explain main.go"
  git diff | pcop -p "Review this change"
  pcop -c -p @screenshot.png "Now fix this"
  pcop run --check "go test ./..." "Fix the failing test"`,
		Args:               cobra.ArbitraryArgs,
		DisableFlagParsing: true, // Pi's flags need [agentOptions.parse]
		RunE: func(cmd *cobra.Command, args []string) error {
			// As a prompt, one of these would cost money and do something else.
			if len(args) > 0 && slices.Contains([]string{"auth", "config", "list", "mcp", "remove", "update"}, args[0]) {
				return fault.New(fault.Usage, "%q is a command of Pi's that pcop lacks", args[0]).
					WithHint("run `pi %s`: the two share their files. To send the word as a prompt, put -p before it", args[0])
			}
			if err := opts.parse(cmd.Flags(), args); err != nil {
				return usageError(cmd, err)
			}
			if opts.agentDir != "" {
				a.dirs.Pi = a.dirs.Abs("", opts.agentDir)
			}
			switch {
			case opts.help:
				return cmd.Help()
			case opts.version:
				_, err := fmt.Fprintln(a.stdout, Version)
				return err
			case opts.export != "":
				return a.exportSession(cmd.Context(), opts)
			case opts.listModels:
				return a.listModels(opts)
			case opts.mode == modeRPC:
				return a.serveRPC(cmd.Context(), opts)
			case opts.print || opts.mode == modeJSON || !isTerminal(a.stdin) || !isTerminal(a.stdout):
				return a.answer(cmd.Context(), opts)
			}
			return a.interact(cmd.Context(), opts)
		},
	}
	opts.declare(cmd.Flags())
	return cmd
}

// A frontEnd is one way to hold a conversation.
type frontEnd struct {
	// ui is nil if nobody is there. With one, the conversation may open without a model.
	ui         agent.UI
	chat, undo bool // as in [harness.Options]
	// route is the model to fall back on, as in [harness.User.Route].
	route string
	// warn gets the project's warnings.
	warn func(string)
	// askTrust and pickSession are set where there is a screen to ask on.
	askTrust    func(gated []string, choices []trust.Choice) (trust.Choice, bool)
	pickSession func([]session.Info) (path string, ok bool)
	// run gets the conversation before it has started, and the prompts among the arguments.
	run func(h *harness.Harness, args []string) error
}

// converse sets up the conversation that the flags describe, and hands it to a front end.
func (a *app) converse(ctx context.Context, opts *agentOptions, front frontEnd) (err error) {
	project, s, err := a.openSession(ctx, opts, front)
	if err != nil {
		return err
	}
	defer func() { project.Warnings(); err = errors.Join(err, project.Close()) }()
	a.warnOfUnused(project, opts)
	h, err := a.newConversation(ctx, project, s, opts, front)
	if err != nil {
		if !project.HasExtensions() { // a mistyped flag is the likelier cause
			_, mistyped := opts.arguments(nil)
			return cmp.Or(mistyped, err)
		}
		return err
	}
	defer func() { err = errors.Join(err, h.Close(ctx)) }()
	args, err := loadExtensions(ctx, h, opts)
	if err != nil {
		return err
	}
	return front.run(h, args)
}

// warnOfUnused names what the user asked of Pi, and will not get from pcop.
func (a *app) warnOfUnused(project *harness.Project, opts *agentOptions) {
	for _, name := range opts.idle() {
		project.Warn("--" + name + " has no effect in pcop")
	}
	for _, unused := range project.Settings.Unused {
		if unused.Matters {
			project.Warn(fmt.Sprintf("%s: pcop does not use %s", a.dirs.Short(unused.File), unused))
		}
	}
	if !opts.flags.Changed("no-mcp") {
		for _, path := range config.MCPFiles(a.dirs, project.Dir) {
			project.Warn(a.dirs.Short(path) + ": pcop has no MCP client, so these servers are left out; --no-mcp hides this")
		}
	}
}

// openProject opens the project in dir, or in the working directory if that is empty.
func (a *app) openProject(ctx context.Context, dir string, opts *agentOptions, front frontEnd) (*harness.Project, error) {
	user, err := harness.LoadUser(a.dirs)
	if err != nil {
		return nil, err
	}
	options := harness.ProjectOptions{
		Dir: dir, Prompt: opts.prompt, AllowWrite: opts.allowWrite, Terms: ledger.Terms{JobUSD: opts.budget}, Warn: front.warn,
	}
	options.Extensions = extensionOptions(opts, front)
	if opts.agentDir != "" {
		options.Env = []string{"PI_CODING_AGENT_DIR=" + a.dirs.Pi}
	}
	if err := job.Delegate(user, &options); err != nil {
		return nil, err
	}
	mode := sandbox.Off
	if opts.readOnly || opts.allowWrite != nil {
		mode = sandbox.Auto
	}
	if options.Sandbox, err = sandbox.ParseMode(cmp.Or(opts.sandbox, string(mode))); err != nil {
		return nil, err
	}
	options.Trust.Ask = front.askTrust
	if opts.approve || opts.noApprove {
		options.Trust.Flag = trust.Of(opts.approve)
	}
	project, err := harness.Open(ctx, user, options)
	if err == nil && opts.models != nil {
		project.Settings.EnabledModels = opts.models
	}
	return project, err
}

func (a *app) newConversation(ctx context.Context, project *harness.Project, s *session.Session, opts *agentOptions, front frontEnd) (*harness.Harness, error) {
	choice, err := chooseModel(ctx, project, s, opts, front.route)
	if err != nil {
		if front.ui == nil || opts.model != "" || fault.ReasonOf(err) != fault.Usage {
			return nil, err
		}
		project.Warn(err.Error())
		choice.Model = nil
	}
	options := harness.Options{
		Model: choice.Model, Thinking: cmp.Or(opts.thinking, choice.Thinking), Session: s, UI: front.ui, Chat: front.chat, Undo: front.undo, Yolo: opts.yolo,
		Commands: []harness.Command{a.metaSlashCommand(opts)},
		Tools:    harness.ToolOptions{Active: opts.tools, Exclude: opts.excludeTools, Scope: focus.Scope{ReadOnly: opts.readOnly}},
	}
	if options.Tools.Scope.Focus, err = focus.Compile(project.Dir, focus.Patterns{Globs: opts.focus}); err != nil {
		return nil, err
	}
	if options.Tools.Scope.Protect, err = focus.Compile(project.Dir, focus.Patterns{Globs: opts.protect}); err != nil {
		return nil, err
	}
	h, err := project.New(options)
	if err != nil {
		return nil, err
	}
	if opts.name != "" {
		_, err = s.SetName(opts.name)
	}
	return h, err
}
