package session

import "pcop/internal/llm"

// The events about a session as a whole. They are [pcop/internal/agent.Event]s,
// and whoever assembles the agent emits them.

// Why a session starts or ends.
const (
	ReasonStartup = "startup"
	ReasonQuit    = "quit"
	ReasonReload  = "reload"
	ReasonNew     = "new"
	ReasonResume  = "resume"
	ReasonFork    = "fork"
)

// Start says that a session is now the current one.
type Start struct {
	Reason       string `json:"reason"`
	PreviousFile string `json:"previousSessionFile,omitempty"`
}

// Shutdown says that the current session is about to end, or to be replaced.
type Shutdown struct {
	Reason     string `json:"reason"`
	TargetFile string `json:"targetSessionFile,omitempty"`
}

// BeforeSwitch asks whether a new or a stored session may replace the current one.
type BeforeSwitch struct {
	Reason     string `json:"reason"` // ReasonNew or ReasonResume
	TargetFile string `json:"targetSessionFile,omitempty"`
	Cancel     bool   `json:"-"` // set it to refuse
}

// BeforeFork asks whether a fork may replace the current session.
type BeforeFork struct {
	EntryID  string `json:"entryId"`
	Position string `json:"position"` // "before" or "at"
	Cancel   bool   `json:"-"`        // set it to refuse
}

// InfoChanged announces a new name.
type InfoChanged struct {
	Name string `json:"name,omitempty"`
}

// EntryAppended announces an entry that no other event stands for.
type EntryAppended struct {
	Entry *Entry `json:"entry"`
}

// A Trigger says what started a compaction.
type Trigger string

// The triggers.
const (
	Manual    Trigger = "manual"
	Threshold Trigger = "threshold"
	Overflow  Trigger = "overflow"
)

// CompactionStart opens a compaction.
type CompactionStart struct {
	Reason Trigger `json:"reason"`
}

// BeforeCompact asks whether a compaction may go on, and who writes the summary.
type BeforeCompact struct {
	Plan         *Plan    `json:"preparation"`
	Branch       []*Entry `json:"branchEntries"`
	Instructions string   `json:"customInstructions,omitempty"`
	Reason       Trigger  `json:"reason"`
	WillRetry    bool     `json:"willRetry"`

	Cancel     bool        `json:"-"` // set it to refuse
	Compaction *Compaction `json:"-"` // set it, and no model is asked
}

// Compacted says that a compaction is in the session.
type Compacted struct {
	Entry         *Entry  `json:"compactionEntry"`
	FromExtension bool    `json:"fromExtension"`
	Reason        Trigger `json:"reason"`
	WillRetry     bool    `json:"willRetry"`
}

// CompactionEnd closes a compaction, however it went.
type CompactionEnd struct {
	Reason       Trigger     `json:"reason"`
	Result       *Compaction `json:"result,omitempty"`
	Aborted      bool        `json:"aborted"`
	WillRetry    bool        `json:"willRetry"`
	ErrorMessage string      `json:"errorMessage,omitempty"`
}

// CompactFailed follows a [CompactionEnd] that has no result.
type CompactFailed struct {
	Reason        Trigger `json:"reason"`
	ErrorMessage  string  `json:"errorMessage,omitempty"`
	Aborted       bool    `json:"aborted"`
	WillRetry     bool    `json:"willRetry"`
	FromExtension bool    `json:"fromExtension"`
}

// SummaryRetry announces the wait before a summary is asked for again.
type SummaryRetry struct {
	Attempt      int    `json:"attempt"`
	MaxAttempts  int    `json:"maxAttempts"`
	DelayMS      int64  `json:"delayMs"`
	ErrorMessage string `json:"errorMessage"`
}

// SummaryAttempt says that the wait of a [SummaryRetry] is over.
type SummaryAttempt struct {
	Source string  `json:"source"` // "compaction" or "branchSummary"
	Reason Trigger `json:"reason,omitempty"`
}

// SummaryRetryEnd closes a series of [SummaryRetry] events.
type SummaryRetryEnd struct{}

// A Move is a step from one place in the tree to another.
type Move struct {
	TargetID         string   `json:"targetId"`
	OldLeafID        *string  `json:"oldLeafId"`
	CommonAncestorID *string  `json:"commonAncestorId"`
	Left             []*Entry `json:"entriesToSummarize"` // the part of the old branch that the new one lacks
	MoveOptions
}

// MoveOptions say what to keep of the branch that a [Move] leaves.
type MoveOptions struct {
	Summarize    bool   `json:"userWantsSummary"`
	Instructions string `json:"customInstructions,omitempty"`
	// ReplaceInstructions uses Instructions in place of the usual request, not after it.
	ReplaceInstructions bool `json:"replaceInstructions,omitempty"`
	// Label bookmarks the summary or, with none, the target.
	Label string `json:"label,omitempty"`
}

// BeforeTree asks whether the leaf may move.
type BeforeTree struct {
	Move    *Move    `json:"preparation"` // its options may be changed
	Cancel  bool     `json:"-"`           // set it to refuse
	Summary *Summary `json:"-"`           // set it, and no model is asked
}

// TreeMoved says that the leaf has moved.
type TreeMoved struct {
	NewLeafID     *string `json:"newLeafId"`
	OldLeafID     *string `json:"oldLeafId"`
	SummaryEntry  *Entry  `json:"summaryEntry,omitempty"`
	FromExtension bool    `json:"fromExtension,omitempty"`
}

// UserBash holds a command that the user is about to run with "!".
type UserBash struct {
	Command            string       `json:"command"`
	ExcludeFromContext bool         `json:"excludeFromContext"`
	Cwd                string       `json:"cwd"`
	Result             *llm.BashRun `json:"-"` // set it, and the command is not run
}

func (*Start) EventName() string           { return "session_start" }
func (*Shutdown) EventName() string        { return "session_shutdown" }
func (*BeforeSwitch) EventName() string    { return "session_before_switch" }
func (*BeforeFork) EventName() string      { return "session_before_fork" }
func (*InfoChanged) EventName() string     { return "session_info_changed" }
func (*EntryAppended) EventName() string   { return "entry_appended" }
func (*CompactionStart) EventName() string { return "compaction_start" }
func (*BeforeCompact) EventName() string   { return "session_before_compact" }
func (*Compacted) EventName() string       { return "session_compact" }
func (*CompactionEnd) EventName() string   { return "compaction_end" }
func (*CompactFailed) EventName() string   { return "session_compact_failed" }
func (*SummaryRetry) EventName() string    { return "summarization_retry_scheduled" }
func (*SummaryAttempt) EventName() string  { return "summarization_retry_attempt_start" }
func (*SummaryRetryEnd) EventName() string { return "summarization_retry_finished" }
func (*BeforeTree) EventName() string      { return "session_before_tree" }
func (*TreeMoved) EventName() string       { return "session_tree" }
func (*UserBash) EventName() string        { return "user_bash" }
