package session

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
)

// Stats counts what a session holds and what it cost, over all its branches.
type Stats struct {
	UserMessages      int       `json:"userMessages"`
	AssistantMessages int       `json:"assistantMessages"`
	ToolCalls         int       `json:"toolCalls"`
	ToolResults       int       `json:"toolResults"`
	TotalMessages     int       `json:"totalMessages"`
	Usage             llm.Usage `json:"-"` // summaries included
}

// Stats returns the session's totals. Each entry is read for them only once.
func (s *Session) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.entries[s.counted:] {
		s.stats.count(e)
	}
	s.counted = len(s.entries)
	return s.stats
}

func (st *Stats) count(e *Entry) {
	if e.Type != TypeMessage {
		if usage := e.Fields().Usage; usage != nil {
			st.Usage.Add(*usage)
		}
		return
	}
	st.TotalMessages++
	switch e.Role() {
	case llm.RoleUser:
		st.UserMessages++
	case llm.RoleToolResult:
		st.ToolResults++
		// Tool output is most of a file, and not worth decoding for one field.
		var usage llm.Usage
		if json.Unmarshal([]byte(gjson.GetBytes(e.line, "message.usage").Raw), &usage) == nil {
			st.Usage.Add(usage)
		}
	case llm.RoleAssistant:
		st.AssistantMessages++
		if m := e.Message(); m != nil {
			st.ToolCalls += len(m.ToolCalls())
			st.Usage.Add(m.Usage)
		}
	default:
	}
}
