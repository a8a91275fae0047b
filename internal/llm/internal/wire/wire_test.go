package wire_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
	"pcop/internal/llm/chat"
	"pcop/internal/llm/internal/wiretest"
	"pcop/internal/llm/relayed"
)

const (
	hello = `{"choices":[{"delta":{"content":"Hello"}}]}`
	stop  = `{"choices":[{"finish_reason":"stop"}]}`
)

func ignore(llm.Delta) {}

// send answers req a byte at a time.
func send(ctx context.Context, req *llm.Request, status int, body string, header ...string) (*llm.Message, *llm.Error) {
	reply, err := wiretest.Via(chat.New(), func(*http.Request) (*http.Response, error) {
		resp := wiretest.Response(status, body, header...)
		resp.Body = io.NopCloser(iotest.OneByteReader(resp.Body))
		return resp, nil
	}).Stream(ctx, req, ignore)
	e, _ := errors.AsType[*llm.Error](err)
	return reply, e
}

func TestErrorsAreJudgedByWhatToDo(t *testing.T) {
	quota := func(violation string) string {
		return `[{"error":{"code":429,"message":"You exceeded your current quota, check your billing","status":"RESOURCE_EXHAUSTED","details":[` +
			`{"@type":"google.rpc.QuotaFailure","violations":[` + violation + `]},{"@type":"google.rpc.RetryInfo","retryDelay":"36s"}]}}]`
	}
	for _, c := range []struct {
		status int
		body   string
		header []string
		kind   llm.Kind
		delay  time.Duration
	}{
		{429, `{"type":"error","error":{"type":"rate_limit_error","message":"prompt is too long for this minute"}}`, []string{"Retry-After", "7"}, llm.KindRateLimit, 7 * time.Second},
		{429, `{"error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}`, nil, llm.KindQuota, 0},
		{429, `{"error":{"type":"insufficient_quota"}}`, nil, llm.KindQuota, 0},
		{429, `{"error":{"code":"project_spend_limit_exceeded"}}`, nil, llm.KindQuota, 0},
		{429, quota(`{"quotaId":"RequestsPerMinute","quotaValue":"10"}`), nil, llm.KindRateLimit, 36 * time.Second},
		{429, quota(`{"quotaId":"RequestsPerMinute"},{"quotaId":"RequestsPerDay"}`), nil, llm.KindQuota, 36 * time.Second},
		{429, quota(`{"quotaId":"RequestsPerMinute","quotaValue":"0"}`), nil, llm.KindQuota, 36 * time.Second},
		{429, ``, []string{"Retry-After", "9", "Retry-After-Ms", "250"}, llm.KindRateLimit, 250 * time.Millisecond},
		{503, `<html>down</html>`, []string{"Retry-After", "Sat, 01 Jan 2000 00:01:00 GMT"}, llm.KindTransient, time.Minute},
		{402, `{"error":{"code":402,"message":"no credit"}}`, nil, llm.KindQuota, 0},
		{402, `{"error":{"code":402,"message":"in flight"}}`, []string{"Retry-After", "1"}, llm.KindRateLimit, time.Second},
		{400, `{"error":{"message":"Your credit balance is too low"}}`, nil, llm.KindQuota, 0},
		{400, `{"error":{"message":"Prompt is too long: 9 tokens"}}`, nil, llm.KindOverflow, 0},
		{400, `{"error":{"message":"The input token count (9) exceeds the maximum"}}`, nil, llm.KindOverflow, 0},
		{400, `{"object":"error","message":"This model's maximum context length is 9"}`, nil, llm.KindOverflow, 0},
		{400, `{"error":{"type":"exceed_context_size_error"}}`, nil, llm.KindOverflow, 0},
		{500, `{"error":"no user query found in messages"}`, nil, llm.KindOverflow, 0},
		{400, `{"error":{"message":"The input (9 tokens) is longer than the model's context length (8 tokens)."}}`, nil, llm.KindOverflow, 0},
		{400, `{"error":"The number of tokens to keep is greater than the context length"}`, nil, llm.KindOverflow, 0},
		{200, wiretest.Events(`{"error":{"code":"server_error"}}`), nil, llm.KindTransient, 0},
		{200, wiretest.Events(`{"error":{"code":"bio_policy"}}`), nil, llm.KindRefused, 0},
		{200, wiretest.Events(`{"error":{"code":"image_too_large"}}`), nil, llm.KindInvalid, 0},
		{413, ``, nil, llm.KindOverflow, 0},
		{400, `{"error":{"message":"x","details":[{"reason":"API_KEY_INVALID"}]}}`, nil, llm.KindAuth, 0},
		{401, `{"error":{"message":"bad key dummy-key-0123456789 \u001b[2J"}}`, nil, llm.KindAuth, 0},
		{403, `{"error":{"metadata":{"reasons":["violence"]}}}`, nil, llm.KindRefused, 0},
		{400, `{"error":{"message":"request req_429_500 is bad"}}`, nil, llm.KindInvalid, 0},
		{404, `{"error":{"message":"no such model"}}`, nil, llm.KindInvalid, 0},
		{307, ``, []string{"Location", "http://elsewhere.test"}, llm.KindInvalid, 0},
		{409, ``, []string{"X-Should-Retry", "true"}, llm.KindTransient, 0},
		{408, ``, nil, llm.KindTransient, 0},
		{529, `{"error":{"type":"overloaded_error"}}`, nil, llm.KindTransient, 0},
		{200, `<html><body>Welcome</body></html>`, nil, llm.KindInvalid, 0},
		{200, `{"choices":[{"message":{"content":"not streamed"}}]}`, nil, llm.KindInvalid, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			req := wiretest.Request(llm.APIChat)
			_, e := send(t.Context(), req, c.status, c.body, c.header...)
			if e.Kind != c.kind || e.RetryAfter != c.delay {
				t.Errorf("%d %s: %s after %v, want %s after %v", c.status, c.body, e.Kind, e.RetryAfter, c.kind, c.delay)
			}
			if !strings.HasPrefix(e.Message, "acme/m1: ") || strings.Contains(e.Message, req.Auth.Key) || strings.Contains(e.Message, "\x1b") || e.Advice == "" {
				t.Errorf("%d %s: message %q, hint %q", c.status, c.body, e.Message, e.Advice)
			}
			if (e.Kind == llm.KindAuth || e.Kind == llm.KindQuota) && !strings.Contains(e.Advice, "ACME_API_KEY") {
				t.Errorf("hint %q does not name the key", e.Advice)
			}
		})
	}
}

func TestAnyLineEndingAndAnySplit(t *testing.T) {
	for _, eol := range []string{"\n", "\r\n", "\r"} {
		stream := ": wait\n\ndata: ping\n\nevent: x\ndata:" + hello + "\n\ndata: " + stop
		if reply, e := send(t.Context(), wiretest.Request(llm.APIChat), 200, strings.ReplaceAll(stream, "\n", eol)); e != nil || reply.Text() != "Hello" {
			t.Errorf("%q: %q, %v", eol, reply.Text(), e)
		}
	}
}

func TestEventSizeLimit(t *testing.T) {
	for size, want := range map[int]string{1 << 20: "stop", 33 << 20: "invalid"} {
		stream := wiretest.Events(strings.Replace(hello, "Hello", strings.Repeat("x", size), 1), stop)
		if got := wiretest.Play(t, chat.New(), wiretest.Request(llm.APIChat), stream).Outcome(); got != want {
			t.Errorf("an event of %d bytes gave %s, want %s", size, got, want)
		}
	}
}

// trickle returns a client whose server sends n deltas, four minutes apart, and then nothing.
func trickle(n int) llm.Client {
	return wiretest.Via(chat.New(), func(r *http.Request) (*http.Response, error) {
		body, w := io.Pipe()
		context.AfterFunc(r.Context(), func() { w.CloseWithError(r.Context().Err()) })
		go func() {
			for range n {
				time.Sleep(4 * time.Minute)
				_, _ = io.WriteString(w, wiretest.Events(hello))
			}
		}()
		return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
	})
}

func TestOnlySilenceTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		reply, err := trickle(3).Stream(t.Context(), wiretest.Request(llm.APIChat), ignore)
		if llm.KindOf(err) != llm.KindTransient || !strings.Contains(err.Error(), "nothing for 5m") || reply.Text() != "HelloHelloHello" || time.Since(start) != 17*time.Minute {
			t.Errorf("after %v: %q, %v", time.Since(start), reply.Text(), err)
		}
	})
}

func TestAbortKeepsWhatArrivedAndGivesTheCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cause := errors.New("enough")
		ctx, cancel := context.WithTimeoutCause(t.Context(), 5*time.Minute, cause)
		defer cancel()
		reply, err := trickle(1).Stream(ctx, wiretest.Request(llm.APIChat), ignore)
		if !errors.Is(err, cause) || reply.StopReason != llm.StopAborted || reply.Text() != "Hello" {
			t.Errorf("%+v, %v", reply, err)
		}
	})
}

func TestRefusedThinkingIsDroppedOnceAndForAll(t *testing.T) {
	var bodies []string
	client := wiretest.Via(chat.New(), func(r *http.Request) (*http.Response, error) {
		body, err := io.ReadAll(r.Body)
		if bodies = append(bodies, string(body)); strings.Contains(string(body), "stale") {
			return wiretest.Response(400, `{"error":{"message":"Invalid signature: bound to a different conversation"}}`), err
		}
		return wiretest.Response(200, wiretest.Events(`{"choices":[{"delta":{"reasoning":"fresh"}}]}`, hello, stop)), err
	})
	req := wiretest.Request(llm.APIChat)
	old := llm.NewReply(req)
	old.Content = []llm.Block{{Type: llm.BlockThinking, Text: "stale", Signature: "reasoning"}, llm.Text("Hi")}
	for reply := old; len(bodies) < 3; {
		req.Messages = append(req.Messages, reply, llm.NewMessage(llm.RoleUser, llm.Text("more")))
		var err error
		if reply, err = client.Stream(t.Context(), req, ignore); err != nil {
			t.Fatal(err)
		}
	}
	if got := gjson.Get(bodies[2], "messages.#.reasoning").Raw; len(bodies) != 3 || got != `["fresh"]` {
		t.Errorf("%d requests, the third with the reasoning %s", len(bodies), got)
	}
}

func TestSilentOverflow(t *testing.T) {
	const cut = `{"choices":[{"finish_reason":"length"}]}`
	for _, c := range []struct {
		provider string
		events   []string
		want     string
	}{
		{"acme", []string{hello, stop, `{"usage":{"prompt_tokens":1000001}}`}, "stop"},
		{"acme", []string{cut}, "overflow"},
		{"acme", []string{cut, `{"usage":{"completion_tokens":9}}`}, "length"},
		{"acme", []string{hello, stop, `{"usage":{"prompt_tokens":4000}}`}, "stop"},
		{"ollama", []string{hello, stop, `{"usage":{"prompt_tokens":4000}}`}, "overflow"},
		{"ollama", []string{hello, stop, `{"usage":{"prompt_tokens":8000}}`}, "stop"},
		{"ollama", []string{hello, stop}, "stop"},
	} {
		req := wiretest.Request(llm.APIChat)
		req.Model.Provider, req.System = c.provider, strings.Repeat("four", 10_000)
		if got := wiretest.Play(t, chat.New(), req, wiretest.Events(c.events...)).Outcome(); got != c.want {
			t.Errorf("%s, %s: %s, want %s", c.provider, c.events, got, c.want)
		}
	}
}

func TestOutputLimitLeavesRoomInTheWindow(t *testing.T) {
	req := wiretest.Request(llm.APIChat)
	req.Model.ContextWindow, req.System = 32_000, strings.Repeat("four", 10_000)
	if limit := gjson.Get(wiretest.Play(t, chat.New(), req, "").Body, "max_tokens").Int(); limit < 10_000 || limit > 20_000 {
		t.Errorf("max_tokens = %d", limit)
	}
}

func TestTapSeesAndChangesTheExchange(t *testing.T) {
	req := wiretest.Request(llm.APIChat)
	var status, events int
	req.Auth.Headers = map[string]string{"authorization": "Custom"}
	req.Tap = llm.Tap{
		Headers:  func(h http.Header) { h.Set("X-Was", h.Get("Authorization")) },
		Body:     func(body json.RawMessage) json.RawMessage { return []byte(`{"was":` + string(body) + `}`) },
		Response: func(s int, _ http.Header) { status = s },
		Event:    func(json.RawMessage) { events++ },
	}
	x := wiretest.Play(t, chat.New(), req, wiretest.Events(hello, stop, "[DONE]"))
	x.Sent(t, "was.model", `"m1"`)
	if x.Request.Header.Get("X-Was") != "Custom" || status != 200 || events != 2 {
		t.Errorf("header %v, status %d, %d events", x.Request.Header, status, events)
	}
}

func TestTurnsShareAConnection(t *testing.T) {
	const turns = 20
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, wiretest.Events(hello, stop, "[DONE]"))
		_ = http.NewResponseController(w).Flush()
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	req := wiretest.Request(llm.APIChat)
	req.Model.BaseURL = server.URL
	for range turns {
		if _, err := chat.New().Stream(t.Context(), req, ignore); err != nil {
			t.Fatal(err)
		}
	}
	// On a loaded machine a stream may end too late for its connection to be kept.
	if n := connections.Load(); n > turns/2 {
		t.Errorf("%d connections for %d turns", n, turns)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, change := range map[string]func(*llm.Request){
		"base URL":   func(r *llm.Request) { r.Model.BaseURL = "model.test:8080" },
		"line break": func(r *llm.Request) { r.Auth.Key = "two\nlines" },
		"compat":     func(r *llm.Request) { r.Model.Compat = []byte(`{"supportsDeveloperRole":"yes"}`) },
	} {
		req := wiretest.Request(llm.APIChat)
		change(req)
		if x := wiretest.Play(t, chat.New(), req, ""); x.Request != nil || !strings.Contains(x.Err.Error(), want) {
			t.Errorf("%s: %v", want, x.Err)
		}
	}
}

func FuzzFailure(f *testing.F) {
	f.Add(uint8(29), `[{"error":{"code":429,"details":[{"violations":[{"quotaId":"PerDay"}]},{"retryDelay":"1e99s"}]}}]`, "NaN")
	f.Fuzz(func(t *testing.T, status uint8, body, retryAfter string) {
		req := wiretest.Request(llm.APIChat)
		_, e := send(t.Context(), req, 400+int(status), body, "Retry-After", retryAfter)
		if e == nil || e.RetryAfter < 0 || e.Advice == "" || strings.Contains(e.Message, "\x1b") || llm.KindOf(relayed.Error(req.Model, body)) == "" {
			t.Errorf("got %+v", e)
		}
	})
}
