package script

import (
	"context"
	"encoding/json"
	"iter"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"pcop/internal/llm"
)

// A Reply is what a scripted model does with one request.
type Reply struct {
	Thinking string
	Text     string
	Calls    []Call
	Stop     Stop
	Usage    *llm.Usage    // nil to estimate it from the sizes
	Delay    time.Duration // before the first byte
	Chunk    int           // bytes in a delta; 0 for the default

	Error      Failure
	Message    string        // replaces the usual words of the error
	RetryAfter time.Duration // 0 for a token delay, negative for none

	// For a model that is played over HTTP, these replace parts of the response.
	Status  int
	Headers map[string]string
	Body    string
}

// A Call is a tool call. Args need not be valid JSON.
type Call struct {
	Tool string
	Args string
}

// NewCall returns a call whose arguments are args as JSON.
func NewCall(tool string, args map[string]any) Call {
	data, err := json.Marshal(args)
	if err != nil {
		panic("script: arguments are not JSON: " + err.Error())
	}
	return Call{Tool: tool, Args: string(data)}
}

// Stop is how a reply ends. The zero value is a normal end.
type Stop string

// The abnormal ends.
const (
	StopLength  Stop = "length" // the output limit cuts the last block short
	StopRefusal Stop = "refusal"
)

// A Failure is a way for a request to go wrong.
type Failure string

// The failures that come before any content.
const (
	RateLimit  Failure = "rate_limit"
	Overloaded Failure = "overloaded"
	Server     Failure = "server"
	Quota      Failure = "quota"
	Auth       Failure = "auth"
	Overflow   Failure = "overflow"
	NotFound   Failure = "not_found"
	Invalid    Failure = "invalid"
)

// The failures of a reply that has begun. Its content is sent first.
const (
	Cut       Failure = "cut"       // the connection closes
	Stall     Failure = "stall"     // nothing more comes until the client gives up
	Midstream Failure = "midstream" // the provider reports an outage
	Empty     Failure = "empty"     // a normal end, with no text and no call
)

// Streams reports whether a reply that fails in this way begins like a good one.
func (f Failure) Streams() bool {
	return f == "" || f == Cut || f == Stall || f == Midstream || f == Empty
}

const (
	defaultChunk = 64
	tokenDelay   = 10 * time.Millisecond
)

// Backoff returns the delay that a failed reply asks for, or 0 for none.
func (r *Reply) Backoff() time.Duration {
	if f := r.Failure(); r.RetryAfter == 0 && (f == RateLimit || f == Overloaded || f == Server) {
		return tokenDelay
	}
	return max(r.RetryAfter, 0)
}

// Wait waits for the reply's delay, or until ctx ends.
func (r *Reply) Wait(ctx context.Context) error {
	if r.Delay > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(r.Delay):
		}
	}
	return ctx.Err()
}

// Chunks splits s into the reply's deltas, between characters.
func (r *Reply) Chunks(s string) iter.Seq[string] {
	size := r.Chunk
	if size <= 0 {
		size = defaultChunk
	}
	return func(yield func(string) bool) {
		for rest := s; rest != ""; {
			end := boundary(rest, size)
			if !yield(rest[:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// boundary returns the first offset at or after n where s may be split.
func boundary(s string, n int) int {
	for n < len(s) && !utf8.RuneStart(s[n]) {
		n++
	}
	return min(n, len(s))
}

// Answer returns the reply as the message that answers req. Like a real model
// it stops at the request's output limit, and gives its calls new ids.
func (r *Reply) Answer(req *llm.Request) *llm.Message {
	m := llm.NewReply(req)
	m.Content, m.StopReason = r.blocks(lastCall(req.Messages)), llm.StopEnd
	if len(r.Calls) > 0 {
		m.StopReason = llm.StopToolUse
	}
	size := 0
	for _, b := range m.Content {
		size += len(Payload(b))
	}
	switch tokens := llm.EstimateText(size); {
	case req.MaxTokens > 0 && tokens > req.MaxTokens:
		size = size * req.MaxTokens / tokens
		m.Content, m.StopReason = cut(m.Content, size), llm.StopLength
	case r.Stop == StopLength:
		m.StopReason = llm.StopLength
		if n := len(m.Content); len(r.Calls) > 0 {
			size -= (len(Payload(m.Content[n-1])) + 1) / 2
			m.Content = cut(m.Content, size)
		}
	}
	if r.Usage != nil {
		m.Usage = *r.Usage
	} else {
		m.Usage = llm.Usage{Input: req.Estimate(), Output: llm.EstimateText(size)}
		m.Usage.Reasoning = min(llm.EstimateText(len(r.Thinking)), m.Usage.Output)
	}
	m.Usage.TotalTokens = m.Usage.Prompt() + m.Usage.Output
	return m
}

func (r *Reply) blocks(lastCall int) []llm.Block {
	var blocks []llm.Block
	if r.Thinking != "" {
		blocks = append(blocks, llm.Block{Type: llm.BlockThinking, Text: r.Thinking})
	}
	if r.Text != "" {
		blocks = append(blocks, llm.Text(r.Text))
	}
	for i, c := range r.Calls {
		id := "call_" + strconv.Itoa(lastCall+i+1)
		blocks = append(blocks, llm.Block{Type: llm.BlockToolCall, ID: id, Name: c.Tool, Arguments: []byte(c.Args)})
	}
	return blocks
}

// lastCall returns the highest number among the ids that a script has given out.
func lastCall(messages []*llm.Message) int {
	last := 0
	for _, m := range messages {
		for _, b := range m.Content {
			if n, ok := strings.CutPrefix(b.ID, "call_"); ok {
				number, _ := strconv.Atoi(n) // another model's id counts as 0
				last = max(last, number)
			}
		}
	}
	return last
}

// Payload returns the part of a block that is streamed in deltas.
func Payload(b llm.Block) string {
	if b.Type == llm.BlockToolCall {
		return string(b.Arguments)
	}
	return b.Text
}

// cut keeps the first size bytes of the blocks' payloads.
func cut(blocks []llm.Block, size int) []llm.Block {
	for i, b := range blocks {
		s := Payload(b)
		if len(s) < size {
			size -= len(s)
			continue
		}
		if s = s[:boundary(s, size)]; b.Type == llm.BlockToolCall {
			blocks[i].Arguments = []byte(s)
		} else {
			blocks[i].Text = s
		}
		return blocks[:i+1]
	}
	return blocks
}
