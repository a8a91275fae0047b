package modelserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"time"

	"pcop/internal/llm"
	"pcop/internal/llm/script"
)

// A stream is a reply on its way to the client. Events are not flushed one by
// one: with no delay between them, a network would join them too.
type stream struct {
	w       http.ResponseWriter
	req     *Request
	reply   *script.Reply
	message *llm.Message
	id      string // tells this reply from the conversation's others
	pause   time.Duration
}

// broken reports whether the reply ends before its closing events.
func (s *stream) broken() bool { return s.reply.Error != "" && s.reply.Error != script.Empty }

// event writes an event whose data has its name as "type", followed by fields.
func (s *stream) event(name, fields string, args ...any) {
	if fields != "" {
		fields = "," + fields
	}
	s.printf("event: "+name+"\ndata: {\"type\":\""+name+"\""+fields+"}\n\n", args...)
}

func (s *stream) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(s.w, format, args...) // a client may leave at any time
	if s.pause > 0 {
		_ = http.NewResponseController(s.w).Flush()
		time.Sleep(s.pause)
	}
}

// stop returns whichever of a format's words says how the reply ended.
func (s *stream) stop(end, toolUse, length, refusal string) string {
	switch {
	case s.reply.Stop == script.StopRefusal:
		return refusal
	case s.message.StopReason == llm.StopLength:
		return length
	case s.message.StopReason == llm.StopToolUse:
		return toolUse
	}
	return end
}

func quote(s string) string {
	data, _ := json.Marshal(s) // a string always marshals
	return string(data)
}

// object returns args if they are JSON, for the formats that cannot carry broken arguments.
func object(args []byte) string {
	if !json.Valid(args) {
		return "{}"
	}
	return string(args)
}

func (s *Server) respond(ctx context.Context, w http.ResponseWriter, d dialect, r *Request, reply *script.Reply, rejected bool) {
	if !reply.Error.Streams() || reply.Status != 0 || reply.Body != "" {
		status, body := d.failure(r, reply, cmp.Or(s.opts.Window, max(r.Estimate()-1, 1)))
		if reply.Failure() == "" {
			status = http.StatusOK
		}
		status = cmp.Or(reply.Status, status)
		s.locked(func() {
			if r.Status = status; rejected {
				r.Rejected = body
				s.totals.Rejected++
			}
		})
		contentType := "application/json"
		if status == http.StatusOK {
			contentType = "text/event-stream"
		}
		writeHeader(w, status, contentType, r, reply)
		_, _ = io.WriteString(w, cmp.Or(reply.Body, body))
		return
	}

	out := &stream{w: w, req: r, reply: reply, message: reply.Answer(&r.Request), id: strconv.Itoa(len(r.Messages)), pause: s.opts.Pause}
	s.account(out)
	if a, ok := d.(anthropic); ok && !r.JSON("stream").Bool() {
		writeHeader(w, http.StatusOK, "application/json", r, reply)
		a.whole(out)
	} else {
		writeHeader(w, http.StatusOK, "text/event-stream", r, reply)
		d.stream(out)
	}
	if reply.Error == script.Cut || reply.Error == script.Stall {
		_ = http.NewResponseController(w).Flush()
		if reply.Error == script.Stall {
			<-ctx.Done()
		}
		panic(http.ErrAbortHandler) // closes the connection with the body unfinished
	}
}

func writeHeader(w http.ResponseWriter, status int, contentType string, r *Request, reply *script.Reply) {
	h := w.Header()
	h.Set("Content-Type", contentType)
	// Gemini puts its delay in the body.
	if delay := reply.Backoff(); delay > 0 && (r.Format != Gemini || reply.Failure() != script.RateLimit) {
		h.Set("Retry-After", strconv.Itoa(int(math.Ceil(delay.Seconds()))))
		h.Set("Retry-After-Ms", strconv.FormatInt(delay.Milliseconds(), 10))
	}
	for name, value := range reply.Headers {
		if h.Set(name, value); value == "" {
			h.Del(name)
		}
	}
	w.WriteHeader(status)
}
