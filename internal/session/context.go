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
	// edits applied. System messages are in it too. Thinking whose signature
	// vouches for an earlier form of the conversation is not.
	Messages []*llm.Message
	// Sources has the entry that each message came from.
	Sources []*Entry
	// Measured is the index of the first message whose usage describes this
	// context. Those before it were counted before a compaction or an edit.
	Measured int

	// Lost counts the places where the file is too damaged to give a message.
	Lost int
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
	changed := compaction
	newPrompt := first + lastIndex(branch[first:], func(e *Entry) bool { return e.Role() == llm.RoleSystem })
	for i := first; i < len(branch); i++ {
		e := branch[i]
		m := e.Message()
		if e.orphan || m == nil && e.Type == TypeMessage {
			c.Lost++
		}
		if m == nil || e.Type == TypeCompaction || m.Role == llm.RoleSystem && i < compaction {
			continue
		}
		if edit, ok := edits[e.ID]; ok {
			changed = max(changed, edit)
			if m = applyEdit(m, branch[edit].Fields().Replacement); m == nil {
				continue
			}
		}
		if i < max(changed, newPrompt) {
			m = llm.StripThinking([]*llm.Message{m})[0]
		}
		if c.add(e, m); i < changed {
			c.Measured = len(c.Messages)
		}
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

// Tokens returns the size of the context: the provider's last count, plus an
// estimate for what came after it. measured is false if there is no such count.
func (c Context) Tokens() (tokens int, measured bool) {
	for i, m := range slices.Backward(c.Messages) {
		if counted := m.Usage.Prompt() + m.Usage.Output; i >= c.Measured && m.Role == llm.RoleAssistant && !m.Failed() && counted > 0 {
			return tokens + counted, true
		}
		tokens += estimate(m)
	}
	system := ReplaySystem(c.Messages)
	for _, section := range system.Sections {
		tokens += llm.EstimateText(len(section.Text))
	}
	return tokens + (&llm.Request{Tools: system.Tools}).Estimate(), false
}

// estimate guesses the tokens of a message, which are none if it is never sent.
func estimate(m *llm.Message) int {
	if m.Failed() || m.Bash != nil && m.Bash.ExcludeFromContext {
		return 0
	}
	return m.Estimate()
}
