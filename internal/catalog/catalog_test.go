package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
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
		"fast":                        "anthropic/claude-haiku-5-5 ",
		"Smart:low":                   "anthropic/claude-sonnet-5-6 low",
		"mine":                        "anthropic/claude-opus-5-6 max",
		"gemini-flash":                "google/gemini-3.8-flash ",
		"sonnet":                      "anthropic/claude-sonnet-5-6 ",
		"anthropic/sonnet":            "anthropic/claude-sonnet-5-6 ",
		"Anthropic/claude-haiku:HIGH": "anthropic/claude-haiku-5-5 high",
		"anthropic/Claude-Opus-4-6":   "anthropic/claude-opus-4-6 ",
		"google/flash":                "google/gemini-3.8-flash ",
		"openai/gpt-5":                "openai/gpt-5 ",
		"gemini-2.5-flash":            "google/gemini-2.5-flash ",
		"gpt-4o-2024-11-20":           "openai/gpt-4o-2024-11-20 ",
		"gpt-5.4":                     "openai/gpt-5.4 ",
		"openrouter/a/b:free:high":    "openrouter/a/b:free high",
		"a":                           "the aliases a -> b -> a go in a circle",
		"claude-haiko":                `there is no model "claude-haiko"did you mean "claude-haiku"?`,
		"":                            `there is no model ""`,
	} {
		choice, err := c.Find(name, func(p string) bool { return p != "google" })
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

func TestADatedSnapshotIsLikeItsModel(t *testing.T) {
	choice, err := New(Options{}).Find("anthropic/claude-haiku-4-5-20251001", all)
	if m := choice.Model; err != nil || m.ID != "claude-haiku-4-5-20251001" || !m.ThinkingBudget || m.Price.Output != 5 || choice.Warning != "" {
		t.Errorf("got %+v, %v", choice, err)
	}
}

func TestAServerIsAskedWithItsKey(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer right" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, map[string]string{
			"/props":     `{"default_generation_settings":{"n_ctx":32000}}`,
			"/v1/models": `{"data":[{"id":"m","max_model_len":40000}]}`,
			"/v1/models/a/b/endpoints": `{"data":{"architecture":{"input_modalities":["text","image"]},"endpoints":[
				{"context_length":1000000,"max_completion_tokens":null,"pricing":{"prompt":"0.000002","completion":"0.000008"}},
				{"context_length":9000,"supported_parameters":["reasoning"],"pricing":{"prompt":"0.000001","completion":"0.00001"}}]}}`,
		}[r.URL.Path])
	}))
	defer server.Close()
	for _, variable := range []string{"LLAMA_BASE_URL", "VLLM_BASE_URL", "OPENROUTER_BASE_URL"} {
		t.Setenv(variable, server.URL+"/v1")
	}
	c := New(Options{})
	for _, want := range []struct{ name, key, facts string }{
		{"llama.cpp/m", "wrong", "4096 false 0/0 warned"},
		{"llama.cpp/m", "right", "32000 false 0/0"},
		{"vllm/m", "right", "40000 false 0/0"},
		{"openrouter/a/b", "wrong", "128000 false warned"},
		{"openrouter/a/b", "right", "1000000 true 2/10"},
	} {
		c.Auth = func(context.Context, *llm.Model) (llm.Auth, error) { return llm.Auth{Key: want.key}, nil }
		choice, err := c.Resolve(t.Context(), want.name, all)
		if err != nil {
			t.Fatal(err)
		}
		m := choice.Model
		facts := fmt.Sprint(m.ContextWindow, m.Reasoning && m.SeesImages())
		if m.Price != nil {
			facts += fmt.Sprintf(" %.3g/%.3g", m.Price.Input, m.Price.Output)
		}
		if choice.Warning != "" {
			facts += " warned"
		}
		if facts != want.facts {
			t.Errorf("%+v: got %s", want, facts)
		}
	}
}

func FuzzModelsFile(f *testing.F) {
	f.Add(`{"providers":{"x":{"baseUrl":"http://h","api":"a","compat":{"a":1},"models":[{"id":"m","reasoning":true,"compat":null,`+
		`"cost":{"input":1,"output":2},"thinkingLevelMap":{"off":null}}],"modelOverrides":{"m":{"cost":{"tiers":[{}]}}}}}} // end`, "x/m:high")
	f.Fuzz(func(t *testing.T, source, name string) {
		path := filepath.Join(t.TempDir(), "models.json")
		if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
		c := New(Options{})
		err := c.LoadModelsFile(path)
		if err == nil {
			var choice Choice
			if choice, err = c.Find(name, all); err == nil && (choice.Model.MaxTokens <= 0 || choice.Model.Clamp(choice.Thinking) == "") {
				t.Errorf("%q is %+v", name, choice.Model)
			}
		}
		if err != nil && fault.ReasonOf(err) != fault.Usage {
			t.Error(err)
		}
	})
}
