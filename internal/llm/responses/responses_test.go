package responses_test

import (
	"strconv"
	"strings"
	"testing"

	"pcop/internal/llm"
	"pcop/internal/llm/internal/wiretest"
	"pcop/internal/llm/responses"
)

const (
	reasoning = `{"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"hm"}],"encrypted_content":"WHOLE","novel":1}`
	bare      = `{"type":"reasoning","id":"rs_1","summary":[]}`
	message   = `{"type":"message","id":"msg_1","role":"assistant","status":"completed","phase":"commentary","content":[{"type":"output_text","text":"Hello","annotations":[]}]}`
	call      = `{"type":"function_call","id":"fc_1","status":"completed","call_id":"call_1","name":"read","arguments":"{\"path\": \"a\"}"}`
	usage     = `"usage":{"input_tokens":1150,"output_tokens":20,"input_tokens_details":{"cached_tokens":1000,"cache_write_tokens":50}}`
)

func item(stage string, index int, item string) string {
	return `{"type":"response.output_item.` + stage + `","output_index":` + strconv.Itoa(index) + `,"item":` + item + `}`
}

func completed(fields string) string {
	return wiretest.Events(`{"type":"response.completed","response":{` + fields + usage + `}}`)
}

var rich = wiretest.Events(`{"type":"response.created","response":{"id":"resp_1"}}`,
	item("added", 0, `{"type":"reasoning","id":"rs_1","encrypted_content":"PART"}`),
	`{"type":"response.reasoning_summary_text.delta","output_index":0,"delta":"hm"}`, item("done", 0, reasoning),
	item("added", 1, `{"type":"message","id":"msg_1"}`), item("added", 2, call),
	`{"type":"response.function_call_arguments.delta","output_index":2,"delta":"{\"pa"}`,
	`{"type":"response.output_text.delta","output_index":1,"delta":"Hel"}`, `{"type":"response.novel.delta","delta":{}}`,
	item("done", 1, message), item("done", 2, call),
) + completed("")

// replay returns the request that follows the reply in stream.
func replay(t *testing.T, stream string) wiretest.Exchange {
	t.Helper()
	req := wiretest.Request(llm.APIResponses)
	wiretest.Answer(req, wiretest.Play(t, responses.New(), req, stream).Reply, llm.Text("ok"))
	return wiretest.Play(t, responses.New(), req, stream)
}

func TestItemsGoBackVerbatim(t *testing.T) {
	x := replay(t, rich)
	x.Stored(t, `[{"type":"thinking","thinking":"hm","thinkingSignature":`+strconv.Quote(reasoning)+`},`+
		`{"type":"text","text":"Hello","textSignature":"{\"v\":1,\"id\":\"msg_1\",\"phase\":\"commentary\"}"},`+
		`{"type":"toolCall","id":"call_1|fc_1","name":"read","arguments":{"path":"a"}}]`)
	x.Used(t, "100/1000/50/20 $0.000500")
	x.Sent(t, "input", `[{"role":"user","content":[{"type":"input_text","text":"hi"}]},`+reasoning+","+message+","+call+
		`,{"type":"function_call_output","call_id":"call_1","output":"ok"}]`)
}

func TestItemsThatOnlyTheFinalResponseHolds(t *testing.T) {
	final := completed(`"output":[` + reasoning + "," + call + `],`)
	for _, stream := range []string{final, wiretest.Events(item("done", 0, bare), item("done", 1, call)) + final} {
		x := replay(t, stream)
		x.Sent(t, "input.1", reasoning)
		x.Sent(t, "input.2", call)
	}
}

func TestIDsAreDroppedWithTheirReasoning(t *testing.T) {
	x := replay(t, wiretest.Events(item("done", 0, bare), item("done", 1, message), item("done", 2, call))+completed(""))
	x.Sent(t, "input.#.id", `[]`)
	x.Sent(t, "input.#.call_id", `["call_1","call_1"]`)
}

func TestReasoningWithNothingAfterItIsNotSent(t *testing.T) {
	replay(t, wiretest.Events(item("done", 0, call), item("done", 1, reasoning))+completed("")).Sent(t, "input.#.id", `["fc_1"]`)
}

func TestRequestFields(t *testing.T) {
	req := wiretest.Request(llm.APIResponses)
	req.Model.Levels, req.Thinking, req.MaxTokens, req.Conversation = llm.ThinkingLevels, llm.ThinkingOff, 5, strings.Repeat("k", 70)
	req.System, req.Tools = "be brief", []llm.ToolSpec{{Name: "ls"}}
	x := wiretest.Play(t, responses.New(), req, completed(`"service_tier":"flex",`))
	x.Sent(t, "[store,max_output_tokens,reasoning,include,input.0.role]", `[false,16,{"effort":"none"},["reasoning.encrypted_content"],"developer"]`)
	x.Sent(t, "prompt_cache_key", strconv.Quote(req.Conversation[:64]))
	x.Sent(t, "tools", `[{"type":"function","name":"ls","description":"","parameters":{"type":"object","properties":{}},"strict":false}]`)
	x.Used(t, "100/1000/50/20 $0.000250")
}

func TestEndings(t *testing.T) {
	incomplete := func(reason string) string {
		return wiretest.Events(`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"` + reason + `"},` + usage + `}}`)
	}
	for end, want := range map[string]string{
		completed(""): "transient", incomplete("max_output_tokens"): "length", incomplete("content_filter"): "refused",
		wiretest.Events(`{"type":"response.failed","response":{"error":{"code":"server_error","message":"x"}}}`): "transient",
		wiretest.Events(`{"type":"error","code":"context_length_exceeded","message":"x"}`):                       "overflow",
		wiretest.Events(`{"type":"error","error":{"type":"insufficient_quota","message":"x"}}`):                  "quota",
	} {
		if got := wiretest.Play(t, responses.New(), wiretest.Request(llm.APIResponses), wiretest.Events(item("added", 0, call))+end).Outcome(); got != want {
			t.Errorf("%s gave %s, want %s", end, got, want)
		}
	}
	wiretest.Cuts(t, responses.New(), llm.APIResponses, rich, "cache_write_tokens")
}

func FuzzStream(f *testing.F) { wiretest.Fuzz(f, responses.New(), llm.APIResponses, rich) }

func Benchmark(b *testing.B) {
	wiretest.Bench(b, responses.New(), llm.APIResponses, func(deltas []string) string {
		const before, after = `data: {"type":"response.function_call_arguments.delta","item_id":"fc_1","output_index":0,"delta":"`, "\"}\n\n"
		whole := `{"type":"function_call","id":"fc_1","call_id":"c","name":"write","arguments":"` + strings.Join(deltas, "") + `"}`
		return wiretest.Events(item("added", 0, call)) + before + strings.Join(deltas, after+before) + after +
			wiretest.Events(item("done", 0, whole)) + completed(`"output":[`+whole+`],`)
	})
}
