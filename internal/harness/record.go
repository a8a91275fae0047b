package harness

import (
	"context"
	"fmt"

	"pcop/internal/agent"
	"pcop/internal/llm"
	"pcop/internal/session"
	"pcop/internal/text"
)

// Session returns the session that the conversation is recorded in.
func (h *Harness) Session() *session.Session {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.session
}

// load makes the branch at s's leaf the conversation, and returns it.
func (h *Harness) load(s *session.Session) session.Context {
	h.mu.Lock()
	h.session = s
	h.mu.Unlock()
	stored := s.Context()
	if stored.Lost > 0 {
		h.Project.Warn(fmt.Sprintf("the session is damaged in %s, and goes on without what stood there", text.Count(stored.Lost, "place")))
	}
	h.Agent.SetHistory(stored.Messages)
	h.Agent.Configure(func(settings *agent.Settings) { settings.Conversation = s.ID() })
	h.Tracker.Reset()
	return stored
}

// Record adds a message to the conversation without starting a run. During
// work it waits for the end, so as not to come between a call and its result.
func (h *Harness) Record(m *llm.Message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.held = append(h.held, m); h.work == nil {
		h.recordHeld()
	}
}

// recordHeld needs h.mu.
func (h *Harness) recordHeld() {
	for _, m := range h.held {
		h.Agent.Append(m)
		// An entry that cannot be written yet is kept, and the next run reports the cause.
		_, _ = h.session.AppendMessage(m)
	}
	h.held = nil
}

// installRecorder stores each message as it ends. If it cannot, the run stops:
// work that left no record could be neither resumed nor reviewed.
func (h *Harness) installRecorder() {
	var last *session.Entry
	agent.Last(&h.Hooks, func(_ context.Context, e *agent.MessageEnd) (err error) {
		last, err = h.Session().AppendMessage(e.Message)
		return err
	})
	agent.Last(&h.Hooks, func(ctx context.Context, _ *agent.RetryWait) error {
		edit, err := h.Session().Hide(last.ID)
		if err != nil {
			return err
		}
		return h.Hooks.Emit(ctx, &session.EntryAppended{Entry: edit})
	})
}

// recordModel notes the model and thinking level, unless the session has them already.
func (h *Harness) recordModel() (err error) {
	now, s := h.Agent.Settings(), h.Session()
	if now.Model == nil {
		return nil
	}
	stored := s.Context()
	if stored.Provider != now.Model.Provider || stored.ModelID != now.Model.ID {
		_, err = s.AppendModel(now.Model.Provider, now.Model.ID)
	}
	if stored.Thinking != now.Thinking && err == nil {
		_, err = s.AppendThinking(now.Thinking)
	}
	return err
}
