package harness

import (
	"cmp"
	"context"
	"slices"

	"pcop/internal/agent"
	"pcop/internal/fault"
	"pcop/internal/llm"
	"pcop/internal/prompt"
	"pcop/internal/session"
)

// ready returns why no run can start, or nil.
func (h *Harness) ready(ctx context.Context) error {
	if h.Model() == nil {
		return fault.New(fault.Usage, "no model is chosen").WithHint("choose one that has a key; `pcop models` lists them")
	}
	_, err := h.Project.Keys.Auth(ctx, h.Model())
	return err
}

// run works on a message until nothing is left to do, and then ends w.
func (h *Harness) run(ctx context.Context, w *work, trigger *llm.Message) error {
	defer w.end()
	h.compactionFailed.Store(false)
	h.makeRoom(ctx, trigger.Estimate())
	prompts, err := h.open(ctx, trigger)
	if err != nil {
		w.release()
	}
	turns := 0 // of all runs, since an extension can ask for one after another
	defer agent.On(&h.Hooks, func(context.Context, *agent.TurnStart) error { turns++; return nil })()
	for again, retried := err == nil, 0; again; prompts = nil {
		err = h.Agent.Run(ctx, prompts...)
		if h.recoverFromOverflow(ctx, err, &retried) {
			continue
		}
		if err == nil && (h.opts.Chat || h.Agent.Pending() > 0) {
			h.makeRoom(ctx, 0)
		}
		if again = h.goesOn(ctx, w, err); again && h.opts.MaxTurns > 0 && turns >= h.opts.MaxTurns {
			again, err = false, fault.New(fault.MaxTurns, "an extension still sent the model back to work after %d turns", turns)
			w.release()
		}
	}
	settled := h.conclude(ctx, &agent.Settled{Aborted: ctx.Err() != nil})
	return cmp.Or(err, settled)
}

// open settles the system prompt of a run, and returns the messages that it starts with.
func (h *Harness) open(ctx context.Context, trigger *llm.Message) ([]*llm.Message, error) {
	history := h.Agent.History()
	stored := session.ReplaySystem(history)
	sections := h.compose(stored)
	start := &agent.BeforeStart{Prompt: trigger.Text(), SystemPrompt: sections.String(), Trigger: trigger}
	start.Images = slices.DeleteFunc(slices.Clone(trigger.Content), func(b llm.Block) bool { return b.Type != llm.BlockImage })
	if err := h.Hooks.Emit(ctx, start); err != nil {
		return nil, err
	}
	h.Agent.Configure(func(s *agent.Settings) { s.System = start.SystemPrompt })

	now := session.System{Tools: h.Agent.Request().Tools}
	for _, section := range sections {
		now.Sections = append(now.Sections, session.Section(section))
	}
	var prompts []*llm.Message
	if change := now.ChangeFrom(stored); change != nil {
		prompts = append(prompts, change)
		h.Agent.SetHistory(llm.StripThinking(history))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	prompts = slices.Concat(prompts, []*llm.Message{trigger}, h.nextTurn, start.Messages)
	h.nextTurn = nil
	return prompts, nil
}

// goesOn reports whether the agent must run again after it ended with err. If not, it releases w.
func (h *Harness) goesOn(ctx context.Context, w *work, err error) bool {
	if err == nil && h.Agent.Pending() > 0 {
		return true
	}
	last := &agent.BeforeSettle{Outcome: "completed"}
	if err != nil {
		last.Outcome = "error"
	}
	if ctx.Err() == nil && h.Hooks.Emit(ctx, last) == nil && last.Continue {
		return true
	}
	h.gate.Lock()
	defer h.gate.Unlock()
	if err == nil && ctx.Err() == nil && h.Agent.Pending() > 0 {
		return true
	}
	w.release()
	return false
}

// SystemPrompt returns the prompt that the next run would start with.
func (h *Harness) SystemPrompt() prompt.Sections {
	return h.compose(session.ReplaySystem(h.Agent.History()))
}

// compose builds the system prompt. A conversation keeps the date of its first
// day, so that the prefix which the provider has cached stays valid.
func (h *Harness) compose(stored session.System) prompt.Sections {
	return keepDate(h.Project.Resources().Compose(h.frame(h.ActiveTools())), stored)
}

func keepDate(sections prompt.Sections, stored session.System) prompt.Sections {
	for _, old := range stored.Sections {
		for i := range sections {
			if old.Name == prompt.SectionDate && sections[i].Name == old.Name {
				sections[i].Text = old.Text
			}
		}
	}
	return sections
}

// LastReply returns the model's last message, or nil.
func (h *Harness) LastReply() *llm.Message {
	for _, m := range slices.Backward(h.Agent.History()) {
		if m.Role == llm.RoleAssistant {
			return m
		}
	}
	return nil
}
