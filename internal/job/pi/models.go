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

// Resolve implements [engine.Engine]. A model that pcop cannot reach itself is looked up in Pi.
func (e *Engine) Resolve(ctx context.Context, name string) (catalog.Choice, error) {
	if _, err := e.prepare(); err != nil {
		return catalog.Choice{}, err
	}
	keys, models := e.project.Keys, e.project.Catalog
	reachable := func(provider string) bool { return keys.Has(provider) || keys.HasLogin(provider) }
	choice, err := models.Resolve(ctx, name, reachable)
	if err != nil {
		return e.probe(ctx, name, "")
	}
	switch m := choice.Model; {
	case m.API == llm.APIScript:
		return choice, fault.New(fault.Usage, "Pi cannot play a scripted model").WithHint("leave --engine out")
	case reachable(m.Provider):
		return choice, nil
	case name == "fast" || name == "smart":
		name = "" // Pi picks one that it has a login for
	case slices.ContainsFunc(models.Aliases(), func(a catalog.Alias) bool { return strings.EqualFold(a.Name, name) }):
		name = m.String()
	}
	return e.probe(ctx, name, choice.Thinking)
}

// Choose implements [engine.Engine].
func (e *Engine) Choose(ctx context.Context, name string) (catalog.Choice, error) {
	return e.Resolve(ctx, name)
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
func (e *Engine) probe(ctx context.Context, name string, thinking llm.Thinking) (catalog.Choice, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if known, ok := e.probed[name]; ok {
		return known, nil
	}
	flags := []string{"--no-session", "--no-tools", "--no-mcp"}
	if name != "" {
		flags = append(flags, "--model", name)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var said hello
	answered := errors.New("the probe is over")
	err := e.run(ctx, process{flags: flags, events: func(io.Reader) {}, methods: bridge.Methods{
		"setup": bridge.Typed(func(context.Context, any) (setup, error) {
			return setup{Tools: []string{}, Providers: providers{}}, nil
		}),
		// With an error the extension exits, before other extensions see a session.
		"hello": bridge.Typed(func(_ context.Context, h hello) (any, error) { said = h; stop(answered); return nil, answered }),
	}})
	if !errors.Is(err, answered) {
		return catalog.Choice{}, cmp.Or(err, errUnguarded())
	}
	if err := said.check(); err != nil {
		return catalog.Choice{}, err
	}
	if _, level, ok := strings.Cut(name, ":"); ok && slices.Contains(llm.ThinkingLevels, llm.Thinking(level)) {
		thinking = llm.Thinking(level)
	}
	e.probed[name] = catalog.Choice{Model: e.priced(said.Model), Thinking: thinking}
	return e.probed[name], nil
}

// priced returns a model of Pi's with the price that the ledger should use. Pi writes an unknown one as zero.
func (e *Engine) priced(m *llm.Model) *llm.Model {
	if m.Price != nil && m.Price.Rates == (llm.Rates{}) {
		m.Price = nil
	}
	if p := e.project.Catalog.Provider(m.Provider); p != nil && p.Model(m.ID) != nil {
		m.Price = cmp.Or(p.Model(m.ID).Price, m.Price)
	}
	e.project.Catalog.Reprice(m)
	return m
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
	if known == nil || known.Key != "" {
		return providers{}, nil
	}
	var p provider
	if source := keys.Source(known.ID); source != "" && source != "auth.json" {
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
