// Package catalog knows which models there are, and what a name like "fast",
// "sonnet:high" or "ollama/qwen3" means.
//
// It starts from a built-in table, then applies Pi's models.json and the
// user's aliases and prices. It holds no keys.
package catalog

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"pcop/internal/llm"
)

// What is assumed of a model that says nothing else, as in Pi.
const (
	defaultWindow    = 128_000
	defaultMaxTokens = 16_384
)

// A Provider is a service that answers for models. It does not change once the catalog has it.
type Provider struct {
	ID      string
	API     llm.API
	BaseURL string
	KeyVars []string // environment variables that may hold its key
	Local   bool     // free, and needs no key

	// From models.json. Key and header values are in Pi's syntax: see package keys.
	Key        string
	Headers    map[string]string
	AuthHeader bool
	Compat     json.RawMessage

	entries   []ModelConfig
	overrides map[string]ModelConfig
	models    func() []*llm.Model // built on first use
}

func (p *Provider) newModel(id string) *llm.Model {
	m := &llm.Model{
		ID: id, Name: id, API: p.API, Provider: p.ID, BaseURL: p.BaseURL, Compat: p.Compat,
		Input: []string{"text"}, ContextWindow: defaultWindow, MaxTokens: defaultMaxTokens,
	}
	if p.Local {
		m.Price = &llm.Price{}
	}
	return m
}

// Models returns the provider's known models.
func (p *Provider) Models() []*llm.Model { return p.models() }

// Model returns the provider's model with this id, or nil.
func (p *Provider) Model(id string) *llm.Model {
	for _, m := range p.Models() {
		if m.ID == id {
			return m
		}
	}
	return nil
}

// Options are the user's additions from pcop's own config.
type Options struct {
	Aliases map[string]string
	Prices  map[string]llm.Price // by "provider/id"
}

// A Catalog is safe for concurrent use.
type Catalog struct {
	// Auth, if set before use, signs the questions that [Catalog.Resolve] asks a server.
	Auth func(context.Context, *llm.Model) (llm.Auth, error)

	aliases []Alias
	prices  map[string]llm.Price

	mu        sync.Mutex
	providers []*Provider
	probed    map[string]*llm.Model // what servers said, by "provider/id"
}

// New returns the built-in catalog with opts applied.
func New(opts Options) *Catalog {
	c := &Catalog{aliases: builtinAliases(), prices: opts.Prices, probed: map[string]*llm.Model{}}
	for _, p := range builtinProviders() {
		c.put(p)
	}
	for _, name := range slices.Sorted(maps.Keys(opts.Aliases)) {
		alias := Alias{Name: name, Use: "from your config", Targets: []string{opts.Aliases[name]}}
		if i := slices.IndexFunc(c.aliases, func(a Alias) bool { return strings.EqualFold(a.Name, name) }); i >= 0 {
			c.aliases[i].Targets = alias.Targets
		} else {
			c.aliases = append(c.aliases, alias)
		}
	}
	return c
}

// Aliases returns every alias, built-in ones first.
func (c *Catalog) Aliases() []Alias { return c.aliases }

// Providers returns every provider, built-in ones first.
func (c *Catalog) Providers() []*Provider {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.providers)
}

// Provider returns the provider with this id, or nil.
func (c *Catalog) Provider(id string) *Provider {
	for _, p := range c.Providers() {
		if p.ID == id {
			return p
		}
	}
	return nil
}

// Models returns the known models of the providers that keep accepts.
func (c *Catalog) Models(keep func(provider string) bool) []*llm.Model {
	var models []*llm.Model
	for _, p := range c.Providers() {
		if keep(p.ID) {
			models = append(models, p.Models()...)
		}
	}
	return models
}

// PriceOf returns the price of a reply to a request for asked. A provider may
// answer with another model, and then bills for that one.
func (c *Catalog) PriceOf(asked *llm.Model, answered string) *llm.Price {
	if p := c.Provider(asked.Provider); p != nil && answered != asked.ID {
		if m := p.Model(answered); m != nil && m.Price != nil {
			return m.Price
		}
	}
	return asked.Price
}

// put adds p, in place of any provider with its id.
func (c *Catalog) put(p *Provider) {
	p.models = sync.OnceValue(func() []*llm.Model {
		models := builtinModels(p)
		for _, entry := range p.entries {
			if !slices.ContainsFunc(models, func(m *llm.Model) bool { return m.ID == entry.ID }) {
				models = append(models, p.newModel(entry.ID))
			}
		}
		for _, m := range models {
			c.adjust(p, m)
		}
		return models
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.providers, func(old *Provider) bool { return old.ID == p.ID }); i >= 0 {
		c.providers[i] = p
	} else {
		c.providers = append(c.providers, p)
	}
}

// adjust lays all that the user has said of a model over it.
func (c *Catalog) adjust(p *Provider, m *llm.Model) {
	for _, config := range p.configs(m.ID) {
		config.apply(m)
	}
	c.Reprice(m)
}

// Reprice gives m the price that the config has for it, if any.
func (c *Catalog) Reprice(m *llm.Model) {
	if price, ok := c.prices[m.String()]; ok {
		m.Price = &price
	}
}
