package rpc

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"pcop/internal/harness"
	"pcop/internal/llm"
	"pcop/internal/session"
)

type state struct {
	Model          *llm.Model   `json:"model,omitempty"`
	Thinking       llm.Thinking `json:"thinkingLevel"`
	Streaming      bool         `json:"isStreaming"`
	Compacting     bool         `json:"isCompacting"`
	SteeringMode   string       `json:"steeringMode"`
	FollowUpMode   string       `json:"followUpMode"`
	SessionFile    string       `json:"sessionFile,omitempty"`
	SessionID      string       `json:"sessionId"`
	SessionName    string       `json:"sessionName,omitempty"`
	AutoCompaction bool         `json:"autoCompactionEnabled"`
	Messages       int          `json:"messageCount"`
	Pending        int          `json:"pendingMessageCount"`
}

func (s *Server) state() any {
	h, current := s.h, s.h.Session()
	settings, mode := h.Agent.Settings(), map[bool]string{true: modeAll, false: modeOne}
	return state{
		Model: h.Model(), Thinking: h.Thinking(), Streaming: h.Running(), Compacting: h.Compacting(),
		SteeringMode: mode[settings.SteerAll], FollowUpMode: mode[settings.FollowUpAll],
		SessionFile: current.Path(), SessionID: current.ID(), SessionName: current.Name(),
		AutoCompaction: h.AutoCompaction(), Messages: len(h.Agent.History()), Pending: h.Agent.Pending(),
	}
}

type stats struct {
	SessionFile string `json:"sessionFile,omitempty"`
	SessionID   string `json:"sessionId"`
	session.Stats
	Tokens  map[string]int        `json:"tokens"`
	Cost    float64               `json:"cost"`
	Context *harness.ContextUsage `json:"contextUsage,omitempty"`
}

func (s *Server) stats() any {
	current := s.h.Session()
	totals := current.Stats()
	u := totals.Usage
	return stats{
		SessionFile: current.Path(), SessionID: current.ID(), Stats: totals, Cost: u.Cost.Total, Context: s.h.ContextUsage(),
		Tokens: map[string]int{
			"input": u.Input, "output": u.Output, "cacheRead": u.CacheRead, "cacheWrite": u.CacheWrite, "total": u.Prompt() + u.Output,
		},
	}
}

func (s *Server) entries(_ context.Context, c *command) (any, error) {
	entries := s.h.Session().Entries()
	if c.Since != nil {
		i := slices.IndexFunc(entries, func(e *session.Entry) bool { return e.ID == *c.Since })
		if i < 0 {
			return nil, fmt.Errorf("the session has no entry %q", *c.Since)
		}
		entries = entries[i+1:]
	}
	return object{"entries": list(entries), "leafId": s.leaf()}, nil
}

func (s *Server) leaf() any {
	if id := s.h.Session().Leaf(); id != "" {
		return id
	}
	return json.RawMessage(null)
}

// lastText passes over replies that broke off before they said anything.
func (s *Server) lastText() any {
	for _, m := range slices.Backward(s.h.Agent.History()) {
		if text := strings.TrimSpace(m.Text()); m.Role == llm.RoleAssistant && text != "" {
			return object{"text": text}
		}
	}
	return object{}
}

func (s *Server) thinkingLevels() any {
	if model := s.h.Model(); model != nil {
		return object{"levels": model.Supported()}
	}
	return object{"levels": llm.ThinkingLevels}
}
