package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	json "github.com/goccy/go-json"
	"github.com/tidwall/gjson"
	"github.com/tmaxmax/go-sse"

	"pcop/internal/llm"
	"pcop/internal/text"
)

const (
	maxEvent = 32 << 20
	tailSize = 4 << 10
	// drainWait is how long a finished stream gets to end, so that its connection can be used again.
	drainWait = 50 * time.Millisecond
)

// A watchdog cancels a request whose server has gone silent.
type watchdog struct {
	timer   *time.Timer
	silence time.Duration
}

func newWatchdog(silence time.Duration, cancel context.CancelCauseFunc) watchdog {
	if silence < 0 {
		silence = math.MaxInt64
	}
	return watchdog{silence: silence, timer: time.AfterFunc(silence, func() {
		cancel(fmt.Errorf("the server sent nothing for %v", silence))
	})}
}

func (w watchdog) start() { w.timer.Reset(w.silence) }
func (w watchdog) stop()  { w.timer.Stop() }

// A streamBody is the body of a response that should be an event stream.
type streamBody struct {
	ctx   context.Context // of the request; it says why a read failed
	body  io.Reader
	watch watchdog
	tail  []byte // the last bytes read, where an error that is no event would be
}

// Read returns only at a line's end or with p full. The parser scans an event
// from its start after each read, which many small reads would make quadratic.
func (s *streamBody) Read(p []byte) (n int, err error) {
	defer s.watch.stop() // time spent on the events is not the server's silence
	for more := true; more && err == nil && n < len(p); {
		s.watch.start()
		var got int
		got, err = s.body.Read(p[n:])
		more = bytes.IndexByte(p[n:n+got], '\n') < 0 && bytes.IndexByte(p[n:n+got], '\r') < 0
		n += got
	}
	if len(s.tail) > 2*tailSize {
		s.tail = append(s.tail[:0], s.tail[len(s.tail)-tailSize:]...)
	}
	s.tail = append(s.tail, p[max(n-tailSize, 0):n]...)
	if err != nil && !errors.Is(err, io.EOF) {
		err = cmp.Or(context.Cause(s.ctx), err)
	}
	return n, err
}

// decode feeds the stream's events to d. It returns nil only for a whole reply.
func (s *streamBody) decode(d Decoder, reply *Reply, tap func(json.RawMessage)) error {
	var (
		readErr error
		events  int
	)
	// The added blank line ends a last event that the server did not.
	for event, err := range sse.Read(io.MultiReader(s, strings.NewReader("\n\n")), &sse.ReadConfig{MaxEventSize: maxEvent}) {
		if readErr = err; err != nil {
			break
		}
		data := bytes.TrimSpace([]byte(event.Data))
		isObject := bytes.HasPrefix(data, []byte("{"))
		if !isObject && string(data) != Done {
			continue // a keep-alive
		}
		events++
		if tap != nil && isObject && json.Valid(data) {
			tap(data)
		}
		last, err := d.Event(data)
		if err != nil {
			return err
		}
		if last {
			s.watch.timer.Reset(drainWait)
			_, _ = io.Copy(io.Discard, s.body) // a failure costs only the connection
			break
		}
	}
	if errors.Is(readErr, bufio.ErrTooLong) {
		return &llm.Error{
			Kind: llm.KindInvalid, Message: "the server sent an event over the limit of " + text.Size(maxEvent),
			Advice: "check that the base URL is a model server's, or ask for the work in smaller pieces",
		}
	}
	if err := d.End(); err != nil || reply.stopped() {
		return err
	}
	return s.whyUnfinished(readErr, events)
}

// Done is the data of the event that ends a stream in OpenAI's formats.
const Done = "[DONE]"

func (s *streamBody) whyUnfinished(readErr error, events int) error {
	rest := strings.TrimSpace(strings.ReplaceAll(string(s.tail), "\r\n", "\n"))
	if i := strings.LastIndex(rest, "\n\n"); i >= 0 {
		rest = rest[i+2:]
	}
	switch bare := gjson.Valid(rest); {
	case bare && (gjson.Get(rest, "error").Exists() || gjson.Get(rest, "0.error").Exists()):
		return parseFailure(0, nil, rest)
	case readErr != nil:
		return Transient("the reply broke off: %v", readErr)
	case events == 0 && (bare || strings.HasSuffix(rest, ">")):
		return &llm.Error{
			Kind: llm.KindInvalid, Message: "the server's answer is not an event stream: " + text.Line(rest, 200),
			Advice: "check the provider's baseUrl and api in models.json",
		}
	}
	return Transient("the reply broke off before its end")
}

// Unmarshal decodes an event. One that cannot be read fails the reply, which
// would otherwise have a hole in it.
func Unmarshal(data []byte, v any) error {
	if err := json.Unmarshal(data, v); err != nil {
		return Transient("the reply broke off at an event that cannot be read: %v", err)
	}
	return nil
}

// Type returns an event's "type", so that one of an unknown shape can be skipped.
func Type(data []byte) string { return gjson.GetBytes(data, "type").Str }
