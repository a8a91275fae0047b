package agent

import "pcop/internal/llm"

// The events of a run, in the order in which they first happen.

// Start opens a run, and opens it again after a retry.
type Start struct{}

// BeforeTurn precedes every turn of a run but the first. A handler may call
// [Agent.SetHistory], as compaction does. Pi has no such event.
type BeforeTurn struct{}

// TurnStart opens a turn: one reply and the tool calls in it.
type TurnStart struct {
	Index int `json:"-"`
}

// MessageStart opens a message of any role.
type MessageStart struct {
	Message *llm.Message `json:"message"`
}

// MessageUpdate carries one delta of the reply.
type MessageUpdate struct {
	Delta llm.Delta `json:"-"`
}

// MessageEnd closes a message, which joins the history after the handlers and before the observers.
type MessageEnd struct {
	Message *llm.Message `json:"message"` // may be replaced
}

// TurnEnd closes a turn.
type TurnEnd struct {
	Index       int            `json:"-"`
	Message     *llm.Message   `json:"message"`
	ToolResults []*llm.Message `json:"toolResults"`
	Continue    bool           `json:"-"` // set it to have another turn
}

// End closes a run, or the part of it before a retry.
type End struct {
	Messages  []*llm.Message `json:"messages"`
	WillRetry bool           `json:"willRetry"`
}

// RetryStart announces the wait before a failed request is sent again.
type RetryStart struct {
	Attempt      int    `json:"attempt"`
	MaxAttempts  int    `json:"maxAttempts"`
	DelayMS      int64  `json:"delayMs"`
	ErrorMessage string `json:"errorMessage"`
}

// RetryWait follows RetryStart, once the failed reply has left the history. Pi has no such event.
type RetryWait struct{}

// RetryEnd closes a series of retries.
type RetryEnd struct {
	Success    bool   `json:"success"`
	Attempt    int    `json:"attempt"`
	FinalError string `json:"finalError,omitempty"`
}

// QueueUpdate gives the text of every queued message, whenever that changes.
type QueueUpdate struct {
	Steering []string `json:"steering"`
	FollowUp []string `json:"followUp"`
}

func (*Start) EventName() string         { return "agent_start" }
func (*BeforeTurn) EventName() string    { return "before_turn" }
func (*TurnStart) EventName() string     { return "turn_start" }
func (*MessageStart) EventName() string  { return "message_start" }
func (*MessageUpdate) EventName() string { return "message_update" }
func (*MessageEnd) EventName() string    { return "message_end" }
func (*TurnEnd) EventName() string       { return "turn_end" }
func (*End) EventName() string           { return "agent_end" }
func (*RetryStart) EventName() string    { return "auto_retry_start" }
func (*RetryWait) EventName() string     { return "retry_wait" }
func (*RetryEnd) EventName() string      { return "auto_retry_end" }
func (*QueueUpdate) EventName() string   { return "queue_update" }
