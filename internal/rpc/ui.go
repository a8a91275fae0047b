package rpc

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"

	"pcop/internal/agent"
)

// A remoteUI is an [agent.UI] whose person sits behind the client.
type remoteUI struct {
	stream *Stream
	asked  chan struct{} // is sent on, if someone listens, when a dialog opens
	closed chan struct{} // once no answer can come

	mu      sync.Mutex
	pending map[string]chan answer
}

// An answer is an extension_ui_response.
type answer struct {
	ID        string  `json:"id"`
	Value     *string `json:"value"`
	Confirmed bool    `json:"confirmed"`
	Cancelled bool    `json:"cancelled"`
}

// A uiRequest is an extension_ui_request. Each method uses a few of the fields.
type uiRequest struct {
	ID          string   `json:"id"`
	Method      string   `json:"method"`
	Title       *string  `json:"title,omitempty"`
	Options     []string `json:"options,omitzero"`
	Message     *string  `json:"message,omitempty"`
	Placeholder string   `json:"placeholder,omitempty"`
	Prefill     string   `json:"prefill,omitempty"`
	TimeoutMS   int64    `json:"timeout,omitempty"`
	NotifyType  string   `json:"notifyType,omitempty"`
	StatusKey   *string  `json:"statusKey,omitempty"`
	StatusText  string   `json:"statusText,omitempty"`
	WidgetKey   *string  `json:"widgetKey,omitempty"`
	WidgetLines []string `json:"widgetLines,omitzero"`
	Placement   string   `json:"widgetPlacement,omitempty"`
	Text        *string  `json:"text,omitempty"`
}

func newRemoteUI(stream *Stream) *remoteUI {
	return &remoteUI{stream: stream, asked: make(chan struct{}), closed: make(chan struct{}), pending: map[string]chan answer{}}
}

func (u *remoteUI) Ask(ctx context.Context, d agent.Dialog) (string, bool) {
	if ctx.Err() != nil {
		return "", false
	}
	req := uiRequest{ID: uuid.NewString(), Method: string(d.Kind), Title: &d.Title, Options: d.Options}
	switch d.Kind {
	case agent.DialogConfirm:
		req.Message = &d.Text
	case agent.DialogInput:
		req.Placeholder = d.Text
	case agent.DialogEditor:
		req.Prefill = d.Text
	case agent.DialogSelect:
	}
	if deadline, ok := ctx.Deadline(); ok {
		req.TimeoutMS = time.Until(deadline).Round(10 * time.Millisecond).Milliseconds()
	}
	answers := make(chan answer, 1)
	u.mu.Lock()
	u.pending[req.ID] = answers
	u.mu.Unlock()
	defer u.take(req.ID)
	u.stream.send("extension_ui_request", req)
	select {
	case u.asked <- struct{}{}:
	default:
	}

	var a answer
	select {
	case a = <-answers:
	case <-ctx.Done():
	case <-u.closed:
		if len(answers) > 0 { // it was the client's last line
			a = <-answers
		}
	}
	if d.Kind == agent.DialogConfirm || a.Value == nil || a.Cancelled {
		return "", d.Kind == agent.DialogConfirm && a.Confirmed && !a.Cancelled
	}
	return *a.Value, true
}

func (u *remoteUI) Show(d agent.Display) {
	req := uiRequest{ID: uuid.NewString(), Method: string(d.Kind)}
	switch d.Kind {
	case agent.DisplayNotify:
		req.Message, req.NotifyType = &d.Text, d.Level
	case agent.DisplayStatus:
		req.StatusKey, req.StatusText = &d.Key, d.Text
	case agent.DisplayWidget:
		req.WidgetKey, req.WidgetLines, req.Placement = &d.Key, d.Lines, d.Placement
	case agent.DisplayTitle:
		req.Title = &d.Text
	case agent.DisplayEditor:
		req.Text = &d.Text
	}
	u.stream.send("extension_ui_request", req)
}

// deliver passes an answer to the dialog that waits for it. A late one is dropped.
func (u *remoteUI) deliver(a answer) {
	if answers := u.take(a.ID); answers != nil {
		answers <- a
	}
}

func (u *remoteUI) take(id string) chan answer {
	u.mu.Lock()
	defer u.mu.Unlock()
	answers := u.pending[id]
	delete(u.pending, id)
	return answers
}
