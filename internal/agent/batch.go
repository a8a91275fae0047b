package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"pcop/internal/llm"
)

var (
	errNotStarted = errors.New("not run: the work was stopped first")
	errCutOffCall = errors.New("not run: your reply hit the output limit, so this call may be incomplete; send it again in smaller pieces")
)

// A call is one tool call on its way through prepare and execute.
type call struct {
	CallRef
	sent    json.RawMessage // the arguments as the model sent them, if they are JSON
	args    json.RawMessage // the arguments that run
	tool    *Tool           // nil once the call has its result
	result  Result
	isError bool
}

// runBatch gives each call of a reply a result, in call order. It reports
// whether the model should see them.
func (r *run) runBatch(ctx context.Context, blocks []llm.Block, cutOff bool) (results []*llm.Message, more bool) {
	tools := r.Settings().Tools
	size := len(blocks)
	if cutOff || slices.ContainsFunc(blocks, func(b llm.Block) bool { t := find(tools, b.Name); return t != nil && t.Sequential }) {
		size = 1
	}
	for group := range slices.Chunk(blocks, size) {
		calls := make([]*call, len(group))
		for i, b := range group {
			calls[i] = r.open(ctx, b, "")
			if cutOff {
				r.refuse(ctx, calls[i], errCutOffCall)
			} else {
				r.prepare(ctx, calls[i], tools)
			}
		}
		r.executeTogether(ctx, calls)
		for _, c := range calls {
			m := llm.NewMessage(llm.RoleToolResult, c.result.Content...)
			m.ToolCallID, m.ToolName, m.Details, m.IsError = c.ToolCallID, c.ToolName, c.result.Details, c.isError
			results = append(results, r.say(ctx, m))
			more = more || !c.result.Terminate
		}
	}
	return results, more
}

// CallTool runs a call that a running tool makes, under the same hooks as the
// model's own. The result does not join the conversation.
func (a *Agent) CallTool(ctx context.Context, parentID string, block llm.Block, tools []*Tool) (result Result, isError bool) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r := &run{Agent: a, stop: stop}
	c := r.open(ctx, block, parentID)
	r.prepare(ctx, c, tools)
	r.executeTogether(ctx, []*call{c})
	return c.result, c.isError
}

func (r *run) open(ctx context.Context, b llm.Block, parentID string) *call {
	c := &call{CallRef: CallRef{ToolCallID: b.ID, ToolName: b.Name, ParentID: parentID}, sent: b.Arguments, args: b.Arguments}
	if !json.Valid(c.sent) {
		c.sent = json.RawMessage("{}")
	}
	r.emit(ctx, &ToolStart{CallRef: c.CallRef, Args: c.sent})
	return c
}

// prepare finds a call's tool, checks its arguments and asks the hooks.
func (r *run) prepare(ctx context.Context, c *call, tools []*Tool) {
	if ctx.Err() != nil {
		r.refuse(ctx, c, errNotStarted)
		return
	}
	tool := find(tools, c.ToolName)
	if tool == nil {
		r.refuse(ctx, c, fmt.Errorf("there is no tool %q; the tools are: %s", c.ToolName, names(tools)))
		return
	}
	args, err := checkArgs(tool, c.args)
	if err != nil {
		r.refuse(ctx, c, fmt.Errorf("%s did not run: %w", c.ToolName, err))
		return
	}
	verdict := &ToolCall{CallRef: c.CallRef, Input: args}
	if err := r.ask(ctx, verdict); err != nil {
		c.result.Terminate = verdict.Terminate
		r.refuse(ctx, c, err)
		return
	}
	c.tool, c.args = tool, verdict.Input
}

// refuse ends a call without running it.
func (r *run) refuse(ctx context.Context, c *call, why error) {
	c.tool, c.result, c.isError = nil, c.result.withError(why), true
	r.emit(ctx, &ToolEnd{CallRef: c.CallRef, Args: c.sent, Result: c.result, IsError: true})
}

// executeTogether runs the prepared calls at once, but those on one file in order.
func (r *run) executeTogether(ctx context.Context, calls []*call) {
	var lanes [][]*call
	laneOf := map[string]int{}
	for _, c := range calls {
		if c.tool == nil {
			continue
		}
		path := ""
		if c.tool.Path != nil && len(calls) > 1 {
			path = c.tool.Path(c.args)
		}
		if lane, ok := laneOf[path]; ok && path != "" {
			lanes[lane] = append(lanes[lane], c)
			continue
		}
		laneOf[path] = len(lanes)
		lanes = append(lanes, []*call{c})
	}
	var wg sync.WaitGroup
	panics := make(chan string, len(lanes)) // raised again below, where a front end can restore its terminal first
	for i, lane := range lanes {
		work := func() {
			for _, c := range lane {
				r.execute(ctx, c)
			}
		}
		if i < len(lanes)-1 {
			wg.Go(func() {
				defer func() {
					if cause := recover(); cause != nil {
						panics <- fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
					}
				}()
				work()
			})
		} else {
			work()
		}
	}
	if wg.Wait(); len(panics) > 0 {
		panic(<-panics)
	}
}

func (r *run) execute(ctx context.Context, c *call) {
	if ctx.Err() != nil {
		r.refuse(ctx, c, errNotStarted)
		return
	}
	began := time.Now()
	result, err := c.tool.Run(ctx, Call{ID: c.ToolCallID, Args: c.args, Update: func(partial Result) {
		r.emit(ctx, &ToolUpdate{CallRef: c.CallRef, Args: c.sent, Partial: partial})
	}})
	took := time.Since(began).Milliseconds()
	if err != nil {
		result = result.withError(err)
	}
	final := &ToolResult{CallRef: c.CallRef, Input: c.args, Result: result, IsError: err != nil}
	r.emit(ctx, final)
	c.result, c.isError = final.Result, final.IsError
	r.emit(ctx, &ToolEnd{CallRef: c.CallRef, Args: c.args, Result: c.result, IsError: c.isError, DurationMS: &took})
}

func find(tools []*Tool, name string) *Tool {
	if i := slices.IndexFunc(tools, func(t *Tool) bool { return t.Name == name }); i >= 0 {
		return tools[i]
	}
	return nil
}

func names(tools []*Tool) string {
	list := make([]string, len(tools))
	for i, t := range tools {
		list[i] = t.Name
	}
	return strings.Join(list, ", ")
}
