package modelserver

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
)

var (
	errNotJSON     = errors.New("the request body is not a JSON object")
	errNotStreamed = errors.New("the test server only streams in this format")
)

// add appends a message to the decoded request.
func (r *Request) add(role llm.Role, content ...llm.Block) *llm.Message {
	m := &llm.Message{Role: role, Content: content}
	r.Messages = append(r.Messages, m)
	return m
}

func (r *Request) addResult(id string, content ...llm.Block) *llm.Message {
	m := r.add(llm.RoleToolResult, content...)
	m.ToolCallID = id
	return m
}

func (r *Request) addSystem(text string) {
	if r.System != "" {
		r.System += "\n"
	}
	r.System += text
}

func (r *Request) addTool(tool gjson.Result, schemaKey string) error {
	name, schema := tool.Get("name").Str, tool.Get(schemaKey)
	if !portable(name) {
		return fmt.Errorf("tools: the name %q does not match ^[a-zA-Z0-9_-]{1,64}$", name)
	}
	if slices.ContainsFunc(r.Tools, func(t llm.ToolSpec) bool { return t.Name == name }) {
		return fmt.Errorf("tools: tool names must be unique, and %q is not", name)
	}
	if schema.Exists() && !strings.EqualFold(schema.Get("type").Str, "object") {
		return fmt.Errorf("tools: the %s of %q must have type object", schemaKey, name)
	}
	r.Tools = append(r.Tools, llm.ToolSpec{Name: name, Description: tool.Get("description").Str, Parameters: []byte(schema.Raw)})
	return nil
}

// portable reports whether s may be a tool's name or a call's id.
func portable(s string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return s != "" && len(s) <= 64 && strings.Trim(s, allowed) == ""
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }

func bearer(h http.Header) string {
	if key, ok := strings.CutPrefix(h.Get("Authorization"), "Bearer "); ok {
		return key
	}
	return ""
}

func toolCall(id, name, args string) llm.Block {
	return llm.Block{Type: llm.BlockToolCall, ID: id, Name: name, Arguments: []byte(args)}
}

// parts decodes content that is a string, or a list of text and image parts.
func parts(content gjson.Result) []llm.Block {
	if content.Type == gjson.String {
		return []llm.Block{llm.Text(content.Str)}
	}
	var blocks []llm.Block
	for _, part := range content.Array() {
		if strings.Contains(part.Get("type").Str, "image") {
			blocks = append(blocks, llm.Block{Type: llm.BlockImage})
		} else {
			blocks = append(blocks, llm.Text(part.Get("text").Str))
		}
	}
	return blocks
}

// checkTurns holds a conversation to the rules that all vendors share: each
// call has one result before anything else is said, no message is empty, and
// the model does not speak last. It also names each result's tool.
func checkTurns(messages []*llm.Message) error {
	var open []llm.Block
	var last llm.Role
	for i, m := range messages {
		switch {
		case m.Role == llm.RoleSystem:
			continue
		case m.Role == llm.RoleToolResult:
			at := slices.IndexFunc(open, func(b llm.Block) bool { return b.ID == m.ToolCallID })
			if at < 0 {
				return fmt.Errorf("messages.%d: the tool result for %q has no call in the message before it", i, m.ToolCallID)
			}
			m.ToolName = open[at].Name
			open = slices.Delete(open, at, at+1)
		case len(open) > 0:
			return fmt.Errorf("messages.%d: the tool call %q has no result immediately after it", i, open[0].ID)
		case !slices.ContainsFunc(m.Content, func(b llm.Block) bool { return b.Type != llm.BlockText || !blank(b.Text) || b.Signature != "" }):
			return fmt.Errorf("messages.%d: all messages must have non-empty content", i)
		default:
			open = m.ToolCalls()
		}
		last = m.Role
	}
	switch {
	case len(open) > 0:
		return fmt.Errorf("messages: the tool call %q has no result immediately after it", open[0].ID)
	case last == "":
		return errors.New("messages: at least one message is required")
	case last == llm.RoleAssistant:
		return errors.New("this model does not support assistant message prefill: the conversation must end with a user message")
	}
	return nil
}
