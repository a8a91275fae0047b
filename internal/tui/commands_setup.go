package tui

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"pcop/internal/catalog"
	"pcop/internal/fault"
	"pcop/internal/keys"
	"pcop/internal/llm"
	"pcop/internal/text"
	"pcop/internal/trust"
	"pcop/internal/tui/editor"
)

var errNoModel = fault.New(fault.Usage, "no model is chosen").WithHint("/login stores a key; /model NAME takes any model, such as ollama/NAME")

func (u *UI) chooseModel(ctx context.Context, name string) error {
	if name != "" {
		return u.useModel(ctx, name)
	}
	models := u.h.Project.AvailableModels()
	if len(models) == 0 {
		return u.login(ctx, "")
	}
	items, current := make([]item, len(models)), 0
	for i, m := range models {
		items[i] = item{oneLine(m.String()), fmt.Sprintf("%5s", text.Tokens(m.ContextWindow))}
		if m.Price != nil {
			items[i].note += fmt.Sprintf("  $%g in, $%g out", m.Price.Input, m.Price.Output)
		}
		if now := u.h.Model(); now != nil && now.String() == m.String() {
			current = i
		}
	}
	d := &dialog{title: "Model", savable: true}
	i, ok := u.choose(ctx, d, items, current)
	if !ok {
		return nil
	}
	if err := u.setModel(ctx, catalog.Choice{Model: models[i]}); err != nil || !d.save {
		return err
	}
	return u.saveDefault(map[string]string{"defaultProvider": models[i].Provider, "defaultModel": models[i].ID})
}

func (u *UI) saveDefault(settings map[string]string) error {
	file, err := u.h.Project.SaveSettings(settings)
	if err == nil {
		u.note("Saved as the default in %s.", u.h.Project.Dirs.Short(file))
	}
	return err
}

func (u *UI) useModel(ctx context.Context, name string) error {
	choice, err := u.h.Project.Choose(ctx, name)
	if err != nil {
		return err
	}
	u.h.Project.Warn(choice.Warning)
	return u.setModel(ctx, choice)
}

func (u *UI) setModel(ctx context.Context, choice catalog.Choice) error {
	if err := u.h.SetModel(ctx, choice.Model, "set"); err != nil {
		return err
	}
	if u.note("The model is %s.", choice.Model); choice.Thinking == "" {
		return nil
	}
	return u.h.SetThinking(ctx, choice.Thinking)
}

func (u *UI) cycleModel(ctx context.Context, step int) error {
	moved, err := u.h.CycleModel(ctx, step)
	if !moved && err == nil {
		u.note("There is no other model with a key.")
	}
	return err
}

func (u *UI) cycleThinking(ctx context.Context) error {
	moved, err := u.h.CycleThinking(ctx)
	if !moved && err == nil {
		u.note("This model has no thinking levels.")
	}
	return err
}

func (u *UI) chooseThinking(ctx context.Context, name string) error {
	if u.h.Model() == nil {
		return errNoModel
	}
	level, levels := llm.Thinking(strings.ToLower(name)), u.h.Model().Supported()
	d := &dialog{title: "Thinking", savable: true}
	if level == "" {
		var items []item
		for _, level := range levels {
			items = append(items, item{label: string(level)})
		}
		i, ok := u.choose(ctx, d, items, slices.Index(levels, u.h.Thinking()))
		if !ok {
			return nil
		}
		level = levels[i]
	}
	if !slices.Contains(llm.ThinkingLevels, level) {
		return fault.New(fault.Usage, "%q is not a thinking level", name).WithHint("this model takes %v", levels)
	}
	if err := u.h.SetThinking(ctx, level); err != nil {
		return err
	}
	if u.note("Thinking is %s.", u.h.Thinking()); !d.save {
		return nil
	}
	return u.saveDefault(map[string]string{"defaultThinkingLevel": string(level)})
}

// login takes a provider's key. It is also what a first run starts with.
func (u *UI) login(ctx context.Context, provider string) error {
	p := u.h.Project
	if provider == "" {
		var items []item
		for _, known := range p.Catalog.Providers() {
			if source := p.Keys.Source(known.ID); source != "" {
				items = append(items, item{known.ID, "has a key, from " + oneLine(source)})
			} else if !known.Local {
				items = append(items, item{label: known.ID})
			}
		}
		i, ok := u.pick(ctx, "Which provider is your API key for?", "With none, press esc: /model ollama/NAME and `pcop demo` need no key.", items, 0)
		if !ok {
			return nil
		}
		provider = items[i].label
	}
	if p.Catalog.Provider(provider) == nil {
		return fault.New(fault.Usage, "that is not a provider").WithHint("/login lists them, and then asks for the key")
	}
	file := p.Dirs.Short(keys.AuthFile(p.Dirs))
	d := &dialog{
		title: "API key for " + provider, text: "It is kept in " + file + ", which only you can read.",
		input: &editor.Editor{Secret: true}, placeholder: "paste it here",
	}
	if !u.ask(ctx, d) {
		return nil
	}
	if err := p.SaveKey(provider, d.input.Text()); err != nil {
		return err
	}
	if u.note("Saved the key in %s.", file); u.h.Model() != nil {
		return nil
	}
	if choice, err := p.Choose(ctx, p.Route("agent", "smart")); err == nil {
		return u.setModel(ctx, choice)
	}
	if len(p.AvailableModels()) == 0 {
		u.note("Name a model with /model %s/ID.", provider)
		return nil
	}
	return u.chooseModel(ctx, "")
}

// AskTrust puts the question of trust, as [trust.Query] needs it.
func (u *UI) AskTrust(gated []string, choices []trust.Choice) (trust.Choice, bool) {
	return u.askTrust("Trust this project?", gated, choices)
}

func (u *UI) askTrust(title string, gated []string, choices []trust.Choice) (trust.Choice, bool) {
	about := "Trust lets its extensions run with your rights, and its settings apply."
	if len(gated) > 0 {
		dir := filepath.Dir(filepath.Dir(gated[0]))
		about = fmt.Sprintf("%s has %s.\n%s", dir, strings.ReplaceAll(strings.Join(gated, " and "), dir+"/", ""), about)
	}
	var items []item
	for _, c := range choices {
		items = append(items, item{label: oneLine(c.Label)})
	}
	i, ok := u.pick(u.ctx, title, about, items, 0)
	return choices[i], ok
}

func (u *UI) trust(context.Context, string) error {
	p := u.h.Project
	lasting := slices.DeleteFunc(trust.Choices(p.Dir), func(c trust.Choice) bool { return c.Saves == nil })
	lasting = append(lasting, trust.Choice{Label: "Forget this folder's answer", Saves: map[string]trust.Level{p.Dir: trust.Undecided}})
	choice, ok := u.askTrust(fmt.Sprintf("Trust this project? It is %s now.", p.Trust.Level), trust.Gated(p.Dir), lasting)
	if !ok {
		return nil
	}
	if err := trust.In(p.Dirs).Save(choice.Saves); err != nil {
		return err
	}
	u.note("Saved. It counts from the next start; `pcop -c` goes on with this session.")
	return nil
}
