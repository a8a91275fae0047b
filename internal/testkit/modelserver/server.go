// Package modelserver is a model provider on loopback, for tests and benchmarks.
//
// A [Server] speaks all four wire formats, each at its vendor's path, and
// refuses what that vendor would. Replies and faults come from a script (see
// package script) or from a function:
//
//	s := modelserver.Play(t, `{"error": "rate_limit"}`, `{"text": "Hello."}`)
//	cmd.Env = append(cmd.Env, s.Env(modelserver.Anthropic)...)
//
// It shares no code with pcop's own encoders, so that each checks the other.
package modelserver

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
	"pcop/internal/llm/script"
)

// Key is the only API key that a Server takes.
const Key = "sk-test-0123456789abcdefghij"

// Options configure a [Server]. One of Script and Reply is required.
type Options struct {
	Script *script.Script
	// Reply is called for each valid request, from many goroutines. It may block.
	Reply func(*Request) script.Reply

	// Models lists the models that exist. If it is empty, all do but those
	// with "no-such" in their id.
	Models []string
	// Window is the longest prompt in tokens. Zero means no limit.
	Window int
	// MaxConcurrent requests are served at a time; the rest get a 429. Zero means no limit.
	MaxConcurrent int
	// Delay and Chunk apply to the replies that set none.
	Delay time.Duration
	Chunk int
	// Pause, if set, sends each event by itself and then waits that long, as a real model would.
	Pause time.Duration
	// Keyless serves requests with no key, as local servers do.
	Keyless bool
	// Discard keeps only the totals, not the requests.
	Discard bool
}

// A Request is one call to the model.
type Request struct {
	// Request holds the model's id, the system prompt, tools, messages and
	// output limit, decoded from whichever format.
	llm.Request
	Format Format
	Path   string
	Header http.Header
	Body   []byte

	Status   int       // of the response; 0 until that has begun
	Rejected string    // why the server refused it, unless that was scripted
	Usage    llm.Usage // as reported in the response

	json     gjson.Result
	prefixes []prefix
}

// JSON returns the value at a gjson path in the body.
func (r *Request) JSON(path string) gjson.Result { return r.json.Get(path) }

// Last returns the newest user message or tool result. Pi and Claude Code may
// put system messages after it.
func (r *Request) Last() *llm.Message {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role != llm.RoleSystem {
			return m
		}
	}
	return nil
}

// Totals sum up what a Server has seen.
type Totals struct {
	Requests  int       `json:"requests"`
	Answered  int       `json:"answered"`  // with a whole reply
	Rejected  int       `json:"rejected"`  // as invalid, or for want of a scripted reply
	Throttled int       `json:"throttled"` // by MaxConcurrent
	Peak      int       `json:"peak"`      // the most requests served at once
	Bytes     int       `json:"bytes"`     // in request bodies
	Usage     llm.Usage `json:"usage"`     // as reported; its cost is not filled in
}

// A Server is a running model provider. It is safe for concurrent use.
type Server struct {
	URL string // "http://127.0.0.1:PORT"

	opts Options
	http *httptest.Server

	mu       sync.Mutex
	requests []*Request
	totals   Totals
	active   int
	cached   map[uint64]bool
	arrival  chan struct{} // closed, and replaced, when a request arrives
}

// New starts a server. The caller closes it.
func New(opts Options) *Server {
	s := &Server{opts: opts, cached: map[uint64]bool{}, arrival: make(chan struct{})}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.endpoint(Anthropic, anthropic{}))
	mux.Handle("POST /v1beta/models/{call}", s.endpoint(Gemini, gemini{}))
	mux.Handle("POST /v1/responses", s.endpoint(Responses, responses{}))
	mux.Handle("POST /v1/chat/completions", s.endpoint(Chat, chat{}))
	mux.Handle("POST /deepseek/chat/completions", s.endpoint(Chat, chat{deepseek: true}))
	mux.HandleFunc("POST /v1/messages/count_tokens", countTokens)
	s.routeOllama(mux)
	s.http = httptest.NewServer(mux)
	s.URL = s.http.URL
	return s
}

// Start starts a server that closes when the test ends. A test that fails
// logs why requests were rejected.
func Start(tb testing.TB, opts Options) *Server {
	tb.Helper()
	s := New(opts)
	tb.Cleanup(func() {
		s.Close()
		if rejections := s.Rejections(); tb.Failed() && rejections != "" {
			tb.Log(rejections)
		}
	})
	return s
}

// Play starts a server, as [Start] does, on a script given line by line.
func Play(tb testing.TB, lines ...string) *Server {
	tb.Helper()
	return Start(tb, Options{Script: Script(tb, lines...)})
}

// Script parses a script given line by line.
func Script(tb testing.TB, lines ...string) *script.Script {
	tb.Helper()
	s, err := script.Parse("script", strings.Join(lines, "\n"))
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

// Close stops the server, ending any stalled reply.
func (s *Server) Close() {
	_ = s.http.Config.Close()
	s.http.Close()
}

// Requests returns copies of the requests so far, in order of arrival.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]Request, len(s.requests))
	for i, r := range s.requests {
		all[i] = *r
	}
	return all
}

// Totals returns the totals so far.
func (s *Server) Totals() Totals {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.totals
}

// Rejections returns a line for each request that was rejected.
func (s *Server) Rejections() string {
	var lines []string
	for _, r := range s.Requests() {
		if r.Rejected != "" {
			lines = append(lines, "the model server rejected a request: "+r.Rejected)
		}
	}
	return strings.Join(lines, "\n")
}

// Wait returns once n requests have arrived in all, or ctx has ended.
func (s *Server) Wait(ctx context.Context, n int) error {
	for {
		s.mu.Lock()
		seen, arrival := s.totals.Requests, s.arrival
		s.mu.Unlock()
		if seen >= n {
			return nil
		}
		select {
		case <-arrival:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// A dialect is one vendor's side of a wire format.
type dialect interface {
	key(http.Header) string
	// decode fills in r.Request. Its error is a 400.
	decode(r *Request, h *http.Request) error
	// check returns the 400 for a request that decodes but breaks a rule.
	check(r *Request) error
	// failure returns the vendor's status and body for a failed request.
	failure(r *Request, reply *script.Reply, window int) (int, string)
	// stream writes the reply, up to its closing events if the reply breaks off.
	stream(out *stream)
}

func (s *Server) endpoint(format Format, d dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, h *http.Request) {
		body, err := io.ReadAll(h.Body)
		if err != nil {
			return // the client has gone
		}
		r := &Request{Format: format, Path: h.URL.RequestURI(), Header: h.Header, Body: body, json: gjson.ParseBytes(body)}
		r.Model = &llm.Model{ID: r.JSON("model").Str, API: format.API()}
		reply, rejected := s.screen(d, r, h)
		admitted := s.arrive(r, rejected)
		switch {
		case admitted:
			reply, rejected = s.choose(r)
			err = reply.Wait(h.Context())
			s.locked(func() { s.active-- }) // before the reply, so that the client's next request finds room
			if err != nil {
				return
			}
		case !rejected:
			reply = script.Reply{Error: script.RateLimit}
		}
		s.respond(h.Context(), w, d, r, &reply, rejected)
	}
}

// screen decodes a request, and returns the refusal if the vendor would not serve it.
func (s *Server) screen(d dialect, r *Request, h *http.Request) (script.Reply, bool) {
	err := errNotJSON
	if gjson.Valid(r.json.Raw) && r.json.IsObject() {
		if err = d.decode(r, h); err == nil {
			r.prefixes = prefixes(&r.Request)
			err = d.check(r)
		}
	}
	id := r.Model.ID
	switch {
	case d.key(r.Header) != Key && !s.opts.Keyless:
		return script.Reply{Error: script.Auth}, true
	case err != nil:
		return script.Reply{Error: script.Invalid, Message: err.Error()}, true
	case !s.knows(id):
		return script.Reply{Error: script.NotFound}, true
	case s.opts.Window > 0 && r.Estimate() > s.opts.Window:
		return script.Reply{Error: script.Overflow}, true
	}
	return script.Reply{}, false
}

func (s *Server) knows(model string) bool {
	if len(s.opts.Models) > 0 {
		return slices.Contains(s.opts.Models, model)
	}
	return model != "" && !strings.Contains(model, "no-such")
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// arrive records a request and reports whether it took one of the places.
func (s *Server) arrive(r *Request, rejected bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.opts.Discard {
		s.requests = append(s.requests, r)
	}
	s.totals.Requests++
	s.totals.Bytes += len(r.Body)
	close(s.arrival)
	s.arrival = make(chan struct{})
	if rejected {
		return false
	}
	if s.opts.MaxConcurrent > 0 && s.active >= s.opts.MaxConcurrent {
		s.totals.Throttled++
		return false
	}
	s.active++
	s.totals.Peak = max(s.totals.Peak, s.active)
	return true
}

func (s *Server) choose(r *Request) (reply script.Reply, rejected bool) {
	var err error
	if s.opts.Reply != nil {
		reply = s.opts.Reply(r)
	} else if reply, err = s.opts.Script.Next(&r.Request); err != nil {
		return script.Reply{Error: script.Invalid, Message: err.Error()}, true
	}
	reply.Delay, reply.Chunk = cmp.Or(reply.Delay, s.opts.Delay), cmp.Or(reply.Chunk, s.opts.Chunk)
	return reply, false
}
