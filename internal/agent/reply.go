package agent

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"pcop/internal/llm"
)

// reply streams the model's next message into the conversation.
//
// The client retries by itself. Programs written for Pi expect a failed attempt
// to end the run and the next to start one, so that is how it is reported.
func (r *run) reply(ctx context.Context) (*llm.Message, error) {
	req := r.request(ctx)
	open, retrying := false, false
	begin := func() {
		if retrying {
			r.emit(ctx, &Start{})
			r.emit(ctx, &TurnStart{Index: r.turn})
		}
		if !open {
			r.emit(ctx, &MessageStart{Message: llm.NewReply(req)})
		}
		open, retrying = true, false
	}
	reply, err := r.client.Stream(ctx, req, func(d llm.Delta) {
		begin()
		switch d.Type {
		case llm.DeltaStart:
		case llm.DeltaRetry:
			r.startRetry(ctx, d.Retry)
			open, retrying = false, true
		default:
			r.emit(ctx, &MessageUpdate{Delta: d})
		}
	})
	begin()
	reply = r.finish(ctx, reply)
	if err == nil {
		r.endRetries(ctx, nil)
	}
	return reply, err
}

func (r *run) startRetry(ctx context.Context, retry *llm.Retry) {
	failed := r.finish(ctx, retry.Failed)
	// The next attempt is already built without it, and Pi drops it too.
	r.SetHistory(slices.DeleteFunc(slices.Clone(r.History()), func(m *llm.Message) bool { return m == failed }))
	r.emit(ctx, &TurnEnd{Index: r.turn, Message: failed, ToolResults: []*llm.Message{}})
	r.end(ctx, true)
	r.retries = retry.Attempt
	r.emit(ctx, &RetryStart{
		Attempt: retry.Attempt, MaxAttempts: retry.MaxAttempts,
		DelayMS: retry.Delay.Milliseconds(), ErrorMessage: failed.ErrorMessage,
	})
	r.emit(ctx, &RetryWait{})
}

func (r *run) endRetries(ctx context.Context, err error) {
	if r.retries == 0 {
		return
	}
	end := &RetryEnd{Success: err == nil, Attempt: r.retries}
	if err != nil {
		end.FinalError = err.Error()
	}
	r.retries = 0
	r.emit(ctx, end)
}

// request returns the next request, as the hooks want it.
func (r *run) request(ctx context.Context) *llm.Request {
	req := r.Request()
	messages := &Context{Messages: req.Messages}
	r.emit(ctx, messages)
	whole := &ContextWithSystem{System: req.System, Messages: messages.Messages}
	r.emit(ctx, whole)
	req.System, req.Messages, req.Tap = whole.System, whole.Messages, r.tap(ctx, req.Model)
	return req
}

// tap turns what happens on the wire into events. Each costs the client extra
// work, so it asks only for those that have a handler.
func (r *run) tap(ctx context.Context, model *llm.Model) (tap llm.Tap) {
	wanted := func(e Event) bool { return r.hooks.Has(e.EventName()) }
	if wanted((*ProviderHeaders)(nil)) {
		tap.Headers = func(h http.Header) { r.emit(ctx, &ProviderHeaders{Headers: h}) }
	}
	if wanted((*ProviderRequest)(nil)) {
		tap.Body = func(body json.RawMessage) json.RawMessage {
			e := &ProviderRequest{Payload: body}
			r.emit(ctx, e)
			return e.Payload
		}
	}
	if wanted((*ProviderResponse)(nil)) {
		tap.Response = func(status int, h http.Header) { r.emit(ctx, &ProviderResponse{Status: status, Headers: h}) }
	}
	if wanted((*ProviderStreamEvent)(nil)) {
		tap.Event = func(data json.RawMessage) {
			r.emit(ctx, &ProviderStreamEvent{Provider: model.Provider, API: model.API, Model: model.ID, Data: data})
		}
	}
	return tap
}
