package export_test

import (
	"encoding/json"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"pcop/internal/llm"
	"pcop/internal/secret"
	"pcop/internal/session"
	"pcop/internal/session/export"
)

func TestMarkupStaysTextEverywhere(t *testing.T) {
	const key = "sk-secret-0123456789"
	const markup = `"><marquee onstart=x>` + key + `</marquee>`
	s := session.Store{Secrets: secret.New(key)}.New(markup)
	check := func(_ *session.Entry, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	args, _ := json.Marshal(map[string]string{"command": markup, markup: "x"})
	details, _ := json.Marshal(map[string]string{"diff": "+" + markup})
	text := []llm.Block{llm.Text(markup)}
	for _, m := range []*llm.Message{
		{Role: llm.RoleUser, Content: []llm.Block{llm.Text(markup), {Type: llm.BlockImage, MimeType: markup, Data: markup}}},
		{Role: llm.RoleAssistant, Content: []llm.Block{
			llm.Text("**bold** " + markup + "\n\n<div>\n" + markup + "\n</div>\n\n[link](javascript:x)"),
			{Type: llm.BlockThinking, Text: markup},
			{Type: llm.BlockToolCall, ID: "1", Name: markup, Arguments: args},
			{Type: llm.BlockToolCall, ID: "2", Name: "edit", Arguments: args},
		}},
		{Role: llm.RoleToolResult, ToolCallID: "2", Content: text, Details: details},
		{Role: llm.RoleCustom, CustomType: markup, Display: true, Content: text},
		{Role: llm.RoleBash, Bash: &llm.BashRun{Command: markup, Output: markup}},
		{Role: llm.RoleAssistant, StopReason: llm.StopError, ErrorMessage: markup},
	} {
		check(s.AppendMessage(m))
	}
	check(s.SetLabel(s.Leaf(), markup))
	check(s.SetName(markup))
	check(s.AppendCompaction(&session.Compaction{Summary: session.Summary{Text: markup}}, false))
	if err := s.SetLeaf(s.Entries()[0].ID); err != nil {
		t.Fatal(err)
	}
	check(s.AppendModel(markup, markup))

	var page strings.Builder
	if err := export.HTML(&page, s); err != nil {
		t.Fatal(err)
	}
	doc, err := html.Parse(strings.NewReader(page.String()))
	if err != nil {
		t.Fatal(err)
	}
	elements, shown := map[string]bool{}, 0
	for node := range doc.Descendants() {
		if node.Type == html.ElementNode {
			elements[node.Data] = true
		} else {
			shown += strings.Count(node.Data, "<marquee onstart=x>")
		}
	}
	if elements["marquee"] || elements["div"] || !elements["strong"] {
		t.Errorf("the page has the elements %v", elements)
	}
	if want := 23; shown != want {
		t.Errorf("the markup is shown %d times, want %d", shown, want)
	}
	for _, unwanted := range []string{"sk-secret", "javascript:"} {
		if strings.Contains(page.String(), unwanted) {
			t.Errorf("the page holds %q", unwanted)
		}
	}
}
