// Package rpc speaks Pi's two machine protocols, both a JSON object per line.
//
// A [Stream] writes a conversation's events, which is all of `--mode json`.
// A [Server] adds commands, their responses and extensions' dialogs, for `--mode rpc`.
package rpc

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"sync"
	"time"

	"pcop/internal/agent"
	"pcop/internal/extension"
	"pcop/internal/harness"
	"pcop/internal/llm"
	"pcop/internal/secret"
	"pcop/internal/session"
)

// flushDelay is the longest that a delta waits for others to share its write.
const flushDelay = 5 * time.Millisecond

// A Stream writes records. It is safe for concurrent use.
type Stream struct {
	mu       sync.Mutex
	secrets  *secret.Masker
	out      *bufio.Writer
	err      error
	line     bytes.Buffer
	flushing bool          // a flush is due
	usage    llm.Usage     // of the reply being streamed
	sequel   chan struct{} // set if the last event ended a piece of work; the next record closes it
}

// NewStream returns a Stream that writes to w.
func NewStream(w io.Writer) *Stream {
	const pipeSize = 64 << 10
	return &Stream{out: bufio.NewWriterSize(w, pipeSize)}
}

// Attach makes s write a conversation's events, with its keys masked. Pi's
// stream has no place for notices, so they go to notify.
func (s *Stream) Attach(h *harness.Harness, notify func(string)) {
	s.mu.Lock()
	s.secrets = h.Project.Secrets
	s.mu.Unlock()
	h.Hooks.Observe(func(e agent.Event) {
		if notice, ok := e.(*agent.Notice); ok {
			notify(notice.Text)
		}
		s.event(e)
	})
	// Work that nobody reads any more is not worth another request.
	agent.Last(&h.Hooks, func(context.Context, *agent.BeforeTurn) error { return s.Flush() })
}

// event writes an event if Pi's stream has it.
func (s *Stream) event(e agent.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch e := e.(type) {
	case *agent.MessageUpdate:
		s.update(e.Delta)
		return
	case *agent.MessageStart:
		s.usage = llm.Usage{}
		s.write(e.EventName(), e)
	case *agent.ThinkingSelect:
		s.write("thinking_level_changed", map[string]llm.Thinking{"level": e.Level})
	case *agent.End, *session.CompactionEnd:
		s.write(e.EventName(), e)
		s.sequel = make(chan struct{})
	case *agent.Start, *agent.Settled, *agent.TurnStart, *agent.TurnEnd, *agent.MessageEnd,
		*agent.ToolStart, *agent.ToolUpdate, *agent.ToolEnd,
		*agent.RetryStart, *agent.RetryEnd, *agent.QueueUpdate,
		*session.EntryAppended, *extension.Failure, *session.InfoChanged, *session.CompactionStart,
		*session.SummaryRetry, *session.SummaryAttempt, *session.SummaryRetryEnd:
		s.write(e.EventName(), e)
	default:
		return
	}
	s.flush()
}

// awaitSequel waits, if a piece of work has just ended, until the harness has
// settled or gone on. Pi takes that step before it reads again, so its clients
// send their next prompt on agent_end.
func (s *Stream) awaitSequel() {
	s.mu.Lock()
	sequel := s.sequel
	s.mu.Unlock()
	if sequel != nil {
		select {
		case <-sequel:
		case <-time.After(patience):
		}
	}
}

// Header writes the record that opens `--mode json`.
func (s *Stream) Header(h session.Header) { s.send("", h) }

// Flush writes what is buffered, and returns the first error that the Stream met.
func (s *Stream) Flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flush()
	return s.err
}

// send writes a record at once.
func (s *Stream) send(kind string, fields any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.write(kind, fields)
	s.flush()
}

type update struct {
	Usage *llm.Usage `json:"usage"`
	Delta delta      `json:"assistantMessageEvent"`
}

type delta struct {
	Type     llm.DeltaType `json:"type"`
	Index    int           `json:"contentIndex"`
	Delta    *string       `json:"delta,omitempty"`
	Content  *string       `json:"content,omitempty"`
	ID       *string       `json:"id,omitempty"`
	ToolName *string       `json:"toolName,omitempty"`
	ToolCall *llm.Block    `json:"toolCall,omitempty"`
}

func (s *Stream) update(d llm.Delta) {
	if d.Usage != nil {
		s.usage = *d.Usage
	}
	wire := delta{Type: d.Type, Index: d.Index}
	switch d.Type {
	case llm.DeltaText, llm.DeltaThinking, llm.DeltaToolCall:
		wire.Delta = &d.Text
	case llm.DeltaTextEnd, llm.DeltaThinkingEnd:
		wire.Content = &d.Block.Text
	case llm.DeltaToolCallStart:
		wire.ID, wire.ToolName = &d.Block.ID, &d.Block.Name
	case llm.DeltaToolCallEnd:
		wire.ToolCall = d.Block
	default:
	}
	s.write("message_update", update{&s.usage, wire})
	if !s.flushing {
		s.flushing = true
		time.AfterFunc(flushDelay, func() { _ = s.Flush() }) // the error is kept
	}
}

// write buffers fields, which encode as an object, with "type" first unless kind is empty.
func (s *Stream) write(kind string, fields any) {
	if s.sequel != nil {
		close(s.sequel)
		s.sequel = nil
	}
	s.line.Reset()
	if kind != "" {
		s.line.WriteString(`{"type":"` + kind + `"`)
	}
	brace := s.line.Len()
	encoder := json.NewEncoder(&s.line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fields); err != nil {
		s.fail(err)
		return
	}
	if line := s.line.Bytes(); kind != "" && line[brace+1] == '}' {
		s.line.Truncate(brace)
		s.line.WriteString("}\n")
	} else if kind != "" {
		line[brace] = ','
	}
	_, err := s.out.Write(s.secrets.MaskJSON(s.line.Bytes()))
	s.fail(err)
}

func (s *Stream) flush() {
	s.flushing = false
	s.fail(s.out.Flush())
}

func (s *Stream) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}
