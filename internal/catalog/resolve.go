package catalog

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pcop/internal/fault"
	"pcop/internal/llm"
	"pcop/internal/text"
)

// A Choice is what a model's name stands for.
type Choice struct {
	Model    *llm.Model
	Thinking llm.Thinking // from a suffix such as ":high", or ""
	Warning  string       // set if the catalog does not know the model
}

// Resolve returns the model that name stands for: an alias, "provider/id", an
// id or a part of one, with an optional thinking level after a colon. Where
// several fit, one whose provider has a key wins. It asks a local server what
// its model can do.
func (c *Catalog) Resolve(ctx context.Context, name string, hasKey func(provider string) bool) (Choice, error) {
	return c.resolve(ctx, strings.TrimSpace(name), hasKey, nil)
}

func (c *Catalog) resolve(ctx context.Context, name string, hasKey func(string) bool, via []string) (Choice, error) {
	if i := strings.LastIndexByte(name, ':'); i > 0 && slices.Contains(llm.ThinkingLevels, llm.Thinking(name[i+1:])) {
		choice, err := c.resolve(ctx, name[:i], hasKey, via)
		choice.Thinking = llm.Thinking(name[i+1:])
		return choice, err
	}
	if i := slices.IndexFunc(c.aliases, func(a Alias) bool { return strings.EqualFold(a.Name, name) }); i >= 0 {
		return c.resolveAlias(ctx, c.aliases[i], hasKey, via)
	}
	if provider, id, ok := strings.Cut(name, "/"); ok && id != "" {
		for _, p := range c.Providers() {
			if strings.EqualFold(p.ID, provider) {
				return c.resolveIn(ctx, p, id)
			}
		}
	}
	if m := c.search(name, hasKey); m != nil {
		return Choice{Model: m}, nil
	}
	return Choice{}, c.unknown(name)
}

func (c *Catalog) resolveAlias(ctx context.Context, alias Alias, hasKey func(string) bool, via []string) (Choice, error) {
	if via = append(via, alias.Name); slices.Contains(via[:len(via)-1], alias.Name) {
		return Choice{}, fault.New(fault.Usage, "the aliases %s go in a circle", strings.Join(via, " -> ")).
			WithHint("in config.yaml, let one of them name a model as provider/id")
	}
	var first Choice
	for i, target := range alias.Targets {
		choice, err := c.resolve(ctx, target, hasKey, via)
		if err != nil || hasKey(choice.Model.Provider) {
			return choice, err
		}
		if i == 0 {
			first = choice
		}
	}
	return first, nil
}

func (c *Catalog) resolveIn(ctx context.Context, p *Provider, id string) (Choice, error) {
	if m := p.Model(id); m != nil {
		return Choice{Model: m}, nil
	}
	m := p.newModel(id)
	c.Reprice(m)
	switch {
	case p.ID == Script:
		return Choice{Model: m}, locateScript(m)
	case p.ID == Ollama || p.ID == LlamaCpp || p.ID == VLLM:
		m, err := c.probe(ctx, m)
		return Choice{Model: m}, err
	case p.BaseURL == "" || p.API == "":
		return Choice{}, c.unknown(p.ID + "/" + id)
	case p.API != llm.APIChat && !p.Local:
		// Ids do not always carry a version, so a new one gets the newest rules.
		m.Reasoning, m.Input = true, []string{"text", "image"}
		m.Levels = []llm.Thinking{llm.ThinkingLow, llm.ThinkingMedium, llm.ThinkingHigh}
	}
	p.overrides[id].apply(m)
	choice := Choice{Model: m}
	if known := p.Models(); m.Price == nil && len(known) > 0 {
		choice.Warning = fmt.Sprintf("%s is not in the catalog, so its price is unknown; it is sent as typed", m)
		if near := text.Closest(m.String(), names(known)); near != "" {
			choice.Warning += " (the nearest is " + near + ")"
		}
	}
	return choice, nil
}

func locateScript(m *llm.Model) (err error) {
	if m.ID, err = filepath.Abs(m.ID); err == nil {
		_, err = os.Stat(m.ID)
	}
	if err != nil {
		return fault.New(fault.Usage, "scripted model: %w", err).WithHint("write script/ and then the path of a JSON Lines file of replies")
	}
	m.Reasoning, m.Input = true, []string{"text", "image"}
	return nil
}

// search finds the model whose id is name or, failing that, holds it. Of
// several it prefers one with a key, then the last in order, which is the newest.
func (c *Catalog) search(name string, hasKey func(string) bool) *llm.Model {
	name = strings.ToLower(name)
	var best *llm.Model
	bestScore := 0
	for _, m := range c.Models(func(string) bool { return name != "" }) {
		id := strings.ToLower(m.ID)
		var score int
		switch {
		case id == name:
			score = 4
		case strings.Contains(id, name) || strings.Contains(strings.ToLower(m.Name), name):
			score = 2
		default:
			continue
		}
		if hasKey(m.Provider) {
			score++
		}
		if score > bestScore || score == bestScore && m.ID > best.ID {
			best, bestScore = m, score
		}
	}
	return best
}

func (c *Catalog) unknown(name string) error {
	var known []string
	for _, a := range c.aliases {
		known = append(known, a.Name)
	}
	for _, m := range c.Models(func(string) bool { return true }) {
		known = append(known, m.ID, m.String())
	}
	hint := "`pcop models --all` lists the known ones; name any other as provider/model-id"
	if near := text.Closest(name, known); near != "" {
		hint = fmt.Sprintf("did you mean %q? %s", near, hint)
	}
	return fault.New(fault.Usage, "there is no model %q", name).WithHint("%s", hint)
}

func names(models []*llm.Model) []string {
	list := make([]string, len(models))
	for i, m := range models {
		list[i] = m.String()
	}
	return list
}
