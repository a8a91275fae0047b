package script

import (
	"cmp"
	"context"
	"net/http"
	"sync"

	"pcop/internal/llm"
)

// A Client plays the script at the path in each request's Model.ID. It reads a
// file once. The zero value is ready for use.
type Client struct {
	loaders sync.Map // path to func() (*Script, error)
}

// Stream implements [llm.Client].
func (c *Client) Stream(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Message, error) {
	m, err := c.play(ctx, req, emit)
	if m == nil {
		m = llm.NewReply(req)
	}
	if err != nil {
		m.StopReason, m.ErrorMessage = llm.StopError, err.Error()
		if ctx.Err() != nil {
			m.StopReason = llm.StopAborted
		}
	}
	return m, err
}

func (c *Client) play(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Message, error) {
	path := req.Model.ID
	load, _ := c.loaders.LoadOrStore(path, sync.OnceValues(func() (*Script, error) { return Load(path) }))
	s, err := load.(func() (*Script, error))()
	if err != nil {
		return nil, err
	}
	reply, err := s.Next(req)
	if err != nil {
		return nil, err
	}
	if reply.Wait(ctx) != nil {
		return nil, context.Cause(ctx)
	}
	if !reply.Error.Streams() || reply.Status != 0 || reply.Body != "" {
		return nil, reply.err()
	}
	m := reply.Answer(req)
	reply.stream(m, emit)
	if reply.Error == Stall {
		<-ctx.Done()
	}
	switch {
	case ctx.Err() != nil:
		return m, context.Cause(ctx)
	case reply.Error != "":
		return m, reply.err()
	case reply.Stop == StopRefusal:
		return m, &llm.Error{Kind: llm.KindRefused, Message: cmp.Or(reply.Message, "the scripted model refused")}
	}
	return m, nil
}

func (r *Reply) stream(m *llm.Message, emit func(llm.Delta)) {
	emit(llm.Delta{Type: llm.DeltaStart, Usage: &m.Usage})
	for i := range m.Content {
		b := &m.Content[i]
		start := llm.Delta{Type: llm.DeltaTextStart, Index: i, Usage: &m.Usage}
		delta, end := llm.DeltaText, llm.DeltaTextEnd
		if b.Type == llm.BlockThinking {
			start.Type, delta, end = llm.DeltaThinkingStart, llm.DeltaThinking, llm.DeltaThinkingEnd
		}
		if b.Type == llm.BlockToolCall {
			start.Type, delta, end = llm.DeltaToolCallStart, llm.DeltaToolCall, llm.DeltaToolCallEnd
			start.Block = &llm.Block{Type: b.Type, ID: b.ID, Name: b.Name}
		}
		emit(start)
		for chunk := range r.Chunks(Payload(*b)) {
			emit(llm.Delta{Type: delta, Index: i, Text: chunk, Usage: &m.Usage})
		}
		emit(llm.Delta{Type: end, Index: i, Block: b, Usage: &m.Usage})
	}
}

// A meaning is what a failure is to the layers above.
type meaning struct {
	failure Failure
	kind    llm.Kind
	status  int
	message string
}

var meanings = [...]meaning{
	{RateLimit, llm.KindRateLimit, http.StatusTooManyRequests, "too many requests"},
	{Server, llm.KindTransient, http.StatusInternalServerError, "the server failed"},
	{Overloaded, llm.KindTransient, http.StatusServiceUnavailable, "the server is overloaded"},
	{Quota, llm.KindQuota, http.StatusPaymentRequired, "the quota is spent"},
	{Auth, llm.KindAuth, http.StatusUnauthorized, "the key is wrong"},
	{Invalid, llm.KindInvalid, http.StatusBadRequest, "the request is invalid"},
	{NotFound, llm.KindInvalid, http.StatusNotFound, "there is no such model"},
	{Overflow, llm.KindOverflow, http.StatusRequestEntityTooLarge, "the prompt is too long"},
	{Cut, llm.KindTransient, 0, "the reply broke off"},
	{Stall, llm.KindTransient, 0, "the reply stalled"},
	{Midstream, llm.KindTransient, 0, "the server failed in the middle of the reply"},
	{Empty, llm.KindTransient, 0, "the reply is empty"},
}

func explain(f Failure) (meaning, bool) {
	for _, m := range meanings {
		if m.failure == f {
			return m, true
		}
	}
	return meaning{}, false
}

func failureNames() []string {
	var names []string
	for _, m := range meanings {
		names = append(names, string(m.failure))
	}
	return names
}

// Failure returns the reply's Error, or else the one that its Status stands for.
func (r *Reply) Failure() Failure {
	if r.Error != "" || r.Status == 0 {
		return r.Error
	}
	for _, m := range meanings {
		if m.status == r.Status {
			return m.failure
		}
	}
	if r.Status >= http.StatusInternalServerError || r.Status == http.StatusRequestTimeout {
		return Server
	}
	return Invalid
}

func (r *Reply) err() error {
	m, _ := explain(cmp.Or(r.Failure(), Invalid))
	return &llm.Error{
		Kind: m.kind, Status: cmp.Or(r.Status, m.status), RetryAfter: r.Backoff(),
		Message: cmp.Or(r.Message, "scripted error: "+m.message),
	}
}
