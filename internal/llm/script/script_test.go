package script_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"pcop/internal/fault"
	"pcop/internal/llm"
	"pcop/internal/llm/script"
	"pcop/internal/testkit/property"
)

// A chat is one conversation with a scripted model.
type chat struct {
	client *script.Client
	req    llm.Request
}

func newChat(t *testing.T, src string) *chat {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s.jsonl")
	if err := os.WriteFile(path, []byte(src), 0o600); err != nil {
		t.Fatal(err)
	}
	return &chat{client: &script.Client{}, req: llm.Request{Model: &llm.Model{ID: path}}}
}

// say adds a user message, a tool result after "=", or nothing, and describes the reply.
func (c *chat) say(ctx context.Context, said string) string {
	if result, ok := strings.CutPrefix(said, "="); ok {
		c.req.Messages = append(c.req.Messages, llm.NewMessage(llm.RoleToolResult, llm.Text(result)))
	} else if said != "" {
		c.req.Messages = append(c.req.Messages, llm.NewMessage(llm.RoleUser, llm.Text(said)))
	}
	m, err := c.client.Stream(ctx, &c.req, func(llm.Delta) {})
	c.req.Messages = append(c.req.Messages, m)
	if err != nil {
		return string(llm.KindOf(err)) + "! " + strings.TrimPrefix(err.Error(), c.req.Model.ID)
	}
	got := []byte(m.Text())
	for _, call := range m.ToolCalls() {
		got = fmt.Appendf(got, "%s %s %s;", call.ID, call.Name, call.Arguments)
	}
	return string(got)
}

func TestChoosesReplies(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		turns  [][2]string
	}{
		"in order, as saved on Windows": {
			"\ufeff# a comment\r\n{\"tool\": \"ls\"}\r\n\r\n{\"calls\": [{\"tool\": \"a\", \"args\": {\"n\": 1}}, {\"tool\": \"b\", \"args\": \"{oops\"}]}\r\n",
			[][2]string{{"go", "call_1 ls {};"}, {"=x", `call_2 a {"n":1};call_3 b {oops;`}, {"=y", `invalid! :4: the script has no reply after this one, for "y"`}},
		},
		"a section keeps its place and its captures": {
			`{"when": "FAIL", "text": "first fix of {{f}}"}
			{"text": "second fix"}
			{"match": "Edit (?P<f>.+)", "tool": "read", "args": {"path": "{{f}}", "keep": "{{input}}"}}
			{"text": "saw {{result}}"}`,
			[][2]string{
				{`Edit a"{{turn}}`, `call_1 read {"path":"a\"{{turn}}","keep":"{{input}}"};`},
				{"=FAIL in a result", "saw FAIL in a result"}, {"FAIL", `first fix of a"{{turn}}`}, {"FAIL", "second fix"},
			},
		},
		"a tool result chooses": {
			`{"text": "opening", "repeat": true}
			{"result": "denied", "match": "rule (\\d+)", "text": "rule {{1}}"}`,
			[][2]string{{"denied by rule 1", "opening"}, {"=denied", "opening"}, {"=denied by rule 7", "rule 7"}},
		},
		"repeat and loop": {
			`{"text": "a{{turn}}", "repeat": 2, "loop": true}
			{"text": "{{prompt}}"}`,
			[][2]string{{"1", "a1"}, {"2", "a2"}, {"echo", "echo"}, {"4", "a4"}},
		},
		"failures pass, unless they come last": {
			`{"error": "rate_limit", "times": 2, "message": "slow"}
			{"status": 502, "message": "gateway"}
			{"text": "ok"}
			{"error": "quota", "message": "spent"}`,
			[][2]string{{"go", "rate_limit! slow"}, {"", "rate_limit! slow"}, {"", "transient! gateway"}, {"", "ok"}, {"more", "quota! spent"}, {"", "quota! spent"}},
		},
		"expect sees only what is new": {
			`{"expect": "one", "text": "ok", "repeat": 2}`,
			[][2]string{{"one", "ok"}, {"two", `invalid! :1: expected "one", but the model was sent "two"`}},
		},
		"no section fits": {
			`{"model": "other", "text": "no"}
			{"system": "summarize", "text": "no"}
			{"model": "s.jsonl", "when": "b", "text": "yes"}`,
			[][2]string{{"a", `invalid! : no section matches "a"`}, {"b", "yes"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			chat := newChat(t, c.script)
			for i, turn := range c.turns {
				if got := chat.say(t.Context(), turn[0]); got != turn[1] {
					t.Fatalf("turn %d: got %s, want %s", i+1, got, turn[1])
				}
			}
		})
	}
}

func TestConversationsAreIndependentAndResume(t *testing.T) {
	first := newChat(t, `{"match": "item (\\d+)", "error": "server", "message": "down"}
		{"text": "began {{1}}"}
		{"text": "ended {{1}}"}`)
	var wg sync.WaitGroup
	for i := range 20 {
		wg.Go(func() {
			c := *first
			got := []string{c.say(t.Context(), fmt.Sprint("item ", i)), c.say(t.Context(), "")}
			c.client = &script.Client{} // another process
			got = append(got, c.say(t.Context(), "go on"))
			if want := []string{"transient! down", fmt.Sprint("began ", i), fmt.Sprint("ended ", i)}; !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
	wg.Wait()
}

func TestBadScripts(t *testing.T) {
	for src, want := range map[string]string{
		"":                              "s: the script has no replies",
		"\n" + `{"txet": "a"}`:          `s:2: unknown key "txet" (did you mean "text"?)`,
		`{"text": "a"`:                  "s:1: not valid JSON",
		`{"text": "a"},`:                "s:1: more follows",
		`["a"]`:                         "s:1: the line is not a JSON object",
		`{"tool": 1}`:                   `s:1: "tool" cannot be a JSON number`,
		`{"args": {}}`:                  `s:1: a call has no "tool"`,
		`{"delay": "1s"}`:               `s:1: the line has no "text"`,
		`{"text": "a", "delay": "5"}`:   `s:1: "delay" is "5"`,
		`{"error": "ratelimit"}`:        `did you mean "rate_limit"?`,
		`{"stop": "x"}`:                 "use one of: length, refusal",
		`{"match": "("}`:                `s:1: "match": error parsing`,
		`{"when": "a"}`:                 "s:1: no reply follows",
		`{"text": "a", "repeat": 0}`:    `s:1: "repeat" is 0`,
		`{"error": "cut", "repeat": 2}`: `takes "times"`,
		"{\"text\":\"a\",\"repeat\":true}\n{\"text\":\"b\"}": "s:2: this line is never reached",
	} {
		_, err := script.Parse("s", src)
		if got := fmt.Sprintf("%v (%s)", err, fault.HintOf(err)); !strings.Contains(got, want) || fault.ReasonOf(err) != fault.Usage {
			t.Errorf("%s: got %s, want %s", src, got, want)
		}
	}
}

func TestDeltasAddUpToTheReply(t *testing.T) {
	c := newChat(t, `{"chunk": 3, "thinking": "{{prompt}}", "text": "{{prompt}}", "tool": "t", "args": {"s": "{{prompt}}"}}`)
	property.Check(t, func(rt *rapid.T) {
		prompt := rapid.StringN(1, 40, -1).Draw(rt, "prompt")
		req := c.req
		req.Messages, req.MaxTokens = []*llm.Message{llm.NewMessage(llm.RoleUser, llm.Text(prompt))}, rapid.IntRange(0, 60).Draw(rt, "limit")
		streamed := map[int]string{}
		m, err := c.client.Stream(t.Context(), &req, func(d llm.Delta) {
			if streamed[d.Index] += d.Text; !utf8.ValidString(d.Text) {
				rt.Fatalf("the delta %q splits a character", d.Text)
			}
		})
		if err != nil || req.MaxTokens > 0 && m.Usage.Output > req.MaxTokens {
			rt.Fatalf("error %v, usage %+v", err, m.Usage)
		}
		for i, b := range m.Content {
			if streamed[i] != script.Payload(b) {
				rt.Fatalf("block %d: streamed %q of %+v", i, streamed[i], b)
			}
		}
		var args struct{ S string }
		if m.StopReason != llm.StopLength && (json.Unmarshal(m.Content[2].Arguments, &args) != nil || args.S != prompt) {
			rt.Fatalf("the arguments are %s", m.Content[2].Arguments)
		}
	})
}

func TestCancellingEndsAWait(t *testing.T) {
	for _, src := range []string{`{"text": "a", "delay": "1h"}`, `{"text": "a", "error": "stall"}`} {
		c := newChat(t, src)
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			start := time.Now()
			m, err := c.client.Stream(ctx, &c.req, func(llm.Delta) {})
			if !errors.Is(err, context.DeadlineExceeded) || m.StopReason != llm.StopAborted || time.Since(start) != time.Second {
				t.Errorf("%s: got %v, %s after %s", src, err, m.StopReason, time.Since(start))
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"match": "(?P<a>.)", "text": "{{a}} {{1}}", "loop": true}` + "\n" + `{"tool": "t", "args": "{", "repeat": 2, "stop": "length"}` + "\n" + `{"error": "cut", "times": 2}`)
	f.Fuzz(func(t *testing.T, src string) {
		if _, err := script.Parse("s.jsonl", src); err != nil && (fault.ReasonOf(err) != fault.Usage || !strings.HasPrefix(err.Error(), "s.jsonl:")) {
			t.Error(err)
		}
	})
}
