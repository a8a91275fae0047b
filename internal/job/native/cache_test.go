package native

import (
	"context"
	"errors"
	"testing"

	"pcop/internal/llm"
)

// The entry was stored by an earlier release, and is never rewritten.
func TestACacheEntryOfFormat1IsReplayed(t *testing.T) {
	c := &cache{dir: "../../../test/testdata/formats/cache-v1"}
	c.next = llm.ClientFunc(func(context.Context, *llm.Request, func(llm.Delta)) (*llm.Message, error) {
		return nil, errors.New("the model was asked")
	})
	request := &llm.Request{
		Model:    &llm.Model{Provider: "anthropic", ID: "claude-haiku-5-5"},
		Messages: []*llm.Message{{Role: llm.RoleUser, Content: []llm.Block{llm.Text("What does a.txt hold?")}}},
	}
	call, err := c.Stream(t.Context(), request, nil)
	if err != nil || len(call.Content) != 1 || call.Content[0].Name != "read" {
		t.Fatalf("got %+v (%v)", call, err)
	}
	request.Messages = append(request.Messages, call, &llm.Message{Role: llm.RoleToolResult, Content: []llm.Block{llm.Text("old")}})
	if reply, err := c.Stream(t.Context(), request, nil); err != nil || reply.Text() != "One word." || !c.hit() {
		t.Errorf("got %+v (%v)", reply, err)
	}
}
