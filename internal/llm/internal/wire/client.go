// Package wire is what the wire formats share: the HTTP exchange, the reading of
// event streams, the building of replies and the judging of errors.
//
// A format is a [Client] with two functions, one that encodes a request and one
// that decodes the events of its reply.
package wire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"pcop/internal/llm"
)

// A Client is an [llm.Client] for one format.
type Client struct {
	// Encode gets a request whose history is [llm.Sendable], whose thinking
	// level is one that the model takes, and whose MaxTokens fits the window.
	Encode func(*llm.Request) (*Post, error)
	// Decode returns the decoder that fills one reply.
	Decode func(*llm.Request, *Reply) Decoder
	// Transport replaces the shared one, if it is set.
	Transport http.RoundTripper
}

// A Post is an encoded request.
type Post struct {
	Path   string // follows the model's base URL
	Header http.Header
	Body   net.Buffers
}

// A Decoder turns events into a [Reply], and calls [Reply.Stop] once that is whole.
type Decoder interface {
	// Event takes the data of one event, and reports whether it was the last.
	Event(data []byte) (last bool, err error)
	// End is called when no more events will come.
	End() error
}

const (
	defaultSilence = 5 * time.Minute
	maxErrorBody   = 64 << 10
)

// transport is shared so that connections are too. It is not an http.Client,
// which would follow a redirect and take the key to another host.
var transport = sync.OnceValue(func() http.RoundTripper {
	// Not http.ProxyFromEnvironment: a library calls that at init, which fixes it before the httpProxy setting is read.
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	return &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 30 * time.Second,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     90 * time.Second,
		DisableCompression:  true,
		ReadBufferSize:      32 << 10,
	}
})

// staleThinking holds the replies whose signatures a provider has refused, so
// that later turns do not offer them again.
var staleThinking notes[struct{}]

// Stream implements [llm.Client].
func (c Client) Stream(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Message, error) {
	reply, err := c.attempt(ctx, req, emit)
	if f, ok := errors.AsType[*failure](err); ok && f.aboutSignature() && markStale(req.Messages) {
		reply, err = c.attempt(ctx, req, emit)
	}
	if err != nil {
		return reply.Fail(ctx, explain(req, err))
	}
	return reply, nil
}

// markStale reports whether it found any signature that was not stale yet.
func markStale(history []*llm.Message) (found bool) {
	for _, m := range history {
		for _, b := range m.Content {
			if _, stale := staleThinking.get(m); b.Signature != "" && !stale {
				staleThinking.set(m, struct{}{})
				found = true
			}
		}
	}
	return found
}

// prepare returns req as Encode wants it.
func prepare(req *llm.Request) *llm.Request {
	ready := *req
	history := make([]*llm.Message, len(req.Messages))
	for i, m := range req.Messages {
		if _, stale := staleThinking.get(m); stale {
			m = m.Clone()
			m.Model = "" // so it is sent as another model's reply would be
		}
		history[i] = m
	}
	ready.Messages = llm.Sendable(history, req.Model)
	ready.Thinking = req.Model.Clamp(req.Thinking)
	ready.MaxTokens = outputLimit(&ready)
	return &ready
}

// outputLimit keeps input and output within the window together, as some
// servers demand. Zero means that no limit is known.
func outputLimit(req *llm.Request) int {
	const least = 1024
	model := req.Model
	limit := cmp.Or(req.MaxTokens, model.MaxTokens)
	if model.MaxTokens > 0 {
		limit = min(limit, model.MaxTokens)
	}
	if model.ContextWindow > 0 {
		// Code and JSON take up to half as many tokens again as the estimate.
		limit = min(limit, max(model.ContextWindow-req.Estimate()*3/2-least/4, least))
	}
	return limit
}

func (c Client) attempt(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Message, error) {
	req = prepare(req)
	reply := newReply(req, emit)
	err := c.exchange(ctx, req, reply)
	message := reply.finish()
	if err == nil {
		err = silentOverflow(req, message)
	}
	return message, err
}

func (c Client) exchange(ctx context.Context, req *llm.Request, reply *Reply) error {
	post, err := c.Encode(req)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	httpReq, err := newHTTPRequest(ctx, req, post)
	if err != nil {
		return err
	}
	watch := newWatchdog(cmp.Or(req.Silence, defaultSilence), cancel)
	defer watch.stop()
	resp, err := cmp.Or(c.Transport, transport()).RoundTrip(httpReq)
	if err != nil {
		return unreachable(httpReq.URL.Host, cmp.Or(context.Cause(ctx), err))
	}
	defer resp.Body.Close()
	if req.Tap.Response != nil {
		req.Tap.Response(resp.StatusCode, resp.Header)
	}
	if resp.StatusCode/100 != 2 {
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status says enough without it
		return parseFailure(resp.StatusCode, resp.Header, string(body))
	}
	reply.emit(llm.Delta{Type: llm.DeltaStart})
	body := &streamBody{ctx: ctx, body: resp.Body, watch: watch}
	return body.decode(c.Decode(req, reply), reply, req.Tap.Event)
}

func newHTTPRequest(ctx context.Context, req *llm.Request, post *Post) (*http.Request, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(req.Model.BaseURL, "/")+post.Path, nil)
	if err != nil || r.URL.Host == "" || r.URL.Scheme != "http" && r.URL.Scheme != "https" {
		return nil, &llm.Error{
			Kind: llm.KindInvalid, Message: "the provider's base URL is not an http or https address",
			Advice: "correct baseUrl in models.json, or the provider's base-URL variable",
		}
	}
	r.Header = post.Header
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("User-Agent", "pcop")
	if password, ok := r.URL.User.Password(); ok && r.Header.Get("Authorization") == "" {
		r.SetBasicAuth(r.URL.User.Username(), password)
	}
	for name, value := range req.Auth.Headers {
		r.Header.Set(name, value)
	}
	if req.Tap.Headers != nil {
		req.Tap.Headers(r.Header)
	}
	for name, values := range r.Header {
		if strings.ContainsAny(strings.Join(values, ""), "\r\n\x00") {
			return nil, &llm.Error{
				Kind: llm.KindAuth, Message: "the " + name + " header holds a line break",
				Advice: "check " + keyName(req) + " and the provider's headers",
			}
		}
	}

	body := post.Body
	if req.Tap.Body != nil {
		if changed := req.Tap.Body(bytes.Join(body, nil)); changed != nil {
			body = net.Buffers{changed}
		}
	}
	for _, piece := range body {
		r.ContentLength += int64(len(piece))
	}
	r.GetBody = func() (io.ReadCloser, error) {
		unread := append(net.Buffers(nil), body...) // reading uses the list up
		return io.NopCloser(&unread), nil
	}
	r.Body, err = r.GetBody()
	return r, err
}

// Key returns a header that carries the request's key under name, after prefix.
// It is empty for a server that needs no key.
func Key(req *llm.Request, name, prefix string) http.Header {
	header := http.Header{}
	if key := strings.TrimSpace(req.Auth.Key); key != "" {
		header.Set(name, prefix+key)
	}
	return header
}
