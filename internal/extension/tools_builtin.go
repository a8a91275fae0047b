package extension

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"pcop/internal/agent"
	"pcop/internal/extension/js"
)

// runBuiltin runs one of pcop's tools for an extension. Unless this is the very
// call that the model made, which has been judged, it is judged now.
func (h *Host) runBuiltin(ctx context.Context, a callArgs) (agent.Result, error) {
	tool, err := h.Conversation.Builtin(a.Name)
	if err != nil {
		return agent.Result{}, err
	}
	running, _ := h.calls.Load(a.ID)
	if call, ok := running.(*toolCall); !ok || call.name != a.Name || !sameJSON(call.args, a.Args) {
		if err := h.Conversation.Judge(ctx, a.Name, a.Args); err != nil {
			return agent.Result{}, err
		}
	}
	result, err := tool.Run(ctx, agent.Call{ID: a.ID, Args: a.Args, Update: func(partial agent.Result) { js.Progress(ctx, partial) }})
	if err != nil && result.Text() != "" {
		err = errors.New(result.Text() + "\n\n" + err.Error())
	}
	return result, err
}

// runOnCopy runs read or edit on content that an extension fetched from
// elsewhere, and returns the result and the content as the tool left it.
func (h *Host) runOnCopy(ctx context.Context, a callArgs) (any, error) {
	var args map[string]any
	if err := json.Unmarshal(a.Args, &args); err != nil {
		return nil, err
	}
	tool, err := h.Conversation.Builtin(a.Name)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "pcop-extension-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	named, _ := args["path"].(string)
	file := filepath.Join(dir, "copy"+filepath.Ext(named))
	if err := os.WriteFile(file, a.Bytes, 0o600); err != nil {
		return nil, err
	}
	args["path"] = file
	moved, _ := json.Marshal(args) // it was JSON just now
	result, err := tool.Run(ctx, agent.Call{ID: a.ID, Args: moved, Update: func(agent.Result) {}})
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), file, named))
	}
	for i := range result.Content {
		result.Content[i].Text = strings.ReplaceAll(result.Content[i].Text, file, named)
	}
	content, err := os.ReadFile(file)
	return map[string]any{"result": result, "text": string(content)}, err
}

func sameJSON(a, b json.RawMessage) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}
