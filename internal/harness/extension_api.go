package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"pcop/internal/agent"
	"pcop/internal/extension"
	"pcop/internal/llm"
	"pcop/internal/prompt"
	"pcop/internal/session"
	"pcop/internal/trust"
)

// extended is a Harness as extensions see it: an [extension.Conversation].
type extended struct{ *Harness }

func (x extended) Status() extension.Status {
	return extension.Status{
		Model: x.Model(), Thinking: x.Thinking(), Idle: !x.Busy(), Pending: x.Agent.Pending() > 0, Trusted: x.Project.Trust.Level == trust.Trusted,
	}
}

func (x extended) Deliver(ctx context.Context, m *llm.Message, how extension.Delivery) (err error) {
	starts := how.TriggerTurn != nil && *how.TriggerTurn
	silent := how.TriggerTurn != nil && !starts
	var submission Submission
	switch {
	case m.Role == llm.RoleUser && x.extensions.closed.Load():
		return errors.New("the session is ending")
	case m.Role == llm.RoleUser:
		in := Input{Text: m.Text(), Source: "extension", Delivery: how.As, Literal: !how.Expand}
		in.Images = slices.DeleteFunc(m.Content, func(b llm.Block) bool { return b.Type != llm.BlockImage })
		if command := x.extensionCommand(in); command != nil {
			x.inBackground(func() error { return command(ctx) })
			return nil
		}
		submission, err = x.Submit(ctx, in)
	case how.As == extension.NextTurn:
		x.SendNext(m)
	case x.extensions.closed.Load() || silent || !starts && !x.Busy():
		x.Record(m)
		x.Hooks.Show(&agent.MessageStart{Message: m})
		x.Hooks.Show(&agent.MessageEnd{Message: m})
	default:
		submission, err = x.Send(ctx, m, cmp.Or(how.As, agent.Steer))
	}
	if submission.Disposition == Started {
		x.inBackground(submission.Run)
	}
	if errors.Is(err, ErrBusy) {
		return errors.New(`the agent is working, so pi.sendUserMessage needs { deliverAs: "steer" } or "followUp"`)
	}
	return err
}

func (x extended) Shutdown() {
	go func() {
		x.Wait(context.Background())
		x.requestShutdown()
	}()
}

func (x extended) Append(ctx context.Context, kind session.Type, fields session.Fields) error {
	kinds := []session.Type{session.TypeCustom, session.TypeUsage, session.TypeCustomMessage, session.TypeContextEdit, session.TypeCompaction}
	if !slices.Contains(kinds, kind) {
		return fmt.Errorf("an extension cannot append an entry of the type %q", kind)
	}
	s := x.Session()
	entry, err := s.Append(kind, fields)
	if err != nil {
		return err
	}
	switch m := entry.Message(); {
	case kind == session.TypeContextEdit || kind == session.TypeCompaction:
		x.load(s)
	case m != nil:
		x.Agent.Append(m)
	}
	x.tell(ctx, &session.EntryAppended{Entry: entry})
	return nil
}

// cancelled separates a handler's refusal, which is an answer, from a failure.
func cancelled(err error) (bool, error) {
	if errors.Is(err, ErrCancelled) {
		return true, nil
	}
	return false, err
}

func (x extended) NewSession(ctx context.Context, parent string) (bool, error) {
	return cancelled(x.Harness.NewSession(ctx, parent))
}

func (x extended) SwitchSession(ctx context.Context, path string) (bool, error) {
	return cancelled(x.Harness.SwitchSession(ctx, path))
}

func (x extended) Fork(ctx context.Context, entryID string, at bool) (bool, error) {
	if at {
		return cancelled(x.Clone(ctx, entryID))
	}
	_, err := x.Harness.Fork(ctx, entryID)
	return cancelled(err)
}

func (x extended) Navigate(ctx context.Context, entryID string, options session.MoveOptions) (bool, error) {
	_, err := x.Harness.Navigate(ctx, entryID, options)
	return cancelled(err)
}

func (x extended) Models(usable bool) []*llm.Model {
	if usable {
		return x.Project.AvailableModels()
	}
	return x.Project.Catalog.Models(func(string) bool { return true })
}

func (x extended) SlashCommands() []prompt.Command { return x.Project.Resources().Commands() }

func (x extended) Settings() any { return x.Project.Settings }
