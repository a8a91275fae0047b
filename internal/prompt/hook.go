package prompt

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"pcop/internal/agent"
	"pcop/internal/llm"
)

// Install makes t watch a conversation's tools. What a call brings is added to
// its result, so the system prompt and earlier messages stay as they were cached.
func (t *Tracker) Install(hooks *agent.Hooks) {
	// Last, so that a handler that shortens a result does not cut the instructions.
	agent.Last(hooks, func(_ context.Context, e *agent.ToolResult) error {
		if e.ParentID != "" {
			return nil // the model does not see this result
		}
		if added := t.Touch(t.filesOf(e)...); added != "" {
			e.Content = append(slices.Clip(e.Content), llm.Text("\n"+added))
		}
		return nil
	})
}

func (t *Tracker) filesOf(e *agent.ToolResult) []string {
	switch e.ToolName {
	case "read", "edit", "write":
		if path := gjson.GetBytes(e.Input, "path").Str; path != "" && !e.IsError {
			return []string{path}
		}
	case "bash":
		return t.filesIn(gjson.GetBytes(e.Input, "command").Str)
	}
	return nil
}

// filesIn returns the existing files that a command line names.
func (t *Tracker) filesIn(command string) []string {
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil
	}
	const maxWords = 1000 // each costs a system call
	var files []string
	dir, words := t.r.opts.Dir, 0
	literal := func(word *syntax.Word) string {
		value, _ := expand.Literal(&expand.Config{}, word) // "" if only running it would tell
		return t.r.opts.Dirs.Abs(dir, value)
	}
	for node := range syntax.Preorder(script) {
		var named []*syntax.Word
		switch node := node.(type) {
		case *syntax.Redirect:
			named = []*syntax.Word{node.Word}
		case *syntax.CallExpr:
			if len(node.Args) == 2 && node.Args[0].Lit() == "cd" {
				dir = literal(node.Args[1])
			} else if len(node.Args) > 1 {
				named = node.Args[1:]
			}
		}
		for _, word := range named {
			if words++; words > maxWords {
				return files
			}
			path := literal(word)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				files = append(files, path)
			}
		}
	}
	return files
}
