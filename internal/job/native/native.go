// Package native is the engine that runs a task on pcop's own agent, in this process.
package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"pcop/internal/agent"
	"pcop/internal/harness"
	"pcop/internal/job/engine"
	"pcop/internal/llm"
)

// An Engine opens conversations in one project.
type Engine struct{ *harness.Project }

// New returns the engine of a project.
func New(project *harness.Project) *Engine { return &Engine{project} }

type conversation struct {
	harness *harness.Harness
	output  *outputLimit
	cache   *cache // nil if the task may not use it
}

// Open implements [engine.Engine].
func (e *Engine) Open(ctx context.Context, task engine.Task) (engine.Conversation, error) {
	transcript, err := e.Sessions("").At(task.Transcript, e.Dir)
	if err != nil {
		return nil, err
	}
	c, options := &conversation{}, task.HarnessOptions()
	options.Session = transcript
	options.Wrap = func(next llm.Client) llm.Client {
		c.output = &outputLimit{next: monitored(next, task)}
		if task.Cache == "" {
			return c.output
		}
		c.cache = &cache{dir: task.Cache, next: c.output}
		return c.cache
	}
	if c.harness, err = e.New(options); err != nil {
		return nil, err
	}
	c.watch(task.Monitor)
	if err := c.harness.Start(ctx); err != nil {
		return nil, errors.Join(err, c.harness.Close(ctx))
	}
	return c, nil
}

// monitored reports what each request uses, failed attempts and summaries included.
func monitored(next llm.Client, task engine.Task) llm.Client {
	return llm.ClientFunc(func(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Message, error) {
		own := *req
		own.Conversation = cmp.Or(task.Family, req.Conversation)
		task.Monitor.Doing("thinking")
		reply, err := next.Stream(ctx, &own, func(d llm.Delta) {
			if d.Type == llm.DeltaRetry {
				task.Monitor.Used(d.Retry.Failed.Usage)
				task.Monitor.Waiting(fmt.Sprintf("trying again in %s: %s", d.Retry.Delay.Round(10*time.Millisecond), d.Retry.Failed.ErrorMessage))
			}
			emit(d)
		})
		task.Monitor.Used(reply.Usage)
		return reply, err
	})
}

// watch reports tool calls. It judges them when they end, since a refused call
// has no other event; the monitor's note then goes on the result's message.
func (c *conversation) watch(monitor engine.Monitor) {
	hooks, notes := &c.harness.Hooks, map[string]string{} // a run's events come one at a time
	agent.On(hooks, func(_ context.Context, e *agent.ToolStart) error {
		monitor.Doing(engine.Activity(e.ToolName, e.Args))
		return nil
	})
	agent.Last(hooks, func(_ context.Context, e *agent.ToolEnd) error {
		if c.cache != nil && !onlyReads(e.ToolName) {
			c.cache.spoil()
		}
		if e.ParentID == "" {
			notes[e.ToolCallID] = monitor.Called(engine.Call{Tool: e.ToolName, Args: string(e.Args), Result: e.Result.Text(), Failed: e.IsError})
		}
		return nil
	})
	agent.On(hooks, func(_ context.Context, e *agent.MessageEnd) error {
		id := e.Message.ToolCallID
		if note := notes[id]; note != "" {
			e.Message = e.Message.Clone()
			e.Message.Content = append(e.Message.Content, llm.Text(note))
		}
		delete(notes, id)
		return nil
	})
}

// Ask implements [engine.Conversation].
func (c *conversation) Ask(ctx context.Context, m engine.Message) (engine.Reply, error) {
	if m.File != "" {
		content, err := c.harness.Attachment(ctx, m.File)
		if err != nil {
			return engine.Reply{}, err
		}
		c.output.expect(llm.EstimateText(len(content)))
		m.Text += content
	}
	before := c.harness.LastReply()
	err := c.harness.Prompt(ctx, harness.Input{Text: m.Text, Literal: true})
	reply := engine.Reply{Cached: c.cache != nil && c.cache.hit()}
	if last := c.harness.LastReply(); last != before && !last.Failed() {
		reply.Text = last.Text()
	}
	return reply, err
}

// Use implements [engine.Conversation].
func (c *conversation) Use(ctx context.Context, m engine.Model) error {
	if err := c.harness.SetModel(ctx, m.Model, "set"); err != nil || m.Thinking == "" {
		return err
	}
	return c.harness.SetThinking(ctx, m.Thinking)
}

// Close implements [engine.Conversation].
func (c *conversation) Close(succeeded bool) error {
	if succeeded && c.cache != nil {
		if err := c.cache.save(); err != nil {
			c.harness.Project.Warn("the replies were not cached: " + err.Error())
		}
	}
	return c.harness.Close(context.Background())
}
