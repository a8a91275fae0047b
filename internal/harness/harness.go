package harness

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"pcop/internal/agent"
	"pcop/internal/guard"
	"pcop/internal/llm"
	"pcop/internal/llm/retry"
	"pcop/internal/prompt"
	"pcop/internal/session"
	"pcop/internal/shell"
)

// Options describe one conversation.
type Options struct {
	Model    *llm.Model   // nil until a front end has one; nothing can be sent meanwhile
	Thinking llm.Thinking // by default the session's, the settings' or medium
	// Session is the conversation to go on with. By default it is new, and in memory only.
	Session *session.Session
	UI      agent.UI // nil if nobody is there
	// Chat says that prompts will follow one another. A full context is then
	// compacted as a run ends, and the first prompt is not kept word for word.
	Chat bool
	// Preview says that it is opened only to be looked at, so extensions are not told of its end.
	Preview bool
	// Undo records each prompt's file changes, for [Harness.Undo]. It takes the
	// place of Tools.BeforeWrite and Shell.Before.
	Undo bool

	Commands []Command // slash commands, besides those of extensions, templates and skills

	Tools ToolOptions
	Yolo  bool // answer yes where the firewall would ask
	// FreezeGit refuses changes to git's state, for workers that share a tree.
	FreezeGit bool
	Shell     shell.Task // the conversation's commands; its Limits follow from the options above

	// Job is a line or two for the system prompt, on the kind of task.
	Job                 string
	MaxTurns, MaxTokens int // as in [agent.Settings]
	// Wrap, if set, stands between the agent and the retries.
	Wrap func(llm.Client) llm.Client
}

// A Harness is one conversation. It is safe for concurrent use.
type Harness struct {
	Project *Project
	Hooks   agent.Hooks
	Agent   *agent.Agent
	Retry   *retry.Client
	Shell   *shell.Runner
	Tracker *prompt.Tracker
	UI      agent.UI
	toolbox
	extensions extensions

	undo      undoLog
	userShell *shell.Runner // for the user's own commands, which are never undone

	opts   Options
	client llm.Client
	began  time.Time

	gate sync.Mutex // held to queue a message or to finish a run, so that none is left in a queue

	autoCompaction, compacting, compactionFailed atomic.Bool
	userCommands                                 sync.Map // *UserCommand to its cancel func

	mu       sync.Mutex
	session  *session.Session
	work     *work          // nil while idle
	nextTurn []*llm.Message // go out with the next prompt
	held     []*llm.Message // are recorded when the work ends
}

// New returns a conversation in the project.
func (p *Project) New(opts Options) (*Harness, error) {
	h := &Harness{
		Project: p, Retry: p.newRetrier(), Tracker: p.Resources().NewTracker(), UI: opts.UI,
		opts: opts, began: time.Now(),
	}
	h.client = h.Retry
	if p.Settings.Images.Block {
		h.client = withoutImages(h.client)
	}
	if opts.Wrap != nil {
		h.client = opts.Wrap(h.client)
	}
	h.Agent = agent.New(h.client, &h.Hooks, agent.Settings{
		Model: opts.Model, MaxTurns: opts.MaxTurns, MaxTokens: opts.MaxTokens,
		SteerAll: p.Settings.SteeringMode == "all", FollowUpAll: p.Settings.FollowUpMode == "all",
	})

	task := opts.Shell
	task.Limits.ReadOnly, task.Limits.KeepGit = opts.Tools.Scope.ReadOnly, opts.FreezeGit
	h.userShell = p.Shell.For(task)
	h.Shell = h.userShell
	if opts.Undo {
		h.installUndo(task)
	}
	h.Tracker.Install(&h.Hooks)
	p.Guard.Install(&h.Hooks, h.caller())
	h.installTools()
	h.installRecorder()
	h.installCompaction()

	stored := h.load(cmp.Or(opts.Session, session.Store{}.New(p.Dir)))
	if opts.Model != nil {
		level := cmp.Or(opts.Thinking, stored.Thinking, h.defaultThinking(opts.Model))
		h.Agent.Configure(func(s *agent.Settings) { s.Thinking = opts.Model.Clamp(level) })
	}
	return h, nil
}

// Start loads the extensions and opens the conversation, once the caller's hooks are in place.
func (h *Harness) Start(ctx context.Context) error {
	if err := h.recordModel(); err != nil {
		return err
	}
	if err := h.LoadExtensions(ctx); err != nil {
		return err
	}
	h.extensions.opened.Store(true)
	return h.Hooks.Emit(ctx, &session.Start{Reason: session.ReasonStartup})
}

// withoutImages has every model treated as one that cannot see them.
func withoutImages(next llm.Client) llm.Client {
	return llm.ClientFunc(func(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Message, error) {
		blind, model := *req, *req.Model
		blind.Model, model.Input = &model, []string{"text"}
		return next.Stream(ctx, &blind, emit)
	})
}

// Close stops whatever is running and ends the conversation.
func (h *Harness) Close(ctx context.Context) error {
	h.extensions.closed.Store(true)
	defer h.undo.close()
	defer h.stopExtensions()
	h.Abort()
	h.Wait(context.WithoutCancel(ctx))
	if !h.extensions.opened.Load() || h.opts.Preview {
		return nil // what never began needs no ending, which could be a commit
	}
	ctx, cancel := context.WithTimeout(ctx, shutdownTime)
	defer cancel()
	return h.conclude(ctx, &session.Shutdown{Reason: session.ReasonQuit})
}

// Client returns the conversation's door to models, for requests outside the loop.
func (h *Harness) Client() llm.Client { return h.client }

// Run runs a command as the model's own would be: judged by the firewall, and in the sandbox.
func (h *Harness) Run(ctx context.Context, command shell.Command) (*shell.Result, error) {
	return h.Project.run(ctx, h.Shell, h.caller(), command)
}

func (p *Project) run(ctx context.Context, runner *shell.Runner, caller guard.Caller, command shell.Command) (*shell.Result, error) {
	words := []string{command.Script}
	for _, word := range command.Argv {
		words = append(words, shell.Quote(word))
	}
	caller.Dir = p.Dirs.Abs(p.Dir, command.Dir)
	if err := p.Guard.Check(ctx, strings.TrimPrefix(strings.Join(words, " "), " "), caller); err != nil {
		return nil, err
	}
	return runner.Run(ctx, command)
}

// output is [Harness.Run] for a skill that quotes a command's output.
func (h *Harness) output(ctx context.Context, command string) (string, error) {
	result, err := h.Run(ctx, shell.Command{Script: command})
	if err != nil {
		return "", err
	}
	if result.ExitCode != 0 {
		return "", errors.New(result.Report())
	}
	return result.Output.Text, nil
}

// caller describes the conversation to the firewall.
func (h *Harness) caller() guard.Caller {
	caller := guard.Caller{Dir: h.Project.Dir, Yolo: h.opts.Yolo, FreezeGit: h.opts.FreezeGit}
	if h.UI != nil {
		caller.Confirm = func(ctx context.Context, v guard.Verdict) bool {
			_, yes := h.UI.Ask(ctx, agent.Dialog{Kind: agent.DialogConfirm, Title: "Allow this?", Text: "`" + v.Part + "` " + v.Why + " (rule " + v.Rule + ")."})
			return yes
		}
	}
	return caller
}
