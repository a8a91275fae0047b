package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"time"

	"github.com/tidwall/gjson"

	"pcop/internal/agent"
	"pcop/internal/fault"
	"pcop/internal/harness"
	"pcop/internal/llm"
	"pcop/internal/rpc"
	"pcop/internal/session"
	"pcop/internal/text"
)

// answer runs the prompts and prints the last reply or, with --mode json, every event.
func (a *app) answer(ctx context.Context, opts *agentOptions) error {
	if opts.resume {
		return a.listSessions(ctx, opts)
	}
	return a.converse(ctx, opts, frontEnd{chat: opts.mode == modeJSON, route: "fast", warn: a.notify, run: func(h *harness.Harness, args []string) error {
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		piped, err := a.readStdin(ctx, args, stop)
		if err != nil {
			return err
		}
		// A Claude Code that drops a hook's arguments would otherwise have each of its calls taken as a prompt.
		if len(args) == 0 && gjson.Get(piped, "hook_event_name").Str == "PreToolUse" {
			return fault.New(fault.Usage, "the input is a hook's event, which is for `pcop guard hook`").WithHint("update Claude Code")
		}
		inputs, err := a.inputs(h.Project, args, piped)
		if err != nil {
			return err
		}
		if len(inputs) == 0 {
			return fault.New(fault.Usage, "there is no prompt").WithHint("give one, as in: pcop -p \"Explain main.go\". `pcop --help` shows the commands")
		}
		show := a.showReply
		if opts.mode == modeJSON {
			show = a.showEvents
		}
		finish := show(h)
		// One conversation waits on one thing at a time. With more processors,
		// a fifth of its CPU goes to waking threads that find no work.
		runtime.GOMAXPROCS(1)
		err = h.Start(ctx)
		for i := 0; i < len(inputs) && err == nil; i++ {
			err = h.Prompt(ctx, inputs[i])
		}
		if cause := context.Cause(ctx); fault.ReasonOf(cause) == fault.Usage {
			return cause // an answer that lacks its input is not printed
		}
		return cmp.Or(err, finish())
	}})
}

// showReply reports waits on stderr. finish prints the last reply, if there has been one.
func (a *app) showReply(h *harness.Harness) (finish func() error) {
	var reply *llm.Message
	h.Hooks.Observe(func(e agent.Event) {
		switch e := e.(type) {
		case *agent.TurnEnd:
			reply = e.Message
		case *agent.MessageEnd:
			if e.Message.CustomType == harness.CommandReport {
				reply = e.Message
			}
		case *agent.Notice:
			a.notify(e.Text)
		case *agent.RetryStart:
			wait := (time.Duration(e.DelayMS) * time.Millisecond).Round(100 * time.Millisecond)
			a.notify(fmt.Sprintf("%s; trying again in %v (%d of %d)", text.Line(e.ErrorMessage, 200), wait, e.Attempt, e.MaxAttempts))
		case *session.CompactionEnd:
			h.Project.Warn(e.ErrorMessage)
		}
	})
	return func() error {
		if reply == nil || reply.Failed() || reply.Text() == "" {
			return nil
		}
		answer := h.Project.Secrets.Mask(reply.Text())
		if isTerminal(a.stdout) {
			answer = text.Plain(answer)
		}
		_, err := fmt.Fprintln(a.stdout, answer)
		return err
	}
}

func (a *app) showEvents(h *harness.Harness) (finish func() error) {
	stream := rpc.NewStream(a.stdout)
	stream.Attach(h, a.notify)
	stream.Header(h.Session().Header())
	return stream.Flush
}

// serveRPC takes commands on stdin until it closes.
func (a *app) serveRPC(ctx context.Context, opts *agentOptions) error {
	if opts.resume {
		return a.listSessions(ctx, opts)
	}
	stream := rpc.NewStream(a.stdout)
	server := rpc.NewServer(a.stdin, stream)
	var next *harness.Elsewhere
	front := frontEnd{ui: server.UI(), chat: true, route: "smart", warn: a.notify, run: func(h *harness.Harness, args []string) error {
		if len(args) > 0 {
			return fault.New(fault.Usage, "--mode rpc takes no prompt or @file").WithHint(`send {"type": "prompt", "message": "..."} on stdin`)
		}
		stream.Attach(h, a.notify)
		if err := h.Start(ctx); err != nil {
			return err
		}
		server.Arrived(nil)
		err := server.Serve(ctx, h)
		if !errors.As(err, &next) {
			return err
		}
		if opts.budget > 0 { // it is for the whole process, and zero would lift it
			opts.budget = max(opts.budget-h.Project.Account.Spent().CostUSD, math.SmallestNonzeroFloat64)
		}
		return nil
	}}
	for {
		if err := a.converse(ctx, opts, front); err != nil || next == nil {
			server.Arrived(err)
			return err
		}
		opts.goOnWith(next.Path)
		next, opts.name, opts.noSession, opts.approve = nil, "", false, false // these were about the first session and folder
	}
}
