package rpc

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"pcop/internal/agent"
	"pcop/internal/fault"
	"pcop/internal/harness"
	"pcop/internal/text"
)

const (
	// maxCommand is the longest line that a client may send. Images make them long.
	maxCommand = 64 << 20
	// maxBacklog is how many commands may wait before the server stops reading.
	maxBacklog = 4096
	// patience is how long a command that an extension holds up delays the next.
	patience = time.Second
)

// A Server takes commands for one conversation.
type Server struct {
	stream  *Stream
	ui      *remoteUI
	lines   chan []byte
	readErr error // set before lines is closed

	h        *harness.Harness
	handlers map[string]handler
	running  sync.WaitGroup
	leave    context.CancelCauseFunc // ends Serve, and leaves later commands to the next call
	moving   atomic.Pointer[command] // the switch_session that did so

	mu      sync.Mutex
	lastRun error
	settled chan struct{} // closed once the last run has said all that it has to
}

// NewServer starts to read from in, so that dialogs are answered even before
// [Server.Serve] is called.
func NewServer(in io.Reader, stream *Stream) *Server {
	s := &Server{stream: stream, ui: newRemoteUI(stream), lines: make(chan []byte, maxBacklog)}
	go s.read(in)
	return s
}

// UI returns the UI that puts dialogs to the client.
func (s *Server) UI() agent.UI { return s.ui }

func (s *Server) read(in io.Reader) {
	defer close(s.lines)
	defer close(s.ui.closed)
	scanner := bufio.NewScanner(in)
	scanner.Buffer(nil, maxCommand)
	for scanner.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(scanner.Bytes(), []byte("\uFEFF")))
		var a answer
		switch {
		case len(line) == 0:
		case gjson.GetBytes(line, "type").Str == "extension_ui_response" && json.Unmarshal(line, &a) == nil:
			s.ui.deliver(a)
		default:
			s.lines <- bytes.Clone(line)
		}
	}
	if s.readErr = scanner.Err(); errors.Is(s.readErr, bufio.ErrTooLong) {
		s.readErr = fault.New(fault.Usage, "a command is over the limit of %s", text.Size(maxCommand))
	}
}

// Serve carries out commands until the input or ctx ends, and then stops any
// work. The error is the context's cause, or that of the last run if it failed.
//
// If it is a [harness.Elsewhere], the client has asked for that session. Open
// it, say how that went with [Server.Arrived], and call Serve again.
func (s *Server) Serve(ctx context.Context, h *harness.Harness) error {
	taking, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	s.h, s.leave = h, leave
	s.handlers = s.commands()
	work, stop := context.WithCancelCause(ctx)
	err := s.take(taking, work)
	stop(&fault.Error{Reason: fault.Interrupted, Err: harness.ErrAborted})
	s.running.Wait()
	return cmp.Or(err, s.lastRun)
}

// Arrived answers the command that ended [Server.Serve], if one waits.
func (s *Server) Arrived(err error) {
	if c := s.moving.Swap(nil); c != nil {
		s.respond(c, object{"cancelled": false}, err)
	}
}

// take starts commands under work until ctx ends.
func (s *Server) take(ctx, work context.Context) error {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-s.h.ShutdownRequested():
			return nil
		case line, open := <-s.lines:
			if !open {
				return s.readErr
			}
			s.dispatch(work, line)
		}
		if err := s.stream.Flush(); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// dispatch starts a command, and returns once the next may start. Commands thus
// take effect in order, yet none that waits keeps an abort from being heard.
func (s *Server) dispatch(ctx context.Context, line []byte) {
	if gjson.GetBytes(line, "type").Str != "abort" {
		s.stream.awaitSequel()
	}
	next := make(chan struct{})
	c := &command{yield: sync.OnceFunc(func() { close(next) })}
	s.running.Go(func() {
		defer c.yield()
		s.handle(ctx, c, line)
	})
	select {
	case <-next:
	case <-s.ui.asked:
	case <-time.After(patience):
	}
}

// A response answers one command.
type response struct {
	ID      json.RawMessage `json:"id,omitempty"`
	Command string          `json:"command"`
	Success bool            `json:"success"`
	Data    any             `json:"data,omitempty"`
	Error   string          `json:"error,omitempty"`
}

func (s *Server) handle(ctx context.Context, c *command, line []byte) {
	var data any
	err := json.Unmarshal(line, c)
	switch handle := s.handlers[c.Type]; {
	case err != nil:
		c.Type, err = cmp.Or(c.Type, "parse"), fmt.Errorf("cannot parse the command: %w", err)
	case handle == nil:
		err = fmt.Errorf("unknown command %q", c.Type)
	default:
		data, err = handle(ctx, c)
	}
	if !errors.Is(err, errLater) {
		s.respond(c, data, err)
	}
	if c.then != nil {
		c.yield()
		c.then()
	}
}

// errLater is what a handler returns to leave the response to [Server.Arrived].
var errLater = errors.New("the response comes later")

func (s *Server) respond(c *command, data any, err error) {
	r := response{ID: c.ID, Command: c.Type, Success: err == nil, Data: data}
	if err != nil {
		r.Data, r.Error = nil, err.Error()
		if hint := fault.HintOf(err); hint != "" {
			r.Error += "\nhint: " + hint
		}
	}
	s.stream.send("response", r)
}

// track returns a func that does a run, and notes how it ended.
func (s *Server) track(run func() error) func() {
	settled := make(chan struct{})
	s.mu.Lock()
	s.settled = settled
	s.mu.Unlock()
	return func() {
		defer close(settled)
		err := run()
		if fault.ReasonOf(err) == fault.Interrupted { // the client stopped it, so it has not failed
			err = nil
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.settled == settled {
			s.lastRun = err
		}
	}
}
