package catalog

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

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

// Resolve is [Catalog.Find] for a model that is to be used: it asks a local
// server, or OpenRouter, what the model can do.
func (c *Catalog) Resolve(ctx context.Context, name string, hasKey func(provider string) bool) (Choice, error) {
	choice, err := c.Find(name, hasKey)
	if err != nil {
		return choice, err
	}
	if m := choice.Model; m.API == "" || m.BaseURL == "" && m.API != llm.APIScript {
		return Choice{}, fault.New(fault.Usage, `%s needs a "baseUrl" and an "api"`, m).WithHint("give them to its provider in models.json")
	}
	return c.probe(ctx, choice)
}

// Find returns the model that name stands for: an alias, "provider/id", an id
// or a part of one, with an optional thinking level after a colon. Where
// several fit, one whose provider has a key wins.
func (c *Catalog) Find(name string, hasKey func(provider string) bool) (Choice, error) {
	return c.find(name, hasKey, nil)
}

func (c *Catalog) find(name string, hasKey func(string) bool, via []string) (Choice, error) {
	name = strings.TrimSpace(name)
	if i := strings.LastIndexByte(name, ':'); i > 0 {
		if level := llm.Thinking(strings.ToLower(name[i+1:])); slices.Contains(llm.ThinkingLevels, level) {
			choice, err := c.find(name[:i], hasKey, via)
			choice.Thinking = level
			return choice, err
		}
	}
	if i := slices.IndexFunc(c.aliases, func(a Alias) bool { return strings.EqualFold(a.Name, name) }); i >= 0 {
		return c.findAlias(c.aliases[i], hasKey, via)
	}
	if provider, id, ok := strings.Cut(name, "/"); ok && id != "" {
		for _, p := range c.Providers() {
			if strings.EqualFold(p.ID, strings.TrimSpace(provider)) {
				return c.findIn(p, strings.TrimSpace(id))
			}
		}
	}
	if m := search(c.Models(func(string) bool { return name != "" }), name, hasKey); m != nil {
		if withoutDate(name) != name && !strings.EqualFold(m.ID, name) {
			return c.findIn(c.Provider(m.Provider), name)
		}
		return Choice{Model: m}, nil
	}
	return Choice{}, c.unknown(name)
}

func (c *Catalog) findAlias(alias Alias, hasKey func(string) bool, via []string) (Choice, error) {
	if via = append(via, alias.Name); slices.Contains(via[:len(via)-1], alias.Name) {
		return Choice{}, fault.New(fault.Usage, "the aliases %s go in a circle", text.Head(strings.Join(via, " -> "), 300)).
			WithHint("in config.yaml, let one of them name a model as provider/id")
	}
	var first Choice
	for i, target := range alias.Targets {
		choice, err := c.find(target, hasKey, via)
		if err != nil || hasKey(choice.Model.Provider) {
			return choice, err
		}
		if i == 0 {
			first = choice
		}
	}
	return first, nil
}

func (c *Catalog) findIn(p *Provider, id string) (Choice, error) {
	known := p.Models()
	if m := p.Model(id); m != nil {
		return Choice{Model: m}, nil
	}
	// Only a family's name, such as "sonnet", is completed. With a version it
	// may be a model that is missing here, and a server that is asked has many.
	if m := search(known, id, func(string) bool { return true }); m != nil && probeOf(p.ID) == nil &&
		(strings.EqualFold(m.ID, id) || !strings.ContainsAny(id, "0123456789")) {
		return Choice{Model: m}, nil
	}

	m := p.newModel(id)
	switch base := p.Model(withoutDate(id)); {
	case p.ID == Script:
		c.Reprice(m)
		return Choice{Model: m}, locateScript(m)
	case base != nil:
		*m = *base
		m.ID, m.Name = id, id
	case p.API != llm.APIChat && !p.Local:
		// Ids do not always carry a version, so a new one gets the newest rules.
		m.Reasoning, m.Input = true, []string{"text", "image"}
		m.Levels = []llm.Thinking{llm.ThinkingLow, llm.ThinkingMedium, llm.ThinkingHigh}
	}
	c.adjust(p, m)
	choice := Choice{Model: m}
	if m.Price == nil {
		choice.Warning = fmt.Sprintf("%s is not in the catalog, so its price is unknown; it is sent as typed", m)
		if near := text.Closest(m.String(), names(known)); near != "" {
			choice.Warning += " (the nearest is " + near + ")"
		}
	}
	return choice, nil
}

// withoutDate returns the id of the model that id is a dated snapshot of, or id.
func withoutDate(id string) string {
	for _, layout := range []string{"-20060102", "-2006-01-02"} {
		at := max(len(id)-len(layout), 0)
		if _, err := time.Parse(layout, id[at:]); err == nil {
			return id[:at]
		}
	}
	return id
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

// search finds the model whose id is name or, failing that, holds it. Of several it prefers
// one with a key, then one that has a built-in alias, then the last in order, which is the newest.
func search(models []*llm.Model, name string, hasKey func(string) bool) *llm.Model {
	name = strings.ToLower(name)
	aliases := builtinAliases()
	var best *llm.Model
	bestScore := 0
	for _, m := range models {
		id := strings.ToLower(m.ID)
		var score int
		switch {
		case id == name || id == withoutDate(name):
			score = 8
		case strings.Contains(id, name) || strings.Contains(strings.ToLower(m.Name), name):
			score = 4
		default:
			continue
		}
		if hasKey(m.Provider) {
			score += 2
		}
		if slices.ContainsFunc(aliases, func(a Alias) bool { return a.Targets[0] == m.String() }) {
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
