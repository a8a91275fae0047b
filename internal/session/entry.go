package session

import (
	"bytes"
	"encoding/json"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
)

// Type names a kind of entry. A file may hold kinds that are not listed here.
type Type string

// The kinds of entry, under Pi's names.
const (
	TypeMessage       Type = "message"
	TypeModel         Type = "model_change"
	TypeThinking      Type = "thinking_level_change"
	TypeUsage         Type = "usage"
	TypeCompaction    Type = "compaction"
	TypeContextEdit   Type = "context_edit"
	TypeBranchSummary Type = "branch_summary"
	TypeCustom        Type = "custom"
	TypeCustomMessage Type = "custom_message"
	TypeLabel         Type = "label"
	TypeInfo          Type = "session_info"
)

// An Entry is one line of a session, and one node of its tree. It never changes.
//
// An entry from a file is decoded only when its content is asked for, and is
// written again byte for byte, so fields that pcop does not know survive.
type Entry struct {
	Type      Type
	ID        string
	ParentID  string // empty for a root
	Timestamp string // ISO 8601

	parent  *Entry
	orphan  bool   // its own parent is lost, and parent stands in
	line    []byte // as read; nil for an entry that this process made
	decode  sync.Once
	fields  *Fields // nil for a message
	message *llm.Message
}

// Fields is the content of the entries that are not plain messages. Each kind
// uses a few of them.
type Fields struct {
	Provider      string       `json:"provider,omitempty"`
	ModelID       string       `json:"modelId,omitempty"`
	ThinkingLevel llm.Thinking `json:"thinkingLevel,omitempty"`

	// Spending outside a reply.
	Kind  string `json:"kind,omitempty"`
	Model string `json:"model,omitempty"`
	Note  string `json:"note,omitempty"`

	// Compactions and branch summaries.
	FromID           string       `json:"fromId,omitempty"`
	Summary          string       `json:"summary,omitempty"`
	FirstKeptEntryID string       `json:"firstKeptEntryId,omitempty"`
	TokensBefore     int          `json:"tokensBefore,omitempty"`
	FromHook         *bool        `json:"fromHook,omitempty"`
	SystemMessage    *llm.Message `json:"systemMessage,omitempty"`

	// Labels and context edits.
	TargetID    string          `json:"targetId,omitempty"`
	Label       string          `json:"label,omitempty"`
	Replacement json.RawMessage `json:"replacement,omitempty"` // null, or {"content": ...}

	// What extensions store.
	CustomType string          `json:"customType,omitempty"`
	Data       json.RawMessage `json:"data,omitempty"`
	Content    json.RawMessage `json:"content,omitempty"`
	Display    *bool           `json:"display,omitempty"`

	Name    string          `json:"name,omitempty"`
	Details json.RawMessage `json:"details,omitempty"`
	Usage   *llm.Usage      `json:"usage,omitempty"`
}

// Fields returns the entry's content, which the caller must not change.
func (e *Entry) Fields() *Fields {
	if e.Type == TypeMessage {
		return &Fields{}
	}
	e.decode.Do(e.load)
	return e.fields
}

// Message returns what the entry adds to a conversation, or nil. Summaries and
// custom messages count; an entry that cannot be read does not.
func (e *Entry) Message() *llm.Message {
	e.decode.Do(e.load)
	return e.message
}

// Role returns the role of a message entry without decoding it, or else "".
func (e *Entry) Role() llm.Role {
	switch {
	case e.Type != TypeMessage:
		return ""
	case e.line == nil:
		return e.message.Role
	}
	return llm.Role(gjson.GetBytes(e.line, "message.role").Str)
}

// Time returns when the entry was made.
func (e *Entry) Time() time.Time { return parseTime(e.Timestamp) }

func (e *Entry) load() {
	if e.Type == TypeMessage {
		if e.line != nil {
			e.message = decodeMessage([]byte(gjson.GetBytes(e.line, "message").Raw))
		}
		return
	}
	if e.line != nil {
		e.fields = new(Fields)
		_ = json.Unmarshal(e.line, e.fields) // a field of another shape stays empty; the rest are set
	}
	f := e.fields
	switch {
	case e.Type == TypeCompaction:
		e.message = &llm.Message{Role: llm.RoleCompactionSummary, Summary: &llm.Summary{Text: f.Summary, TokensBefore: f.TokensBefore}}
	case e.Type == TypeBranchSummary && f.Summary != "":
		e.message = &llm.Message{Role: llm.RoleBranchSummary, Summary: &llm.Summary{Text: f.Summary, FromID: f.FromID}}
	case e.Type == TypeCustomMessage:
		e.message = &llm.Message{
			Role: llm.RoleCustom, CustomType: f.CustomType, Content: decodeContent(f.Content), AsString: bytes.HasPrefix(f.Content, []byte(`"`)),
			Display: f.Display != nil && *f.Display, Details: f.Details,
		}
	default:
		return
	}
	e.message.Timestamp = e.Time().UnixMilli()
}

func decodeMessage(data []byte) *llm.Message {
	m := new(llm.Message)
	// An odd figure, such as a fraction from another's provider, must not cost the message.
	withoutFigures := func(fields object) {
		delete(fields, "usage")
		delete(fields, "timestamp")
	}
	if m.UnmarshalJSON(data) != nil && m.UnmarshalJSON(rewrite(data, withoutFigures)) != nil || m.Role == "" {
		return nil
	}
	return m
}

// decodeContent reads a string or a list of blocks.
func decodeContent(content json.RawMessage) []llm.Block {
	if m := decodeMessage([]byte(`{"role":"user","content":` + string(content) + `}`)); m != nil {
		return m.Content
	}
	return nil
}

// entryHead is the part of a line that every entry has.
type entryHead struct {
	Type      Type    `json:"type"`
	ID        string  `json:"id"`
	ParentID  *string `json:"parentId"`
	Timestamp string  `json:"timestamp"`
}

// MarshalJSON returns the entry as a session file holds it.
func (e *Entry) MarshalJSON() ([]byte, error) {
	if e.line != nil && gjson.ValidBytes(e.line) {
		return e.line, nil
	}
	head := entryHead{e.Type, e.ID, nullable(e.ParentID), e.Timestamp}
	if e.line != nil {
		head.Type = "damaged" // it keeps its place in the tree, and has no content
		return json.Marshal(head)
	}
	if e.Type != TypeMessage {
		return json.Marshal(struct {
			entryHead
			*Fields
		}{head, e.fields})
	}
	// Spliced, because encoding/json would scan the whole message once more.
	message, err := e.message.MarshalJSON()
	if err != nil {
		return nil, err
	}
	line, err := json.Marshal(head)
	if err != nil {
		return nil, err
	}
	return append(append(append(line[:len(line)-1], `,"message":`...), message...), '}'), nil
}

// nullable returns nil for "", which JSON then writes as null.
func nullable(id string) *string {
	if id == "" {
		return nil
	}
	return &id
}

func formatTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

func parseTime(s string) time.Time {
	t, err := time.Parse(time.RFC3339, s)
	if err != nil {
		return time.UnixMilli(0)
	}
	return t
}
