// Package wiretest runs a wire format against canned bytes, for the quirks that
// no well-behaved server shows.
package wiretest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
	"pcop/internal/llm/internal/wire"
)

// Transport adapts a function to an [http.RoundTripper].
type Transport func(*http.Request) (*http.Response, error)

// RoundTrip calls f.
func (f Transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// Via returns a format's client with its requests sent to transport.
func Via(client llm.Client, transport Transport) llm.Client {
	c, _ := client.(wire.Client)
	c.Transport = transport
	return c
}

// Response returns a response with the given header names and values.
func Response(status int, body string, header ...string) *http.Response {
	r := &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
	for i := 0; i+1 < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	return r
}

// Events returns a stream with an event for each of data.
func Events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

// Request returns a request of one message to a model that reasons and sees.
// A million tokens cost $1 as input, $10 as output, $0.10 read and $2 written.
func Request(api llm.API) *llm.Request {
	return &llm.Request{
		Model: &llm.Model{
			API: api, Provider: "acme", ID: "m1", BaseURL: "http://model.test", Reasoning: true, Input: []string{"text", "image"},
			ContextWindow: 1_000_000, MaxTokens: 32_000, Price: &llm.Price{Rates: llm.Rates{Input: 1, Output: 10, CacheRead: 0.1, CacheWrite: 2}},
		},
		Messages: []*llm.Message{llm.NewMessage(llm.RoleUser, llm.Text("hi"))},
		Auth:     llm.Auth{Key: "dummy-key-0123456789", Source: "ACME_API_KEY"},
	}
}

// Answer adds reply to the request's history, and a result with content for each of its calls.
func Answer(req *llm.Request, reply *llm.Message, content ...llm.Block) {
	req.Messages = append(req.Messages, reply)
	for _, call := range reply.ToolCalls() {
		req.Messages = append(req.Messages, &llm.Message{Role: llm.RoleToolResult, ToolCallID: call.ID, ToolName: call.Name, Content: content})
	}
}

// An Exchange is what came of one request.
type Exchange struct {
	Request *http.Request
	Body    string
	Reply   *llm.Message
	Err     error
}

// Play sends req and answers it with stream. It fails t if the client breaks the
// contract of [llm.Client] or sends invalid JSON.
func Play(t testing.TB, client llm.Client, req *llm.Request, stream string) Exchange {
	t.Helper()
	var (
		x      Exchange
		deltas []llm.Delta
	)
	client = Via(client, func(r *http.Request) (*http.Response, error) {
		body, err := io.ReadAll(r.Body)
		if x.Request, x.Body = r, string(body); !json.Valid(body) || r.ContentLength != int64(len(body)) {
			t.Errorf("bad request of %d bytes: %s", r.ContentLength, body)
		}
		return Response(http.StatusOK, stream), err
	})
	x.Reply, x.Err = client.Stream(context.Background(), req, func(d llm.Delta) { deltas = append(deltas, d) })
	if x.Reply.Failed() != (x.Err != nil) || x.Reply.StopReason == llm.StopPending || x.Err != nil && llm.KindOf(x.Err) == "" {
		t.Errorf("stop reason %q with error %v", x.Reply.StopReason, x.Err)
	}
	open, ended := map[int]bool{}, 0
	for _, d := range deltas[min(1, len(deltas)):] {
		starts, ends := strings.HasSuffix(string(d.Type), "_start"), strings.HasSuffix(string(d.Type), "_end")
		if starts == open[d.Index] {
			t.Errorf("%s of block %d is out of order", d.Type, d.Index)
		}
		if open[d.Index] = !ends; ends {
			ended++
		}
	}
	if x.Err == nil && ended != len(x.Reply.Content) {
		t.Errorf("%d blocks ended, of %d", ended, len(x.Reply.Content))
	}
	return x
}

// Sent fails t unless the request's body has the JSON want at path. An empty want means absent.
func (x Exchange) Sent(t testing.TB, path, want string) {
	t.Helper()
	if got := gjson.Get(x.Body, path).Raw; got != want {
		t.Errorf("%s:\n got %s\nwant %s", path, got, want)
	}
}

// Stored fails t unless the reply succeeded with the content that a session stores as want.
func (x Exchange) Stored(t testing.TB, want string) {
	t.Helper()
	data, err := x.Reply.MarshalJSON()
	if got := gjson.GetBytes(data, "content").Raw; got != want || err != nil || x.Err != nil {
		t.Errorf("content, with errors %v and %v:\n got %s\nwant %s", x.Err, err, got, want)
	}
}

// Used fails t unless the usage reads as "input/read/written/output $cost".
func (x Exchange) Used(t testing.TB, want string) {
	t.Helper()
	u := x.Reply.Usage
	if got := fmt.Sprintf("%d/%d/%d/%d $%.6f", u.Input, u.CacheRead, u.CacheWrite, u.Output, u.Cost.Total); got != want {
		t.Errorf("usage is %s, want %s", got, want)
	}
}

// Outcome returns the kind of the error, or the stop reason if there was none.
func (x Exchange) Outcome() string {
	if x.Err != nil {
		return string(llm.KindOf(x.Err))
	}
	return string(x.Reply.StopReason)
}

// Fuzz checks that no stream breaks the client's contract, and that whatever it
// makes of one can be stored and sent back.
func Fuzz(f *testing.F, client llm.Client, api llm.API, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		req := Request(api)
		reply := Play(t, client, req, stream).Reply
		if data, err := reply.MarshalJSON(); err != nil || !json.Valid(data) {
			t.Errorf("stored as %s, %v", data, err)
		}
		Answer(req, reply)
		if x := Play(t, client, req, ""); x.Request == nil {
			t.Errorf("the reply cannot be sent back: %v", x.Err)
		}
	})
}

// Cuts fails t unless each start of stream that lacks its end, the first event
// with the text end, is a failure that is tried again.
func Cuts(t *testing.T, client llm.Client, api llm.API, stream, end string) {
	t.Helper()
	for n := range strings.Index(stream, end) + len(end) {
		if got := Play(t, client, Request(api), stream[:n]).Outcome(); got != string(llm.KindTransient) {
			t.Fatalf("outcome %q for a stream cut to %q", got, stream[:n])
		}
	}
}

// Bench measures the two costs that grow: sending a history that reaches 400 KB
// over 50 turns, and reading a call of 100 KB in deltas of 16 characters.
func Bench(b *testing.B, client llm.Client, api llm.API, call func(deltas []string) string) {
	run := func(b *testing.B, req *llm.Request, stream string) *llm.Message {
		reply, err := Via(client, func(r *http.Request) (*http.Response, error) {
			_, err := io.Copy(io.Discard, r.Body)
			return Response(http.StatusOK, stream), err
		}).Stream(b.Context(), req, func(llm.Delta) {})
		if err != nil {
			b.Fatal(err)
		}
		return reply
	}
	b.Run("50 turns", func(b *testing.B) {
		output, stream := llm.Text(strings.Repeat("\tif err := run(\"x\"); err != nil { return err }\n", 175)), call([]string{"{}"})
		for b.Loop() {
			req := Request(api)
			for range 50 {
				Answer(req, run(b, req, stream), output)
			}
		}
	})
	b.Run("100 KB call", func(b *testing.B) {
		deltas := []string{`{\"content\":\"`}
		for range 6400 {
			deltas = append(deltas, `fourteen bytes\\n`)
		}
		stream := call(append(deltas, `\"}`))
		for b.Loop() {
			run(b, Request(api), stream)
		}
	})
}
