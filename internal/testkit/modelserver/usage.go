package modelserver

import (
	"bytes"
	"fmt"
	"hash/crc64"
	"net/http"

	"pcop/internal/llm"
)

// minCached is the shortest prefix, in tokens, that is cached.
const minCached = 1024

// A prefix is the start of a prompt: the system prompt, the tools and some messages.
type prefix struct {
	hash   uint64
	tokens int
}

// prefixes returns the prompt's prefix before each message, and then the whole.
// Thinking is left out of the hashes, as a client may drop it.
func prefixes(req *llm.Request) []prefix {
	h := crc64.New(crc64.MakeTable(crc64.ECMA))
	add := func(parts ...string) {
		for _, part := range parts {
			h.Write([]byte(part))
			h.Write([]byte{0})
		}
	}
	add(req.System)
	for _, t := range req.Tools {
		add(t.Name, t.Description, string(t.Parameters))
	}
	tokens := (&llm.Request{System: req.System, Tools: req.Tools}).Estimate()
	all := []prefix{{h.Sum64(), tokens}}
	for _, m := range req.Messages {
		add(string(m.Role))
		for _, b := range m.Content {
			if b.Type != llm.BlockThinking {
				add(b.Text, b.Name, string(b.Arguments))
			}
		}
		tokens += m.Estimate()
		all = append(all, prefix{h.Sum64(), tokens})
	}
	return all
}

// signature returns the signature of content that follows the request's first n messages.
func (r *Request) signature(content string, n int) string {
	return fmt.Sprintf("%s%016x", signed(content), r.prefixes[n].hash) // also valid base64
}

// signed returns the part of a signature that depends only on what is signed.
func signed(content string) string {
	return fmt.Sprintf("%016x", crc64.Checksum([]byte("signed:"+content), crc64.MakeTable(crc64.ECMA)))
}

// account settles the reply's usage and adds it to the totals.
func (s *Server) account(out *stream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, u := out.req, &out.message.Usage
	if out.reply.Usage == nil {
		s.cache(r, u)
	}
	if r.Format == Gemini || r.Format == Chat {
		u.Input, u.CacheWrite = u.Input+u.CacheWrite, 0 // they do not report writes
	}
	r.Status = http.StatusOK
	switch {
	case !out.broken():
		r.Usage = *u
		s.totals.Answered++
	case r.Format == Anthropic: // the only one to report input at the start
		r.Usage = llm.Usage{Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: 1, TotalTokens: u.Prompt() + 1}
	}
	s.totals.Usage.Add(r.Usage)
}

// cache splits the input into the longest prefix that the model has seen, and the rest.
func (s *Server) cache(r *Request, u *llm.Usage) {
	if r.Format == Anthropic && !bytes.Contains(r.Body, []byte(`"cache_control"`)) {
		return
	}
	model := crc64.Checksum([]byte(r.Model.ID), crc64.MakeTable(crc64.ECMA))
	for _, p := range r.prefixes {
		if s.cached[p.hash^model] {
			u.CacheRead = p.tokens
		}
	}
	u.Input -= u.CacheRead
	for _, p := range []prefix{r.prefixes[0], r.prefixes[len(r.Messages)]} {
		if p.tokens >= minCached {
			s.cached[p.hash^model] = true
			u.CacheWrite, u.Input = u.CacheWrite+u.Input, 0
		}
	}
}
