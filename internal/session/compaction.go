package session

import (
	"encoding/json"
	"fmt"
	"slices"

	"pcop/internal/llm"
	"pcop/internal/text"
)

// Limits say when a conversation is compacted, and how much of it is kept.
type Limits struct {
	Enabled          bool `json:"enabled"`
	ReserveTokens    int  `json:"reserveTokens"`
	KeepRecentTokens int  `json:"keepRecentTokens"`
	Window           int  `json:"-"`
}

// LimitsFor returns the limits for a context window. reserve and keep are the
// user's settings, or nil. Pi's defaults are larger than a small window, so they
// shrink with it, and so does a setting that would leave no room.
func LimitsFor(window int, reserve, keep *int) Limits {
	l := Limits{Enabled: window > 0, ReserveTokens: 16384, Window: window}
	switch {
	case reserve != nil && *reserve >= 0 && *reserve < window:
		l.ReserveTokens = *reserve
	case window <= 2*l.ReserveTokens:
		l.ReserveTokens = window / 4
	}
	l.KeepRecentTokens = min(20000, l.Room()/3)
	if keep != nil && *keep >= 0 && *keep < l.Room() {
		l.KeepRecentTokens = *keep
	}
	return l
}

// Room returns the most tokens that a context may have without being compacted.
func (l Limits) Room() int { return l.Window - l.ReserveTokens }

// A Plan says which messages a compaction replaces with a summary.
type Plan struct {
	FirstKeptEntryID string         `json:"firstKeptEntryId"`
	Messages         []*llm.Message `json:"messagesToSummarize"`
	// TurnPrefix follows Messages when the cut falls in the work on one request.
	TurnPrefix      []*llm.Message `json:"turnPrefixMessages"`
	SplitTurn       bool           `json:"isSplitTurn"`
	TokensBefore    int            `json:"tokensBefore"`
	PreviousSummary string         `json:"previousSummary,omitempty"`
	Files           FileOps        `json:"fileOps"`
	Limits          Limits         `json:"settings"`

	// Task is the branch's first request, and Request the one being worked on
	// at the cut. Each is empty if its message is kept.
	Task, Request string `json:"-"`
}

// PlanCompaction chooses where to cut a branch. It returns nil if there is
// nothing to summarize. A call is never parted from its result.
func PlanCompaction(branch []*Entry, limits Limits) *Plan {
	c := BuildContext(branch)
	plan := &Plan{Limits: limits}
	plan.TokensBefore, _ = c.Tokens()

	var messages []*llm.Message
	var sources []*Entry
	for i, m := range c.Messages {
		switch {
		case c.Sources[i].Type == TypeCompaction && m.Summary != nil:
			plan.PreviousSummary = m.Summary.Text
			plan.Files.inherit(c.Sources[i])
		case m.Role != llm.RoleSystem && !m.Failed():
			messages, sources = append(messages, m), append(sources, c.Sources[i])
		}
	}
	cut := findCut(messages, limits.KeepRecentTokens)
	if cut <= 0 {
		return nil
	}
	turn := cut
	if plan.SplitTurn = messages[cut].Role == llm.RoleAssistant; plan.SplitTurn {
		turn = max(lastIndex(messages[:cut], startsTurn), 0)
	}
	plan.FirstKeptEntryID = sources[cut].ID
	plan.Messages, plan.TurnPrefix = messages[:turn], messages[turn:cut]
	plan.Files.collect(messages[:cut], sources[:cut])

	// Read from the branch, so that both outlive any number of compactions.
	replaced := branch[:slices.Index(branch, sources[cut])]
	isRequest := func(e *Entry) bool { return e.Role() == llm.RoleUser && e.Message() != nil }
	if first := slices.IndexFunc(replaced, isRequest); first >= 0 {
		plan.Task = replaced[first].Message().Text()
		if messages[cut].Role != llm.RoleUser {
			plan.Request = replaced[lastIndex(replaced, isRequest)].Message().Text()
		}
	}
	return plan
}

func startsTurn(m *llm.Message) bool {
	return m.Role != llm.RoleAssistant && m.Role != llm.RoleToolResult
}

// findCut returns the index of the first message to keep, so that about keep
// tokens are kept, or 0 if they all fit.
func findCut(messages []*llm.Message, keep int) int {
	canLead := func(m *llm.Message) bool { return m.Role != llm.RoleToolResult }
	for i, m := range slices.Backward(messages) {
		if keep -= estimate(m); keep > 0 {
			continue
		}
		if next := slices.IndexFunc(messages[i:], canLead); next >= 0 {
			return i + next
		}
		return lastIndex(messages, canLead)
	}
	return 0
}

// A Summary is the text that stands in for a run of messages.
type Summary struct {
	Text    string          `json:"summary"`
	Usage   *llm.Usage      `json:"usage,omitempty"`
	Details json.RawMessage `json:"details,omitempty"`
}

// A Compaction is a summary and its place.
type Compaction struct {
	Summary
	FirstKeptEntryID string `json:"firstKeptEntryId"` // empty to keep nothing
	TokensBefore     int    `json:"tokensBefore"`
	TokensAfter      int    `json:"estimatedTokensAfter"`
}

// AppendCompaction records a compaction, and with it the current prompt and
// tools. fromHook says that an extension wrote the summary.
func (s *Session) AppendCompaction(c *Compaction, fromHook bool) (*Entry, error) {
	return s.Append(TypeCompaction, Fields{
		Summary: c.Text, FirstKeptEntryID: c.FirstKeptEntryID, TokensBefore: c.TokensBefore,
		Details: c.Details, Usage: c.Usage, FromHook: &fromHook,
		SystemMessage: ReplaySystem(s.Context().Messages).Message(),
	})
}

// ClipResults shortens the results of the last tool calls, for the model only,
// if together they are over budget tokens. A compaction would keep them whole,
// and so could not make room. It returns the edits that it appended.
func (s *Session) ClipResults(budget int) ([]*Entry, error) {
	c := s.Context()
	var batch []int
	for i := lastIndex(c.Messages, func(m *llm.Message) bool { return m.Role == llm.RoleAssistant }) + 1; i < len(c.Messages); i++ {
		if c.Messages[i].Role == llm.RoleToolResult {
			batch = append(batch, i)
		}
	}
	// Smallest first, so that what they do not need goes to the others.
	slices.SortStableFunc(batch, func(a, b int) int { return estimate(c.Messages[a]) - estimate(c.Messages[b]) })
	var edits []*Entry
	for n, i := range batch {
		share, size := budget/(len(batch)-n), estimate(c.Messages[i])
		budget -= min(share, size)
		if size <= share {
			continue
		}
		replacement, err := json.Marshal(map[string][]llm.Block{"content": {llm.Text(clip(c.Messages[i].Text(), share*safeBytesPerToken) +
			"\n[This result was too long for the context window. Ask for a smaller part.]")}})
		if err != nil {
			return edits, err
		}
		edit, err := s.Append(TypeContextEdit, Fields{TargetID: c.Sources[i].ID, Replacement: replacement})
		if err != nil {
			return edits, err
		}
		edits = append(edits, edit)
	}
	return edits, nil
}

// clip keeps the start and the end of s, in about n bytes.
func clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return fmt.Sprintf("%s\n[%s left out]\n%s", text.Head(s, n*2/3), text.Size(len(s)-n), text.Tail(s, n/3))
}
