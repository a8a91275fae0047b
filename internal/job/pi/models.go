package pi

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"pcop/internal/bridge"
	"pcop/internal/catalog"
	"pcop/internal/fault"
	"pcop/internal/llm"
)

// Resolve implements [engine.Engine]. As a dry run needs no key, it makes do with what pcop's catalog says.
func (e *Engine) Resolve(ctx context.Context, name string) (catalog.Choice, error) {
	choice, err := e.Choose(ctx, name)
	if choice.Model != nil {
		return choice, nil
	}
	return choice, err
}

// Choose implements [engine.Engine]. A model that pcop knows no key or login for is looked up in Pi.
func (e *Engine) Choose(ctx context.Context, name string) (catalog.Choice, error) {
	keys, models := e.project.Keys, e.project.Catalog
	reachable := func(provider string) bool { return keys.Has(provider) || keys.HasLogin(provider) }
	choice, unknown := models.Resolve(ctx, name, reachable)
	if unknown != nil && fault.ReasonOf(unknown) != fault.Usage {
		return choice, unknown
	}
	if _, err := bridge.FindPi(); err != nil {
		return choice, err
	}
	name = strings.TrimSuffix(name, ":"+string(choice.Thinking))
	switch m := choice.Model; {
	case m == nil:
	case m.API == llm.APIScript:
		return choice, fault.New(fault.Usage, "Pi cannot play a scripted model").WithHint("leave --engine out")
	case reachable(m.Provider):
		return choice, nil
	case name == "fast" || name == "smart":
		name = "" // Pi picks one that it has a login for
	case slices.ContainsFunc(models.Aliases(), func(a catalog.Alias) bool { return strings.EqualFold(a.Name, name) }):
		name = m.String()
	}
	said, err := e.probe(ctx, name)
	if err == nil {
		err = said.check()
	}
	if err != nil {
		return choice, err
	}
	return catalog.Choice{Model: e.priced(*said.Model), Thinking: choice.Thinking}, nil
}

// hello is what the extension says once Pi has a session.
type hello struct {
	Model  *llm.Model `json:"model"`
	Usable bool       `json:"usable"`
}

func (h hello) check() error {
	if h.Usable {
		return nil
	}
	what := "any model"
	if h.Model != nil && h.Model.Provider != "unknown" {
		what = h.Model.String()
	}
	return fault.New(fault.Usage, "Pi has no key or login for %s", what).WithHint("start pi and use /login, or name another model with -m")
}

// probe starts Pi with no prompt, to learn which model it takes a name for.
func (e *Engine) probe(ctx context.Context, name string) (hello, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	said, known := e.probed[name]
	if known {
		return said, nil
	}
	flags := []string{"--no-session", "--no-tools", "--no-mcp"}
	if name != "" {
		flags = append(flags, "--model", name)
	}
	err := e.run(ctx, process{flags: flags, events: func(io.Reader) {}, methods: bridge.Methods{
		"setup": bridge.Typed(func(context.Context, any) (setup, error) {
			return setup{Tools: []string{}, Providers: providers{}}, nil
		}),
		"hello": bridge.Typed(func(_ context.Context, h hello) (any, error) {
			said, known = h, true
			return nil, errors.New("the probe is over") // Pi exits, before other extensions see a session
		}),
	}})
	if !known {
		return said, cmp.Or(err, errUnguarded())
	}
	e.probed[name] = said
	return said, nil
}

// priced returns a model of Pi's with the price that the ledger should use. Pi writes an unknown one as zero.
func (e *Engine) priced(m llm.Model) *llm.Model {
	if m.Price != nil && m.Price.Rates == (llm.Rates{}) {
		m.Price = nil
	}
	if p := e.project.Catalog.Provider(m.Provider); p != nil && p.Model(m.ID) != nil {
		m.Price = cmp.Or(p.Model(m.ID).Price, m.Price)
	}
	e.project.Catalog.Reprice(&m)
	return &m
}

// providers are the arguments of Pi's registerProvider.
type providers map[string]provider

type provider struct {
	BaseURL string       `json:"baseUrl,omitempty"`
	Key     string       `json:"apiKey,omitempty"`
	API     llm.API      `json:"api,omitempty"`
	Models  []*llm.Model `json:"models,omitempty"`
}

// handOver returns what pcop knows of m's provider and Pi would not: a key from
// pcop's own key file, a base URL from the environment, or a local server.
func (e *Engine) handOver(ctx context.Context, m *llm.Model) (providers, error) {
	known, keys := e.project.Catalog.Provider(m.Provider), e.project.Keys
	if known == nil || known.Local && known.Key != "" { // Pi has all of that from models.json
		return providers{}, nil
	}
	var p provider
	if source := keys.Source(known.ID); !slices.Contains([]string{"", "auth.json", "models.json"}, source) {
		auth, err := keys.Auth(ctx, m)
		if err != nil {
			return nil, err
		}
		p.Key = strings.NewReplacer("$", "$$", "!", "$!").Replace(auth.Key)
	}
	if slices.ContainsFunc(os.Environ(), func(variable string) bool {
		name, url, _ := strings.Cut(variable, "=")
		return strings.HasSuffix(name, "_BASE_URL") && url != "" && strings.HasPrefix(m.BaseURL, strings.TrimRight(url, "/"))
	}) {
		p.BaseURL = m.BaseURL
	}
	if known.Local {
		local := *m
		if local.Compat == nil {
			local.Compat = []byte(`{"supportsDeveloperRole": false, "supportsStore": false, "maxTokensField": "max_tokens"}`)
		}
		p = provider{BaseURL: m.BaseURL, Key: cmp.Or(p.Key, "none"), API: m.API, Models: []*llm.Model{&local}}
	}
	if p.Key == "" && p.BaseURL == "" {
		return providers{}, nil
	}
	return providers{known.ID: p}, nil
}
