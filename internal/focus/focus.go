// Package focus keeps a task's file tools inside the files that it was given.
//
// It enforces --focus, --protect and --read-only on the write and edit tools,
// by real path and after every other hook. Commands are the sandbox's concern,
// and that of the job, which compares files after each attempt.
package focus

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"

	"pcop/internal/agent"
	"pcop/internal/paths"
	"pcop/internal/text"
)

// A Scope is what one task may change.
type Scope struct {
	Dir      string // the working folder
	Dirs     paths.Dirs
	Focus    *Matcher // if not empty, the only files that may change
	Protect  *Matcher
	ReadOnly bool
	// Sandboxed says that the sandbox holds commands to ReadOnly. If it does not, bash is refused.
	Sandboxed bool
	// OnRefusal, if set, is told of each refused call.
	OnRefusal func(*Refusal)
}

// A Refusal is a call that the scope does not allow.
type Refusal struct {
	Path  string // relative to the working folder, if it is below it; "" for a command
	Flag  string // "--focus", "--protect" or "--read-only"; "--sandbox" for [Scope.Confined]
	scope string
}

func (r *Refusal) Error() string {
	switch {
	case r.Path == "":
		return "refused: this task is --read-only, and commands need the sandbox for that; use read, grep, find and ls"
	case r.Flag == "--focus":
		return fmt.Sprintf("refused: %s is outside this task's focus (%s); the user can add it with --focus", r.Path, r.scope)
	case r.Flag == "--protect":
		return fmt.Sprintf("refused: %s is protected by --protect; do the task without changing it", r.Path)
	}
	return fmt.Sprintf("refused: %s cannot be changed, as this task is --read-only", r.Path)
}

// Install makes s judge the tool calls that pass through hooks.
func (s Scope) Install(hooks *agent.Hooks) (remove func()) {
	if s.Focus.Empty() && s.Protect.Empty() && !s.ReadOnly {
		return func() {}
	}
	return agent.Last(hooks, func(_ context.Context, call *agent.ToolCall) error {
		switch call.ToolName {
		case "write", "edit":
			var args struct {
				Path string `json:"path"`
			}
			if err := json.Unmarshal(call.Input, &args); err != nil {
				return fmt.Errorf("refused: the path cannot be read from the arguments: %w", err)
			}
			return s.CheckWrite(args.Path)
		case "bash":
			if s.ReadOnly && !s.Sandboxed {
				return s.refuse(&Refusal{Flag: "--read-only"})
			}
		}
		return nil
	})
}

// CheckWrite returns a [*Refusal] if the file that a tool calls path may not change.
func (s Scope) CheckWrite(path string) error {
	dir := paths.Real(s.Dir)
	given := s.Dirs.Abs(s.Dir, path)
	target := paths.Real(given)
	link := filepath.Join(paths.Real(filepath.Dir(given)), filepath.Base(given))
	r := &Refusal{Path: target}
	if paths.Within(dir, target) {
		r.Path, _ = filepath.Rel(dir, target) // both are absolute
	}
	switch {
	case s.ReadOnly:
		r.Flag = "--read-only"
	case s.Protect.Match(target) || s.Protect.Match(link):
		r.Flag = "--protect"
	case !s.Focus.Empty() && !s.Focus.Match(target):
		r.Flag, r.scope = "--focus", text.Line(s.Focus.String(), 300)
	default:
		return nil
	}
	return s.refuse(r)
}

// Confined counts a write that the sandbox stopped as a refusal too.
func (s Scope) Confined(path string) { _ = s.refuse(&Refusal{Path: path, Flag: "--sandbox"}) }

func (s Scope) refuse(r *Refusal) error {
	if s.OnRefusal != nil {
		s.OnRefusal(r)
	}
	return r
}
