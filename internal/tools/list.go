package tools

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"pcop/internal/agent"
	"pcop/internal/tree"
)

type listArgs struct {
	Pattern string  `json:"pattern"`
	Path    string  `json:"path"`
	Limit   float64 `json:"limit"`
}

func (s *Set) findTool() *agent.Tool {
	return define("find", "List the files that match a glob, such as *.go or src/**/*.ts. Skips ignored files.",
		`{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"},"limit":{"type":"number"}},"required":["pattern"]}`,
		s.find)
}

func (s *Set) lsTool() *agent.Tool {
	return define("ls", "List a folder.",
		`{"type":"object","properties":{"path":{"type":"string"},"limit":{"type":"number"}}}`,
		s.ls)
}

func (s *Set) find(ctx context.Context, args listArgs, _ agent.Call) (agent.Result, error) {
	names, err := s.files(ctx, args.Path, args.Pattern)
	if err != nil {
		return agent.Result{}, err
	}
	out := s.listing(names, count(args.Limit, 1000))
	return out.result("No files match", "files", details{ResultLimitReached: out.limitReached}), nil
}

func (s *Set) ls(_ context.Context, args listArgs, _ agent.Call) (agent.Result, error) {
	dir := s.resolve(args.Path)
	if err := s.checkRead(dir); err != nil {
		return agent.Result{}, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return agent.Result{}, about(cmp.Or(args.Path, "."), err)
	}
	names := make([]string, len(entries))
	for i, e := range entries {
		isDir := e.IsDir()
		if e.Type()&os.ModeSymlink != 0 {
			info, err := os.Stat(filepath.Join(dir, e.Name()))
			isDir = err == nil && info.IsDir()
		}
		if names[i] = e.Name(); isDir {
			names[i] += "/"
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	out := s.listing(names, count(args.Limit, 500))
	return out.result("(empty folder)", "entries", details{EntryLimitReached: out.limitReached}), nil
}

// files returns the names below a folder that match glob. One with no leading
// "./" or "/" matches at any depth.
func (s *Set) files(ctx context.Context, name, glob string) ([]string, error) {
	dir := s.resolve(name)
	if err := s.checkRead(dir); err != nil {
		return nil, err
	}
	pattern, negated := strings.CutPrefix(cmp.Or(glob, "*"), "!")
	if !doublestar.ValidatePattern(pattern) {
		return nil, fmt.Errorf("%q is not a valid glob", glob)
	}
	if rest, ok := strings.CutPrefix(pattern, "./"); ok {
		pattern = rest
	} else if rest, ok := strings.CutPrefix(pattern, dir+"/"); ok {
		pattern = rest
	} else {
		pattern = "**/" + pattern
	}
	names, err := tree.List(ctx, dir, func(name string) bool { return doublestar.MatchUnvalidated(pattern, name) != negated })
	if err != nil {
		return nil, about(cmp.Or(name, "."), err)
	}
	return names, nil
}

// A listing gathers the lines of a result, up to a number of items and [MaxBytes].
type listing struct {
	text         strings.Builder
	items, limit int
	limitReached int // the limit, once an item was over it
	full         bool
}

func (s *Set) listing(names []string, limit int) *listing {
	out := &listing{limit: limit}
	for _, name := range names {
		if !out.item() || !out.line(s.opts.Secrets.Mask(name)) {
			break
		}
	}
	return out
}

// item counts one more, and reports whether there is room for it.
func (l *listing) item() bool {
	if l.items++; l.items > l.limit {
		l.limitReached = l.limit
	}
	return l.limitReached == 0 && !l.full
}

func (l *listing) line(line string) bool {
	if l.full = l.full || l.text.Len()+len(line) >= MaxBytes; !l.full {
		l.text.WriteString(strings.ToValidUTF8(line, "\uFFFD") + "\n")
	}
	return !l.full
}

func (l *listing) result(empty, noun string, d details) agent.Result {
	shown := cmp.Or(strings.TrimSuffix(l.text.String(), "\n"), empty)
	switch {
	case l.full:
		d.Truncation = truncated(shown, lineCount(shown), len(shown))
		shown += fmt.Sprintf("\n\n[There are more %s than fit. Narrow the search.]", noun)
	case l.limitReached > 0:
		shown += fmt.Sprintf("\n\n[There are more than %d %s. Raise limit, or narrow the search.]", l.limit, noun)
	}
	return result(shown, d)
}
