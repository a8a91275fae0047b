package guard

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
)

// ClaudeMatcher selects, in Claude Code's settings, the tools that [Guard.AnswerClaude] judges.
const ClaudeMatcher = "Bash|Monitor|Read|Grep|Write|Edit|MultiEdit|NotebookEdit"

// maxClaudeCall leaves room for the content of a large write.
const maxClaudeCall = 64 << 20

// A ClaudeCall is what Claude Code sends to a PreToolUse hook.
type ClaudeCall struct {
	Tool  string          `json:"tool_name"`
	Dir   string          `json:"cwd"`
	Input json.RawMessage `json:"tool_input"`
}

// ReadClaudeCall reads a hook's input. After an error the call must be blocked.
func ReadClaudeCall(r io.Reader) (ClaudeCall, error) {
	var call ClaudeCall
	data, err := io.ReadAll(io.LimitReader(r, maxClaudeCall))
	if err == nil {
		err = json.Unmarshal(data, &call)
	}
	if err != nil {
		return call, fmt.Errorf("the hook's input is not a JSON object of at most 64 MB: %w", err)
	}
	if call.Tool == "" || !filepath.IsAbs(call.Dir) {
		return call, errors.New(`the hook's input needs "tool_name" and an absolute "cwd"`)
	}
	return call, nil
}

// AnswerClaude judges a call, logs any refusal and writes the hook's answer.
// For a call that may go on it writes nothing, because "allow" would skip the
// user's own approval. After an error the call must be blocked.
func (g *Guard) AnswerClaude(w io.Writer, call ClaudeCall) error {
	v, input, err := g.judgeClaude(call)
	if err != nil || v.Level == Allow {
		return err
	}
	g.Log(v, call.Tool, input, Caller{Dir: call.Dir})
	decision, reason := "deny", "refused by pcop's damage-control, "
	if v.Level == Confirm {
		decision, reason = "ask", "questioned by pcop's damage-control, "
	}
	return json.NewEncoder(w).Encode(map[string]any{"hookSpecificOutput": map[string]string{
		"hookEventName":            "PreToolUse",
		"permissionDecision":       decision,
		"permissionDecisionReason": reason + v.String(),
	}})
}

func (g *Guard) judgeClaude(call ClaudeCall) (v Verdict, subject string, err error) {
	access, isFileTool := map[string]Access{
		"Read": Read, "Grep": Search, "Write": Write, "Edit": Write, "MultiEdit": Write, "NotebookEdit": Write,
	}[call.Tool]
	if !isFileTool && call.Tool != "Bash" && call.Tool != "Monitor" {
		return v, "", nil
	}
	var input struct {
		Command  *string `json:"command"`
		Socket   any     `json:"ws"` // what Monitor watches in place of a command
		File     string  `json:"file_path"`
		Notebook string  `json:"notebook_path"`
		Path     string  `json:"path"`
	}
	if err := json.Unmarshal(call.Input, &input); err != nil {
		return v, "", fmt.Errorf("the input of %s cannot be read: %w", call.Tool, err)
	}
	caller := Caller{Dir: call.Dir}
	switch path := cmp.Or(input.File, input.Notebook, input.Path); {
	case isFileTool && (path != "" || access == Search):
		return g.File(access, path, caller), path, nil
	case !isFileTool && input.Command != nil:
		return g.Command(*input.Command, caller), *input.Command, nil
	case call.Tool == "Monitor" && input.Socket != nil:
		return v, "", nil
	}
	return v, "", fmt.Errorf("the input of %s has no command or path", call.Tool)
}
