package llm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	fastjson "github.com/goccy/go-json"

	"pcop/internal/text"
)

// messageJSON holds the fields of every role. A pointer is a field that its
// roles always write, even when it is empty. C is the form of the content.
type messageJSON[C any] struct {
	Role       Role    `json:"role"`
	ToolCallID *string `json:"toolCallId,omitempty"`
	ToolName   *string `json:"toolName,omitempty"`
	CustomType *string `json:"customType,omitempty"`
	Content    *C      `json:"content,omitempty"`

	API           *API       `json:"api,omitempty"`
	Provider      *string    `json:"provider,omitempty"`
	Model         *string    `json:"model,omitempty"`
	ResponseModel string     `json:"responseModel,omitempty"`
	ResponseID    string     `json:"responseId,omitempty"`
	ThinkingLevel Thinking   `json:"thinkingLevel,omitempty"`
	Usage         *Usage     `json:"usage,omitempty"`
	StopReason    StopReason `json:"stopReason,omitempty"`
	RawStopReason string     `json:"rawStopReason,omitempty"`
	ErrorMessage  string     `json:"errorMessage,omitempty"`

	Details json.RawMessage `json:"details,omitempty"`
	IsError *bool           `json:"isError,omitempty"`
	Display *bool           `json:"display,omitempty"`

	*BashRun
	*Summary
	*SystemChange

	Timestamp int64 `json:"timestamp"`
}

// MarshalJSON returns m as Pi writes it, on one line.
func (m Message) MarshalJSON() ([]byte, error) {
	if m.unknown != "" {
		return text.JSON(json.RawMessage(m.unknown))
	}
	if m.Role == RoleSystem {
		return text.JSON(&messageJSON[string]{Role: m.Role, Content: new(m.Text()), SystemChange: m.System, Timestamp: m.Timestamp})
	}
	if m.HasStringContent() {
		return text.JSON(&messageJSON[string]{
			Role: m.Role, Content: new(m.Text()), CustomType: &m.CustomType, Display: &m.Display, Details: m.Details, Timestamp: m.Timestamp,
		})
	}
	content := make([]any, len(m.Content))
	for i := range m.Content {
		content[i] = m.Content[i].toJSON()
	}
	j := messageJSON[[]any]{Role: m.Role, Content: &content, Timestamp: m.Timestamp}
	switch m.Role {
	case RoleAssistant:
		j.API, j.Provider, j.Model, j.Usage = &m.API, &m.Provider, &m.Model, &m.Usage
		j.ResponseModel, j.ResponseID, j.ThinkingLevel = m.ResponseModel, m.ResponseID, m.ThinkingLevel
		j.StopReason, j.RawStopReason, j.ErrorMessage = cmp.Or(m.StopReason, StopEnd), m.RawStopReason, m.ErrorMessage
	case RoleToolResult:
		j.ToolCallID, j.ToolName, j.IsError, j.Details = &m.ToolCallID, &m.ToolName, &m.IsError, m.Details
		if m.Usage != (Usage{}) {
			j.Usage = &m.Usage
		}
	case RoleCustom:
		j.CustomType, j.Display, j.Details = &m.CustomType, &m.Display, m.Details
	case RoleBash:
		j.Content, j.BashRun = nil, cmp.Or(m.Bash, &BashRun{})
	case RoleBranchSummary, RoleCompactionSummary:
		j.Content, j.Summary = nil, cmp.Or(m.Summary, &Summary{})
	default:
	}
	return text.JSON(&j)
}

// HasStringContent reports whether m is a custom message whose content is written as a string, and not as a list.
func (m *Message) HasStringContent() bool {
	return m.AsString && m.Role == RoleCustom && len(m.Content) == 1 && m.Content[0].Type == BlockText
}

// UnmarshalJSON reads a message as Pi writes it. One of an unknown role is kept
// as it is, and never reaches a model.
func (m *Message) UnmarshalJSON(data []byte) error {
	// Content is nearly always a list. Trying that first reads it in one pass,
	// where a type that took both forms would need two.
	err := decodeMessage(m, data, func(blocks []blockJSON) []Block {
		content := make([]Block, len(blocks))
		for i := range blocks {
			content[i] = blocks[i].toBlock()
		}
		return content
	})
	if err == nil && !m.hasUnknown() {
		return nil
	}
	if err = decodeMessage(m, data, func(s string) []Block { return []Block{Text(s)} }); err == nil {
		m.AsString = m.Role == RoleCustom
	} else {
		err = decodeMessage(m, data, func(blocks []Block) []Block { return blocks })
	}
	if err == nil && m.Role.known() {
		return nil
	}
	var other struct {
		Role Role `json:"role"`
	}
	if fastjson.Unmarshal(data, &other) != nil || other.Role == "" || other.Role.known() {
		return fmt.Errorf("not a message: %w", cmp.Or(err, errors.New("it has no role")))
	}
	*m = Message{Role: other.Role, unknown: string(data)}
	return nil
}

func decodeMessage[C any](m *Message, data []byte, content func(C) []Block) error {
	var j messageJSON[C]
	if err := fastjson.Unmarshal(data, &j); err != nil {
		return err
	}
	*m = Message{
		Role: j.Role, Timestamp: j.Timestamp,
		API: value(j.API), Provider: value(j.Provider), Model: value(j.Model), Usage: value(j.Usage),
		ResponseModel: j.ResponseModel, ResponseID: j.ResponseID, ThinkingLevel: j.ThinkingLevel,
		StopReason: j.StopReason, RawStopReason: j.RawStopReason, ErrorMessage: j.ErrorMessage,
		ToolCallID: value(j.ToolCallID), ToolName: value(j.ToolName), IsError: value(j.IsError), Details: j.Details,
		CustomType: value(j.CustomType), Display: value(j.Display),
	}
	if j.Content != nil {
		m.Content = content(*j.Content)
	}
	switch m.Role {
	case RoleBash:
		m.Bash = new(value(j.BashRun))
	case RoleBranchSummary, RoleCompactionSummary:
		m.Summary = new(value(j.Summary))
	case RoleSystem:
		m.System = new(value(j.SystemChange))
	default:
	}
	return nil
}

func (m *Message) hasUnknown() bool {
	for i := range m.Content {
		if !m.Content[i].Type.known() {
			return true
		}
	}
	return !m.Role.known()
}

func (r Role) known() bool {
	switch r {
	case RoleUser, RoleAssistant, RoleToolResult, RoleSystem, RoleCustom, RoleBash, RoleBranchSummary, RoleCompactionSummary:
		return true
	}
	return false
}

func (t BlockType) known() bool {
	return t == BlockText || t == BlockImage || t == BlockThinking || t == BlockToolCall
}

type blockJSON struct {
	Type BlockType `json:"type"`

	Text              *string `json:"text,omitempty"`
	TextSignature     string  `json:"textSignature,omitempty"`
	Thinking          *string `json:"thinking,omitempty"`
	ThinkingSignature string  `json:"thinkingSignature,omitempty"`
	Redacted          bool    `json:"redacted,omitempty"`

	Data     *string `json:"data,omitempty"`
	MimeType *string `json:"mimeType,omitempty"`

	ID               *string         `json:"id,omitempty"`
	Name             *string         `json:"name,omitempty"`
	Arguments        json.RawMessage `json:"arguments,omitempty"`
	ThoughtSignature string          `json:"thoughtSignature,omitempty"`

	// These two are pcop's own. Pi ignores them.
	Signed   *[2]int `json:"signedBytes,omitempty"`
	Unparsed string  `json:"unparsedArguments,omitempty"`
}

// MarshalJSON returns b as Pi writes it. Arguments that are no JSON object are
// written as an empty one, with their text beside it.
func (b Block) MarshalJSON() ([]byte, error) { return text.JSON(b.toJSON()) }

func (b Block) toJSON() any {
	j := &blockJSON{Type: b.Type, Signed: b.Signed}
	switch b.Type {
	case BlockText:
		j.Text, j.TextSignature = &b.Text, b.Signature
	case BlockThinking:
		j.Thinking, j.ThinkingSignature, j.Redacted = &b.Text, b.Signature, b.Redacted
	case BlockImage:
		j.Data, j.MimeType = &b.Data, &b.MimeType
	case BlockToolCall:
		j.ID, j.Name, j.Arguments, j.ThoughtSignature = &b.ID, &b.Name, b.Object(), b.Signature
		if !bytes.Equal(j.Arguments, b.Arguments) {
			j.Unparsed = string(b.Arguments)
		}
	default:
		if b.unknown != "" {
			return json.RawMessage(b.unknown)
		}
	}
	return j
}

// UnmarshalJSON reads a block as Pi writes it. One of an unknown type is kept as
// it is, and never reaches a model.
func (b *Block) UnmarshalJSON(data []byte) error {
	var head struct {
		Type BlockType `json:"type"`
	}
	if err := fastjson.Unmarshal(data, &head); err != nil {
		return err
	}
	if !head.Type.known() {
		*b = Block{Type: head.Type, unknown: string(data)}
		return nil
	}
	var j blockJSON
	err := fastjson.Unmarshal(data, &j)
	*b = j.toBlock()
	return err
}

func (j *blockJSON) toBlock() Block {
	b := Block{
		Type: j.Type, Text: value(cmp.Or(j.Text, j.Thinking)), Redacted: j.Redacted,
		Signature: cmp.Or(j.TextSignature, j.ThinkingSignature, j.ThoughtSignature), Signed: j.Signed,
		Data: value(j.Data), MimeType: value(j.MimeType),
		ID: value(j.ID), Name: value(j.Name), Arguments: j.Arguments,
	}
	if j.Unparsed != "" {
		b.Arguments = json.RawMessage(j.Unparsed)
	}
	return b
}

// Object returns a tool call's arguments if they are a JSON object, else an empty one.
func (b Block) Object() json.RawMessage {
	if bytes.HasPrefix(bytes.TrimSpace(b.Arguments), []byte("{")) && fastjson.Valid(b.Arguments) {
		return b.Arguments
	}
	return json.RawMessage("{}")
}

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
