package catalog

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pcop/internal/fault"
	"pcop/internal/llm"
)

func all(string) bool { return true }

func TestTheTableIsSound(t *testing.T) {
	models := New(Options{}).Models(all)
	if rows := strings.Count(modelTable, "\n") - strings.Count(modelTable, "# "); len(models) != rows {
		t.Errorf("%d models from %d rows", len(models), rows)
	}
	for _, m := range models {
		p := m.Price
		unknownLevel := slices.ContainsFunc(m.Levels, func(l llm.Thinking) bool { return !slices.Contains(llm.ThinkingLevels, l) })
		badTier := slices.ContainsFunc(p.Tiers, func(t llm.Tier) bool { return t.Above == 0 || t.Input <= p.Input || t.Output <= p.Output })
		if m.MaxTokens == 0 || m.MaxTokens > m.ContextWindow || p.Input == 0 || p.Output < p.Input || p.CacheRead >= p.Input || unknownLevel || badTier {
			t.Errorf("%s: %+v at %+v", m, *m, *p)
		}
	}
}

func TestResolve(t *testing.T) {
	c := New(Options{Aliases: map[string]string{"mine": "claude-opus:max", "a": "b", "b": "a"}})
	for name, want := range map[string]string{
		"fast":                     "anthropic/claude-haiku-5-5 ",
		"Smart:low":                "anthropic/claude-sonnet-5-6 low",
		"mine":                     "anthropic/claude-opus-5-6 max",
		"gemini-flash":             "google/gemini-3.8-flash ",
		"sonnet":                   "anthropic/claude-sonnet-5-6 ",
		"gpt-5.4":                  "openai/gpt-5.4 ",
		"openrouter/a/b:free:high": "openrouter/a/b:free high",
		"a":                        "the aliases a -> b -> a go in a circle",
		"claude-haiko":             `there is no model "claude-haiko"did you mean "claude-haiku"?`,
		"":                         `there is no model ""`,
	} {
		choice, err := c.Resolve(t.Context(), name, func(p string) bool { return p != "google" })
		got := fmt.Sprint(err) + fault.HintOf(err)
		if err == nil {
			got = choice.Model.String() + " " + string(choice.Thinking)
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%q is %q, want %q", name, got, want)
		}
	}
}

func TestOnlyAModelOnThisMachineIsFreeByDefault(t *testing.T) {
	for url, free := range map[string]bool{"http://localhost:1/v1": true, "http://[::1]:1": true, "https://llm.example/v1": false} {
		c := New(Options{})
		if err := c.Register("x", ProviderConfig{BaseURL: url, API: llm.APIChat, Models: []ModelConfig{{ID: "m"}}}); err != nil {
			t.Fatal(err)
		}
		if price := c.Provider("x").Model("m").Price; (price != nil) != free {
			t.Errorf("%s has the price %v", url, price)
		}
	}
}

func TestAnOverrideKeepsWhatItDoesNotName(t *testing.T) {
	c := New(Options{})
	err := c.Register("anthropic", ProviderConfig{
		BaseURL: "http://localhost:1", ModelOverrides: map[string]ModelConfig{"claude-opus-5-6": {Cost: json.RawMessage(`{"input":1}`)}},
	})
	m := c.Provider("anthropic").Model("claude-opus-5-6")
	if err != nil || m.Price.Input != 1 || m.Price.Output != 20 || m.BaseURL != "http://localhost:1" || !m.Reasoning {
		t.Errorf("got %+v at %+v, %v", *m, *m.Price, err)
	}
}

func TestOllamaIsAskedForTheWindowOfTheLoadedModel(t *testing.T) {
	var loaded atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/api/show":
			fmt.Fprint(w, `{"capabilities":["tools","vision"],"model_info":{"qwen3.context_length":262144}}`)
		case r.URL.Path == "/api/ps" && loaded.Load():
			fmt.Fprint(w, `{"models":[{"name":"qwen3:latest","context_length":8192}]}`)
		default:
			loaded.Store(r.URL.Path == "/api/generate")
			fmt.Fprint(w, `{}`)
		}
	}))
	defer server.Close()
	t.Setenv("OLLAMA_HOST", server.Listener.Addr().String())
	choice, err := New(Options{}).Resolve(t.Context(), "ollama/qwen3", all)
	if err != nil {
		t.Fatal(err)
	}
	if m := choice.Model; m.ContextWindow != 8192 || !m.SeesImages() || m.BaseURL != server.URL+"/v1" || m.Price.Output != 0 {
		t.Errorf("got %+v", *m)
	}
}

func TestOllamaHost(t *testing.T) {
	for host, want := range map[string]string{
		"": "http://127.0.0.1:11434/v1", "box": "http://box:11434/v1", ":9": "http://127.0.0.1:9/v1",
		"[::1]": "http://[::1]:11434/v1", "https://llm.example/": "https://llm.example/v1",
	} {
		if got := withVersion(ollamaURL(host), "v1"); got != want {
			t.Errorf("%q gives %s, want %s", host, got, want)
		}
	}
}
