package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"pcop/internal/catalog"
	"pcop/internal/llm"
)

// AvailableModels returns the known models that have a key.
func (u *User) AvailableModels() []*llm.Model { return u.Catalog.Models(u.Keys.Has) }

// ScopedModels returns the usable models that the setting enabledModels, or
// --models, selects: names or globs, each with an optional thinking level.
func (p *Project) ScopedModels(ctx context.Context) []catalog.Choice {
	var scope []catalog.Choice
	for _, pattern := range p.Settings.EnabledModels {
		choices := p.matchModels(ctx, strings.TrimSpace(pattern))
		if len(choices) == 0 {
			p.Warn(fmt.Sprintf("no model with a key matches %q", pattern))
		}
		for _, choice := range choices {
			if indexOfModel(scope, choice.Model) < 0 {
				scope = append(scope, choice)
			}
		}
	}
	return scope
}

func (p *Project) matchModels(ctx context.Context, pattern string) (choices []catalog.Choice) {
	if !strings.ContainsAny(pattern, "*?[") {
		if choice, err := p.Choose(ctx, pattern); err == nil {
			choices = append(choices, choice)
		}
		return choices
	}
	var thinking llm.Thinking
	if i := strings.LastIndexByte(pattern, ':'); i >= 0 && slices.Contains(llm.ThinkingLevels, llm.Thinking(pattern[i+1:])) {
		pattern, thinking = pattern[:i], llm.Thinking(pattern[i+1:])
	}
	matches := func(name string) bool {
		return doublestar.MatchUnvalidated(strings.ToLower(pattern), strings.ToLower(name))
	}
	for _, m := range p.AvailableModels() {
		if matches(m.String()) || matches(m.ID) {
			choices = append(choices, catalog.Choice{Model: m, Thinking: thinking})
		}
	}
	return choices
}

func indexOfModel(choices []catalog.Choice, m *llm.Model) int {
	return slices.IndexFunc(choices, func(c catalog.Choice) bool { return m != nil && c.Model.String() == m.String() })
}

// CycleModel steps through the scoped models or, with no scope, all available
// ones: by 1 to the next, by -1 to the one before. It reports whether there was another.
func (h *Harness) CycleModel(ctx context.Context, step int) (bool, error) {
	choices := h.Project.ScopedModels(ctx)
	if len(choices) == 0 {
		for _, m := range h.Project.AvailableModels() {
			choices = append(choices, catalog.Choice{Model: m})
		}
	}
	current := indexOfModel(choices, h.Model())
	if len(choices) == 0 || len(choices) == 1 && current == 0 {
		return false, nil
	}
	if current < 0 && step < 0 {
		current = 0
	}
	next := choices[(current+step+len(choices))%len(choices)]
	if err := h.SetModel(ctx, next.Model, "cycle"); err != nil || next.Thinking == "" {
		return err == nil, err
	}
	return true, h.SetThinking(ctx, next.Thinking)
}

// CycleThinking steps to the model's next thinking level. It reports whether the model has levels.
func (h *Harness) CycleThinking(ctx context.Context) (bool, error) {
	model := h.Model()
	if model == nil || !model.Reasoning {
		return false, nil
	}
	levels := model.Supported()
	return true, h.SetThinking(ctx, levels[(slices.Index(levels, h.Thinking())+1)%len(levels)])
}
