package gemini_test

import (
	"strings"
	"testing"

	"pcop/internal/llm"
	"pcop/internal/llm/gemini"
	"pcop/internal/llm/internal/wiretest"
)

func parts(list string) string {
	return `{"candidates":[{"content":{"role":"model","parts":[` + list + `]}}]}`
}

func ending(reason string) string {
	return wiretest.Events(`{"candidates":[{"finishReason":"`+reason+`"}]}`,
		`{"usageMetadata":{"promptTokenCount":1100,"cachedContentTokenCount":1000,"candidatesTokenCount":5,"thoughtsTokenCount":15}}`)
}

var rich = wiretest.Events(`{}`, `{"candidates":[{}]}`,
	parts(`{"text":"hm","thought":true}`), parts(`{"text":"Hel"}`), parts(`{"text":"lo","thoughtSignature":"AAAA"}`), parts(`{"text":"!"}`),
	parts(`{"functionCall":{"name":"ls","id":"c1"},"thoughtSignature":"B-_B"},{"functionCall":{"name":"read","args":{"path":"a"},"id":"c2"}}`),
	parts(`{"text":"","thoughtSignature":"CCCC"}`),
) + ending("STOP")

var picture = llm.Block{Type: llm.BlockImage, MimeType: "image/png", Data: "AA=="}

func TestSignaturesGoBackOnTheirOwnParts(t *testing.T) {
	req := wiretest.Request(llm.APIGemini)
	x := wiretest.Play(t, gemini.New(), req, rich)
	x.Stored(t, `[{"type":"thinking","thinking":"hm"},{"type":"text","text":"Hello!","textSignature":"AAAA","signedBytes":[3,5]},`+
		`{"type":"toolCall","id":"c1","name":"ls","arguments":{},"thoughtSignature":"B-_B"},{"type":"toolCall","id":"c2","name":"read","arguments":{"path":"a"}},`+
		`{"type":"text","text":"","textSignature":"CCCC"}]`)
	x.Used(t, "100/1000/0/20 $0.000400")

	wiretest.Answer(req, x.Reply, llm.Text("ok"), picture)
	req.Messages[3].IsError = true
	req.Messages = append(req.Messages, llm.NewMessage(llm.RoleUser, llm.Text("and?")))
	x = wiretest.Play(t, gemini.New(), req, rich)
	x.Sent(t, "contents.1.parts", `[{"text":"hm","thought":true},{"text":"Hel"},{"text":"lo","thoughtSignature":"AAAA"},{"text":"!"},`+
		`{"functionCall":{"name":"ls","args":{},"id":"c1"},"thoughtSignature":"B-_B"},{"functionCall":{"name":"read","args":{"path":"a"},"id":"c2"}},`+
		`{"text":"","thoughtSignature":"CCCC"}]`)
	x.Sent(t, "contents.2.parts.0", `{"functionResponse":{"name":"ls","response":{"output":"ok"},"parts":[{"inlineData":{"mimeType":"image/png","data":"AA=="}}],"id":"c1"}}`)
	x.Sent(t, "contents.2.parts.1.functionResponse.response.@keys", `["error"]`)
	x.Sent(t, "contents.3", `{"role":"user","parts":[{"text":"and?"}]}`)
}

func TestAnotherModelsCallIsExcusedOnlyInTheCurrentTurn(t *testing.T) {
	req := wiretest.Request(llm.APIGemini)
	wiretest.Answer(req, wiretest.Play(t, gemini.New(), req, rich).Reply)
	req.Model.ID = "m2"
	const signatures = "contents.1.parts.#.thoughtSignature"
	wiretest.Play(t, gemini.New(), req, rich).Sent(t, signatures, `["skip_thought_signature_validator"]`)
	req.Messages = append(req.Messages, llm.NewMessage(llm.RoleUser, llm.Text("next")))
	wiretest.Play(t, gemini.New(), req, rich).Sent(t, signatures, `[]`)
}

func TestOldModelsGetNoIDsAndImagesApart(t *testing.T) {
	req := wiretest.Request(llm.APIGemini)
	req.Model.ID, req.Thinking = "gemini-2.5-flash-lite", llm.ThinkingOff
	reply := wiretest.Play(t, gemini.New(), req, wiretest.Events(parts(`{"functionCall":{"name":"ls"}},{"functionCall":{"name":"ls"}}`))+ending("STOP")).Reply
	if calls := reply.ToolCalls(); calls[0].ID == "" || calls[0].ID == calls[1].ID {
		t.Errorf("calls = %+v", calls)
	}
	wiretest.Answer(req, reply, llm.Text("ok"), picture)
	x := wiretest.Play(t, gemini.New(), req, rich)
	x.Sent(t, "generationConfig.thinkingConfig", `{"thinkingBudget":0}`)
	x.Sent(t, "contents.1.parts.0", `{"functionCall":{"name":"ls","args":{}}}`)
	x.Sent(t, "contents.2.parts.0", `{"functionResponse":{"name":"ls","response":{"output":"ok"}}}`)
	x.Sent(t, "contents.3.parts.#.inlineData.data", `["AA==","AA=="]`)
}

func TestThinkingIsClampedToTheModelsLevels(t *testing.T) {
	for level, want := range map[llm.Thinking]string{"off": "LOW", "medium": "MEDIUM", "max": "HIGH"} {
		req := wiretest.Request(llm.APIGemini)
		req.Model.Levels, req.Thinking = llm.ThinkingLevels[2:5], level
		wiretest.Play(t, gemini.New(), req, rich).Sent(t, "generationConfig.thinkingConfig", `{"includeThoughts":true,"thinkingLevel":"`+want+`"}`)
	}
}

func TestEndings(t *testing.T) {
	for end, want := range map[string]string{
		ending("STOP"): "stop", ending("MAX_TOKENS"): "length", ending("CONTINUATION"): "length", ending("SAFETY"): "refused",
		ending("MALFORMED_FUNCTION_CALL"):                                     "transient",
		wiretest.Events(`{"promptFeedback":{"blockReason":"OTHER"}}`):         "refused",
		wiretest.Events(`{"error":{"code":429,"message":"Slow"}}`):            "rate_limit",
		"{\n  \"error\": {\n    \"code\": 429,\n    \"message\": \"x\"}\n}\n": "rate_limit",
		`[{"error":{"code":400,"message":"x"}}]`:                              "invalid",
	} {
		if got := wiretest.Play(t, gemini.New(), wiretest.Request(llm.APIGemini), wiretest.Events(parts(`{"text":"a"}`))+end).Outcome(); got != want {
			t.Errorf("%s gave %s, want %s", end, got, want)
		}
	}
	wiretest.Cuts(t, gemini.New(), llm.APIGemini, rich, "STOP")
}

func TestACallThatTheOutputLimitBrokeIsACutOffReply(t *testing.T) {
	for reason, limit := range map[string]int{"MALFORMED_FUNCTION_CALL": 4096, "MAX_TOKENS": 0} {
		req := wiretest.Request(llm.APIGemini)
		req.MaxTokens = limit
		stream := wiretest.Events(`{"candidates":[{"finishReason":"` + reason + `"}],"usageMetadata":{"promptTokenCount":9}}`)
		if got := wiretest.Play(t, gemini.New(), req, stream).Outcome(); got != "length" {
			t.Errorf("%s gave %s", reason, got)
		}
	}
}

func FuzzStream(f *testing.F) { wiretest.Fuzz(f, gemini.New(), llm.APIGemini, rich) }

func Benchmark(b *testing.B) {
	wiretest.Bench(b, gemini.New(), llm.APIGemini, func(deltas []string) string {
		args := strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(strings.Join(deltas, "")) // calls arrive whole
		return wiretest.Events(parts(`{"functionCall":{"name":"write","args":`+args+`},"thoughtSignature":"AAAA"}`)) + ending("STOP")
	})
}
