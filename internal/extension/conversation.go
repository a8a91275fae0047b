package extension

import (
	"context"
	"encoding/json"

	"pcop/internal/agent"
	"pcop/internal/llm"
	"pcop/internal/prompt"
	"pcop/internal/session"
)

// A Conversation is what extensions act on.
//
// JavaScript stands still during most of these methods, so an event that one
// emits must carry the context that the method was given.
type Conversation interface {
	Talk
	Sessions
	Models
	Toolbox
	Prompts
}

// Talk is the work in progress, and the way to add to it.
type Talk interface {
	Status() Status
	// Deliver hands over a user or custom message. A run that it starts goes on in the background.
	Deliver(ctx context.Context, m *llm.Message, how Delivery) error
	Abort()
	Wait(ctx context.Context)
	// Shutdown asks the front end to exit once the conversation is idle.
	Shutdown()
	// Reload compiles the extensions again, and starts them afresh.
	Reload(ctx context.Context) error
}

// Status is a conversation at one moment.
type Status struct {
	Model    *llm.Model   `json:"model,omitempty"`
	Thinking llm.Thinking `json:"thinkingLevel"`
	Idle     bool         `json:"idle"`
	Pending  bool         `json:"pending"` // messages are queued
	Trusted  bool         `json:"trusted"`
}

// Delivery holds the options of pi.sendMessage and pi.sendUserMessage.
type Delivery struct {
	As          agent.Delivery `json:"deliverAs"` // or [NextTurn]
	TriggerTurn *bool          `json:"triggerTurn"`
	Expand      bool           `json:"expandPromptTemplates"` // commands, skills and templates
}

// NextTurn holds a custom message until the user's next prompt.
const NextTurn agent.Delivery = "nextTurn"

// Sessions is the record of the conversation. The methods that replace or move
// in it report whether a handler cancelled that.
type Sessions interface {
	Session() *session.Session
	Append(ctx context.Context, kind session.Type, fields session.Fields) error
	SetName(ctx context.Context, name string) error
	Compact(ctx context.Context, instructions string) (*session.Compaction, error)
	NewSession(ctx context.Context, parent string) (cancelled bool, err error)
	SwitchSession(ctx context.Context, path string) (cancelled bool, err error)
	Fork(ctx context.Context, entryID string, at bool) (cancelled bool, err error)
	Navigate(ctx context.Context, entryID string, options session.MoveOptions) (cancelled bool, err error)
}

// Models is the choice of model, and the metered way to ask one.
type Models interface {
	// Models returns the known models, or only those that have a key.
	Models(usable bool) []*llm.Model
	SetModel(ctx context.Context, m *llm.Model, source string) error
	SetThinking(ctx context.Context, level llm.Thinking) error
	Client() llm.Client
}

// Toolbox is the tools that the model has.
type Toolbox interface {
	// SetTools replaces the extensions' tools.
	SetTools(tools []Tool)
	AllTools() []*agent.Tool
	ActiveTools() []string
	Activate(names []string)
	// CallTool runs a tool for another, under every hook.
	CallTool(ctx context.Context, parentID string, call llm.Block) (result agent.Result, isError bool)
	// Builtin returns one of pcop's own tools, even if an extension has replaced it.
	Builtin(name string) (*agent.Tool, error)
	// Judge asks the firewall and the write scope, and no extension, about a call.
	Judge(ctx context.Context, name string, args json.RawMessage) error
	// BeforeWrite treats a change to a file as the write tool's: judged, and kept for undo.
	BeforeWrite(ctx context.Context, path string) (after func() error, err error)
}

// Prompts is the system prompt, and what else the user's files define.
type Prompts interface {
	SystemPrompt() string
	PromptOptions() PromptOptions
	RenderPrompt(options PromptOptions) string
	SlashCommands() []prompt.Command
	Settings() any
}

// PromptOptions are the parts of the system prompt, as Pi's systemPromptOptions has them.
type PromptOptions struct {
	Cwd          string            `json:"cwd"`
	Custom       string            `json:"customPrompt,omitempty"`
	Tools        []string          `json:"selectedTools"`
	Guidelines   []string          `json:"promptGuidelines"`
	Append       string            `json:"appendSystemPrompt"`
	Sections     map[string]string `json:"sections"`
	ContextFiles []ContextFile     `json:"contextFiles"`
	Skills       []Skill           `json:"skills"`
}

// A ContextFile is a file of instructions, such as AGENTS.md.
type ContextFile struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// A Skill is one that the system prompt lists.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Path        string `json:"filePath"`
}
