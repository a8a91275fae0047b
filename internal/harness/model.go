package harness

import (
	"cmp"
	"context"

	"pcop/internal/agent"
	"pcop/internal/llm"
)

// Model returns the conversation's model, or nil if it has none yet.
func (h *Harness) Model() *llm.Model { return h.Agent.Settings().Model }

// Thinking returns the conversation's thinking level.
func (h *Harness) Thinking() llm.Thinking {
	return cmp.Or(h.Agent.Settings().Thinking, llm.ThinkingOff)
}

// SetModel switches to m from the next request on, if m is usable. source is as in [agent.ModelSelect].
func (h *Harness) SetModel(ctx context.Context, m *llm.Model, source string) error {
	if err := h.Project.Usable(ctx, m); err != nil {
		return err
	}
	previous, level := h.Model(), h.Thinking()
	if previous == nil || !previous.Reasoning {
		level = cmp.Or(h.opts.Thinking, h.defaultThinking(m))
	}
	h.Agent.Configure(func(s *agent.Settings) { s.Model = m })
	if err := h.SetThinking(ctx, cmp.Or(h.Project.Settings.ModelThinkingLevels[m.String()], level)); err != nil {
		return err
	}
	if previous != nil && previous.String() == m.String() {
		return nil
	}
	return h.Hooks.Emit(ctx, &agent.ModelSelect{Model: m, Previous: previous, Source: source})
}

// SetThinking sets the nearest thinking level to want that the model takes.
func (h *Harness) SetThinking(ctx context.Context, want llm.Thinking) error {
	previous := h.Thinking()
	h.Agent.Configure(func(s *agent.Settings) {
		if s.Model != nil {
			s.Thinking = s.Model.Clamp(want)
		}
	})
	if err := h.recordModel(); err != nil || h.Thinking() == previous {
		return err
	}
	return h.Hooks.Emit(ctx, &agent.ThinkingSelect{Level: h.Thinking(), Previous: previous})
}

func (h *Harness) defaultThinking(m *llm.Model) llm.Thinking {
	settings := h.Project.Settings
	return cmp.Or(settings.ModelThinkingLevels[m.String()], settings.DefaultThinkingLevel, llm.ThinkingMedium)
}
