package session_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pcop/internal/llm"
	"pcop/internal/session"
	"pcop/internal/testkit/property"
)

// work appends a call of tool on path for each size, and results of those sizes.
func work(s *session.Session, tool, path string, sizes ...int) {
	calls := reply(llm.Block{Type: llm.BlockThinking, Text: "hm", Signature: "sig"})
	for i := range sizes {
		id := fmt.Sprint("call", len(s.Entries()), "_", i)
		calls.Content = append(calls.Content, llm.Block{Type: llm.BlockToolCall, ID: id, Name: tool, Arguments: json.RawMessage(`{"path":"` + path + `"}`)})
	}
	must(s.AppendMessage(calls))
	for i, call := range calls.ToolCalls() {
		result := llm.NewMessage(llm.RoleToolResult, llm.Text(strings.Repeat("x", sizes[i])))
		result.ToolCallID, result.ToolName = call.ID, tool
		must(s.AppendMessage(result))
	}
}

// summarizer has a model with a window, which refuses a request that is over it.
func summarizer(window int, stop llm.StopReason, answer string) session.Summarizer {
	return session.Summarizer{
		Model: &llm.Model{ContextWindow: window, MaxTokens: 16384},
		Client: llm.ClientFunc(func(_ context.Context, req *llm.Request, _ func(llm.Delta)) (*llm.Message, error) {
			m := reply(llm.Text(answer))
			m.StopReason, m.Usage.Output = stop, 10
			if need := req.Estimate() + req.MaxTokens; need > window {
				return m, fmt.Errorf("a request of %d tokens", need)
			}
			return m, nil
		}),
	}
}

func TestLongWorkStaysInAnyWindowAndKeepsItsTask(t *testing.T) {
	const task = "Rename Foo to Bar.\n  Keep   the spacing."
	property.Check(t, func(t *rapid.T) {
		limits := session.LimitsFor(rapid.SampledFrom([]int{4096, 8192, 32768}).Draw(t, "window"), nil, nil)
		s := session.Store{}.New("/p")
		must(s.AppendMessage(user(task)))
		for range rapid.IntRange(1, 12).Draw(t, "turns") {
			work(s, "read", "a.go", rapid.SliceOfN(rapid.IntRange(0, 50000), 1, 3).Draw(t, "sizes")...)
			if tokens, _ := s.Context().Tokens(); tokens <= limits.Room() {
				continue
			}
			must(s.ClipResults(limits.Room() / 2))
			if plan := session.PlanCompaction(s.Branch(), limits); plan != nil {
				c, err := summarizer(limits.Window, llm.StopEnd, "notes").Compact(context.Background(), plan, "", true)
				if err != nil {
					t.Fatal(err)
				}
				must(s.AppendCompaction(c, false))
			}
			c := s.Context()
			if tokens, _ := c.Tokens(); tokens > limits.Room() {
				t.Fatalf("%d tokens are left, with room for %d", tokens, limits.Room())
			}
			if !strings.Contains(said(s), task) {
				t.Fatalf("the task is gone: %.300s", said(s))
			}
			called := map[string]bool{}
			for _, m := range c.Messages {
				for _, call := range m.ToolCalls() {
					called[call.ID] = true
				}
				if m.Role == llm.RoleToolResult && !called[m.ToolCallID] {
					t.Fatalf("result %s lost its call", m.ToolCallID)
				}
			}
		}
	})
}

func TestCompactionVoidsOldUsageAndSignatures(t *testing.T) {
	s := session.Store{}.New("/p")
	must(s.AppendMessage(user("go")))
	work(s, "edit", "a.go", 100)
	work(s, "read", "b.go", 100)
	last := reply(llm.Block{Type: llm.BlockThinking, Signature: "sig"}, llm.Text("done"))
	last.Usage.Input = 90000
	must(s.AppendMessage(last))
	if tokens, measured := s.Context().Tokens(); tokens != 90000 || !measured {
		t.Errorf("before: %d tokens, measured %v", tokens, measured)
	}
	plan := session.PlanCompaction(s.Branch(), session.LimitsFor(100000, nil, new(1)))
	c := must(summarizer(100000, llm.StopEnd, "notes").Compact(t.Context(), plan, "", false))
	must(s.AppendCompaction(c, false))
	const want = "notes\n\n<read-files>\nb.go\n</read-files>\n\n<modified-files>\na.go\n</modified-files>\n\n<current-request>\ngo\n</current-request>"
	if c.Text != want {
		t.Errorf("summary = %q", c.Text)
	}
	if tokens, measured := s.Context().Tokens(); tokens > 100 || measured {
		t.Errorf("after: %d tokens, measured %v", tokens, measured)
	}
	if got := s.Stats().Usage.Output; got != 10 {
		t.Errorf("the summary counts as %d output tokens, want 10", got)
	}
	work(s, "read", "c.go", 1)
	messages := s.Context().Messages
	if kept, later := messages[1].Content[0], messages[2].Content[0]; kept.Signature != "" || later.Signature == "" {
		t.Errorf("a kept reply starts with %+v, a later one with %+v", kept, later)
	}
}

func TestBadSummariesAreRejected(t *testing.T) {
	plan := &session.Plan{Messages: []*llm.Message{user("hi")}}
	for stop, answer := range map[llm.StopReason]string{llm.StopLength: "## Goal", llm.StopEnd: " \n", llm.StopToolUse: "let me look"} {
		if c, err := summarizer(4096, stop, answer).Compact(t.Context(), plan, "", false); err == nil {
			t.Errorf("stop %q: accepted %q", stop, c.Text)
		}
	}
}

func TestMoveSummarizesTheBranchItLeaves(t *testing.T) {
	s := session.Store{}.New("/p")
	must(s.AppendMessage(user("one")))
	second := must(s.AppendMessage(user("two")))
	must(s.AppendMessage(reply(llm.Text("tried"))))
	move, leaf, text, err := s.PlanMove(second.ID, session.MoveOptions{Summarize: true, Label: "retry"})
	if err != nil || text != "two" || len(move.Left) != 2 {
		t.Fatalf("PlanMove = %+v, %q, %v", move, text, err)
	}
	moved := must(s.Move(move, leaf, must(summarizer(4096, llm.StopEnd, "notes").Branch(t.Context(), move)), false))
	if said(s) != "one [notes]" || s.Label(moved.SummaryEntry.ID) != "retry" {
		t.Errorf("context = %q, label = %q", said(s), s.Label(moved.SummaryEntry.ID))
	}
}
