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

// probe asks a local server for m's real window, which is a setting of the server.
func (c *Catalog) probe(ctx context.Context, m *llm.Model) (*llm.Model, error) {
	c.mu.Lock()
	known := c.probed[m.String()]
	c.mu.Unlock()
	if known != nil {
		return known, nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()

	root := strings.TrimSuffix(strings.TrimRight(m.BaseURL, "/"), "/v1")
	ask, start := probeOllama, "start it with `ollama serve`, or set OLLAMA_HOST"
	switch m.Provider {
	case LlamaCpp:
		ask, start = probeLlamaCpp, "start `llama-server`, or set LLAMA_BASE_URL"
	case VLLM:
		ask, start = probeVLLM, "start `vllm serve`, or set VLLM_BASE_URL"
	}
	window, err := ask(ctx, root, m)
	if unreachable, ok := errors.AsType[*url.Error](err); ok {
		return nil, fault.New(fault.Provider, "cannot reach %s at %s: %w", m.Provider, root, unreachable.Err).WithHint("%s", start)
	}
	if _, ok := errors.AsType[*fault.Error](err); ok {
		return nil, err
	}
	// Any other failure, such as a server that wants a key, leaves the cautious default.
	m.ContextWindow = cmp.Or(window, smallestWindow)
	m.MaxTokens = min(defaultMaxTokens, m.ContextWindow/4)
	c.Provider(m.Provider).overrides[m.ID].apply(m)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.probed[m.String()] = m
	return m, nil
}

func probeOllama(ctx context.Context, root string, m *llm.Model) (window int, err error) {
	model := map[string]any{"model": m.ID, "stream": false}
	var show struct{ Capabilities []string }
	switch err := call(ctx, root+"/api/show", model, &show); {
	case errors.Is(err, httpStatus(http.StatusNotFound)):
		return 0, fault.New(fault.Usage, "Ollama has no model %q", m.ID).WithHint("get it with `ollama pull %s`", m.ID)
	case err != nil:
		return 0, err
	case len(show.Capabilities) > 0 && !slices.Contains(show.Capabilities, "tools"):
		return 0, fault.New(fault.Usage, "%s cannot call tools", m).WithHint("choose a model for which `ollama show` lists \"tools\"")
	}
	m.Reasoning = slices.Contains(show.Capabilities, "thinking")
	if slices.Contains(show.Capabilities, "vision") {
		m.Input = append(m.Input, "image")
	}

	// Only a loaded model has a window, and a request with no prompt loads it.
	if window, err = ollamaWindow(ctx, root, m.ID); window > 0 || err != nil {
		return window, err
	}
	if err := call(ctx, root+"/api/generate", model, &struct{}{}); err != nil {
		return 0, err
	}
	return ollamaWindow(ctx, root, m.ID)
}

func ollamaWindow(ctx context.Context, root, id string) (int, error) {
	var running struct {
		Models []struct {
			Name   string
			Window int `json:"context_length"`
		}
	}
	err := call(ctx, root+"/api/ps", nil, &running)
	for _, m := range running.Models {
		if strings.EqualFold(m.Name, id) || strings.EqualFold(m.Name, id+":latest") {
			return m.Window, nil
		}
	}
	return 0, err
}

func probeLlamaCpp(ctx context.Context, root string, m *llm.Model) (int, error) {
	var props struct {
		Slot struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
		Modalities struct{ Vision bool }
	}
	err := call(ctx, root+"/props?model="+url.QueryEscape(m.ID), nil, &props)
	if props.Modalities.Vision {
		m.Input = append(m.Input, "image")
	}
	return props.Slot.Window, err
}

func probeVLLM(ctx context.Context, root string, m *llm.Model) (int, error) {
	var list struct {
		Data []struct {
			ID     string
			Window int `json:"max_model_len"`
		}
	}
	err := call(ctx, root+"/v1/models", nil, &list)
	for _, served := range list.Data {
		if served.ID == m.ID {
			return served.Window, nil
		}
	}
	return 0, err
}

// call posts body as JSON, or gets the address if body is nil, and decodes the answer.
func call(ctx context.Context, address string, body map[string]any, answer any) error {
	method, payload := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		payload, _ = json.Marshal(body) // strings and booleans
	}
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return httpStatus(resp.StatusCode)
	}
	return json.NewDecoder(resp.Body).Decode(answer)
}
