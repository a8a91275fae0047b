// Package responses speaks OpenAI's Responses API, with nothing stored on the server.
//
// Blocks keep what the API wants back as Pi does. A thinking block's Signature is
// the whole reasoning item. A text block's is {"v":1,"id":…,"phase":…}. A call's
// ID is its call_id and its item's id, with "|" between them.
package responses

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
	"pcop/internal/llm/internal/wire"
)

// New returns a client for models of [llm.APIResponses].
func New() llm.Client { return wire.Client{Encode: encode, Decode: newDecoder} }

const (
	minOutputTokens = 16
	maxItemID       = 64
)

// compat holds the switches of models.json.
type compat struct {
	DeveloperRole   bool   `json:"supportsDeveloperRole"`
	MaxOutputTokens bool   `json:"supportsMaxOutputTokens"`
	CacheKey        string `json:"promptCacheKeyMode"`
}

type request struct {
	Model     string     `json:"model"`
	Stream    bool       `json:"stream"`
	Store     bool       `json:"store"`
	MaxTokens int        `json:"max_output_tokens,omitempty"`
	CacheKey  string     `json:"prompt_cache_key,omitempty"`
	Reasoning *reasoning `json:"reasoning,omitempty"`
	Include   []string   `json:"include,omitempty"`
	Tools     []tool     `json:"tools,omitempty"`
}

type reasoning struct {
	Effort  string `json:"effort"`
	Summary string `json:"summary,omitempty"`
}

type tool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	Strict      bool            `json:"strict"`
}

type inputItem struct {
	Type      string `json:"type,omitempty"`
	ID        string `json:"id,omitempty"`
	Role      string `json:"role,omitempty"`
	Status    string `json:"status,omitempty"`
	Phase     string `json:"phase,omitempty"`
	Content   any    `json:"content,omitempty"`
	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Output    any    `json:"output,omitempty"`
}

type inputPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL string `json:"image_url,omitempty"`
	Detail   string `json:"detail,omitempty"`
}

type outputText struct {
	Type        string      `json:"type"`
	Text        string      `json:"text"`
	Annotations [0]struct{} `json:"annotations"`
}

type textSignature struct {
	Version int    `json:"v"`
	ID      string `json:"id"`
	Phase   string `json:"phase,omitempty"`
}

func encode(req *llm.Request) (*wire.Post, error) {
	c := compat{DeveloperRole: true, MaxOutputTokens: true}
	if err := wire.Compat(req.Model, &c); err != nil {
		return nil, err
	}
	head := request{Model: req.Model.ID, Stream: true, Reasoning: reasoningFor(req)}
	if c.MaxOutputTokens && req.MaxTokens > 0 {
		head.MaxTokens = max(req.MaxTokens, minOutputTokens)
	}
	if c.CacheKey != "disabled" {
		head.CacheKey = wire.CacheKey(req)
	}
	if req.Model.Reasoning {
		head.Include = []string{"reasoning.encrypted_content"}
	}
	for _, t := range req.Tools {
		head.Tools = append(head.Tools, tool{Type: "function", Name: t.Name, Description: t.Description, Parameters: wire.Schema(t)})
	}

	body := wire.NewBody(req.Model, head, "input")
	if req.System != "" {
		role := "system"
		if req.Model.Reasoning && c.DeveloperRole {
			role = "developer"
		}
		body.Add(inputItem{Role: role, Content: req.System})
	}
	for _, m := range req.Messages {
		body.AddMessage(m, items)
	}
	post := &wire.Post{Path: "/responses", Header: wire.Key(req, "Authorization", "Bearer ")}
	var err error
	post.Body, err = body.Finish()
	return post, err
}

func reasoningFor(req *llm.Request) *reasoning {
	switch {
	case req.Thinking == llm.ThinkingOff && wire.CanStopThinking(req.Model):
		return &reasoning{Effort: wire.Effort(req, "none")}
	case req.Thinking == llm.ThinkingOff:
		return nil
	case req.Thinking == llm.ThinkingMinimal && len(req.Model.Levels) == 0:
		return &reasoning{Effort: "low", Summary: "auto"} // only old models take minimal
	}
	return &reasoning{Effort: wire.Effort(req, string(req.Thinking)), Summary: "auto"}
}

func items(m *llm.Message) []any {
	switch m.Role {
	case llm.RoleAssistant:
		return replyItems(m)
	case llm.RoleToolResult:
		callID, _, _ := strings.Cut(m.ToolCallID, "|")
		item := inputItem{Type: "function_call_output", CallID: callID, Output: m.Text()}
		if len(wire.Images(m)) > 0 {
			item.Output = inputParts(m)
		}
		return []any{item}
	default:
		return []any{inputItem{Role: "user", Content: inputParts(m)}}
	}
}

func inputParts(m *llm.Message) []inputPart {
	parts := make([]inputPart, len(m.Content))
	for i, b := range m.Content {
		parts[i] = inputPart{Type: "input_text", Text: b.Text}
		if b.Type == llm.BlockImage {
			parts[i] = inputPart{Type: "input_image", ImageURL: wire.DataURL(b), Detail: "auto"}
		}
	}
	return parts
}

// replyItems returns a reply's items as they came. The server pairs reasoning
// with the item after it by id, so they go back together or not at all.
func replyItems(m *llm.Message) []any {
	blocks := m.Content
	for blocks[len(blocks)-1].Type == llm.BlockThinking {
		blocks = blocks[:len(blocks)-1]
	}
	paired := true
	for _, b := range blocks {
		paired = paired && (b.Type != llm.BlockThinking || replayable(b.Signature))
	}
	itemID := func(id string) string {
		if !paired || len(id) > maxItemID {
			return ""
		}
		return id
	}

	var out []any
	for _, b := range blocks {
		switch {
		case b.Type == llm.BlockThinking && paired:
			out = append(out, json.RawMessage(b.Signature))
		case b.Type == llm.BlockToolCall:
			callID, id, _ := strings.Cut(b.ID, "|")
			out = append(out, inputItem{Type: "function_call", ID: itemID(id), Status: "completed", CallID: callID, Name: b.Name, Arguments: string(b.Object())})
		case b.Type == llm.BlockText:
			signature := textSignature{ID: b.Signature} // a bare id, in Pi's older sessions
			_ = json.Unmarshal([]byte(b.Signature), &signature)
			item := inputItem{Role: "assistant", Phase: signature.Phase, Content: b.Text}
			if item.ID = itemID(signature.ID); item.ID != "" {
				item.Type, item.Status, item.Content = "message", "completed", []outputText{{Type: "output_text", Text: b.Text}}
			}
			out = append(out, item)
		}
	}
	return out
}

// replayable reports whether a reasoning item holds its content. A bare id
// would be looked up on the server, which has stored nothing.
func replayable(item string) bool {
	return gjson.Valid(item) && (gjson.Get(item, "encrypted_content").Str != "" || gjson.Get(item, "content.0").Exists())
}
