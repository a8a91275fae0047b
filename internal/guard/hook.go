package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"pcop/internal/agent"
)

// Install makes the guard the last judge of the built-in tools' calls, after
// any extension has rewritten them. It returns a func that removes it.
func (g *Guard) Install(hooks *agent.Hooks, caller Caller) (remove func()) {
	return agent.Last(hooks, func(ctx context.Context, call *agent.ToolCall) error {
		if !slices.Contains([]string{"bash", "read", "write", "edit", "grep", "find", "ls"}, call.ToolName) {
			return nil
		}
		var input struct {
			Command string `json:"command"`
			Path    string `json:"path"`
		}
		if err := json.Unmarshal(call.Input, &input); err != nil {
			return fmt.Errorf("refused by damage-control, which cannot read the arguments: %w", err)
		}
		access := List
		switch call.ToolName {
		case "bash":
			return g.Check(ctx, input.Command, caller)
		case "read":
			access = Read
		case "grep":
			access = Search
		case "write", "edit":
			access = Write
		}
		return g.settle(ctx, g.File(access, input.Path, caller), call.ToolName, input.Path, caller)
	})
}
