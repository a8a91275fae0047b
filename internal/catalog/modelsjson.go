package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"

	"pcop/internal/fault"
	"pcop/internal/llm"
	"pcop/internal/text"
)

// A ProviderConfig adds or changes a provider, as in Pi's models.json.
type ProviderConfig struct {
	BaseURL        string                 `json:"baseUrl"`
	API            llm.API                `json:"api"`
	APIKey         string                 `json:"apiKey"`
	Headers        map[string]string      `json:"headers"`
	AuthHeader     bool                   `json:"authHeader"`
	Compat         json.RawMessage        `json:"compat"`
	Models         []ModelConfig          `json:"models"`
	ModelOverrides map[string]ModelConfig `json:"modelOverrides"`
}

// A ModelConfig adds or changes a model. What it leaves out stays as it was.
type ModelConfig struct {
	Type          string            `json:"type"`
	ID            string            `json:"id"`
	Name          string            `json:"name"`
	API           llm.API           `json:"api"`
	BaseURL       string            `json:"baseUrl"`
	Input         []string          `json:"input"`
	Reasoning     *bool             `json:"reasoning"`
	ContextWindow int               `json:"contextWindow"`
	MaxTokens     int               `json:"maxTokens"`
	Headers       map[string]string `json:"headers"`
	Compat        json.RawMessage   `json:"compat"`
	// Cost is raw because an override may give only some of the rates.
	Cost json.RawMessage `json:"cost"`
	// Levels hides a thinking level with null, and offers "xhigh" or "max" with a string, the provider's word for it.
	Levels map[llm.Thinking]*string `json:"thinkingLevelMap"`
}

// LoadModelsFile applies Pi's models.json, if there is one at path.
func (c *Catalog) LoadModelsFile(path string) error {
	var file struct {
		Providers map[string]ProviderConfig `json:"providers"`
	}
	if err := text.ReadJSON(path, &file); err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(file.Providers)) {
		if err := c.Register(id, file.Providers[id]); err != nil {
			return fault.New(fault.Usage, "%s: %w", path, err).WithHint("docs/models.md has an example to start from")
		}
	}
	return nil
}

// Register adds a provider, or changes the one with this id.
func (c *Catalog) Register(id string, config ProviderConfig) error {
	p := &Provider{ID: id, Local: isLoopback(config.BaseURL)}
	if old := c.Provider(id); old != nil {
		*p = *old
		p.entries = slices.Clone(old.entries)
	}
	p.BaseURL, p.API, p.Key = cmp.Or(config.BaseURL, p.BaseURL), cmp.Or(config.API, p.API), cmp.Or(config.APIKey, p.Key)
	p.Headers, p.AuthHeader = merged(p.Headers, config.Headers), p.AuthHeader || config.AuthHeader
	p.Compat, p.overrides = mergedJSON(p.Compat, config.Compat), merged(p.overrides, config.ModelOverrides)
	for i, entry := range config.Models {
		if cmp.Or(entry.Type, "chat") != "chat" {
			continue
		}
		if entry.ID == "" {
			return fmt.Errorf(`provider %q, model %d: it has no "id"`, id, i+1)
		}
		if err := entry.check(); err != nil {
			return fmt.Errorf("provider %q, model %d: %w", id, i+1, err)
		}
		p.entries = append(p.entries, entry)
	}
	for model, override := range config.ModelOverrides {
		if err := override.check(); err != nil {
			return fmt.Errorf("provider %q, model %q: %w", id, model, err)
		}
	}
	c.put(p)
	return nil
}

// HeadersFor returns the extra headers of one model.
func (p *Provider) HeadersFor(id string) map[string]string {
	headers := p.Headers
	for _, config := range p.configs(id) {
		headers = merged(headers, config.Headers)
	}
	return headers
}

// configs returns what the user has said of one model, the weakest first.
func (p *Provider) configs(id string) (configs []ModelConfig) {
	for _, entry := range p.entries {
		if entry.ID == id {
			configs = append(configs, entry)
		}
	}
	return append(configs, p.overrides[id])
}

// check does not ask for an address: Pi knows more providers than pcop, and its
// file may add models to those.
func (e ModelConfig) check() error {
	var price llm.Price
	switch {
	case e.Cost != nil && (json.Unmarshal(e.Cost, &price) != nil || min(price.Input, price.Output, price.CacheRead, price.CacheWrite) < 0):
		return errors.New(`"cost" must be like {"input": 2, "output": 10, "cacheRead": 0.2, "cacheWrite": 2.5}`)
	case e.ContextWindow < 0 || e.MaxTokens < 0:
		return errors.New(`"contextWindow" and "maxTokens" cannot be negative`)
	}
	return nil
}

// priced returns old with the rates of cost laid over it. A rate that neither gives is not zero:
// without an input and an output rate the price is unknown, and the cache costs what input does.
func priced(old *llm.Price, cost json.RawMessage) *llm.Price {
	var price llm.Price
	input := gjson.GetBytes(cost, "input")
	switch {
	case old != nil:
		price = llm.Price{Rates: old.Rates, Tiers: slices.Clone(old.Tiers)}
	case input.Type != gjson.Number || gjson.GetBytes(cost, "output").Type != gjson.Number:
		return nil
	default:
		price.CacheRead, price.CacheWrite = input.Num, input.Num
	}
	_ = json.Unmarshal(cost, &price) // checked when it was registered
	return &price
}

func (e ModelConfig) apply(m *llm.Model) {
	m.Name, m.API, m.BaseURL = cmp.Or(e.Name, m.Name), cmp.Or(e.API, m.API), cmp.Or(e.BaseURL, m.BaseURL)
	m.ContextWindow, m.MaxTokens = cmp.Or(e.ContextWindow, m.ContextWindow), cmp.Or(e.MaxTokens, m.MaxTokens)
	m.Compat = mergedJSON(m.Compat, e.Compat)
	if e.Input != nil {
		m.Input = e.Input
	}
	if e.Reasoning != nil {
		m.Reasoning = *e.Reasoning
	}
	if e.Cost != nil {
		m.Price = priced(m.Price, e.Cost)
	}
	if e.Levels != nil {
		had := m.Supported()
		m.LevelNames = merged(m.LevelNames, e.Levels)
		m.Levels = slices.DeleteFunc(slices.Clone(llm.ThinkingLevels), func(l llm.Thinking) bool {
			value, named := e.Levels[l]
			return value == nil && (named || !slices.Contains(had, l))
		})
	}
}

func merged[K comparable, V any](base, over map[K]V) map[K]V {
	if len(over) == 0 {
		return base
	}
	all := maps.Collect(maps.All(base))
	maps.Copy(all, over)
	return all
}

// mergedJSON lays the keys of one JSON object over those of another.
func mergedJSON(base, over json.RawMessage) json.RawMessage {
	var all map[string]json.RawMessage
	if over == nil {
		return base
	}
	if json.Unmarshal(base, &all) != nil || json.Unmarshal(over, &all) != nil {
		return over
	}
	both, _ := json.Marshal(all) // its values were just parsed
	return both
}

func isLoopback(rawURL string) bool {
	u, err := url.Parse(rawURL)
	if err != nil {
		return false
	}
	addr, err := netip.ParseAddr(u.Hostname())
	return u.Hostname() == "localhost" || err == nil && addr.IsLoopback()
}
