package pi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"pcop/internal/fault"
	"pcop/internal/job/engine"
	"pcop/internal/ledger"
	"pcop/internal/llm"
)

// A request is one that Pi is about to send.
type request struct {
	Model    *llm.Model     `json:"model"`
	System   string         `json:"system"`
	Tools    []llm.ToolSpec `json:"tools"`
	Messages []*llm.Message `json:"messages"`
	Summary  bool           `json:"summary"`
}

type leave struct {
	MaxTokens int `json:"maxTokens"` // set if the budget allows less than the model's own limit
}

// request answers once the provider's rate limit and the budget have room. It
// passes the request through both as pcop's own are; only the sending is left to Pi.
func (r *run) request(ctx context.Context, q request) (leave, error) {
	if err := r.count(q); err != nil {
		return leave{}, r.fail(err)
	}
	project, granted := r.engine.project, make(chan leave, 1)
	var failure error // of the reply, which is Pi's to retry
	meter := &ledger.Meter{
		Account: project.Account, Price: project.Catalog.PriceOf, Warn: func(err error) { project.Warn(err.Error()) },
		Next: llm.ClientFunc(func(_ context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Message, error) {
			replies := r.expectReply(q.Summary)
			r.task.Monitor.Doing("thinking")
			granted <- leave{req.MaxTokens}
			reply := <-replies
			switch {
			case reply.StopReason == llm.StopAborted:
				emit(llm.Delta{}) // the provider may have begun, so the meter must charge an estimate
			case reply.StopReason == llm.StopLength && q.Summary: // Pi drops it, and does not say what it used
				reply.Usage.Output = cmp.Or(req.MaxTokens, req.Model.MaxTokens)
			}
			if reply.Failed() {
				failure = r.failure(reply)
			}
			return reply, failure
		}),
	}
	r.metering.Go(func() {
		reply, err := r.engine.limit.send(r.ctx, meter, &llm.Request{Model: r.modelOf(q), System: q.System, Tools: q.Tools, Messages: q.Messages}, r.task.Monitor)
		r.task.Monitor.Used(reply.Usage)
		if failure == nil || llm.KindOf(failure) == llm.KindQuota { // which Pi would take for a rate limit
			_ = r.fail(err)
		}
	})
	select {
	case l := <-granted:
		return l, nil
	case <-ctx.Done():
		return leave{}, context.Cause(ctx)
	}
}

func (r *run) count(q request) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.turns++; r.turns > engine.MaxTurns {
		return fault.New(fault.MaxTurns, "the model was still at work after %d turns", engine.MaxTurns)
	} else if q.Model == nil {
		return hello{}.check()
	}
	return nil
}

// modelOf returns the model of a request, which an extension may have switched.
func (r *run) modelOf(q request) *llm.Model {
	m := r.engine.priced(*q.Model)
	if chosen := r.task.Model; chosen.String() == m.String() && chosen.Price != nil {
		m.Price = chosen.Price
	}
	return m
}

func (r *run) expectReply(summary bool) <-chan *llm.Message {
	reply := make(chan *llm.Message, 1)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.over:
		reply <- noReply(llm.StopError)
	case summary:
		r.summary = reply
	default:
		r.replies = append(r.replies, reply)
	}
	return reply
}

func noReply(why llm.StopReason) *llm.Message {
	return &llm.Message{Role: llm.RoleAssistant, StopReason: why}
}

// abandon ends the requests that Pi will not report on, now that it has gone.
func (r *run) abandon() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.over = true
	for _, reply := range append(r.replies, r.summary) {
		if reply != nil {
			reply <- noReply(llm.StopAborted)
		}
	}
}

// An event is a line of `pi --mode json`, as far as it matters here.
type event struct {
	Type         string          `json:"type"`
	Message      json.RawMessage `json:"message"`
	Result       json.RawMessage `json:"result"`
	Entry        json.RawMessage `json:"entry"`
	DelayMS      int             `json:"delayMs"`
	ErrorMessage string          `json:"errorMessage"`
}

// follow reads Pi's events, for the replies and what they used.
func (r *run) follow(events io.Reader) {
	for decoder := json.NewDecoder(events); ; {
		var e event
		err := decoder.Decode(&e)
		if err == nil {
			err = r.observe(e)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return
		} else if err != nil {
			r.stop(fault.New(fault.System, "reading Pi's events: %w", err))
			return
		}
	}
}

func (r *run) observe(e event) error {
	switch e.Type {
	case "message_end":
		var m llm.Message
		if err := json.Unmarshal(e.Message, &m); err != nil {
			return err
		}
		if m.Role == llm.RoleAssistant {
			return r.replied(&m)
		}
		return r.chargeExtra(e.Message)
	case "entry_appended":
		var entry struct{ Type string }
		if json.Unmarshal(e.Entry, &entry) == nil && entry.Type == "usage" {
			return r.chargeExtra(e.Entry)
		}
	case "compaction_end":
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.summary != nil {
			r.summary <- summaryReply(e)
			r.summary = nil
		}
	case "auto_retry_start":
		r.task.Monitor.Waiting(fmt.Sprintf("trying again in %s: %s", time.Duration(e.DelayMS)*time.Millisecond, r.engine.project.Secrets.Mask(e.ErrorMessage)))
	}
	return nil
}

// summaryReply returns what the end of a compaction shows of its reply.
func summaryReply(e event) *llm.Message {
	if strings.Contains(e.ErrorMessage, "hit the token cap") {
		return noReply(llm.StopLength)
	}
	reply := noReply(llm.StopError) // which is charged only what it has used
	reply.Usage = usageIn(e.Result)
	return reply
}

// replied settles the oldest request. A reply to none means that Pi spends unchecked.
func (r *run) replied(m *llm.Message) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last = m
	if len(r.replies) > 0 {
		r.replies[0] <- m.Clone()
		r.replies = r.replies[1:]
	} else if !m.Failed() {
		return errUnguarded()
	}
	return nil
}

// chargeExtra records what one of Pi's extensions says that it has spent, as on a subagent.
func (r *run) chargeExtra(object json.RawMessage) error {
	usage, account := usageIn(object), r.engine.project.Account
	if usage.TotalTokens == 0 && usage.Cost.Total == 0 {
		return nil
	}
	hold, err := account.Reserve(r.ctx, ledger.Need{Model: "pi/extension"})
	if err != nil {
		return err
	}
	r.task.Monitor.Used(usage)
	return account.Settle(hold, ledger.Charge{Tokens: ledger.TokensOf(usage), CostUSD: usage.Cost.Total})
}

func usageIn(object json.RawMessage) llm.Usage {
	var holder struct{ Usage llm.Usage }
	_ = json.Unmarshal(object, &holder) // most have none
	return holder.Usage
}
