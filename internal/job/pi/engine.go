// Package pi is the engine that runs a task on the real Pi, for a subscription
// login or an extension that needs Node.
//
// Pi holds the conversation and talks to the provider, in one process for each
// message. All else stays here: through package bridge, pcop runs the built-in
// tools, and lets each request go only once the budget has room for it.
package pi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/google/renameio/v2"

	"pcop/internal/bridge"
	"pcop/internal/harness"
	"pcop/internal/job/engine"
)

// An Engine opens conversations in one project.
type Engine struct {
	project *harness.Project
	flags   []string
	limit   limit

	mu     sync.Mutex
	probed map[string]hello // by the name that Pi was asked about
}

// New returns the engine of a project. Every Pi gets the flags.
func New(project *harness.Project, flags []string) *Engine {
	return &Engine{project: project, flags: flags, limit: newLimit(), probed: map[string]hello{}}
}

type conversation struct {
	engine *Engine
	task   engine.Task
	tools  *bridge.Tools
}

// Open implements [engine.Engine].
func (e *Engine) Open(_ context.Context, task engine.Task) (engine.Conversation, error) {
	tools, err := bridge.NewTools(e.project, task.HarnessOptions())
	if err != nil {
		return nil, err
	}
	return &conversation{e, task, tools}, nil
}

// Ask implements [engine.Conversation].
func (c *conversation) Ask(ctx context.Context, m engine.Message) (engine.Reply, error) {
	if m.File != "" {
		content, err := c.tools.Attachment(ctx, m.File)
		if err != nil {
			return engine.Reply{}, err
		}
		m.Text += content
	}
	if strings.HasPrefix(strings.TrimSpace(m.Text), "/") { // Pi would look for a command
		m.Text = "The task:\n\n" + m.Text
	}
	text, err := newRun(c).do(ctx, m.Text)
	return engine.Reply{Text: text}, cmp.Or(err, c.maskTranscript())
}

// flags returns Pi's flags for the conversation.
func (c *conversation) flags() []string {
	model, active := c.task.Model, c.tools.ActiveTools()
	flags := []string{"--session", c.task.Transcript, "--provider", model.Provider, "--model", model.ID}
	if model.Thinking != "" {
		flags = append(flags, "--thinking", string(model.Thinking))
	}
	if c.task.Scope.ReadOnly { // nothing holds other tools to that
		return append(flags, "--no-mcp", "--tools", strings.Join(active, ","))
	}
	unused := []string{"powershell"}
	for _, tool := range c.tools.AllTools() {
		if !slices.Contains(active, tool.Name) {
			unused = append(unused, tool.Name)
		}
	}
	return append(flags, "--no-builtin-tools", "--exclude-tools", strings.Join(unused, ","))
}

// maskTranscript takes keys out of what Pi stored, as pcop's own sessions have none.
func (c *conversation) maskTranscript() error {
	stored, err := os.ReadFile(c.task.Transcript)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if masked := c.engine.project.Secrets.MaskJSON(stored); err == nil && !bytes.Equal(masked, stored) {
		return renameio.WriteFile(c.task.Transcript, masked, 0o600)
	}
	return err
}

// Use implements [engine.Conversation].
func (c *conversation) Use(_ context.Context, m engine.Model) error {
	c.task.Model = m
	return nil
}

// Close implements [engine.Conversation].
func (c *conversation) Close(bool) error { return c.tools.Close(context.Background()) }
