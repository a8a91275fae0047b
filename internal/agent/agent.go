// Package agent is the loop: ask the model, run the tools that it calls, repeat.
//
// [Agent.Run] streams a reply, checks its tool calls in order, runs them
// together and adds their results in call order, until the model stops calling
// tools and the queues are empty. It reports each step as an [Event] through
// [Hooks], where a handler may also change or block it. Cancel the context to
// abort: every call still gets a result, so the conversation can go on later.
//
// The package knows nothing of files, screens or vendors.
package agent

import (
	"slices"
	"sync"

	"pcop/internal/llm"
)

// Settings are what an agent sends besides the history.
type Settings struct {
	Model        *llm.Model
	Thinking     llm.Thinking
	System       string
	Tools        []*Tool
	MaxTokens    int    // as in [llm.Request]
	Conversation string // as in [llm.Request]
	MaxTurns     int    // for one run; zero for no limit
	// SteerAll and FollowUpAll deliver a whole queue at once, not a message a turn.
	SteerAll, FollowUpAll bool
}

// An Agent holds one conversation. One Run may be active at a time; every other
// method is safe to call from any goroutine, and from a handler.
type Agent struct {
	client llm.Client
	hooks  *Hooks

	emitting sync.Mutex // keeps the events of parallel tool calls apart

	mu       sync.Mutex
	settings Settings
	history  []*llm.Message
	queues   map[Delivery][]*llm.Message
}

// New returns an agent with an empty history.
func New(client llm.Client, hooks *Hooks, settings Settings) *Agent {
	return &Agent{client: client, hooks: hooks, settings: settings, queues: map[Delivery][]*llm.Message{}}
}

// Settings returns the current settings.
func (a *Agent) Settings() Settings {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.settings
}

// Configure changes the settings, from the next request on.
func (a *Agent) Configure(change func(*Settings)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.settings)
}

// History returns the conversation so far. The caller must not change it.
func (a *Agent) History() []*llm.Message {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clip(a.history)
}

// SetHistory replaces the conversation.
func (a *Agent) SetHistory(messages []*llm.Message) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.history = slices.Clip(messages)
}

// Append adds a message to the conversation, with no event.
func (a *Agent) Append(m *llm.Message) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.history = append(a.history, m)
}

// Request returns what the agent would send now, before any hook changes it.
func (a *Agent) Request() *llm.Request {
	s := a.Settings()
	req := &llm.Request{
		Model: s.Model, System: s.System, Messages: a.History(),
		Thinking: s.Thinking, MaxTokens: s.MaxTokens, Conversation: s.Conversation,
	}
	for _, t := range s.Tools {
		req.Tools = append(req.Tools, t.ToolSpec)
	}
	return req
}
