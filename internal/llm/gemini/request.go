// Package gemini speaks Google's generateContent API.
//
// A block's Signature is the thoughtSignature of the part that it came from.
package gemini

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"pcop/internal/llm"
	"pcop/internal/llm/internal/wire"
)

// New returns a client for models of [llm.APIGemini].
func New() llm.Client { return wire.Client{Encode: encode, Decode: newDecoder} }

// unsigned stands in for the signature of a call that this model did not make.
const unsigned = "skip_thought_signature_validator"

// compat holds the switches of models.json.
type compat struct {
	ThinkingConfig string `json:"thinkingConfig"` // "level" or "budget"
	CallIDs        bool   `json:"requiresToolCallId"`

	// legacy models, before Gemini 3, check no signatures and take no images in results.
	legacy bool
}

type request struct {
	System *content `json:"systemInstruction,omitempty"`
	Tools  []tools  `json:"tools,omitempty"`
	Config config   `json:"generationConfig"`
}

type config struct {
	MaxTokens int       `json:"maxOutputTokens,omitempty"`
	Thinking  *thinking `json:"thinkingConfig,omitempty"`
}

type thinking struct {
	Include bool   `json:"includeThoughts,omitempty"`
	Level   string `json:"thinkingLevel,omitempty"`
	Budget  *int   `json:"thinkingBudget,omitempty"`
}

type tools struct {
	Functions []function `json:"functionDeclarations"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"parametersJsonSchema"`
}

type content struct {
	Role  string `json:"role,omitempty"`
	Parts []part `json:"parts"`
}

type part struct {
	Text      *string   `json:"text,omitempty"`
	Thought   bool      `json:"thought,omitempty"`
	Image     *blob     `json:"inlineData,omitempty"`
	Call      *call     `json:"functionCall,omitempty"`
	Response  *response `json:"functionResponse,omitempty"`
	Signature string    `json:"thoughtSignature,omitempty"`
}

type blob struct {
	MimeType string `json:"mimeType"`
	Data     string `json:"data"`
}

type call struct {
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
	ID   string          `json:"id,omitempty"`
}

type response struct {
	Name    string `json:"name"`
	Outcome struct {
		Output string `json:"output,omitempty"`
		Error  string `json:"error,omitempty"`
	} `json:"response"`
	Parts []part `json:"parts,omitempty"`
	ID    string `json:"id,omitempty"`
}

func encode(req *llm.Request) (*wire.Post, error) {
	id := strings.TrimPrefix(req.Model.ID, "models/")
	legacy := strings.HasPrefix(id, "gemini-1.") || strings.HasPrefix(id, "gemini-2.")
	c := compat{ThinkingConfig: "level", CallIDs: !legacy, legacy: legacy}
	if legacy || req.Model.ThinkingBudget {
		c.ThinkingConfig = "budget"
	}
	if err := wire.Compat(req.Model, &c); err != nil {
		return nil, err
	}
	head := request{Config: config{MaxTokens: req.MaxTokens, Thinking: c.thinking(req)}}
	if req.System != "" {
		head.System = &content{Parts: []part{{Text: &req.System}}}
	}
	if len(req.Tools) > 0 {
		head.Tools = make([]tools, 1)
		for _, t := range req.Tools {
			head.Tools[0].Functions = append(head.Tools[0].Functions, function{t.Name, t.Description, wire.Schema(t)})
		}
	}
	body := wire.NewBody(req.Model, head, "contents")
	c.addHistory(body, req.Messages)

	post := &wire.Post{Path: "/models/" + url.PathEscape(id) + ":streamGenerateContent?alt=sse", Header: wire.Key(req, "X-Goog-Api-Key", "")}
	var err error
	post.Body, err = body.Finish()
	return post, err
}

func (c compat) thinking(req *llm.Request) *thinking {
	on := req.Thinking != llm.ThinkingOff
	switch {
	case !req.Model.Reasoning:
		return nil
	case c.ThinkingConfig == "budget":
		return &thinking{Include: on, Budget: new(wire.Budget(req))}
	case !on:
		return &thinking{Level: "LOW"} // these models always think, and all take this level
	}
	level := req.Thinking
	if level == llm.ThinkingMax {
		level = llm.ThinkingXHigh
	}
	return &thinking{Include: true, Level: strings.ToUpper(wire.Effort(req, string(level)))}
}

func (c compat) addHistory(body *wire.Body, history []*llm.Message) {
	// Signatures are checked only in the current turn, which the user's last message began.
	runs, turn := wire.Runs(history, wire.BothResults), 0
	for i, run := range runs {
		if run[0].Role == llm.RoleUser {
			turn = i
		}
	}
	for i, run := range runs {
		switch m := run[0]; {
		case m.Role == llm.RoleToolResult:
			c.addResults(body, run)
		case i > turn && !c.legacy && firstUnsignedCall(m) >= 0:
			signed := m.Clone()
			signed.Content[firstUnsignedCall(m)].Signature = unsigned
			body.Add(c.content(signed)...)
		default:
			body.AddMessage(m, c.content)
		}
	}
}

// firstUnsignedCall returns the index of m's first call if that has no signature, else -1.
func firstUnsignedCall(m *llm.Message) int {
	i := slices.IndexFunc(m.Content, func(b llm.Block) bool { return b.Type == llm.BlockToolCall })
	if i >= 0 && m.Content[i].Signature != "" {
		return -1
	}
	return i
}

func (c compat) addResults(body *wire.Body, results []*llm.Message) {
	body.Open(`{"role":"user","parts":[`)
	for _, m := range results {
		body.AddMessage(m, c.result)
	}
	body.Close()
	if images := wire.Images(results...); c.legacy && len(images) > 0 {
		body.Add(content{Role: "user", Parts: c.parts(slices.Insert(images, 0, llm.Text(wire.ImagesFollow)))})
	}
}

func (c compat) result(m *llm.Message) []any {
	r := &response{Name: m.ToolName, ID: c.id(m.ToolCallID)}
	if m.IsError {
		r.Outcome.Error = m.Text()
	} else {
		r.Outcome.Output = m.Text()
	}
	if !c.legacy {
		r.Parts = c.parts(wire.Images(m))
	}
	return []any{part{Response: r}}
}

func (c compat) content(m *llm.Message) []any {
	role := "user"
	if m.Role == llm.RoleAssistant {
		role = "model"
	}
	return []any{content{Role: role, Parts: c.parts(m.Content)}}
}

func (c compat) parts(blocks []llm.Block) []part {
	var parts []part
	for _, b := range blocks {
		switch b.Type {
		case llm.BlockImage:
			parts = append(parts, part{Image: &blob{b.MimeType, b.Data}})
		case llm.BlockToolCall:
			parts = append(parts, part{Call: &call{b.Name, b.Object(), c.id(b.ID)}, Signature: b.Signature})
		default:
			parts = append(parts, textParts(b)...)
		}
	}
	return parts
}

// textParts returns text or thinking with its signature on the very part that it came on.
func textParts(b llm.Block) []part {
	start, end := 0, len(b.Text)
	if s := b.Signed; s != nil && 0 <= s[0] && s[0] <= s[1] && s[1] <= end {
		start, end = s[0], s[1]
	}
	thought := b.Type == llm.BlockThinking
	return slices.DeleteFunc([]part{
		{Text: new(b.Text[:start]), Thought: thought},
		{Text: new(b.Text[start:end]), Thought: thought, Signature: b.Signature},
		{Text: new(b.Text[end:]), Thought: thought},
	}, func(p part) bool { return *p.Text == "" && p.Signature == "" })
}

func (c compat) id(id string) string {
	if !c.CallIDs {
		return ""
	}
	return id
}
