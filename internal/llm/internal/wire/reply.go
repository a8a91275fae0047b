package wire

import (
	"crypto/rand"
	"slices"
	"strings"

	"pcop/internal/llm"
)

// A Reply builds an assistant message, and emits a delta for each step.
type Reply struct {
	// Message takes the reply's id and model. Its content is kept in parts until the end.
	Message *llm.Message

	price *llm.Price
	emit  func(llm.Delta)
	parts []*Part
}

// A Part is a block that is being streamed. Its text or arguments are set by
// Append and Replace; a decoder may set the other fields until the reply ends.
type Part struct {
	llm.Block

	reply  *Reply
	index  int
	delta  llm.DeltaType
	end    llm.DeltaType
	buffer strings.Builder
	closed bool
}

func newReply(req *llm.Request, emit func(llm.Delta)) *Reply {
	r := &Reply{Message: llm.NewReply(req), price: req.Model.Price}
	r.emit = func(d llm.Delta) {
		d.Usage = &r.Message.Usage
		emit(d)
	}
	return r
}

// Open starts a block. A tool call gets an id if it has none of its own.
func (r *Reply) Open(b llm.Block) *Part {
	p := &Part{Block: b, reply: r, index: len(r.parts)}
	start := llm.Delta{Index: p.index}
	switch b.Type {
	case llm.BlockToolCall:
		if b.ID == "" || slices.ContainsFunc(r.parts, func(other *Part) bool { return other.ID == b.ID }) {
			p.ID = "call_" + rand.Text()
		}
		start.Type, p.delta, p.end = llm.DeltaToolCallStart, llm.DeltaToolCall, llm.DeltaToolCallEnd
		start.Block = new(p.Block)
	case llm.BlockThinking:
		start.Type, p.delta, p.end = llm.DeltaThinkingStart, llm.DeltaThinking, llm.DeltaThinkingEnd
	default:
		start.Type, p.delta, p.end = llm.DeltaTextStart, llm.DeltaText, llm.DeltaTextEnd
	}
	r.parts = append(r.parts, p)
	r.emit(start)
	return p
}

// Append adds to the block's text or arguments. It does nothing on a nil or closed part.
func (p *Part) Append(s string) {
	if p == nil || p.closed || s == "" {
		return
	}
	p.buffer.WriteString(s)
	p.reply.emit(llm.Delta{Type: p.delta, Index: p.index, Text: s})
}

// String returns what has been appended.
func (p *Part) String() string { return p.buffer.String() }

// Replace makes s the whole of the text or arguments, unless it is empty.
func (p *Part) Replace(s string) {
	if rest, ok := strings.CutPrefix(s, p.String()); ok {
		p.Append(rest)
	} else if s != "" {
		p.buffer.Reset()
		p.buffer.WriteString(s)
	}
}

// Close ends the block. It does nothing on a nil or closed part.
func (p *Part) Close() {
	if p == nil || p.closed {
		return
	}
	p.closed = true
	p.fill()
	p.reply.emit(llm.Delta{Type: p.end, Index: p.index, Block: new(p.Block)})
}

// Closed reports whether the block has ended.
func (p *Part) Closed() bool { return p.closed }

func (p *Part) fill() {
	switch s := p.String(); {
	case p.Type != llm.BlockToolCall:
		p.Text = s
	case strings.TrimSpace(s) == "":
		p.Arguments = []byte("{}")
	default:
		p.Arguments = []byte(s)
	}
}

// SetUsage replaces the reply's usage, and prices it unless it is billed.
func (r *Reply) SetUsage(u llm.Usage) {
	for _, n := range []*int{&u.Input, &u.Output, &u.CacheRead, &u.CacheWrite} {
		*n = max(*n, 0)
	}
	u.TotalTokens = u.Prompt() + u.Output
	if billed := u.Cost.Total; r.price != nil {
		if u.Cost = r.price.Of(u); u.Billed {
			u.Cost.Total = billed
		}
	}
	r.Message.Usage = u
}

// Stop ends a reply that arrived whole, for the reason [llm.StopEnd] or
// [llm.StopLength]. Whether tools are to run is decided by the calls that it
// holds, as servers do not agree on how to say so.
func (r *Reply) Stop(reason llm.StopReason) {
	for _, p := range r.parts {
		p.Close()
		if p.Type == llm.BlockToolCall && reason == llm.StopEnd {
			reason = llm.StopToolUse
		}
	}
	r.Message.StopReason = reason
}

func (r *Reply) stopped() bool { return r.Message.StopReason != llm.StopPending }

// finish returns the message, with all that has arrived.
func (r *Reply) finish() *llm.Message {
	for _, p := range r.parts {
		if !p.closed {
			p.fill()
		}
		r.Message.Content = append(r.Message.Content, p.Block)
	}
	return r.Message
}
