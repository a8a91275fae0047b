package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"pcop/internal/agent"
	"pcop/internal/harness"
	"pcop/internal/llm"
	"pcop/internal/session"
	"pcop/internal/text"
	"pcop/internal/tui/markdown"
)

// replayed is how many blocks of a resumed conversation are printed. The pager has them all.
const replayed = 40

// turn is what the agent is doing, as its events tell it.
type turn struct {
	doing   string // "" while idle
	since   time.Time
	running bool
	retryAt time.Time
	calls   []*call
	queued  agent.QueueUpdate

	reply    *reply
	streamed bool // some of the current message has been shown
	argBytes int  // of the tool call that is arriving

	ownRuns int    // runs whose errors come back to the UI, unlike those that extensions start
	failure string // of the last reply
	report  string // of the last [harness.Command], which includes its error
}

// A reply is the block of text or thinking that is arriving.
type reply struct {
	kind    llm.DeltaType
	index   int
	source  strings.Builder
	stream  markdown.Stream
	printed bool
}

func (t *turn) begin(doing string) {
	if t.doing == "" {
		t.since = time.Now()
	}
	t.doing, t.retryAt = doing, time.Time{}
}

// pause ends an activity, within a run or outside one.
func (t *turn) pause() {
	if t.doing = ""; t.running {
		t.doing = "Working"
	}
}

func (u *UI) observe(e agent.Event) {
	u.update(func() { u.follow(e) })
	switch e := e.(type) {
	case *session.Start:
		if e.Reason != session.ReasonStartup && e.Reason != session.ReasonReload {
			u.showSession(map[string]string{session.ReasonNew: "New session", session.ReasonResume: "Resumed", session.ReasonFork: "Forked"}[e.Reason])
		}
	case *session.TreeMoved:
		u.showSession("Moved")
	case *agent.TurnEnd, *agent.ModelSelect, *agent.ThinkingSelect, *session.InfoChanged, *session.CompactionEnd:
		u.refresh()
	}
}

func (u *UI) follow(e agent.Event) {
	t := &u.turn
	switch e := e.(type) {
	case *agent.MessageUpdate:
		u.stream(e.Delta)
	case *agent.Start:
		t.running, t.failure = true, ""
		t.begin("Working")
	case *agent.MessageEnd:
		u.endMessage(e.Message)
	case *agent.ToolStart:
		t.calls = append(t.calls, toolCall(e.ToolCallID, e.ToolName, e.Args, u.h.Project.Dir))
	case *agent.ToolUpdate:
		if i := t.callIndex(e.ToolCallID); i >= 0 {
			t.calls[i].output = e.Partial.Text()
		}
	case *agent.ToolEnd:
		u.endCall(e)
	case *agent.QueueUpdate:
		t.queued = *e
	case *agent.Notice:
		u.add(warningBlock(e.Text))
	case *agent.RetryStart:
		u.awaitRetry(e.ErrorMessage, e.Attempt, e.MaxAttempts, e.DelayMS)
	case *session.SummaryRetry:
		u.awaitRetry(e.ErrorMessage, e.Attempt, e.MaxAttempts, e.DelayMS)
	case *session.SummaryRetryEnd:
		t.pause()
	case *session.CompactionStart, *session.SummaryAttempt:
		t.begin("Summarising")
	case *session.CompactionEnd:
		u.endCompaction(e)
	case *agent.Settled:
		u.settle(e.Aborted)
	}
}

func (u *UI) stream(d llm.Delta) {
	t := &u.turn
	switch d.Type {
	case llm.DeltaText, llm.DeltaThinking:
		if t.reply == nil || t.reply.kind != d.Type || t.reply.index != d.Index {
			u.endReply()
			t.reply = &reply{kind: d.Type, index: d.Index, stream: markdown.Stream{Mask: u.view().mask}}
			t.begin(map[llm.DeltaType]string{llm.DeltaText: "Writing", llm.DeltaThinking: "Thinking"}[d.Type])
		}
		t.streamed = true
		if t.reply.source.WriteString(d.Text); d.Type == llm.DeltaText {
			u.printReply(t.reply.stream.Write(d.Text, u.con.Width))
		}
	case llm.DeltaToolCallStart:
		u.endReply()
		if t.argBytes = 0; d.Block != nil {
			t.begin("Preparing " + text.Head(oneLine(d.Block.Name), 40))
		}
	case llm.DeltaToolCall:
		t.argBytes += len(d.Text)
	default:
	}
}

func (u *UI) printReply(lines []string) {
	if r := u.turn.reply; r.printed {
		u.transcript.unsent = append(u.transcript.unsent, lines...)
	} else if len(lines) > 0 {
		r.printed = true
		u.transcript.write(lines)
	}
}

func (u *UI) endReply() {
	switch r := u.turn.reply; {
	case r == nil:
	case r.kind == llm.DeltaThinking:
		u.add(thinkingBlock(r.source.String()))
	default:
		u.printReply(r.stream.Close(u.con.Width))
		u.transcript.blocks = append(u.transcript.blocks, markdownBlock(r.source.String()))
	}
	u.turn.reply = nil
}

func (u *UI) endMessage(m *llm.Message) {
	t := &u.turn
	if (m.Role != llm.RoleAssistant || !t.streamed) && !u.h.Extensions().Draws(m) {
		for _, b := range messageBlocks(m) {
			u.add(b)
		}
	}
	if m.CustomType == harness.CommandReport {
		t.report = m.Text()
	}
	if m.Role != llm.RoleAssistant {
		return
	}
	u.endReply()
	t.streamed, t.argBytes, t.failure = false, 0, m.ErrorMessage
	t.pause()
}

func (t *turn) callIndex(id string) int {
	return slices.IndexFunc(t.calls, func(c *call) bool { return c.id == id })
}

func (u *UI) endCall(e *agent.ToolEnd) {
	if i := u.turn.callIndex(e.ToolCallID); i >= 0 {
		u.turn.calls = slices.Delete(u.turn.calls, i, i+1)
	}
	var took time.Duration
	if e.DurationMS != nil {
		took = time.Duration(*e.DurationMS) * time.Millisecond
	}
	c := toolCall(e.ToolCallID, e.ToolName, e.Args, u.h.Project.Dir) // as it ran, after any rewrite
	c.finish(e.Result, e.IsError, took)
	u.add(c.block)
}

func (u *UI) awaitRetry(why string, attempt, attempts int, delayMS int64) {
	u.add(warningBlock(text.Line(why, 300)))
	u.turn.begin(fmt.Sprintf("Retry %d of %d", attempt, attempts))
	u.turn.retryAt = time.Now().Add(time.Duration(delayMS) * time.Millisecond)
}

func (u *UI) endCompaction(e *session.CompactionEnd) {
	u.turn.pause()
	if r := e.Result; r != nil {
		u.add(summaryBlock(fmt.Sprintf("Compacted %s tokens to %s", text.Tokens(r.TokensBefore), text.Tokens(r.TokensAfter)), r.Text))
	} else if e.Reason != session.Manual && !e.Aborted && e.ErrorMessage != "" {
		u.add(warningBlock(e.ErrorMessage))
	}
}

func (u *UI) settle(aborted bool) {
	t := &u.turn
	t.running, t.doing, t.calls = false, "", nil
	if aborted {
		u.add(noteBlock("Stopped."))
	} else if t.failure != "" && t.ownRuns == 0 {
		u.add(errorBlock(t.failure, ""))
	}
}

// messageBlocks draws all of a message but its tool calls, which are drawn with their results.
func messageBlocks(m *llm.Message) (blocks []block) {
	switch {
	case m.Role == llm.RoleUser:
		images := slices.DeleteFunc(slices.Clone(m.Content), func(b llm.Block) bool { return b.Type != llm.BlockImage })
		return []block{promptBlock(m.Text() + strings.Repeat(" [image]", len(images)))}
	case m.Role == llm.RoleCustom && m.Display:
		return []block{markdownBlock(m.Text())}
	case m.Bash != nil:
		return []block{userCall(m.Bash).block}
	case m.Summary != nil:
		return []block{summaryBlock("Summary", m.Summary.Text)}
	case m.Role != llm.RoleAssistant:
		return nil
	}
	for _, b := range m.Content {
		switch b.Type {
		case llm.BlockText:
			blocks = append(blocks, markdownBlock(b.Text))
		case llm.BlockThinking:
			blocks = append(blocks, thinkingBlock(b.Text))
		default:
		}
	}
	return blocks
}

// showSession marks the change to another conversation, and prints that.
func (u *UI) showSession(title string) {
	history := u.h.Agent.History()
	u.update(func() {
		u.transcript.blocks = nil
		u.add(func(v view) []string { return []string{rule(title, v.width)} })
		u.replay(history)
	})
	u.refresh()
}

// replay needs the lock.
func (u *UI) replay(history []*llm.Message) {
	var blocks []block
	calls := map[string]llm.Block{}
	for _, m := range history {
		blocks = append(blocks, messageBlocks(m)...)
		for _, c := range m.ToolCalls() {
			calls[c.ID] = c
		}
		switch args := calls[m.ToolCallID].Arguments; m.Role {
		case llm.RoleUser:
			u.editor.Remember(m.Text())
		case llm.RoleToolResult:
			blocks = append(blocks, func(v view) []string {
				c := toolCall(m.ToolCallID, m.ToolName, args, u.h.Project.Dir)
				c.finish(agent.Result{Content: m.Content, Details: m.Details}, m.IsError, 0)
				return c.block(v)
			})
		default:
		}
	}
	skipped := max(len(blocks)-replayed, 0)
	if u.transcript.blocks = append(u.transcript.blocks, blocks[:skipped]...); skipped > 0 {
		u.transcript.write(noteBlock("… earlier messages (ctrl+o)")(u.view()))
	}
	for _, b := range blocks[skipped:] {
		u.add(b)
	}
}
