package claude

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// A recorder stands in for Anthropic's API on loopback. It keeps the largest
// request, as a client may send small ones on the side, and answers each with
// one word. It forwards nothing, so as a proxy it refuses every other host.
type recorder struct {
	url    string
	server *http.Server

	mu      sync.Mutex
	largest []byte
}

func newRecorder() (*recorder, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &recorder{url: "http://" + listener.Addr().String()}
	r.server = &http.Server{Handler: r, ReadHeaderTimeout: time.Minute}
	go func() { _ = r.server.Serve(listener) }() // it ends with ErrServerClosed
	return r, nil
}

// stop returns the request, or nil if none came.
func (r *recorder) stop() []byte {
	_ = r.server.Close() // there is nothing to flush
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.largest
}

func (r *recorder) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	const maxRequest = 32 << 20
	if req.Method != http.MethodPost || req.URL.Path != "/v1/messages" {
		http.NotFound(w, req)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, maxRequest))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.mu.Lock()
	if len(body) > len(r.largest) {
		r.largest = body
	}
	r.mu.Unlock()

	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range [][2]string{
		{"message_start", `,"message":{"id":"msg_0","type":"message","role":"assistant","model":"none","content":[],"usage":{"input_tokens":0,"output_tokens":0}}`},
		{"content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`},
		{"content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"Recorded."}`},
		{"content_block_stop", `,"index":0`},
		{"message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":0}`},
		{"message_stop", ""},
	} {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", event[0], event[1])
	}
}
