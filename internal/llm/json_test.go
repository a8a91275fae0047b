package llm_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pcop/internal/llm"
	"pcop/internal/testkit/property"
)

const usageJSON = `{"input":1,"output":2,"cacheRead":3,"cacheWrite":0,"totalTokens":6,"cost":{"input":0.5,"output":0,"cacheRead":0,"cacheWrite":0,"total":0.5}}`

// stored holds a message of each role, as Pi writes it.
var stored = []string{
	`{"role":"user","content":[{"type":"text","text":"a <b>"},{"type":"image","data":"AA==","mimeType":"image/png"}],"timestamp":1}`,
	`{"role":"assistant","content":[{"type":"thinking","thinking":"","thinkingSignature":"s","redacted":true},{"type":"text","text":"","textSignature":"t"},` +
		`{"type":"toolCall","id":"c","name":"ls","arguments":{},"thoughtSignature":"u"}],"api":"a","provider":"p","model":"m","responseModel":"n","responseId":"r",` +
		`"thinkingLevel":"low","usage":` + usageJSON + `,"stopReason":"toolUse","rawStopReason":"tool_use","timestamp":2}`,
	`{"role":"assistant","content":[],"api":"a","provider":"p","model":"m","usage":` + usageJSON + `,"stopReason":"error","errorMessage":"no","timestamp":2}`,
	`{"role":"toolResult","toolCallId":"c","toolName":"ls","content":[],"details":{"a":[1]},"isError":false,"timestamp":3}`,
	`{"role":"custom","customType":"note","content":[{"type":"text","text":"x"}],"display":false,"timestamp":4}`,
	`{"role":"bashExecution","command":"ls","output":"","exitCode":0,"cancelled":false,"truncated":false,"timestamp":5}`,
	`{"role":"branchSummary","summary":"s","fromId":"abc","timestamp":6}`,
	`{"role":"compactionSummary","summary":"s","tokensBefore":9,"timestamp":7}`,
	`{"role":"system","content":"be brief","sections":{"z":"1","a":null},"toolsAdded":[{"name":"ls","description":"d","parameters":{}}],"timestamp":8}`,
	`{"role":"hologram","content":{"x":1},"usage":"much"}`,
	`{"role":"hologram","depth":3}`,
	`{"role":"user","content":[{"type":"audio","data":[1,2]},{"type":"text","text":"x"}],"timestamp":1}`,
	`{"role":"user","content":[{"type":"link","url":"u"}],"timestamp":1}`,
}

func decode(t testing.TB, data string) *llm.Message {
	t.Helper()
	m := new(llm.Message)
	if err := m.UnmarshalJSON([]byte(data)); err != nil {
		t.Fatalf("%s: %v", data, err)
	}
	return m
}

func TestEveryRoleSurvivesJSON(t *testing.T) {
	for _, want := range stored {
		got, err := decode(t, want).MarshalJSON()
		if err != nil || string(got) != want {
			t.Errorf("got  %s, %v\nwant %s", got, err, want)
		}
	}
}

func TestContentMayBeAString(t *testing.T) {
	m := decode(t, `{"content":"hi","role":"user","timestamp":1}`)
	if want := []llm.Block{llm.Text("hi")}; !reflect.DeepEqual(m.Content, want) {
		t.Errorf("content = %+v", m.Content)
	}
}

func TestBrokenMessagesAreErrors(t *testing.T) {
	for _, data := range []string{``, `[]`, `{}`, `{"role":"user","content":7}`, `{"role":"user","content":[`, `{"role":"user","content":[{"type":"text","text":1}]}`} {
		if err := new(llm.Message).UnmarshalJSON([]byte(data)); err == nil {
			t.Errorf("%q was accepted", data)
		}
	}
}

func TestAnyArgumentsGiveOneLineWithAnObject(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"{", "}", `"a"`, ":", "1", "01", ",", "\n", "[", "]", `"`, `\`, "\x00", "\t", "null", `{"a":1}`})
	property.Check(t, func(t *rapid.T) {
		arguments := strings.Join(rapid.SliceOfN(pieces, 0, 7).Draw(t, "arguments"), "")
		data, err := llm.NewMessage(llm.RoleAssistant, llm.Block{Type: llm.BlockToolCall, Arguments: []byte(arguments)}).MarshalJSON()
		var asPi struct {
			Content []struct{ Arguments map[string]any }
		}
		if err != nil || json.Unmarshal(data, &asPi) != nil || asPi.Content[0].Arguments == nil || strings.Contains(string(data), "\n") {
			t.Fatalf("got %s, %v", data, err)
		}
		var back llm.Message
		if err := back.UnmarshalJSON(data); err != nil {
			t.Fatal(err)
		}
		if got := string(back.Content[0].Arguments); arguments != "" && !json.Valid([]byte(arguments)) && got != arguments {
			t.Fatalf("broken arguments came back as %q", got)
		}
	})
}

func FuzzMessageJSON(f *testing.F) {
	for _, s := range stored {
		f.Add([]byte(s))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var m llm.Message
		if m.UnmarshalJSON(data) != nil {
			return
		}
		if out, err := m.MarshalJSON(); err != nil || !json.Valid(out) {
			t.Fatalf("%s became %s, %v", data, out, err)
		}
	})
}

func BenchmarkMessageJSON(b *testing.B) {
	m := llm.NewMessage(llm.RoleToolResult, llm.Text(strings.Repeat("\tif err := run(\"x\"); err != nil { return err }\n", 170)))
	data, _ := m.MarshalJSON()
	b.Run("encode", func(b *testing.B) {
		b.SetBytes(int64(len(data)))
		for b.Loop() {
			_, _ = m.MarshalJSON()
		}
	})
	b.Run("decode", func(b *testing.B) {
		b.SetBytes(int64(len(data)))
		for b.Loop() {
			_ = new(llm.Message).UnmarshalJSON(data)
		}
	})
}
