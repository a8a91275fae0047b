package modelserver_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"pcop/internal/llm/script"
	ms "pcop/internal/testkit/modelserver"
)

// A shape is the least that a format needs: its path, its body around the turns, and a user turn.
type shape struct{ path, body, user string }

var shapes = map[ms.Format]shape{
	ms.Anthropic: {"/v1/messages", `{"model":"claude-sonnet-5-6","max_tokens":9999,"stream":true,"cache_control":{},"messages":[%s]}`, `{"role":"user","content":%q}`},
	ms.Gemini:    {"/v1beta/models/gemini-3.8-flash:streamGenerateContent?alt=sse", `{"contents":[%s]}`, `{"role":"user","parts":[{"text":%q}]}`},
	ms.Responses: {"/v1/responses", `{"model":"m","stream":true,"input":[%s]}`, `{"role":"user","content":%q}`},
	ms.Chat: {
		"/deepseek/chat/completions",
		`{"model":"m","stream":true,"stream_options":{"include_usage":true},"tools":[{"function":{"name":"t"}}],"messages":[%s]}`,
		`{"role":"user","content":%q}`,
	},
}

type response struct {
	status int
	header http.Header
	body   string
	err    error
}

// post sends a user's prompt and the turns that follow it.
func post(t *testing.T, s *ms.Server, f ms.Format, key, prompt string, turns ...string) response {
	t.Helper()
	sh := shapes[f]
	body := fmt.Sprintf(sh.body, strings.Join(append([]string{fmt.Sprintf(sh.user, prompt)}, turns...), ","))
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+sh.path, strings.NewReader(body))
	if err != nil {
		return response{err: err}
	}
	req.Header = http.Header{"Authorization": {"Bearer " + key}, "X-Goog-Api-Key": {key}, "Anthropic-Version": {"2023-06-01"}}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return response{err: err}
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return response{resp.StatusCode, resp.Header, string(data), err}
}

func TestRejectsWhatTheVendorWould(t *testing.T) {
	const (
		use     = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"t","input":{}}]}`
		result  = `{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"x"}]}`
		more    = `{"role":"user","content":"more"}`
		answer  = `{"role":"user","parts":[{"functionResponse":{"name":"t","response":{"output":"x"}}}]}`
		output  = `{"type":"function_call_output","call_id":"a","output":"x"}`
		chatUse = `"tool_calls":[{"id":"a","function":{"name":"t","arguments":"{}"}}]}`
		tool    = `{"role":"tool","tool_call_id":"a","content":"x"}`
	)
	s := ms.Play(t, `{"text": "ok", "repeat": true}`)
	for _, c := range []struct {
		format ms.Format
		want   string // "" if the request is good
		turns  []string
	}{
		{ms.Anthropic, "", []string{use, result}},
		{ms.Anthropic, "has no result", []string{use, more}},
		{ms.Anthropic, "has no call", []string{result}},
		{ms.Anthropic, "must be unique", []string{use, result, use, result}},
		{ms.Anthropic, "prefill", []string{`{"role":"assistant","content":"hi"}`}},
		{ms.Anthropic, "non-whitespace", []string{`{"role":"assistant","content":[{"type":"text","text":" "}]}`, more}},
		{ms.Anthropic, "non-empty", []string{`{"role":"assistant","content":[]}`, more}},
		{ms.Anthropic, "Invalid `signature`", []string{`{"role":"assistant","content":[{"type":"thinking","thinking":"hm"}]}`, more}},
		{ms.Gemini, "", []string{`{"role":"model","parts":[{"functionCall":{"name":"t"},"thoughtSignature":"skip_thought_signature_validator"}]}`, answer}},
		{ms.Gemini, "thought_signature", []string{`{"role":"model","parts":[{"functionCall":{"name":"t"}}]}`, answer}},
		{ms.Gemini, "follow its function call", []string{answer}},
		{ms.Gemini, "oneof", []string{`{"role":"user","parts":[{"text":""}]}`}},
		{ms.Responses, "", []string{`{"type":"function_call","call_id":"a","name":"t","arguments":"{}"}`, output}},
		{ms.Responses, "required 'reasoning' item", []string{`{"type":"function_call","id":"fc_1_1_r","call_id":"a","name":"t","arguments":"{}"}`, output}},
		{ms.Responses, "encrypted content", []string{`{"type":"reasoning","id":"rs_1","summary":[]}`, more}},
		{ms.Responses, "has no call", []string{output}},
		{ms.Chat, "", []string{`{"role":"assistant","reasoning_content":"",` + chatUse, tool}},
		{ms.Chat, "reasoning_content", []string{`{"role":"assistant",` + chatUse, tool}},
		{ms.Chat, "has no call", []string{tool}},
		{ms.Chat, "not a JSON object", []string{"{"}},
	} {
		got := post(t, s, c.format, ms.Key, "hi", c.turns...)
		if (got.status == http.StatusOK) != (c.want == "") || !strings.Contains(got.body, c.want) {
			t.Errorf("%s %s: got %d %s, want %q", c.format, c.turns, got.status, got.body, c.want)
		}
	}
}

func TestSignaturesAreBoundToTheirPrefix(t *testing.T) {
	s := ms.Play(t, `{"thinking": "hm", "text": "ok", "repeat": true}`)
	_, rest, _ := strings.Cut(post(t, s, ms.Anthropic, ms.Key, "hi").body, `"signature_delta",`)
	signature, _, _ := strings.Cut(rest, "}")
	turns := []string{`{"role":"assistant","content":[{"type":"thinking","thinking":"hm",` + signature + `}]}`, `{"role":"user","content":"more"}`}
	if got := post(t, s, ms.Anthropic, ms.Key, "hi", turns...); got.status != http.StatusOK {
		t.Errorf("the same prefix: %s", got.body)
	}
	if got := post(t, s, ms.Anthropic, ms.Key, "changed", turns...); !strings.Contains(got.body, "bound to a different conversation") {
		t.Errorf("another prefix: %s", got.body)
	}
}

func TestEveryFormat(t *testing.T) {
	closing := map[ms.Format]string{ms.Anthropic: "message_stop", ms.Gemini: "finishReason", ms.Responses: "response.completed", ms.Chat: "[DONE]"}
	quota := map[ms.Format]string{ms.Anthropic: "enforced_spend_limit_reached", ms.Gemini: "PerDay", ms.Responses: "insufficient_quota", ms.Chat: "Insufficient Balance"}
	cutOff := map[ms.Format]string{ms.Anthropic: `"max_tokens"`, ms.Gemini: "MAX_TOKENS", ms.Responses: "response.incomplete", ms.Chat: `"length"`}
	for _, f := range ms.Formats {
		t.Run(string(f), func(t *testing.T) {
			s := ms.Start(t, ms.Options{Window: 5000, Script: ms.Script(t,
				`{"chunk": 2, "thinking": "100%", "text": "é\n%d", "calls": [{"tool": "a"}, {"tool": "b", "args": {"x": "%s"}}]}`,
				`{"when": "cut", "error": "cut", "text": "half"}`, `{"when": "midstream", "error": "midstream"}`,
				`{"when": "quota", "error": "quota"}`, `{"when": "length", "tool": "a", "args": {"x": 1}, "stop": "length"}`,
				`{"when": "limit", "error": "rate_limit", "retry_after": "2s"}`)})
			ask := func(prompt string) response { return post(t, s, f, ms.Key, prompt) }

			good := ask("hi")
			for line := range strings.Lines(good.body) {
				if data, ok := strings.CutPrefix(line, "data: {"); ok && (!gjson.Valid("{"+data) || strings.Contains(data, "%!")) {
					t.Errorf("a bad event: %s", line)
				}
			}
			cut, midstream, limit := ask("cut"), ask("midstream"), ask("limit")
			for name, ok := range map[string]bool{
				"a good reply closes":       strings.Contains(good.body, closing[f]) && good.err == nil,
				"a cut reply does not":      strings.Contains(cut.body, "half") && !strings.Contains(cut.body, closing[f]) && cut.err != nil,
				"an error comes midstream":  midstream.status == 200 && strings.Contains(midstream.body, `"error":{`) && !strings.Contains(midstream.body, closing[f]),
				"a rate limit has a delay":  limit.status == 429 && (limit.header.Get("Retry-After") == "2" || strings.Contains(limit.body, `"retryDelay":"2s"`)),
				"spent quota is told apart": strings.Contains(ask("quota").body, quota[f]) && !strings.Contains(limit.body, quota[f]),
				"a call is cut off":         strings.Contains(ask("length").body, cutOff[f]),
				"a wrong key is refused":    post(t, s, f, "wrong", "hi").status >= 400,
				"a long prompt overflows":   ask(strings.Repeat("word ", 5000)).status == 400,
			} {
				if !ok {
					t.Error("not so:", name)
				}
			}

			long := strings.Repeat("word ", 2000)
			ask(long)
			ask(long)
			all := s.Requests()
			if first, second := all[len(all)-2].Usage, all[len(all)-1].Usage; first.CacheRead != 0 || second.CacheRead != first.Prompt() {
				t.Errorf("a prompt sent twice used %+v, then %+v", first, second)
			}
		})
	}
}

func TestThrottlesBeyondTheCap(t *testing.T) {
	release := make(chan struct{})
	s := ms.Start(t, ms.Options{MaxConcurrent: 1, Discard: true, Reply: func(*ms.Request) script.Reply {
		<-release
		return script.Reply{Text: "ok"}
	}})
	first := make(chan int)
	go func() { first <- post(t, s, ms.Chat, ms.Key, "hi").status }()
	if err := s.Wait(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	second := post(t, s, ms.Chat, ms.Key, "hi").status
	close(release)
	if got := fmt.Sprint(<-first, second, post(t, s, ms.Chat, ms.Key, "hi").status); got != "200 429 200" {
		t.Errorf("the statuses are %s", got)
	}
	if got := s.Totals(); got.Requests != 3 || got.Answered != 2 || got.Throttled != 1 || got.Peak != 1 || len(s.Requests()) != 0 {
		t.Errorf("the totals are %+v, with %d requests kept", got, len(s.Requests()))
	}
}
