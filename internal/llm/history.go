package llm

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// What a model is told in place of something that it cannot be sent.
const (
	noResult   = "This call was interrupted and has no result. It may or may not have taken effect."
	noOutput   = "(no output)"
	imageOnly  = "(the output is the attached image)"
	noImage    = "(an image was left out: this model cannot be shown it)"
	noStart    = "(the start of this conversation is not shown)"
	noQuestion = "Continue."
)

// Sendable returns history as model may be sent it:
//
//   - It holds only user messages, replies and tool results, none of them empty,
//     and no reply is first, last or next to another. Failed replies are left out.
//   - Each call has exactly one result, and the results follow their reply at
//     once, in call order.
//   - Replies of other models have no thinking or signatures, and call ids that
//     any provider takes.
//   - Images are there only if the model sees them.
//
// A message that needs no change is returned as it is; history is not changed.
func Sendable(history []*Message, model *Model) []*Message {
	out := make([]*Message, 0, len(history)+1)
	ids := make(map[string]bool, len(history))
	for i, m := range history {
		if m.Role != RoleAssistant {
			if m = AsUser(m); m == nil {
				continue
			}
			if m = visible(m, model.SeesImages()); !m.Empty() {
				out = append(out, m)
			}
			continue
		}
		if m.Failed() || m.Empty() {
			continue
		}
		if len(out) == 0 {
			out = append(out, userText(noStart))
		}
		out = withQuestion(out)
		reply := m
		if m.API != model.API || m.Provider != model.Provider || m.Model != model.ID {
			reply = handOff(m, ids)
		}
		reply = visible(reply, false)
		out = append(out, reply)
		results, sent := resultsAtStart(history[i+1:]), reply.ToolCalls()
		for j, call := range m.ToolCalls() {
			ids[sent[j].ID] = true
			out = append(out, answer(sent[j], take(results, call.ID), model))
		}
	}
	return withQuestion(out)
}

// withQuestion returns history with something at its end for a model to answer.
func withQuestion(history []*Message) []*Message {
	if len(history) > 0 && history[len(history)-1].Role == RoleAssistant {
		return append(history, userText(noQuestion))
	}
	return history
}

// AsUser returns the user message that a model sees for m. It is nil for
// replies, tool results and messages that a model does not see.
func AsUser(m *Message) *Message {
	switch {
	case m.Role == RoleUser:
		return m
	case m.Role == RoleCustom:
		return &Message{Role: RoleUser, Content: m.Content}
	case m.Role == RoleBash && m.Bash != nil && !m.Bash.ExcludeFromContext:
		return userText(m.Bash.describe())
	case m.Role == RoleCompactionSummary && m.Summary != nil:
		return userText("This summary replaces the earlier part of our conversation.\n\n<summary>\n" + m.Summary.Text + "\n</summary>")
	case m.Role == RoleBranchSummary && m.Summary != nil:
		return userText("We tried another path from here and then came back. This is what happened on it.\n\n<summary>\n" + m.Summary.Text + "\n</summary>")
	}
	return nil
}

func (r *BashRun) describe() string {
	s := "I ran this command myself:\n$ " + r.Command + "\n"
	if r.Output == "" {
		s += noOutput
	} else {
		s += "<output>\n" + strings.TrimSuffix(r.Output, "\n") + "\n</output>"
	}
	switch {
	case r.Cancelled:
		s += "\nI stopped it before it finished."
	case value(r.ExitCode) != 0:
		s += fmt.Sprintf("\nIts exit status was %d.", *r.ExitCode)
	}
	if r.Truncated && r.FullOutputPath != "" {
		s += "\nThe output is cut short; all of it is in " + r.FullOutputPath
	}
	return s
}

func userText(text string) *Message { return &Message{Role: RoleUser, Content: []Block{Text(text)}} }

// resultsAtStart returns the tool results that come before the next reply.
func resultsAtStart(history []*Message) []*Message {
	var results []*Message
	for _, m := range history {
		if m.Role == RoleAssistant {
			break
		}
		if m.Role == RoleToolResult {
			results = append(results, m)
		}
	}
	return results
}

// take removes and returns the first result of the call id, or returns nil.
func take(results []*Message, id string) *Message {
	for i, m := range results {
		if m != nil && m.ToolCallID == id {
			results[i] = nil
			return m
		}
	}
	return nil
}

// answer returns the result to send for call, given the recorded one or nil.
func answer(call Block, result *Message, model *Model) *Message {
	if result == nil {
		result = &Message{Role: RoleToolResult, IsError: true, Content: []Block{Text(noResult)}}
	}
	result = visible(result, model.SeesImages() && !result.IsError)
	hasText := slices.ContainsFunc(result.Content, func(b Block) bool { return b.Type == BlockText })
	if hasText && result.ToolCallID == call.ID && result.ToolName == call.Name {
		return result
	}
	result = result.Clone()
	result.ToolCallID, result.ToolName = call.ID, call.Name
	switch {
	case len(result.Content) == 0:
		result.Content = []Block{Text(noOutput)}
	case !hasText:
		result.Content = slices.Insert(result.Content, 0, Text(imageOnly))
	}
	return result
}

// visible returns m without the blocks that no provider takes in its role, and
// with a note for each image unless images is set.
func visible(m *Message, images bool) *Message {
	unfit := func(b Block) bool {
		switch b.Type {
		case BlockText:
			return b.Blank() && (b.Signature == "" || m.Role != RoleAssistant)
		case BlockImage:
			return !images
		case BlockThinking, BlockToolCall:
			return m.Role != RoleAssistant
		}
		return true
	}
	if !slices.ContainsFunc(m.Content, unfit) {
		return m
	}
	m = m.Clone()
	for i, b := range m.Content {
		if b.Type == BlockImage && !images {
			m.Content[i] = Text(noImage)
		}
	}
	m.Content = slices.DeleteFunc(m.Content, unfit)
	return m
}

// handOff returns a reply as another model may be sent it. It adds the ids that
// it gives the calls to used.
func handOff(reply *Message, used map[string]bool) *Message {
	reply = withoutThinking(reply)
	for i := range reply.Content {
		b := &reply.Content[i]
		b.Signature, b.Signed = "", nil
		if b.Type != BlockToolCall {
			continue
		}
		// The new id depends only on what precedes it, so the prefix stays cached.
		for id := b.ID; used[b.ID] || !portableID(b.ID); {
			sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %d", id, b.ID, len(used)))
			b.ID = "call_" + hex.EncodeToString(sum[:12])
		}
		used[b.ID] = true
	}
	return reply
}

func portableID(id string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return id != "" && len(id) <= 40 && strings.Trim(id, allowed) == ""
}

// StripThinking returns history as it must be kept after anything early in the
// conversation has changed: the system prompt, the tools or a message. Claude
// signs its thinking over all that precedes it, and refuses it afterwards.
//
// Replies in the Gemini and Responses formats stay whole: their calls need
// their signatures, and outlive such a change. history is not changed.
func StripThinking(history []*Message) []*Message {
	out := slices.Clone(history)
	for i, m := range out {
		if m.API != APIGemini && m.API != APIResponses && slices.ContainsFunc(m.Content, isThinking) {
			out[i] = withoutThinking(m)
		}
	}
	return out
}

func withoutThinking(m *Message) *Message {
	m = m.Clone()
	m.Content = slices.DeleteFunc(m.Content, isThinking)
	return m
}

func isThinking(b Block) bool { return b.Type == BlockThinking }
