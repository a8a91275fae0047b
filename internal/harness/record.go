package harness

import (
	"context"
	"slices"

	"pcop/internal/agent"
	"pcop/internal/llm"
	"pcop/internal/session"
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
	h.Agent.SetHistory(withoutStaleThinking(stored.Messages))
	h.Agent.Configure(func(settings *agent.Settings) { settings.Conversation = s.ID() })
	h.Tracker.Reset()
	return stored
}

// withoutStaleThinking drops the thinking from before the last change of prompt
// or tools. Its signatures vouch for a prefix that is no longer sent.
func withoutStaleThinking(history []*llm.Message) []*llm.Message {
	for i, m := range slices.Backward(history) {
		if m.Role == llm.RoleSystem && i > 0 {
			return slices.Concat(llm.StripThinking(history[:i]), history[i:])
		}
	}
	return history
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
