package agent

import "encoding/json"

// The events of a tool call, in order.

// CallRef names the call that an event is about.
type CallRef struct {
	ToolCallID string `json:"toolCallId"`
	ToolName   string `json:"toolName"`
	ParentID   string `json:"parentToolCallId,omitempty"` // set if a tool made the call
}

// ToolStart opens a call, before it is checked.
type ToolStart struct {
	CallRef
	Args json.RawMessage `json:"args"`
}

// ToolCall asks whether a call with valid arguments may run. A handler blocks
// it by returning an error, whose text the model gets as the result.
type ToolCall struct {
	CallRef
	Input     json.RawMessage `json:"input"` // may be replaced
	Terminate bool            `json:"-"`     // set it, with an error, as [Result.Terminate]
}

// ToolUpdate holds the result so far of a running call.
type ToolUpdate struct {
	CallRef
	Args    json.RawMessage `json:"args"`
	Partial Result          `json:"partialResult"`
}

// ToolResult holds the result of a call that ran, which may be changed.
type ToolResult struct {
	CallRef
	Input json.RawMessage `json:"input"`
	Result
	IsError bool `json:"isError"`
}

// ToolEnd closes a call, whether or not it ran.
type ToolEnd struct {
	CallRef
	Args       json.RawMessage `json:"-"` // as they ran, or would have
	Result     Result          `json:"result"`
	IsError    bool            `json:"isError"`
	DurationMS *int64          `json:"durationMs,omitempty"` // nil if it did not run
}

func (*ToolStart) EventName() string  { return "tool_execution_start" }
func (*ToolCall) EventName() string   { return "tool_call" }
func (*ToolUpdate) EventName() string { return "tool_execution_update" }
func (*ToolResult) EventName() string { return "tool_result" }
func (*ToolEnd) EventName() string    { return "tool_execution_end" }
