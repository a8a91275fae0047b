package rpc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"pcop/internal/agent"
	"pcop/internal/harness"
	"pcop/internal/llm"
	"pcop/internal/session"
)

// A command is one line from the client. Each type uses a few of the fields.
type command struct {
	ID   json.RawMessage `json:"id"`
	Type string          `json:"type"`

	Message      string         `json:"message"`
	Images       []llm.Block    `json:"images"`
	Delivery     agent.Delivery `json:"streamingBehavior"`
	Command      string         `json:"command"`
	Private      bool           `json:"excludeFromContext"`
	Provider     string         `json:"provider"`
	ModelID      string         `json:"modelId"`
	Level        llm.Thinking   `json:"level"`
	Mode         string         `json:"mode"`
	Enabled      bool           `json:"enabled"`
	Instructions string         `json:"customInstructions"`
	Parent       string         `json:"parentSession"`
	SessionPath  string         `json:"sessionPath"`
	OutputPath   string         `json:"outputPath"`
	EntryID      string         `json:"entryId"`
	Since        *string        `json:"since"`
	Name         string         `json:"name"`

	yield func() // lets the next command start
	then  func() // if set, runs after the response
}

// A handler carries out a command, and returns the data of its response.
type handler func(ctx context.Context, c *command) (any, error)

type object = map[string]any

// null is data that is there and says "none".
const null = "null"

// commands returns the handler of each type of command.
func (s *Server) commands() map[string]handler {
	h := s.h
	return map[string]handler{
		"prompt":      s.prompt,
		"steer":       s.queue(agent.Steer),
		"follow_up":   s.queue(agent.FollowUp),
		"abort":       s.abort,
		"clear_queue": func(ctx context.Context, _ *command) (any, error) { return h.Agent.ClearQueues(ctx), nil },
		"bash":        s.bash,
		"abort_bash":  action(func(*command) { h.AbortBash() }),

		"get_state":               query(s.state),
		"get_messages":            query(func() any { return object{"messages": list(h.Agent.History())} }),
		"get_entries":             s.entries,
		"get_tree":                query(func() any { return object{"tree": h.Session().Tree(), "leafId": s.leaf()} }),
		"get_fork_messages":       query(func() any { return object{"messages": h.ForkPoints()} }),
		"get_last_assistant_text": query(s.lastText),
		"get_session_stats":       query(s.stats),
		"get_commands":            query(func() any { return object{"commands": list(h.Commands())} }),

		"set_model":                     s.setModel,
		"cycle_model":                   s.cycleModel,
		"get_available_models":          query(func() any { return object{"models": list(h.Project.AvailableModels())} }),
		"set_thinking_level":            s.setThinking,
		"cycle_thinking_level":          s.cycleThinking,
		"get_available_thinking_levels": query(s.thinkingLevels),

		"set_steering_mode":   s.setMode(func(s *agent.Settings, all bool) { s.SteerAll = all }),
		"set_follow_up_mode":  s.setMode(func(s *agent.Settings, all bool) { s.FollowUpAll = all }),
		"compact":             s.compact,
		"set_auto_compaction": action(func(c *command) { h.SetAutoCompaction(c.Enabled) }),
		"set_auto_retry":      action(func(c *command) { h.Retry.SetEnabled(c.Enabled) }),
		"abort_retry":         action(func(*command) { h.Retry.Abort() }),

		"new_session":      func(ctx context.Context, c *command) (any, error) { return outcome(h.NewSession(ctx, c.Parent)) },
		"switch_session":   s.switchSession,
		"fork":             s.fork,
		"clone":            func(ctx context.Context, _ *command) (any, error) { return outcome(h.Clone(ctx, h.Session().Leaf())) },
		"set_session_name": s.setName,
		"export_html":      s.export,
	}
}

// query makes a handler of what only looks.
func query(get func() any) handler {
	return func(context.Context, *command) (any, error) { return get(), nil }
}

// action makes a handler of what cannot fail and has nothing to say.
func action(do func(*command)) handler {
	return func(_ context.Context, c *command) (any, error) {
		do(c)
		return nil, nil
	}
}

// outcome is the response to an operation that an extension may cancel.
func outcome(err error) (object, error) {
	if errors.Is(err, harness.ErrCancelled) {
		return object{"cancelled": true}, nil
	}
	return object{"cancelled": false}, err
}

// list returns items such that JSON writes none as [], not null.
func list[T any](items []T) []T { return append([]T{}, items...) }

func (c *command) input(delivery agent.Delivery) (harness.Input, error) {
	if strings.TrimSpace(c.Message) == "" && len(c.Images) == 0 {
		return harness.Input{}, errors.New(`"message" is missing or empty`)
	}
	if delivery != "" && delivery != agent.Steer && delivery != agent.FollowUp {
		return harness.Input{}, fmt.Errorf(`"streamingBehavior" is %q; use %q or %q`, delivery, agent.Steer, agent.FollowUp)
	}
	return harness.Input{Text: c.Message, Images: c.Images, Source: "rpc", Delivery: delivery}, nil
}

func (s *Server) prompt(ctx context.Context, c *command) (any, error) {
	in, err := c.input(c.Delivery)
	if err != nil {
		return nil, err
	}
	if in.Delivery != "" && s.h.Compacting() && !s.h.Running() { // it would wait for a run that never comes
		return nil, errors.New("a compaction is under way; send the prompt when it has ended")
	}
	submission, err := s.h.Submit(ctx, in)
	if err != nil {
		return nil, err
	}
	if submission.Disposition == harness.Started {
		c.then = s.track(submission.Run)
	}
	return object{"disposition": submission.Disposition}, nil
}

func (s *Server) queue(delivery agent.Delivery) handler {
	return func(ctx context.Context, c *command) (any, error) {
		in, err := c.input(delivery)
		if err != nil {
			return nil, err
		}
		disposition, err := s.h.Queue(ctx, in)
		return object{"disposition": disposition}, err
	}
}

func (s *Server) abort(ctx context.Context, _ *command) (any, error) {
	s.mu.Lock()
	settled := s.settled
	s.mu.Unlock()
	s.h.Abort()
	if s.h.Wait(ctx); settled != nil {
		<-settled // a run is idle just before its last event
	}
	return nil, nil
}

func (s *Server) bash(ctx context.Context, c *command) (any, error) {
	run, err := s.h.Bash(ctx, harness.UserCommand{Command: c.Command, Private: c.Private, OnStart: c.yield, OnOutput: func(chunk string) {
		s.stream.send("bash_execution_update", struct {
			ID    json.RawMessage `json:"id,omitempty"`
			Delta string          `json:"delta"`
		}{c.ID, chunk})
	}})
	return struct {
		*llm.BashRun
		Command *string `json:"command,omitempty"` // hides the field: the client knows it
	}{BashRun: run}, err
}

func (s *Server) setModel(ctx context.Context, c *command) (any, error) {
	name := c.Provider + "/" + c.ModelID
	choice, err := s.h.Project.Resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	if choice.Warning != "" || choice.Model.String() != name {
		return nil, fmt.Errorf("there is no model %s; get_available_models lists them", name)
	}
	return choice.Model, s.h.SetModel(ctx, choice.Model, "set")
}

func (s *Server) cycleModel(ctx context.Context, _ *command) (any, error) {
	if moved, err := s.h.CycleModel(ctx, 1); !moved || err != nil {
		return json.RawMessage(null), err
	}
	return object{"model": s.h.Model(), "thinkingLevel": s.h.Thinking(), "isScoped": len(s.h.Project.ScopedModels(ctx)) > 0}, nil
}

func (s *Server) setThinking(ctx context.Context, c *command) (any, error) {
	if !slices.Contains(llm.ThinkingLevels, c.Level) {
		return nil, fmt.Errorf(`"level" is %q; use one of %v`, c.Level, llm.ThinkingLevels)
	}
	return nil, s.h.SetThinking(ctx, c.Level)
}

func (s *Server) cycleThinking(ctx context.Context, _ *command) (any, error) {
	if moved, err := s.h.CycleThinking(ctx); !moved || err != nil {
		return json.RawMessage(null), err
	}
	return object{"level": s.h.Thinking()}, nil
}

// The ways to deliver a queue.
const (
	modeAll = "all"
	modeOne = "one-at-a-time"
)

func (s *Server) setMode(set func(s *agent.Settings, all bool)) handler {
	return func(_ context.Context, c *command) (any, error) {
		if c.Mode != modeAll && c.Mode != modeOne {
			return nil, fmt.Errorf(`"mode" is %q; use %q or %q`, c.Mode, modeAll, modeOne)
		}
		s.h.Agent.Configure(func(settings *agent.Settings) { set(settings, c.Mode == modeAll) })
		return nil, nil
	}
}

func (s *Server) compact(ctx context.Context, c *command) (any, error) {
	defer agent.Last(&s.h.Hooks, func(context.Context, *session.CompactionStart) error {
		c.yield()
		return nil
	})()
	return s.h.Compact(ctx, c.Instructions)
}

func (s *Server) switchSession(ctx context.Context, c *command) (any, error) {
	err := s.h.SwitchSession(ctx, c.SessionPath)
	if elsewhere, ok := errors.AsType[*harness.Elsewhere](err); ok {
		if info, err := os.Stat(elsewhere.Dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("the session's folder, %s, is gone", elsewhere.Dir)
		}
		if s.moving.CompareAndSwap(nil, c) {
			s.leave(elsewhere)
			return nil, errLater
		}
	}
	return outcome(err)
}

func (s *Server) fork(ctx context.Context, c *command) (any, error) {
	text, err := s.h.Fork(ctx, c.EntryID)
	data, failure := outcome(err)
	if err == nil {
		data["text"] = text
	}
	return data, failure
}

func (s *Server) setName(ctx context.Context, c *command) (any, error) {
	if strings.TrimSpace(c.Name) == "" {
		return nil, errors.New(`"name" is missing or empty`)
	}
	return nil, s.h.SetName(ctx, c.Name)
}

func (s *Server) export(_ context.Context, c *command) (any, error) {
	path, err := s.h.Export(c.OutputPath)
	return object{"path": cmp.Or(c.OutputPath, path)}, err
}
