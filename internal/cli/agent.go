package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"pcop/internal/fault"
	"pcop/internal/focus"
	"pcop/internal/harness"
	"pcop/internal/ledger"
	"pcop/internal/llm"
	"pcop/internal/sandbox"
	"pcop/internal/text"
	"pcop/internal/trust"
)

type agentOptions struct {
	print, noSession, approve bool
	model, thinking, apiKey   string
	tools                     []string

	yolo, readOnly             bool
	sandbox                    string
	allowWrite, focus, protect []string
	budget                     float64
}

func (a *app) agentCommand() *cobra.Command {
	var opts agentOptions
	cmd := &cobra.Command{
		Use:   "pcop [PROMPT]",
		Short: "A lean coding agent and co-processor",
		Example: `  pcop demo
  pcop -p "Explain main.go"
  pcop run --check "go test ./..." "Fix the failing test"`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !opts.print {
				return cmd.Help()
			}
			return a.runAgent(cmd.Context(), opts, args)
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.BoolVarP(&opts.print, "print", "p", false, "answer the prompts and exit")
	f.StringVarP(&opts.model, "model", "m", "", "the `MODEL`: an alias or provider/id, as pcop models lists them")
	f.StringVar(&opts.thinking, "thinking", "", "`LEVEL`: off, minimal, low, medium, high, xhigh or max")
	f.StringVar(&opts.apiKey, "api-key", "", "the `KEY` for the model's provider")
	f.StringSliceVarP(&opts.tools, "tools", "t", nil, "the `TOOLS` to offer, from read, bash, edit, write, grep, find and ls")
	f.BoolVar(&opts.noSession, "no-session", false, "do not save the conversation")
	f.BoolVarP(&opts.approve, "approve", "a", false, "trust this project's code and settings, for this run")
	f.BoolVar(&opts.yolo, "yolo", false, "allow what the firewall would ask about; it never lifts a refusal")
	f.StringVar(&opts.sandbox, "sandbox", "", "confine commands; --sandbox=require fails where that is not possible")
	f.Lookup("sandbox").NoOptDefVal = string(sandbox.Auto)
	f.StringArrayVar(&opts.allowWrite, "allow-write", nil, "a further `PATH` that the sandbox lets commands write to")
	f.StringArrayVar(&opts.focus, "focus", nil, "let file tools change only files that match `GLOB`")
	f.StringArrayVar(&opts.protect, "protect", nil, "keep file tools from changing files that match `GLOB`")
	f.BoolVar(&opts.readOnly, "read-only", false, "change no file")
	f.Float64Var(&opts.budget, "budget", 0, "stop before spending more than `USD`")
	return cmd
}

func (a *app) runAgent(ctx context.Context, opts agentOptions, prompts []string) (err error) {
	if len(prompts) == 0 {
		return fault.New(fault.Usage, "there is no prompt").WithHint(`give one, as in: pcop -p "Explain main.go"`)
	}
	project, err := a.openProject(ctx, opts)
	if err != nil {
		return err
	}
	defer func() { project.Warnings(); err = errors.Join(err, project.Close()) }()
	h, err := newConversation(ctx, project, opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.Close(ctx)) }()
	if err := h.Start(ctx); err != nil {
		return err
	}
	for _, prompt := range prompts {
		if err = h.Prompt(ctx, harness.Input{Text: prompt}); err != nil {
			break
		}
	}
	if reply := h.LastReply(); reply != nil && !reply.Failed() && reply.Text() != "" {
		answer := reply.Text()
		if isTerminal(a.stdout) {
			answer = text.Plain(answer)
		}
		fmt.Fprintln(a.stdout, answer)
	}
	return err
}

func (a *app) openProject(ctx context.Context, opts agentOptions) (*harness.Project, error) {
	user, err := harness.LoadUser(a.dirs)
	if err != nil {
		return nil, err
	}
	options := harness.ProjectOptions{AllowWrite: opts.allowWrite, Terms: ledger.Terms{JobUSD: opts.budget}, Warn: a.notify}
	if opts.readOnly || opts.allowWrite != nil {
		opts.sandbox = cmp.Or(opts.sandbox, string(sandbox.Auto))
	}
	if options.Sandbox, err = sandbox.ParseMode(cmp.Or(opts.sandbox, string(sandbox.Off))); err != nil {
		return nil, err
	}
	if opts.approve {
		options.Trust.Flag = trust.Trusted
	}
	return harness.Open(ctx, user, options)
}

func newConversation(ctx context.Context, project *harness.Project, opts agentOptions) (_ *harness.Harness, err error) {
	name := cmp.Or(opts.model, project.Route("agent", "fast"))
	if opts.apiKey != "" {
		choice, err := project.Resolve(ctx, name)
		if err != nil {
			return nil, err
		}
		project.Keys.Set(choice.Model.Provider, opts.apiKey, "--api-key")
	}
	choice, err := project.Choose(ctx, name)
	if err != nil {
		return nil, err
	}
	project.Warn(choice.Warning)
	if opts.thinking != "" && !slices.Contains(llm.ThinkingLevels, llm.Thinking(opts.thinking)) {
		return nil, fault.New(fault.Usage, "--thinking %q is not a level", opts.thinking).WithHint("use one of %v", llm.ThinkingLevels)
	}

	options := harness.Options{Model: choice.Model, Thinking: cmp.Or(llm.Thinking(opts.thinking), choice.Thinking), Yolo: opts.yolo}
	options.Tools = harness.ToolOptions{Active: opts.tools, Scope: focus.Scope{ReadOnly: opts.readOnly}}
	if options.Tools.Scope.Focus, err = focus.Compile(project.Dir, focus.Patterns{Globs: opts.focus}); err != nil {
		return nil, err
	}
	if options.Tools.Scope.Protect, err = focus.Compile(project.Dir, focus.Patterns{Globs: opts.protect}); err != nil {
		return nil, err
	}
	if !opts.noSession {
		options.Session = project.Sessions("").New(project.Dir)
	}
	h, err := project.New(options)
	if err != nil {
		return nil, err
	}
	return h, h.CheckTools(opts.tools)
}
