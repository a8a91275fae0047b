package chat_test

import (
	"strings"
	"testing"

	"pcop/internal/llm"
	"pcop/internal/llm/chat"
	"pcop/internal/llm/internal/wiretest"
)

func deltas(each ...string) string {
	const before, after = `data: {"choices":[{"index":0,"delta":`, "}]}\n\n"
	return before + strings.Join(each, after+before) + after
}

func fragments(each ...string) string {
	var s strings.Builder
	for _, f := range each {
		s.WriteString(deltas(`{"tool_calls":[` + f + `]}`))
	}
	return s.String()
}

func ending(reason string) string {
	return wiretest.Events(`{"choices":[{"delta":{},"finish_reason":"`+reason+`"}]}`, "[DONE]")
}

func request(provider string) *llm.Request {
	req := wiretest.Request(llm.APIChat)
	req.Model.Provider = provider
	return req
}

// replay returns the request that follows the reply in stream.
func replay(t *testing.T, req *llm.Request, stream string, result ...llm.Block) wiretest.Exchange {
	t.Helper()
	wiretest.Answer(req, wiretest.Play(t, chat.New(), req, stream).Reply, result...)
	return wiretest.Play(t, chat.New(), req, stream)
}

var (
	oneCall = fragments(`{"index":0,"id":"c1","function":{"name":"ls","arguments":"{}"}}`) + ending("stop")
	rich    = deltas(
		`{"content":null,"reasoning":"a","reasoning_details":[{"type":"reasoning.text","text":"a","index":0,"signature":null}]}`,
		`{"reasoning":"b","reasoning_details":[{"type":"reasoning.text","text":"b","index":0},{"type":"reasoning.text","signature":"S","index":0}]}`,
		`{"reasoning_details":[{"type":"reasoning.encrypted","data":"X","index":0},{"type":"reasoning.encrypted","data":"Y","index":0}]}`,
		`{"content":"Hello"}`) + oneCall
)

func TestFragmentsJoinIntoTheRightCalls(t *testing.T) {
	for name, stream := range map[string]string{
		"interleaved": fragments(`{"index":0,"id":"x","function":{"name":"a","arguments":"{\"n\""}}`, `{"index":1,"id":"y","function":{"name":"a","arguments":"{\"n\""}}`,
			`{"index":0,"function":{"arguments":":1}"}}`, `{"index":1,"function":{"arguments":":2}"}}`),
		"index always 0": fragments(`{"index":0,"id":"x","function":{"name":"a","arguments":"{\"n\":1}"}}`, `{"index":0,"id":"y","function":{"name":"a","arguments":"{\"n\":2}"}}`),
		"no index": fragments(`{"id":"x","function":{"name":"a","arguments":"{\"n\""}}`, `{"function":{"arguments":":1}"}}`,
			`{"id":"y","function":{"name":"a","arguments":"{\"n\""}}`, `{"id":"y","function":{"arguments":":2}"}}`),
		"no ids":  fragments(`{"index":0,"id":"","function":{"name":"a","arguments":"{\"n\":1}"}}`, `{"index":0,"id":"","function":{"name":"a","arguments":"{\"n\":2}"}}`),
		"same id": fragments(`{"index":0,"id":"x","function":{"name":"a","arguments":"{\"n\":1}"}}`, `{"index":1,"id":"x","function":{"name":"a","arguments":"{\"n\":2}"}}`),
		"objects": fragments(`{"id":"x","function":{"name":"a","arguments":{"n":1}}},{"id":"y","function":{"name":"a","arguments":{"n":2}}}`),
		"id changes": fragments(`{"index":0,"id":"x","function":{"name":"a","arguments":"{\"n\""}}`, `{"index":0,"id":"x2","function":{"arguments":":1}"}}`,
			`{"index":1,"id":"y","function":{"name":"a","arguments":"{\"n\""}}`, `{"index":1,"id":"y","function":{"name":"a","arguments":":2}"}}`),
	} {
		x := wiretest.Play(t, chat.New(), request("acme"), stream+ending("stop"))
		c := x.Reply.ToolCalls()
		if x.Outcome() != "toolUse" || len(c) != 2 || string(c[0].Arguments)+string(c[1].Arguments) != `{"n":1}{"n":2}` || c[0].ID == "" || c[0].ID == c[1].ID {
			t.Errorf("%s: %s with %+v", name, x.Outcome(), c)
		}
	}
}

func TestReasoningGoesBackUnderItsOwnName(t *testing.T) {
	for _, field := range []string{"reasoning_content", "reasoning", "reasoning_text"} {
		x := replay(t, request("acme"), deltas(`{"reasoning_text":"hm","`+field+`":"hm"}`)+oneCall)
		x.Stored(t, `[{"type":"thinking","thinking":"hm","thinkingSignature":"`+field+`"},{"type":"toolCall","id":"c1","name":"ls","arguments":{}}]`)
		x.Sent(t, "messages.1", `{"role":"assistant","content":null,"tool_calls":[{"id":"c1","type":"function","function":{"name":"ls","arguments":"{}"}}],"`+field+`":"hm"}`)
	}
}

func TestOpenRouter(t *testing.T) {
	req := request("openrouter")
	req.Model.ID, req.System, req.Conversation = "anthropic/claude", "be brief", "talk"
	x := replay(t, req, rich, llm.Text("ok"))
	x.Sent(t, "messages.2.reasoning_details", `[{"index":0,"signature":"S","text":"ab","type":"reasoning.text"},`+
		`{"data":"X","index":0,"type":"reasoning.encrypted"},{"data":"Y","index":0,"type":"reasoning.encrypted"}]`)
	x.Sent(t, "messages.#.content", `[[{"type":"text","text":"be brief","cache_control":{"type":"ephemeral"}}],"hi","Hello",[{"type":"text","text":"ok","cache_control":{"type":"ephemeral"}}]]`)
	if got := x.Request.Header.Get("X-Session-Id"); got != "talk" {
		t.Errorf("session = %q", got)
	}
}

func TestDeepSeekAlwaysGetsReasoningContent(t *testing.T) {
	replay(t, request("deepseek"), oneCall).Sent(t, "messages.1.reasoning_content", `""`)
}

func TestRolesAlternate(t *testing.T) {
	req := request("llama.cpp")
	reply := llm.NewMessage(llm.RoleAssistant, llm.Text("yes"))
	req.Messages = append(req.Messages, llm.NewMessage(llm.RoleUser, llm.Text("again")), reply, reply)
	wiretest.Play(t, chat.New(), req, oneCall).Sent(t, "messages.#.content", `["hi\nagain","yes","Continue.","yes","Continue."]`)
}

func TestMistral(t *testing.T) {
	stream := deltas(`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"text","text":"Hi"}]}`) + oneCall
	x := replay(t, request("mistral"), stream, llm.Block{Type: llm.BlockImage, MimeType: "image/png", Data: "AA=="})
	x.Stored(t, `[{"type":"thinking","thinking":"hm"},{"type":"text","text":"Hi"},{"type":"toolCall","id":"c1","name":"ls","arguments":{}}]`)
	x.Sent(t, "messages.#.role", `["user","assistant","tool","assistant","user"]`)
	x.Sent(t, "[messages.1.tool_calls.0.id,messages.2.tool_call_id,messages.2.name]", `["d0f631ca1","d0f631ca1","ls"]`)
	x.Sent(t, "messages.4.content.1.image_url.url", `"data:image/png;base64,AA=="`)
}

func TestEachServerGetsItsOwnFields(t *testing.T) {
	const fields = `{max_tokens,max_completion_tokens,reasoning_effort,reasoning,thinking,chat_template_kwargs,tools,store}`
	for _, c := range []struct{ provider, compat, level, want string }{
		{"acme", ``, "high", `{"max_tokens":32000,"reasoning_effort":"high"}`},
		{"acme", ``, "off", `{"max_tokens":32000}`},
		{"openai", ``, "low", `{"max_completion_tokens":32000,"reasoning_effort":"low"}`},
		{"mistral", ``, "high", `{"max_tokens":32000,"reasoning_effort":"high"}`},
		{"xai", ``, "low", `{"max_tokens":32000}`},
		{"openrouter", ``, "low", `{"max_tokens":32000,"reasoning":{"effort":"low"}}`},
		{"deepseek", ``, "high", `{"max_tokens":32000,"reasoning_effort":"high","thinking":{"type":"enabled"}}`},
		{"deepseek", ``, "off", `{"max_tokens":32000,"thinking":{"type":"disabled"}}`},
		{"vllm", ``, "off", `{"max_tokens":32000,"chat_template_kwargs":{"enable_thinking":false,"preserve_thinking":true}}`},
		{"openai", `{"maxTokensField":"max_tokens","supportsReasoningEffort":false,"novel":[]}`, "low", `{"max_tokens":32000}`},
		{"acme", `{"thinkingFormat":"chat-template","chatTemplateKwargs":{"a":1,"b":{"$var":"thinking.enabled"},"c":{"$var":"thinking.effort"}}}`, "low",
			`{"max_tokens":32000,"chat_template_kwargs":{"a":1,"b":true,"c":"low"}}`},
	} {
		req := request(c.provider)
		req.Model.Compat, req.Thinking = []byte(c.compat), llm.Thinking(c.level)
		wiretest.Play(t, chat.New(), req, oneCall).Sent(t, fields, c.want)
	}
}

func TestUsage(t *testing.T) {
	const counts = `"prompt_tokens":1100,"completion_tokens":20`
	for _, c := range []struct{ provider, usage, want string }{
		{"acme", counts + `,"prompt_tokens_details":{"cached_tokens":1000,"cache_write_tokens":50},"cost":{"total":9}`, "50/1000/50/20 $0.000450"},
		{"deepseek", counts + `,"prompt_cache_hit_tokens":1000`, "100/1000/0/20 $0.000400"},
		{"openai", counts + `,"total_tokens":1120,"completion_tokens_details":{"reasoning_tokens":10}`, "1100/0/0/20 $0.001300"},
		{"xai", counts + `,"total_tokens":1130,"completion_tokens_details":{"reasoning_tokens":10}`, "1100/0/0/30 $0.001400"},
		{"openrouter", counts + `,"cost":0.5,"cost_details":{"upstream_inference_cost":0.25}`, "1100/0/0/20 $0.500000"},
		{"openrouter", counts + `,"cost":0,"is_byok":true,"cost_details":{"upstream_inference_cost":null,"upstream_inference_prompt_cost":1,"upstream_inference_completions_cost":2}`, "1100/0/0/20 $3.000000"},
		{"openrouter", counts + `,"cost":0.5,"is_byok":true,"cost_details":{"upstream_inference_cost":0.25}`, "1100/0/0/20 $0.750000"},
	} {
		stream := strings.Replace(oneCall, "[DONE]", `{"choices":[],"usage":{`+c.usage+`}}`, 1)
		wiretest.Play(t, chat.New(), request(c.provider), stream).Used(t, c.want)
	}
}

func TestEndings(t *testing.T) {
	for end, want := range map[string]string{
		ending("stop"): "stop", ending("tool_calls"): "stop", ending("length"): "length", ending("content_filter"): "refused",
		ending("network_error"): "transient", wiretest.Events("[DONE]"): "transient",
		wiretest.Events(`{"error":{"code":429,"message":"x"}}`):                                        "rate_limit",
		wiretest.Events(`{"error":"the prompt is too long"}`):                                          "overflow",
		wiretest.Events(`{"choices":[{"finish_reason":"error","error":{"code":"402","message":""}}]}`): "quota",
	} {
		if got := wiretest.Play(t, chat.New(), request("acme"), deltas(`{"content":"a"}`)+end).Outcome(); got != want {
			t.Errorf("%s gave %s, want %s", end, got, want)
		}
	}
	wiretest.Cuts(t, chat.New(), llm.APIChat, rich, `"stop"`)
}

func TestGeminisSignatureGoesBackOnItsCall(t *testing.T) {
	const extra = `{"google":{"thought_signature":"AAAA"}}`
	stream := wiretest.Events(`{"choices":[{"delta":{"tool_calls":[{"id":"c","function":{"name":"ls"},"extra_content":` + extra + `}]},"finish_reason":"stop"}]}`)
	replay(t, request("gateway"), stream, llm.Text("ok")).Sent(t, "messages.1.tool_calls.0.extra_content", extra)
}

func FuzzStream(f *testing.F) { wiretest.Fuzz(f, chat.New(), llm.APIChat, rich) }

func Benchmark(b *testing.B) {
	wiretest.Bench(b, chat.New(), llm.APIChat, func(deltas []string) string {
		each := []string{`{"index":0,"id":"c","function":{"name":"write"}}`}
		for _, d := range deltas {
			each = append(each, `{"index":0,"function":{"arguments":"`+d+`"}}`)
		}
		return fragments(each...) + ending("tool_calls")
	})
}
