package llm_test

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pcop/internal/llm"
	"pcop/internal/testkit/property"
)

var blindModel = &llm.Model{API: llm.APIAnthropic, Provider: "acme", ID: "m1"}

func anyMessage(t *rapid.T) *llm.Message {
	id := rapid.SampledFrom([]string{"a", "b", "", "call|fc+/=", strings.Repeat("x", 50)})
	block := rapid.Custom(func(t *rapid.T) llm.Block {
		return llm.Block{
			Type: rapid.SampledFrom([]llm.BlockType{"text", "thinking", "image", "toolCall", "toolCall", "novel"}).Draw(t, "type"),
			Text: rapid.SampledFrom([]string{"", " \n", "words"}).Draw(t, "text"), ID: id.Draw(t, "id"), Name: "ls",
			Signature: rapid.SampledFrom([]string{"", "signed"}).Draw(t, "signature"),
		}
	})
	return &llm.Message{
		Role: rapid.SampledFrom([]llm.Role{"user", "assistant", "assistant", "toolResult", "toolResult", "system", "custom", "novel"}).Draw(t, "role"),
		API:  llm.APIAnthropic, Provider: "acme", Model: "another", ToolCallID: id.Draw(t, "result"),
		StopReason: rapid.SampledFrom([]llm.StopReason{"stop", "length", "aborted"}).Draw(t, "stop"),
		Content:    rapid.SliceOfN(block, 0, 4).Draw(t, "content"),
	}
}

func TestAnyHistoryBecomesOneThatProvidersTake(t *testing.T) {
	portable := regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)
	property.Check(t, func(t *rapid.T) {
		history := rapid.SliceOfN(rapid.Custom(anyMessage), 0, 10).Draw(t, "history")
		before, _ := json.Marshal(history)
		sent := llm.Sendable(history, blindModel)
		if after, _ := json.Marshal(history); string(after) != string(before) {
			t.Fatal("the history was changed")
		}
		var open, seen []string
		for i, m := range sent {
			if isResult := m.Role == llm.RoleToolResult; isResult != (len(open) > 0) || isResult && m.ToolCallID != open[0] {
				t.Fatalf("message %d is a %s for %q while %q are open", i, m.Role, m.ToolCallID, open)
			}
			if m.Empty() || m.Role == llm.RoleAssistant && (m.Failed() || i == 0 || i == len(sent)-1) {
				t.Fatalf("message %d is %+v", i, m)
			}
			open = open[min(1, len(open)):]
			for _, b := range m.Content {
				switch {
				case m.Role == llm.RoleAssistant && b.Signature != "":
					t.Fatalf("another model's signature is in %+v", b)
				case b.Type == llm.BlockToolCall && portable.MatchString(b.ID) && !slices.Contains(seen, b.ID):
					open, seen = append(open, b.ID), append(seen, b.ID)
				case b.Type != llm.BlockText || b.Blank():
					t.Fatalf("message %d holds %+v", i, b)
				}
			}
		}
		if len(open) > 0 {
			t.Fatalf("calls %q have no result", open)
		}
		// A later turn must not change what was sent, or caches and signatures would break.
		later := llm.Sendable(append(history, &llm.Message{Role: llm.RoleAssistant, Content: []llm.Block{{Type: llm.BlockToolCall, ID: "a"}}}), blindModel)
		if !reflect.DeepEqual(sent, later[:len(sent)]) {
			t.Fatal("the prefix changed")
		}
	})
}

func TestACleanHistoryIsSentAsItIs(t *testing.T) {
	reply := llm.NewReply(&llm.Request{Model: blindModel})
	reply.Content = []llm.Block{{Type: llm.BlockThinking, Signature: "s"}, {Type: llm.BlockToolCall, ID: "a|b", Name: "ls"}}
	history := []*llm.Message{
		llm.NewMessage(llm.RoleUser, llm.Text("hi")), reply,
		{Role: llm.RoleToolResult, ToolCallID: "a|b", ToolName: "ls", Content: []llm.Block{llm.Text("ok")}},
	}
	if sent := llm.Sendable(history, blindModel); !slices.Equal(sent, history) {
		t.Errorf("sent %+v", sent)
	}
	if stripped := llm.StripThinking(history); len(stripped[1].Content) != 1 || len(reply.Content) != 2 || stripped[2] != history[2] {
		t.Errorf("stripped to %+v, leaving %+v", stripped[1].Content, reply.Content)
	}
}

func TestOtherRolesReachTheModelAsUserText(t *testing.T) {
	for data, want := range map[string]string{
		`{"role":"bashExecution","command":"make","output":"no rule\n","exitCode":2}`: "$ make\n<output>\nno rule\n</output>\nIts exit status was 2.",
		`{"role":"bashExecution","command":"make","excludeFromContext":true}`:         "",
		`{"role":"compactionSummary","summary":"so far"}`:                             "<summary>\nso far\n</summary>",
		`{"role":"branchSummary","summary":"dead end","fromId":null}`:                 "<summary>\ndead end\n</summary>",
		`{"role":"custom","content":"a note"}`:                                        "a note",
		`{"role":"system","content":"a rule"}`:                                        "",
	} {
		sent := llm.Sendable([]*llm.Message{decode(t, data)}, blindModel)
		if (want == "") != (len(sent) == 0) || want != "" && (sent[0].Role != llm.RoleUser || !strings.HasSuffix(sent[0].Text(), want)) {
			t.Errorf("%s became %+v", data, sent)
		}
	}
}
