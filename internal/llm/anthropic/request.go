// Package anthropic speaks Anthropic's Messages API.
//
// A thinking block's Signature is the API's signature, or the data of a redacted block.
package anthropic

import (
	"cmp"
	"encoding/json"

	"pcop/internal/llm"
	"pcop/internal/llm/internal/wire"
)

// New returns a client for models of [llm.APIAnthropic].
func New() llm.Client { return wire.Client{Encode: encode, Decode: newDecoder} }

const (
	version          = "2023-06-01"
	defaultMaxTokens = 16384 // the API has no default
	minBudget        = 1024
	lookBack         = 18 // the server looks for a cached prefix 20 blocks before a mark
)

// compat holds the switches of models.json.
type compat struct {
	Adaptive       bool `json:"forceAdaptiveThinking"`
	EmptySignature bool `json:"allowEmptySignature"`
	EagerInput     bool `json:"supportsEagerToolInputStreaming"`
}

type request struct {
	Model     string    `json:"model"`
	MaxTokens int       `json:"max_tokens"`
	Stream    bool      `json:"stream"`
	Thinking  *thinking `json:"thinking,omitempty"`
	Output    *output   `json:"output_config,omitempty"`
	System    []block   `json:"system,omitempty"`
	Tools     []tool    `json:"tools,omitempty"`
}

type thinking struct {
	Type    string `json:"type"`
	Budget  int    `json:"budget_tokens,omitempty"`
	Display string `json:"display,omitempty"`
}

type output struct {
	Effort string `json:"effort"`
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
	Eager       bool            `json:"eager_input_streaming,omitempty"`
}

// A block is any kind of content. Its pointers are sent even when they are empty.
type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	Source    *source         `json:"source,omitempty"`
	Thinking  *string         `json:"thinking,omitempty"`
	Signature *string         `json:"signature,omitempty"`
	Data      string          `json:"data,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   any             `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Cache     json.RawMessage `json:"cache_control,omitempty"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      string `json:"data"`
}

func encode(req *llm.Request) (*wire.Post, error) {
	c := compat{Adaptive: !req.Model.ThinkingBudget}
	if err := wire.Compat(req.Model, &c); err != nil {
		return nil, err
	}
	head := request{Model: req.Model.ID, MaxTokens: cmp.Or(req.MaxTokens, defaultMaxTokens), Stream: true}
	head.Thinking, head.Output = c.thinking(req)
	if system := llm.Text(req.System); !system.Blank() {
		// This mark covers the tools too, which conversations with other messages share.
		head.System = []block{{Type: "text", Text: system.Text, Cache: wire.Ephemeral}}
	}
	for _, t := range req.Tools {
		head.Tools = append(head.Tools, tool{t.Name, t.Description, wire.Schema(t), c.EagerInput})
	}

	body := wire.NewBody(req.Model, head, "messages")
	runs := wire.Runs(req.Messages, func(a, b *llm.Message) bool { return role(a) == role(b) })
	for i, run := range runs {
		body.Open(`{"role":"` + role(run[0]) + `","content":[`)
		for j, m := range run {
			if j == len(run)-1 && endsPrefix(runs, i) {
				body.Add(c.blocks(m, wire.Ephemeral)...)
			} else {
				body.AddMessage(m, func(m *llm.Message) []any { return c.blocks(m, nil) })
			}
		}
		body.Close()
	}
	post := &wire.Post{Path: "/v1/messages", Header: wire.Key(req, "X-Api-Key", "")}
	post.Header.Set("Anthropic-Version", version)
	var err error
	post.Body, err = body.Finish()
	return post, err
}

// endsPrefix reports whether turn i gets a cache mark. The last turn does. So
// does the one that had it a step ago, if the step is too long for the server
// to look back over.
func endsPrefix(turns [][]*llm.Message, i int) bool {
	if i+3 == len(turns) {
		return len(turns[i+1][0].Content)+len(turns[i+2]) >= lookBack
	}
	return i+1 == len(turns)
}

func role(m *llm.Message) string {
	if m.Role == llm.RoleAssistant {
		return "assistant"
	}
	return "user"
}

func (c compat) thinking(req *llm.Request) (*thinking, *output) {
	switch budget := wire.Budget(req); {
	case req.Thinking == llm.ThinkingOff && wire.CanStopThinking(req.Model):
		return &thinking{Type: "disabled"}, nil
	case req.Thinking == llm.ThinkingOff, !c.Adaptive && budget < minBudget:
		return nil, nil
	case !c.Adaptive:
		return &thinking{Type: "enabled", Budget: budget}, nil
	}
	effort := req.Thinking
	if effort == llm.ThinkingMinimal {
		effort = llm.ThinkingLow
	}
	return &thinking{Type: "adaptive", Display: "summarized"}, &output{wire.Effort(req, string(effort))}
}

// blocks returns the content that m adds to its turn, with cache on the last block.
func (c compat) blocks(m *llm.Message, cache json.RawMessage) []any {
	content := c.content(m.Content)
	if m.Role == llm.RoleToolResult {
		result := block{Type: "tool_result", ToolUseID: m.ToolCallID, IsError: m.IsError, Content: content}
		if len(content) == 1 {
			result.Content = content[0].Text
		}
		content = []block{result}
	}
	out := make([]any, len(content))
	for i := range content {
		if out[i] = &content[i]; i == len(content)-1 {
			content[i].Cache = cache
		}
	}
	return out
}

func (c compat) content(content []llm.Block) []block {
	var out []block
	for _, b := range content {
		switch {
		case b.Type == llm.BlockText && !b.Blank():
			out = append(out, block{Type: "text", Text: b.Text})
		case b.Type == llm.BlockImage:
			out = append(out, block{Type: "image", Source: &source{"base64", b.MimeType, b.Data}})
		case b.Type == llm.BlockToolCall:
			out = append(out, block{Type: "tool_use", ID: b.ID, Name: b.Name, Input: b.Object()})
		case b.Type == llm.BlockThinking && b.Redacted:
			out = append(out, block{Type: "redacted_thinking", Data: b.Signature})
		case b.Type == llm.BlockThinking && (b.Signature != "" || c.EmptySignature):
			out = append(out, block{Type: "thinking", Thinking: &b.Text, Signature: &b.Signature})
		}
	}
	return out
}
