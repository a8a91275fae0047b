package agent

import "pcop/internal/llm"

// The events around a run. Whoever assembles the agent emits them.

// Delivery says when a message that is sent during a run reaches the model.
type Delivery string

// The queues.
const (
	Steer    Delivery = "steer"    // after the current turn's tool calls
	FollowUp Delivery = "followUp" // when the agent would otherwise stop
)

// Input holds what the user typed, before skills and templates expand.
type Input struct {
	Text     string      `json:"text"`             // may be replaced
	Images   []llm.Block `json:"images,omitempty"` // may be replaced
	Source   string      `json:"source"`           // "interactive", "rpc" or "extension"
	Delivery Delivery    `json:"streamingBehavior,omitempty"`
	Handled  bool        `json:"-"` // set it to send nothing
}

// BeforeStart holds a prompt that is about to start a run.
type BeforeStart struct {
	Prompt       string         `json:"prompt"`
	Images       []llm.Block    `json:"images,omitempty"`
	SystemPrompt string         `json:"systemPrompt"` // may be replaced, for this run
	Trigger      *llm.Message   `json:"-"`            // the user or custom message
	Messages     []*llm.Message `json:"-"`            // add to these to send more after it
}

// BeforeSettle is the last chance to keep the agent working.
type BeforeSettle struct {
	Outcome  string `json:"outcome"`  // "completed", "aborted" or "error"
	Continue bool   `json:"continue"` // set it to run again
}

// Settled says that the agent is idle and will do no more by itself.
type Settled struct {
	Aborted bool `json:"aborted"`
}

// ModelSelect announces a change of model.
type ModelSelect struct {
	Model    *llm.Model `json:"model"`
	Previous *llm.Model `json:"previousModel,omitempty"`
	Source   string     `json:"source"` // "set", "cycle" or "restore"
}

// ThinkingSelect announces a change of thinking level.
type ThinkingSelect struct {
	Level    llm.Thinking `json:"level"`
	Previous llm.Thinking `json:"previousLevel"`
}

// Notice is something that the user should know, though the work goes on. Pi has no such event.
type Notice struct {
	Text string `json:"text"`
}

func (*Input) EventName() string          { return "input" }
func (*BeforeStart) EventName() string    { return "before_agent_start" }
func (*BeforeSettle) EventName() string   { return "agent_before_settle" }
func (*Settled) EventName() string        { return "agent_settled" }
func (*ModelSelect) EventName() string    { return "model_select" }
func (*ThinkingSelect) EventName() string { return "thinking_level_select" }
func (*Notice) EventName() string         { return "notice" }
