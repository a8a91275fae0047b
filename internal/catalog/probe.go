package catalog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"pcop/internal/fault"
	"pcop/internal/llm"
)

const (
	// smallestWindow is assumed when a server will not say. Too small only
	// compacts early; too large makes Ollama drop the task without a word.
	smallestWindow = 4096
	// probeTimeout is long enough for Ollama to load a large model.
	probeTimeout = 5 * time.Minute
)

// An httpStatus is an answer other than 200.
type httpStatus int

func (s httpStatus) Error() string { return fmt.Sprintf("%d %s", int(s), http.StatusText(int(s))) }

// ollamaURL reads OLLAMA_HOST as Ollama does: scheme, host and port are each optional.
func ollamaURL(host string) string {
	host = strings.TrimSpace(host)
	if strings.Contains(host, "://") {
		return host
	}
	host, path, _ := strings.Cut(host, "/")
	name, port, err := net.SplitHostPort(host)
	if err != nil {
		name, port = strings.Trim(host, "[]"), "11434"
	}
	return "http://" + net.JoinHostPort(cmp.Or(name, "127.0.0.1"), port) + "/" + path
}

// A probe asks a provider about a model: ask fills in what it learns, and returns the window or 0.
type probe struct {
	ask   func(ctx context.Context, s server, m *llm.Model) (window int, err error)
	start string // how to start a local server
}

func probeOf(provider string) *probe {
	switch provider {
	case Ollama:
		return &probe{probeOllama, "start it with `ollama serve`, or set OLLAMA_HOST"}
	case LlamaCpp:
		return &probe{probeLlamaCpp, "start `llama-server`, or set LLAMA_BASE_URL"}
	case VLLM:
		return &probe{probeVLLM, "start `vllm serve`, or set VLLM_BASE_URL"}
	case OpenRouter:
		return &probe{ask: probeOpenRouter}
	}
	return nil
}

// probe completes a model with what only its server knows. What the user has stated wins.
func (c *Catalog) probe(ctx context.Context, choice Choice) (Choice, error) {
	listed := choice.Model
	p, probe := c.Provider(listed.Provider), probeOf(listed.Provider)
	if probe == nil || listed.Price != nil && slices.ContainsFunc(p.configs(listed.ID), func(e ModelConfig) bool { return e.ContextWindow > 0 }) {
		return choice, nil
	}
	c.mu.Lock()
	known := c.probed[listed.String()]
	c.mu.Unlock()
	if known != nil {
		return Choice{Model: known, Thinking: choice.Thinking}, nil
	}

	s := server{root: strings.TrimSuffix(strings.TrimRight(listed.BaseURL, "/"), "/v1")}
	var err error
	if c.Auth != nil {
		if s.auth, err = c.Auth(ctx, listed); err != nil {
			return choice, nil //nolint:nilerr // it is reported when the model is used
		}
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	m := new(*listed)
	window, err := probe.ask(ctx, s, m)
	if unreachable, ok := errors.AsType[*url.Error](err); ok && p.Local {
		return Choice{}, fault.New(fault.Provider, "cannot reach %s at %s: %w", m.Provider, s.root, unreachable.Err).WithHint("%s", probe.start)
	}
	if _, ok := errors.AsType[*fault.Error](err); ok {
		return Choice{}, err
	}
	if window <= 0 && !p.Local {
		return choice, nil
	}
	if m.ContextWindow, choice.Warning = window, ""; window <= 0 {
		m.ContextWindow = smallestWindow
		choice.Warning = fmt.Sprintf("%s did not give the window of %s, so %d tokens are assumed; set its contextWindow in models.json", p.ID, m.ID, smallestWindow)
	}
	m.MaxTokens = min(m.MaxTokens, m.ContextWindow/4)
	c.adjust(p, m)
	if choice.Model = m; window > 0 { // or else a key that is given later may still get an answer
		c.mu.Lock()
		defer c.mu.Unlock()
		c.probed[m.String()] = m
	}
	return choice, nil
}

func probeOllama(ctx context.Context, s server, m *llm.Model) (window int, err error) {
	model := map[string]any{"model": m.ID, "stream": false}
	var show struct{ Capabilities []string }
	switch err := s.call(ctx, "/api/show", model, &show); {
	case errors.Is(err, httpStatus(http.StatusNotFound)):
		return 0, fault.New(fault.Usage, "Ollama has no model %q", m.ID).WithHint("get it with `ollama pull %s`", m.ID)
	case err != nil:
		return 0, err
	case len(show.Capabilities) > 0 && !slices.Contains(show.Capabilities, "tools"):
		return 0, fault.New(fault.Usage, "%s cannot call tools", m).WithHint("choose a model for which `ollama show` lists \"tools\"")
	}
	m.Reasoning = slices.Contains(show.Capabilities, "thinking")
	if slices.Contains(show.Capabilities, "vision") {
		m.Input = []string{"text", "image"}
	}

	// Only a loaded model has a window, and a request with no prompt loads it.
	if window, err = ollamaWindow(ctx, s, m.ID); window > 0 || err != nil {
		return window, err
	}
	if err := s.call(ctx, "/api/generate", model, &struct{}{}); err != nil {
		return 0, err
	}
	return ollamaWindow(ctx, s, m.ID)
}

func ollamaWindow(ctx context.Context, s server, id string) (int, error) {
	var running struct {
		Models []struct {
			Name   string
			Window int `json:"context_length"`
		}
	}
	err := s.call(ctx, "/api/ps", nil, &running)
	for _, m := range running.Models {
		if strings.EqualFold(m.Name, id) || strings.EqualFold(m.Name, id+":latest") {
			return m.Window, nil
		}
	}
	return 0, err
}

func probeLlamaCpp(ctx context.Context, s server, m *llm.Model) (int, error) {
	var props struct {
		Slot struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
		Modalities struct{ Vision bool }
	}
	err := s.call(ctx, "/props?model="+url.QueryEscape(m.ID), nil, &props)
	if props.Modalities.Vision {
		m.Input = []string{"text", "image"}
	}
	return props.Slot.Window, err
}

func probeVLLM(ctx context.Context, s server, m *llm.Model) (int, error) {
	var list struct {
		Data []struct {
			ID     string
			Window int `json:"max_model_len"`
		}
	}
	err := s.call(ctx, "/v1/models", nil, &list)
	for _, served := range list.Data {
		if served.ID == m.ID {
			return served.Window, nil
		}
	}
	return 0, err
}

// probeOpenRouter takes the dearest of the hosts that a request may be routed to.
// That price is for reservations: each reply comes with its bill.
func probeOpenRouter(ctx context.Context, s server, m *llm.Model) (window int, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var answer struct {
		Data struct {
			Architecture struct {
				Input []string `json:"input_modalities"`
			}
			Endpoints []struct {
				Window     int      `json:"context_length"`
				MaxTokens  int      `json:"max_completion_tokens"`
				Parameters []string `json:"supported_parameters"`
				Pricing    struct { // of one token; negative where it varies
					Input      float64 `json:"prompt,string"`
					Output     float64 `json:"completion,string"`
					CacheWrite float64 `json:"input_cache_write,string"`
				}
			}
		}
	}
	if err := s.call(ctx, "/v1/models/"+m.ID+"/endpoints", nil, &answer); err != nil {
		return 0, err
	}
	const million = 1e6
	rates, longest := llm.Rates{Input: -1}, 0
	for _, host := range answer.Data.Endpoints {
		window, longest = max(window, host.Window), max(longest, cmp.Or(host.MaxTokens, m.MaxTokens))
		rates.Input, rates.Output = max(rates.Input, host.Pricing.Input*million), max(rates.Output, host.Pricing.Output*million)
		rates.CacheRead, rates.CacheWrite = rates.Input, max(rates.CacheWrite, rates.Input, host.Pricing.CacheWrite*million)
		m.Reasoning = m.Reasoning || slices.Contains(host.Parameters, "reasoning")
	}
	if m.MaxTokens = min(m.MaxTokens, longest); rates.Input >= 0 {
		m.Price = &llm.Price{Rates: rates}
	}
	if slices.Contains(answer.Data.Architecture.Input, "image") {
		m.Input = []string{"text", "image"}
	}
	return window, nil
}

// A server is where a probe asks.
type server struct {
	root string // the base URL without "/v1"
	auth llm.Auth
}

// call posts body as JSON, or gets the path if body is nil, and decodes the answer.
func (s server) call(ctx context.Context, path string, body map[string]any, answer any) error {
	method, payload := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		payload, _ = json.Marshal(body) // strings and booleans
	}
	req, err := http.NewRequestWithContext(ctx, method, s.root+path, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	if s.auth.Key != "" {
		req.Header.Set("Authorization", "Bearer "+s.auth.Key)
	}
	for name, value := range s.auth.Headers {
		req.Header.Set(name, value)
	}
	// A redirect would take the key elsewhere.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return httpStatus(resp.StatusCode)
	}
	return json.NewDecoder(resp.Body).Decode(answer)
}
