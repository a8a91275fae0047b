package agent

import (
	"encoding/json"
	"net/http"

	"pcop/internal/llm"
)

// The events around a request to a model, in order.

// Context holds the messages about to be sent. Changes last for this request only.
type Context struct {
	Messages []*llm.Message `json:"messages"` // may be replaced
}

// ContextWithSystem is a second look at the request, with its system prompt.
type ContextWithSystem struct {
	System   string         `json:"-"`        // may be replaced
	Messages []*llm.Message `json:"messages"` // may be replaced
}

// ProviderHeaders holds the headers of an HTTP request.
type ProviderHeaders struct {
	Headers http.Header `json:"headers"` // may be changed
}

// ProviderRequest holds the body of an HTTP request.
type ProviderRequest struct {
	Payload json.RawMessage `json:"payload"` // may be replaced
}

// ProviderResponse holds the head of an HTTP response.
type ProviderResponse struct {
	Status  int         `json:"status"`
	Headers http.Header `json:"headers"`
}

// ProviderStreamEvent holds one event of the response as the provider sent it.
type ProviderStreamEvent struct {
	Provider string          `json:"provider"`
	API      llm.API         `json:"api"`
	Model    string          `json:"model"`
	Data     json.RawMessage `json:"data"`
}

func (*Context) EventName() string             { return "context" }
func (*ContextWithSystem) EventName() string   { return "context_with_system" }
func (*ProviderHeaders) EventName() string     { return "before_provider_headers" }
func (*ProviderRequest) EventName() string     { return "before_provider_request" }
func (*ProviderResponse) EventName() string    { return "after_provider_response" }
func (*ProviderStreamEvent) EventName() string { return "provider_stream_event" }
