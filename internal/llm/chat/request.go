// Package chat speaks OpenAI's Chat Completions API, in the dialects of the many
// servers that copy it.
//
// As in Pi, a thinking block's Signature is the name of the field that the
// reasoning came in, or else OpenRouter's reasoning_details, a JSON list.
// A call's Signature is its extra_content, in which Gemini signs it.
package chat

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"pcop/internal/llm"
	"pcop/internal/llm/internal/wire"
)

// New returns a client for models of [llm.APIChat].
func New() llm.Client { return wire.Client{Encode: encode, Decode: newDecoder} }

type message struct {
	Role      string `json:"role"`
	Content   any    `json:"content"`
	ToolCalls []call `json:"tool_calls,omitempty"`
	CallID    string `json:"tool_call_id,omitempty"`
	Name      string `json:"name,omitempty"`

	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	Reasoning        string          `json:"reasoning,omitempty"`
	ReasoningText    string          `json:"reasoning_text,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
}

type part struct {
	Type  string          `json:"type"`
	Text  string          `json:"text,omitempty"`
	Image *image          `json:"image_url,omitempty"`
	Cache json.RawMessage `json:"cache_control,omitempty"`
}

type image struct {
	URL string `json:"url"`
}

type call struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

type tool struct {
	Type     string       `json:"type"`
	Function llm.ToolSpec `json:"function"`
}

func encode(req *llm.Request) (*wire.Post, error) {
	c, err := compatOf(req.Model)
	if err != nil {
		return nil, err
	}
	body := wire.NewBody(req.Model, c.head(req), "messages")
	if req.System != "" {
		role := "system"
		if c.DeveloperRole && req.Model.Reasoning {
			role = "developer"
		}
		body.Add(message{Role: role, Content: content([]llm.Block{llm.Text(req.System)}, c.CacheControl == "anthropic")})
	}
	c.addHistory(body, req.Messages)

	post := &wire.Post{Path: "/chat/completions", Header: wire.Key(req, "Authorization", "Bearer ")}
	if c.SessionAffinity && req.Conversation != "" {
		name := "X-Session-Affinity"
		if c.openRouter {
			name = "X-Session-Id"
		}
		post.Header.Set(name, req.Conversation)
	}
	post.Body, err = body.Finish()
	return post, err
}

// head returns every field of the request but its messages.
func (c *compat) head(req *llm.Request) object {
	head := object{"model": req.Model.ID, "stream": true}
	if c.StreamUsage {
		head["stream_options"] = object{"include_usage": true}
	}
	if req.MaxTokens > 0 {
		head[c.MaxTokensField] = req.MaxTokens
	}
	if c.CacheKey == "enabled" && req.Conversation != "" {
		head["prompt_cache_key"] = wire.CacheKey(req)
	}
	if c.Routing != nil {
		head["provider"] = c.Routing
	}
	tools := make([]tool, len(req.Tools))
	for i, t := range req.Tools {
		t.Parameters = wire.Schema(t)
		tools[i] = tool{"function", t}
	}
	isResult := func(m *llm.Message) bool { return m.Role == llm.RoleToolResult }
	if len(tools) > 0 || c.ToolsWithHistory && slices.ContainsFunc(req.Messages, isResult) {
		head["tools"] = tools
	}
	c.setThinking(head, req)
	return head
}

func (c *compat) addHistory(body *wire.Body, history []*llm.Message) {
	runs := wire.Runs(history, func(a, b *llm.Message) bool { return a.Role == b.Role })
	for i, run := range runs {
		if run[0].Role == llm.RoleUser && len(run) > 1 { // some chat templates refuse two in a row
			joined := &llm.Message{Role: llm.RoleUser}
			for _, m := range run {
				joined.Content = append(joined.Content, m.Content...)
			}
			run = []*llm.Message{joined}
		}
		for j, m := range run {
			if c.CacheControl == "anthropic" && i == len(runs)-1 && j == len(run)-1 {
				body.Add(c.message(m, true))
			} else {
				body.AddMessage(m, func(m *llm.Message) []any { return []any{c.message(m, false)} })
			}
		}
		if run[0].Role != llm.RoleToolResult {
			continue
		}
		images := wire.Images(run...)
		if userNext := i+1 < len(runs) && runs[i+1][0].Role == llm.RoleUser; c.AssistantAfterResult && (userNext || len(images) > 0) {
			body.Add(c.reply(&llm.Message{Content: []llm.Block{llm.Text("I have the results.")}}))
		}
		if len(images) > 0 {
			body.Add(message{Role: "user", Content: content(slices.Insert(images, 0, llm.Text(wire.ImagesFollow)), false)})
		}
	}
}

func (c *compat) message(m *llm.Message, cache bool) message {
	switch m.Role {
	case llm.RoleAssistant:
		return c.reply(m)
	case llm.RoleToolResult:
		result := message{Role: "tool", CallID: c.id(m.ToolCallID), Content: content([]llm.Block{llm.Text(m.Text())}, cache)}
		if c.ResultName {
			result.Name = m.ToolName
		}
		return result
	default:
		return message{Role: "user", Content: content(m.Content, cache)}
	}
}

// content returns a plain string, which every server takes, unless it must hold
// an image or mark the end of what Claude is to cache.
func content(blocks []llm.Block, cache bool) any {
	if !cache && !slices.ContainsFunc(blocks, func(b llm.Block) bool { return b.Type == llm.BlockImage }) {
		return llm.JoinText(blocks)
	}
	parts := make([]part, len(blocks))
	lastText := -1
	for i, b := range blocks {
		if b.Type == llm.BlockImage {
			parts[i] = part{Type: "image_url", Image: &image{wire.DataURL(b)}}
		} else {
			parts[i], lastText = part{Type: "text", Text: b.Text}, i
		}
	}
	if cache && lastText >= 0 {
		parts[lastText].Cache = wire.Ephemeral
	}
	return parts
}

func (c *compat) reply(m *llm.Message) message {
	out, text := message{Role: "assistant"}, m.Text()
	if c.ReasoningContent {
		out.ReasoningContent = new("")
	}
	for _, b := range m.Content {
		switch {
		case b.Type == llm.BlockToolCall:
			call := call{ID: c.id(b.ID), Type: "function"}
			call.Function.Name, call.Function.Arguments = b.Name, string(b.Object())
			if isExtra(b.Signature) {
				call.Extra = json.RawMessage(b.Signature)
			}
			out.ToolCalls = append(out.ToolCalls, call)
		case b.Type == llm.BlockThinking && c.ThinkingAsText:
			text = strings.TrimSpace(b.Text + "\n\n" + text)
		case b.Type == llm.BlockThinking:
			out.setReasoning(b)
		}
	}
	if text != "" || c.NonNullContent || c.AssistantAfterResult {
		out.Content = text
	}
	return out
}

// isExtra tells a call's extra_content from the other signatures that Pi's sessions hold.
func isExtra(s string) bool {
	return strings.Contains(s, `"thought_signature"`) && json.Valid([]byte(s))
}

// setReasoning sends thinking back the way that it came.
func (m *message) setReasoning(b llm.Block) {
	switch s := b.Signature; {
	case s == "reasoning_content":
		m.ReasoningContent = &b.Text
	case s == "reasoning":
		m.Reasoning = b.Text
	case s == "reasoning_text":
		m.ReasoningText = b.Text
	case strings.HasPrefix(s, "[") && json.Valid([]byte(s)):
		m.ReasoningDetails = json.RawMessage(s)
	}
}

func (c *compat) id(id string) string {
	const mistralID = 9 // letters and digits
	if !c.mistral || len(id) == mistralID && !strings.ContainsAny(id, "_-") {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:])[:mistralID]
}
