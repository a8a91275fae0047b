package anthropic_test

import (
	"strings"
	"testing"

	"pcop/internal/llm"
	"pcop/internal/llm/anthropic"
	"pcop/internal/llm/internal/wiretest"
)

const start = `{"type":"message_start","message":{"id":"msg_1","model":"m1-0101","usage":{"input_tokens":100,"output_tokens":1,` +
	`"cache_read_input_tokens":1000,"cache_creation_input_tokens":50,"cache_creation":{"ephemeral_1h_input_tokens":10}}}}`

func ending(reason string) string {
	return wiretest.Events(`{"type":"message_delta","delta":{"stop_reason":"`+reason+`"},"usage":{"output_tokens":20,"input_tokens":null}}`, `{"type":"message_stop"}`)
}

var rich = wiretest.Events(start,
	`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
	`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"SI"}}`,
	`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"G"}}`,
	`{"type":"content_block_stop","index":0}`,
	`{"type":"ping"}`, `{"type":"news","index":"of the future"}`,
	`{"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"DATA"}}`,
	`{"type":"content_block_stop","index":1}`,
	`{"type":"content_block_start","index":2,"content_block":{"type":"hologram","data":{"x":1}}}`,
	`{"type":"content_block_delta","index":2,"delta":{"type":"text_delta","text":"unseen"}}`,
	`{"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"t1","name":"ls","input":{}}}`,
	`{"type":"content_block_stop","index":3}`,
	`{"type":"content_block_start","index":4,"content_block":{"type":"tool_use","id":"t2","name":"read","input":{}}}`,
	`{"type":"content_block_delta","index":4,"delta":{"type":"input_json_delta","partial_json":"{\"path\":"}}`,
	`{"type":"content_block_delta","index":4,"delta":{"type":"input_json_delta","partial_json":"\"a\"}"}}`,
	`{"type":"content_block_stop","index":4}`,
) + ending("tool_use")

func TestAReplyGoesBackAsItCame(t *testing.T) {
	req := wiretest.Request(llm.APIAnthropic)
	req.System = "be brief"
	x := wiretest.Play(t, anthropic.New(), req, rich)
	x.Stored(t, `[{"type":"thinking","thinking":"","thinkingSignature":"SIG"},{"type":"thinking","thinking":"","thinkingSignature":"DATA","redacted":true},`+
		`{"type":"toolCall","id":"t1","name":"ls","arguments":{}},{"type":"toolCall","id":"t2","name":"read","arguments":{"path":"a"}}]`)
	x.Used(t, "100/1000/50/20 $0.000500")

	wiretest.Answer(req, x.Reply, llm.Text(" \n"))
	req.Messages = append(req.Messages, llm.NewMessage(llm.RoleUser, llm.Text("and?")))
	x = wiretest.Play(t, anthropic.New(), req, rich)
	x.Sent(t, "system", `[{"type":"text","text":"be brief","cache_control":{"type":"ephemeral"}}]`)
	x.Sent(t, "messages", `[{"role":"user","content":[{"type":"text","text":"hi"}]},`+
		`{"role":"assistant","content":[{"type":"thinking","thinking":"","signature":"SIG"},{"type":"redacted_thinking","data":"DATA"},`+
		`{"type":"tool_use","id":"t1","name":"ls","input":{}},{"type":"tool_use","id":"t2","name":"read","input":{"path":"a"}}]},`+
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":"(no output)"},{"type":"tool_result","tool_use_id":"t2","content":"(no output)"},`+
		`{"type":"text","text":"and?","cache_control":{"type":"ephemeral"}}]}]`)
}

func TestAStepOfManyCallsStillFindsTheCache(t *testing.T) {
	req := wiretest.Request(llm.APIAnthropic)
	reply := llm.NewReply(req)
	for _, id := range "abcdefghijkl" {
		reply.Content = append(reply.Content, llm.Block{Type: llm.BlockToolCall, ID: string(id), Name: "ls"})
	}
	wiretest.Answer(req, reply)
	wiretest.Play(t, anthropic.New(), req, rich).Sent(t, "messages.#.content.#.cache_control.type", `[["ephemeral"],[],["ephemeral"]]`)
}

func TestThinkingFitsTheModel(t *testing.T) {
	const adaptive = `{"type":"adaptive","display":"summarized"}`
	all, fromLow := llm.ThinkingLevels, llm.ThinkingLevels[2:]
	for _, c := range []struct {
		levels           []llm.Thinking
		budget           bool
		level            llm.Thinking
		maxTokens        int
		thinking, effort string
	}{
		{levels: all, level: "off", thinking: `{"type":"disabled"}`},
		{levels: fromLow, level: "off", thinking: adaptive, effort: `"low"`},
		{levels: fromLow, level: "max", thinking: adaptive, effort: `"max"`},
		{level: "off"},
		{level: "minimal", thinking: adaptive, effort: `"low"`},
		{budget: true, level: "high", thinking: `{"type":"enabled","budget_tokens":16000}`},
		{budget: true, level: "high", maxTokens: 1500},
	} {
		req := wiretest.Request(llm.APIAnthropic)
		req.Model.Levels, req.Model.ThinkingBudget, req.Thinking, req.MaxTokens = c.levels, c.budget, c.level, c.maxTokens
		x := wiretest.Play(t, anthropic.New(), req, rich)
		x.Sent(t, "thinking", c.thinking)
		x.Sent(t, "output_config.effort", c.effort)
	}
}

func TestEndings(t *testing.T) {
	for end, want := range map[string]string{
		ending("end_turn"): "stop", ending("max_tokens"): "length", ending("refusal"): "refused", ending("novel"): "refused",
		ending("pause_turn"): "transient", ending("model_context_window_exceeded"): "overflow",
		wiretest.Events(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`): "transient",
		wiretest.Events(`{"type":"error","error":{"type":"rate_limit_error","message":"Slow"}}`):       "rate_limit",
	} {
		x := wiretest.Play(t, anthropic.New(), wiretest.Request(llm.APIAnthropic), wiretest.Events(start)+end)
		if x.Outcome() != want || x.Reply.Usage.Input != 100 {
			t.Errorf("%s gave %s and %+v, want %s and the usage", end, x.Outcome(), x.Reply.Usage, want)
		}
	}
	wiretest.Cuts(t, anthropic.New(), llm.APIAnthropic, rich, "message_sto")
}

func FuzzStream(f *testing.F) { wiretest.Fuzz(f, anthropic.New(), llm.APIAnthropic, rich) }

func Benchmark(b *testing.B) {
	wiretest.Bench(b, anthropic.New(), llm.APIAnthropic, func(deltas []string) string {
		const before, after = "event: content_block_delta\n" + `data: {"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"`, "\"}}\n\n"
		return wiretest.Events(start, `{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"t","name":"write"}}`) +
			before + strings.Join(deltas, after+before) + after + ending("tool_use")
	})
}
