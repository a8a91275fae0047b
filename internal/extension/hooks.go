package extension

import (
	"context"
	"slices"

	"pcop/internal/agent"
	"pcop/internal/trust"
)

// EventNames returns the events of Pi 1.11.
func EventNames() []string {
	return append([]string{
		"project_trust", "resources_discover",
		"session_start", "session_info_changed", "session_before_switch", "session_before_fork", "session_before_compact",
		"session_compact", "session_compact_failed", "session_before_tree", "session_tree", "session_shutdown",
		"input", "before_agent_start", "agent_start", "turn_start", "turn_end", "agent_end", "agent_before_settle", "agent_settled",
		"message_start", "message_update", "message_end",
		"context", "context_with_system", "before_provider_headers", "before_provider_request", "after_provider_response", "provider_stream_event",
		"tool_execution_start", "tool_call", "tool_execution_update", "tool_result", "tool_execution_end", "user_bash",
		"model_select", "thinking_level_select", "ui_prompt_start", "ui_prompt_end",
	}, neverFired()...)
}

// neverFired returns the events of features that pcop does not have.
func neverFired() []string { return []string{"mcp_servers_change", "cache_warming_decision"} }

// subscribe starts to pass on events of these names. Those that no extension
// handles never reach the VM.
func (h *Host) subscribe(names ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if slices.Contains(names, "message_update") {
		names = append(slices.Clone(names), "message_start") // the runtime builds the reply from its start
	}
	for _, name := range names {
		if h.subscribed[name] == nil && slices.Contains(EventNames(), name) {
			h.subscribed[name] = h.Hooks.OnName(name, h.handler(name))
		}
	}
}

// handler returns the hook for an event. Those with no entry here go to the
// extensions as they are, and nothing comes back.
func (h *Host) handler(name string) agent.Handler {
	handle := map[string]agent.Handler{
		"input":                   typed(h.input),
		"before_agent_start":      typed(h.beforeStart),
		"turn_start":              typed(h.turnStart),
		"turn_end":                typed(h.turnEnd),
		"agent_before_settle":     typed(h.beforeSettle),
		"message_update":          typed(h.messageUpdate),
		"message_end":             typed(h.messageEnd),
		"context":                 typed(h.context),
		"context_with_system":     typed(h.contextWithSystem),
		"before_provider_headers": typed(h.providerHeaders),
		"before_provider_request": typed(h.providerRequest),
		"after_provider_response": typed(h.providerResponse),
		"tool_call":               typed(h.toolCall),
		"tool_result":             typed(h.toolResult),
		"user_bash":               typed(h.userBash),
		"session_before_switch":   typed(h.beforeSwitch),
		"session_before_fork":     typed(h.beforeFork),
		"session_before_compact":  typed(h.beforeCompact),
		"session_before_tree":     typed(h.beforeTree),
	}[name]
	if name == "tool_call" || name == "user_bash" {
		return handle // whatever goes wrong in a guard blocks
	}
	return func(ctx context.Context, e agent.Event) (err error) {
		if handle == nil {
			err = h.emit(ctx, name, e, nil)
		} else {
			err = handle(ctx, e)
		}
		if err != nil && ctx.Err() == nil && !ended(err) {
			h.Report(&Failure{During: name, Message: "what it returned cannot be used: " + err.Error()})
		}
		if !ended(err) {
			return nil
		}
		return err
	}
}

func typed[E agent.Event](fn func(context.Context, E) error) agent.Handler {
	return func(ctx context.Context, e agent.Event) error { return fn(ctx, e.(E)) }
}

// emit runs the handlers of an event, and decodes what they decided into outcome.
// An event that an extension is itself causing, and waiting for, reaches the
// handlers afterwards and leaves outcome alone.
func (h *Host) emit(ctx context.Context, name string, fields, outcome any) error {
	args := struct {
		Type  string `json:"type"`
		Event any    `json:"event"`
	}{name, fields}
	if h.vm.Blocks(ctx) {
		return h.vm.Post("emit", args)
	}
	return h.call(ctx, "emit", args, outcome)
}

func (h *Host) handles(name string) bool {
	return slices.ContainsFunc(h.Infos(), func(info Info) bool { return slices.Contains(info.Events, name) })
}

// Resources are the skills and templates that extensions add.
type Resources struct {
	Skills    []string `json:"skillPaths"`
	Templates []string `json:"promptPaths"`
}

// Resources runs the resources_discover handlers. reason is "startup" or "reload".
func (h *Host) Resources(ctx context.Context, reason string) (found Resources, err error) {
	if h.handles("resources_discover") {
		err = h.emit(ctx, "resources_discover", map[string]string{"cwd": h.Dir, "reason": reason}, &found)
	}
	return found, err
}

// Trust runs the project_trust handlers, and returns the first decision and whether to store it.
func (h *Host) Trust(ctx context.Context) (level trust.Level, remember bool, err error) {
	var decision struct {
		Trusted  string
		Remember bool
	}
	err = h.emit(ctx, "project_trust", map[string]string{"cwd": h.Dir}, &decision)
	if err != nil || decision.Trusted == "" {
		return trust.Undecided, false, err
	}
	return trust.Of(decision.Trusted == "yes"), decision.Remember, nil
}
