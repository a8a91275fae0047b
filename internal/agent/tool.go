package agent

import (
	"context"
	"encoding/json"

	"pcop/internal/llm"
)

// A Tool is something that a model can call.
type Tool struct {
	llm.ToolSpec
	// Sequential makes every batch that calls this tool run one call at a time.
	Sequential bool
	// Repair, if set, mends harmless slips in the decoded arguments, in place,
	// before they are checked against the schema.
	Repair func(args map[string]any)
	// Path, if set, returns the real path of the file that a call works on.
	// Calls of one batch on one path run in call order.
	Path func(args json.RawMessage) string
	// Run does the work, and returns soon after ctx ends. If it returns an
	// error, the call has failed and the error's text ends the result.
	Run func(ctx context.Context, call Call) (Result, error)
}

// A Call is one use of a tool.
type Call struct {
	ID   string
	Args json.RawMessage // valid by the tool's schema, unless a hook replaced them
	// Update reports the result so far. It blocks while handlers run, and must
	// not be called once Run has returned.
	Update func(Result)
}

// A Result is what a tool gives back.
type Result struct {
	Content []llm.Block     `json:"content"`
	Details json.RawMessage `json:"details,omitempty"` // for front ends; the model never sees it
	// Terminate ends the run after this batch, if every result in it says so.
	Terminate bool `json:"terminate,omitempty"`
}

// TextResult returns a result of one text block.
func TextResult(text string) Result { return Result{Content: []llm.Block{llm.Text(text)}} }

// Text returns the result's text.
func (r Result) Text() string { return llm.JoinText(r.Content) }

// withError returns r with err's text at its end.
func (r Result) withError(err error) Result {
	message := err.Error()
	if n := len(r.Content); n > 0 && r.Content[n-1].Type == llm.BlockText {
		if output := r.Content[n-1].Text; output != "" && message != "" {
			message = output + "\n\n" + message
		} else {
			message = output + message
		}
		r.Content = r.Content[: n-1 : n-1]
	}
	r.Content = append(r.Content, llm.Text(message))
	return r
}
