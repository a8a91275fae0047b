package llm

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// Role says who a message is from.
type Role string

// A model sees the first three roles; the others reach it as user text, or not at all.
const (
	RoleUser              Role = "user"
	RoleAssistant         Role = "assistant"
	RoleToolResult        Role = "toolResult"
	RoleSystem            Role = "system"
	RoleCustom            Role = "custom"
	RoleBash              Role = "bashExecution"
	RoleBranchSummary     Role = "branchSummary"
	RoleCompactionSummary Role = "compactionSummary"
)

// StopReason says why an assistant message ended.
type StopReason string

// The reasons, under Pi's names.
const (
	StopPending StopReason = "pending"
	StopEnd     StopReason = "stop"
	StopLength  StopReason = "length"
	StopToolUse StopReason = "toolUse"
	StopError   StopReason = "error"
	StopAborted StopReason = "aborted"
)

// A Message is one entry in a conversation. Once it is in a history it does
// not change, so a wire format may keep its encoding: to alter one, change a
// [Message.Clone].
type Message struct {
	Role      Role
	Content   []Block
	Timestamp int64 // Unix milliseconds

	// Assistant messages.
	API           API
	Provider      string
	Model         string
	ResponseModel string
	ResponseID    string
	ThinkingLevel Thinking
	Usage         Usage
	StopReason    StopReason
	RawStopReason string
	ErrorMessage  string

	// Tool results.
	ToolCallID string
	ToolName   string
	IsError    bool
	Details    json.RawMessage // also on custom messages; never sent to a model

	// Custom messages, which extensions send.
	CustomType string
	Display    bool
	AsString   bool // the content was given as a string, which is how extensions expect it back

	Bash    *BashRun      // RoleBash
	Summary *Summary      // RoleBranchSummary and RoleCompactionSummary
	System  *SystemChange // RoleSystem

	unknown string // the JSON of a message whose role pcop does not know
}

// A BashRun is a command that the user ran directly.
type BashRun struct {
	Command            string `json:"command"`
	Output             string `json:"output"`
	ExitCode           *int   `json:"exitCode,omitempty"`
	Cancelled          bool   `json:"cancelled"`
	Truncated          bool   `json:"truncated"`
	FullOutputPath     string `json:"fullOutputPath,omitempty"`
	ExcludeFromContext bool   `json:"excludeFromContext,omitempty"`
}

// A Summary stands in for messages that are no longer sent.
type Summary struct {
	Text         string `json:"summary"`
	FromID       string `json:"fromId,omitempty"`
	TokensBefore int    `json:"tokensBefore,omitempty"`
}

// A SystemChange records a conversation's prompt and tools, or what changed in them.
type SystemChange struct {
	// Sections is a JSON object of name to text, or to null for a removal. Its order matters.
	Sections     json.RawMessage `json:"sections,omitempty"`
	ToolsAdded   []ToolSpec      `json:"toolsAdded,omitempty"`
	ToolsRemoved json.RawMessage `json:"toolsRemoved,omitempty"`
}

// BlockType names a kind of content.
type BlockType string

// The kinds of content.
const (
	BlockText     BlockType = "text"
	BlockImage    BlockType = "image"
	BlockThinking BlockType = "thinking"
	BlockToolCall BlockType = "toolCall"
)

// A Block is one piece of a message's content.
type Block struct {
	Type BlockType
	Text string // text and thinking
	// Signature is opaque data that the model that made the block wants back.
	Signature string
	// Signed is the start and end, in bytes, of the part of Text that Signature
	// came with. Nil means all of it.
	Signed   *[2]int
	Redacted bool // thinking that is only a signature

	Data     string // an image, in base64
	MimeType string

	ID   string // of a tool call
	Name string
	// Arguments is what the model sent, which may be cut off or not JSON at all.
	Arguments json.RawMessage

	unknown string // the JSON of a block whose type pcop does not know
}

// Text returns a text block.
func Text(text string) Block { return Block{Type: BlockText, Text: text} }

// NewMessage returns a message stamped with the current time.
func NewMessage(role Role, content ...Block) *Message {
	return &Message{Role: role, Content: content, Timestamp: time.Now().UnixMilli()}
}

// NewReply returns the empty assistant message that a reply to req starts as.
func NewReply(req *Request) *Message {
	m := NewMessage(RoleAssistant)
	m.API, m.Provider, m.Model = req.Model.API, req.Model.Provider, req.Model.ID
	m.ThinkingLevel, m.StopReason = req.Thinking, StopPending
	return m
}

// Clone returns a copy of m whose fields and blocks may be changed.
func (m *Message) Clone() *Message {
	c := *m
	c.Content = append([]Block(nil), m.Content...)
	return &c
}

// Text returns the message's text blocks, joined.
func (m *Message) Text() string { return JoinText(m.Content) }

// JoinText returns the text blocks of content, a line break between each two.
func JoinText(content []Block) string {
	var parts []string
	for _, b := range content {
		if b.Type == BlockText && b.Text != "" {
			parts = append(parts, b.Text)
		}
	}
	return strings.Join(parts, "\n")
}

// ToolCalls returns the message's tool calls, in order.
func (m *Message) ToolCalls() []Block {
	var calls []Block
	for _, b := range m.Content {
		if b.Type == BlockToolCall {
			calls = append(calls, b)
		}
	}
	return calls
}

// Empty reports whether m holds nothing but thinking and white space.
func (m *Message) Empty() bool {
	return !slices.ContainsFunc(m.Content, func(b Block) bool {
		return b.Type == BlockToolCall || b.Type == BlockImage || b.Type == BlockText && !b.Blank()
	})
}

// Blank reports whether the block's text is only white space.
func (b Block) Blank() bool { return strings.TrimSpace(b.Text) == "" }

// Fail marks m as a reply that err broke off, and returns both.
func (m *Message) Fail(ctx context.Context, err error) (*Message, error) {
	m.StopReason = StopError
	if ctx.Err() != nil {
		m.StopReason, err = StopAborted, context.Cause(ctx)
	}
	m.ErrorMessage = err.Error()
	return m, err
}

// Failed reports whether m is a reply that broke off. It is never sent again.
func (m *Message) Failed() bool { return m.StopReason == StopError || m.StopReason == StopAborted }
