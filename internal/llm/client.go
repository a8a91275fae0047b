// Package llm is the vocabulary that pcop uses with every model: messages,
// streamed deltas, usage and typed errors.
//
// A [Client] turns one [Request] into one assistant [Message]. Each wire format
// is a Client in a package below this one. Retries, rate limiting and metering
// are Clients that wrap another, so they see every request.
//
// Messages marshal to Pi's JSON, which is also how sessions store them.
package llm

import (
	"context"
	"encoding/json"
	"net/http"
	"time"
)

// A Client sends requests to a model. It is safe for concurrent use.
type Client interface {
	// Stream sends req and calls emit, on the caller's goroutine, for each
	// delta. The message is never nil: with an error it holds what arrived,
	// usage included, and stops with [StopError] or [StopAborted].
	Stream(ctx context.Context, req *Request, emit func(Delta)) (*Message, error)
}

// ClientFunc adapts a function to a [Client].
type ClientFunc func(ctx context.Context, req *Request, emit func(Delta)) (*Message, error)

// Stream calls f.
func (f ClientFunc) Stream(ctx context.Context, req *Request, emit func(Delta)) (*Message, error) {
	return f(ctx, req, emit)
}

// A Request is one call to a model. A Client that changes it works on a copy.
type Request struct {
	Model    *Model
	System   string
	Messages []*Message // any role; a Client converts or skips what a model cannot take
	Tools    []ToolSpec
	Thinking Thinking
	// MaxTokens limits the reply. Zero means the model's own limit.
	MaxTokens int
	// Conversation is stable for one conversation; providers key their caches on it.
	Conversation string
	// Silence is how long the provider may send nothing. Zero means five
	// minutes, and a negative value for ever.
	Silence time.Duration
	// Auth is filled in by the Client that knows the keys.
	Auth Auth
	Tap  Tap
}

// Auth is what a provider needs to accept a request.
type Auth struct {
	Key     string
	Source  string // where the key came from, for error messages: "ANTHROPIC_API_KEY"
	Headers map[string]string
}

// A Tap lets hooks see and change a request on the wire. Each field may be nil.
type Tap struct {
	Headers  func(http.Header)
	Body     func(json.RawMessage) json.RawMessage
	Response func(status int, header http.Header)
	Event    func(data json.RawMessage)
}

// A ToolSpec is what a model is told about a tool.
type ToolSpec struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

// DeltaType names a step in a streamed reply.
type DeltaType string

// A reply opens with DeltaStart. Each block then has a start, deltas and an end.
const (
	DeltaStart         DeltaType = "start"
	DeltaTextStart     DeltaType = "text_start"
	DeltaText          DeltaType = "text_delta"
	DeltaTextEnd       DeltaType = "text_end"
	DeltaThinkingStart DeltaType = "thinking_start"
	DeltaThinking      DeltaType = "thinking_delta"
	DeltaThinkingEnd   DeltaType = "thinking_end"
	DeltaToolCallStart DeltaType = "toolcall_start"
	DeltaToolCall      DeltaType = "toolcall_delta"
	DeltaToolCallEnd   DeltaType = "toolcall_end"
	// DeltaRetry voids the deltas before it: the attempt failed and will be made again.
	DeltaRetry DeltaType = "retry"
)

// A Delta is one step in a streamed reply.
type Delta struct {
	Type  DeltaType
	Index int    // of the block in the message's content
	Text  string // what a delta adds
	Block *Block // at a tool call's start (id and name) and at every block's end
	Usage *Usage // as reported so far; valid only during the call to emit
	Retry *Retry // with DeltaRetry
}
