// Package tools gives a model its hands: read, bash, edit and write, and on
// request grep, find and ls. Their names, parameters and details are Pi's.
//
// Make one [Set] for each conversation. It remembers what the model has seen
// of each file, so that a rewrite cannot drop lines that it never read.
//
// A tool's path means paths.Real(Dirs.Abs(Dir, path)), and so it must to any
// hook that judges a call.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"pcop/internal/agent"
	"pcop/internal/fault"
	"pcop/internal/llm"
	"pcop/internal/paths"
	"pcop/internal/secret"
	"pcop/internal/shell"
)

// Limits on one result.
const (
	MaxBytes = shell.MaxBytes
	MaxLines = shell.MaxLines
)

// Default returns the names of the tools that are on unless the user chooses.
func Default() []string { return []string{"read", "bash", "edit", "write"} }

// Names returns the names of all built-in tools.
func Names() []string { return append(Default(), "grep", "find", "ls") }

// Options describe a Set. Dir and Runner are needed.
type Options struct {
	Dir  string // the working folder
	Dirs paths.Dirs
	// Runner runs commands. File tools keep to the rules of its sandbox, too.
	Runner  *shell.Runner
	Secrets *secret.Masker
	// Env, if set, returns NAME=value for the next bash call, such as PI_MODEL.
	Env func() []string
	// CommandPrefix is a script that runs before each bash call, in the same shell.
	CommandPrefix string
	// Readable, if set, says whether grep may open a file that it came upon, by real path.
	Readable func(path string) bool
	// OnConfined, if set, gets the real path of each write that the sandbox refuses.
	OnConfined func(path string)
	// BeforeWrite, if set, gets a file's real path before the file or its
	// folder is touched. An error stops the write. Otherwise after, if not nil,
	// is called once the write has succeeded or failed.
	BeforeWrite func(path string) (after func() error, err error)
}

// A Set is the built-in tools of one conversation.
type Set struct {
	opts Options

	mu    sync.Mutex
	views map[string]view // by real path
}

// New returns a Set.
func New(opts Options) *Set { return &Set{opts: opts, views: map[string]view{}} }

// All returns every built-in tool, in the order of [Names].
func (s *Set) All() []*agent.Tool {
	return []*agent.Tool{s.readTool(), s.bashTool(), s.editTool(), s.writeTool(), s.grepTool(), s.findTool(), s.lsTool()}
}

// Tools returns the named tools.
func (s *Set) Tools(names ...string) ([]*agent.Tool, error) {
	all := s.All()
	var chosen []*agent.Tool
	for _, name := range names {
		i := slices.IndexFunc(all, func(t *agent.Tool) bool { return t.Name == name })
		if i < 0 {
			return nil, fault.New(fault.Usage, "there is no tool named %q", name).
				WithHint("the built-in tools are %s", strings.Join(Names(), ", "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// define returns a tool whose arguments decode into A.
func define[A any](name, description, parameters string, run func(context.Context, A, agent.Call) (agent.Result, error)) *agent.Tool {
	return &agent.Tool{
		ToolSpec: llm.ToolSpec{Name: name, Description: description, Parameters: json.RawMessage(parameters)},
		Run: func(ctx context.Context, call agent.Call) (agent.Result, error) {
			var args A
			if err := json.Unmarshal(call.Args, &args); err != nil {
				return agent.Result{}, fmt.Errorf("bad arguments: %w", err)
			}
			return run(ctx, args, call)
		},
	}
}

// onFile completes a tool that works on the file in its "path".
func (s *Set) onFile(tool *agent.Tool) *agent.Tool {
	tool.Repair = func(args map[string]any) { rename(args, "path", "file_path", "filePath") }
	tool.Path = func(raw json.RawMessage) string {
		var args struct {
			Path string `json:"path"`
		}
		if json.Unmarshal(raw, &args) != nil {
			return ""
		}
		return s.resolve(args.Path)
	}
	run := tool.Run
	tool.Run = func(ctx context.Context, call agent.Call) (agent.Result, error) {
		result, err := run(ctx, call)
		if err == nil {
			return result, nil
		}
		if meant := s.meant(tool.Path(call.Args)); meant != "" {
			err = fmt.Errorf("%w. Did you mean the path %q?", err, meant)
		}
		return result, err
	}
	return tool
}

// meant returns the file below the working folder that a missing path ends
// like, or "". Small models build absolute paths, and get the folders wrong.
func (s *Set) meant(path string) string {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	for more := true; more; {
		_, path, more = strings.Cut(path, "/")
		if info, err := os.Stat(filepath.Join(s.opts.Dir, path)); err == nil && info.Mode().IsRegular() {
			return path
		}
	}
	return ""
}

// rename accepts the names that models know from other agents' tools.
func rename(args map[string]any, name string, aliases ...string) {
	for _, alias := range aliases {
		if value, ok := args[alias]; ok && args[name] == nil {
			args[name] = value
			delete(args, alias)
		}
	}
}

func (s *Set) resolve(path string) string { return paths.Real(s.opts.Dirs.Abs(s.opts.Dir, path)) }

func (s *Set) checkRead(path string) error {
	return s.opts.Runner.Sandbox().CheckRead(s.opts.Runner.Task().Limits, path)
}

// about words a system error by the name that the model used for the file.
func about(name string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// count reads a number that a model sent, which may be a fraction, negative or huge.
func count(n float64, fallback int) int {
	if n < 1 {
		return fallback
	}
	return int(min(n, 1<<30))
}

// details is what front ends learn besides the text, under Pi's names.
type details struct {
	Truncation         *truncation `json:"truncation,omitempty"`
	FullOutputPath     string      `json:"fullOutputPath,omitempty"`
	FullOutputError    string      `json:"fullOutputError,omitempty"`
	MatchLimitReached  int         `json:"matchLimitReached,omitempty"`
	ResultLimitReached int         `json:"resultLimitReached,omitempty"`
	EntryLimitReached  int         `json:"entryLimitReached,omitempty"`
	LinesTruncated     bool        `json:"linesTruncated,omitempty"`
	Diff               string      `json:"diff,omitempty"`
	Patch              string      `json:"patch,omitempty"`
	FirstChangedLine   int         `json:"firstChangedLine,omitempty"`
}

type truncation struct {
	Content               string `json:"content"`
	Truncated             bool   `json:"truncated"`
	TruncatedBy           string `json:"truncatedBy"`
	TotalLines            int    `json:"totalLines"`
	TotalBytes            int    `json:"totalBytes"`
	OutputLines           int    `json:"outputLines"`
	OutputBytes           int    `json:"outputBytes"`
	LastLinePartial       bool   `json:"lastLinePartial"`
	FirstLineExceedsLimit bool   `json:"firstLineExceedsLimit"`
	MaxLines              int    `json:"maxLines"`
	MaxBytes              int    `json:"maxBytes"`
}

func truncated(shown string, totalLines, totalBytes int) *truncation {
	t := &truncation{
		Content: shown, Truncated: true, TruncatedBy: "bytes", TotalLines: totalLines, TotalBytes: totalBytes,
		OutputLines: lineCount(shown), OutputBytes: len(shown), MaxLines: MaxLines, MaxBytes: MaxBytes,
	}
	if t.OutputLines >= MaxLines {
		t.TruncatedBy = "lines"
	}
	return t
}

func result(text string, d details) agent.Result {
	r := agent.TextResult(text)
	if d != (details{}) {
		r.Details, _ = json.Marshal(d) // strings and numbers always encode
	}
	return r
}

func lineCount(s string) int {
	if s == "" {
		return 0
	}
	return strings.Count(strings.TrimSuffix(s, "\n"), "\n") + 1
}
