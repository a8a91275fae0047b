package session

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
)

// A Context is what a branch gives the model.
type Context struct {
	// Messages has the newest summary in place of what it covers, and context
	// edits applied. System messages are in it too.
	Messages []*llm.Message
	// Sources has the entry that each message came from.
	Sources []*Entry
	// Measured is the index of the first message whose usage describes this
	// context. Those before it were counted before a compaction or an edit.
	Measured int

	// The model and thinking level that were last used, if any.
	Provider, ModelID string
	Thinking          llm.Thinking
}

// Context rebuilds the conversation that ends at the leaf.
func (s *Session) Context() Context { return BuildContext(s.Branch()) }

// BuildContext rebuilds the conversation of a branch.
func BuildContext(branch []*Entry) Context {
	var c Context
	c.readSettings(branch)

	compaction, first := lastCompaction(branch)
	if compaction >= 0 {
		if system := branch[compaction].Fields().SystemMessage; system != nil {
			c.add(branch[compaction], system)
		}
		c.add(branch[compaction], branch[compaction].Message())
	}
	edits := map[string]int{}
	for i := first; i < len(branch); i++ {
		if branch[i].Type == TypeContextEdit {
			edits[branch[i].Fields().TargetID] = i
		}
	}
	// A reply at an index below changed was made from other messages than now precede it.
	changed := max(compaction, lastIndex(branch[first:], func(e *Entry) bool { return e.Role() == llm.RoleSystem })+first)
	for i := first; i < len(branch); i++ {
		e := branch[i]
		m := e.Message()
		switch {
		case e.Type == TypeCompaction || e.Type == TypeContextEdit:
			c.Measured = len(c.Messages)
			continue
		case m == nil, m.Role == llm.RoleSystem && i < compaction:
			continue
		}
		if edit, ok := edits[e.ID]; ok {
			changed = max(changed, edit)
			if m = applyEdit(m, branch[edit].Fields().Replacement); m == nil {
				continue
			}
		}
		if i < changed {
			m = withoutBoundThinking(m)
		}
		c.add(e, m)
	}
	return c
}

func (c *Context) add(source *Entry, m *llm.Message) {
	c.Messages, c.Sources = append(c.Messages, m), append(c.Sources, source)
}

func (c *Context) readSettings(branch []*Entry) {
	for _, e := range slices.Backward(branch) {
		switch {
		case c.Thinking == "" && e.Type == TypeThinking:
			c.Thinking = e.Fields().ThinkingLevel
		case c.ModelID != "":
		case e.Type == TypeModel:
			c.Provider, c.ModelID = e.Fields().Provider, e.Fields().ModelID
		case e.Role() == llm.RoleAssistant && e.Message() != nil:
			c.Provider, c.ModelID = e.Message().Provider, e.Message().Model
		}
	}
}

// lastCompaction returns the index of a branch's newest compaction, or -1, and
// that of the first entry which it does not replace.
func lastCompaction(branch []*Entry) (compaction, firstKept int) {
	compaction = lastIndex(branch, func(e *Entry) bool { return e.Type == TypeCompaction && e.Fields().Summary != "" })
	if compaction < 0 {
		return -1, 0
	}
	id := branch[compaction].Fields().FirstKeptEntryID
	if firstKept = lastIndex(branch[:compaction], func(e *Entry) bool { return e.ID == id }); firstKept < 0 {
		firstKept = compaction
	}
	return compaction, firstKept
}

func lastIndex[E any](list []E, match func(E) bool) int {
	for i, e := range slices.Backward(list) {
		if match(e) {
			return i
		}
	}
	return -1
}

// applyEdit returns m with other content, or nil if the edit hides it.
func applyEdit(m *llm.Message, replacement json.RawMessage) *llm.Message {
	content := gjson.GetBytes(replacement, "content")
	if !content.Exists() {
		return nil
	}
	m = m.Clone()
	m.Content = decodeContent(json.RawMessage(content.Raw))
	return m
}

// withoutBoundThinking drops the thinking of an Anthropic reply. Its signature
// covers all that came before, so the API refuses it once any of that changes.
func withoutBoundThinking(m *llm.Message) *llm.Message {
	thinking := func(b llm.Block) bool { return b.Type == llm.BlockThinking }
	if m.API != llm.APIAnthropic || !slices.ContainsFunc(m.Content, thinking) {
		return m
	}
	m = m.Clone()
	m.Content = slices.DeleteFunc(m.Content, thinking)
	return m
}

// Tokens returns the size of the context: the provider's last count, plus an
// estimate for what came after it. measured is false if there is no such count.
func (c Context) Tokens() (tokens int, measured bool) {
	for i, m := range slices.Backward(c.Messages) {
		if counted := m.Usage.Prompt() + m.Usage.Output; i >= c.Measured && m.Role == llm.RoleAssistant && !m.Failed() && counted > 0 {
			return tokens + counted, true
		}
		if m.Role != llm.RoleSystem {
			tokens += EstimateTokens(m)
		}
	}
	if system := ReplaySystem(c.Messages).Message(); system != nil {
		tokens += EstimateTokens(system)
	}
	return tokens, false
}

// EstimateTokens guesses the size of a message, at four bytes a token.
func EstimateTokens(m *llm.Message) int {
	const imageBytes = 4800
	size := 0
	for _, b := range m.Content {
		size += len(b.Text) + len(b.Name) + len(b.Arguments)
		if b.Type == llm.BlockImage {
			size += imageBytes
		}
	}
	switch {
	case m.Failed():
		return 0
	case m.Bash != nil && !m.Bash.ExcludeFromContext:
		size += len(m.Bash.Command) + len(m.Bash.Output)
	case m.Summary != nil:
		size += len(m.Summary.Text)
	case m.System != nil:
		size += len(m.System.Sections)
		for _, tool := range m.System.ToolsAdded {
			size += len(tool.Name) + len(tool.Description) + len(tool.Parameters)
		}
	}
	return (size + 3) / 4
}
