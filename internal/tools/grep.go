package tools

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"pcop/internal/agent"
	"pcop/internal/llm"
	"pcop/internal/paths"
	"pcop/internal/text"
)

const maxGrepLine = 500

type grepArgs struct {
	Pattern    string  `json:"pattern"`
	Path       string  `json:"path"`
	Glob       string  `json:"glob"`
	IgnoreCase bool    `json:"ignoreCase"`
	Literal    bool    `json:"literal"`
	Context    float64 `json:"context"`
	Limit      float64 `json:"limit"`
}

func (s *Set) grepTool() *agent.Tool {
	return define("grep", "Search files for a regular expression. Skips ignored and binary files.",
		`{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"},"glob":{"type":"string"},"ignoreCase":{"type":"boolean"},`+
			`"literal":{"type":"boolean"},"context":{"type":"number"},"limit":{"type":"number"}},"required":["pattern"]}`,
		s.grep)
}

// A search is one call of grep.
type search struct {
	listing
	pattern  *regexp.Regexp
	context  int
	cutLines bool
	skipped  int // files that are too large or may not be read
	buf      bytes.Buffer
}

func (s *Set) grep(ctx context.Context, args grepArgs, _ agent.Call) (agent.Result, error) {
	source := args.Pattern
	if args.Literal {
		source = regexp.QuoteMeta(source)
	}
	pattern, err := regexp.Compile(source)
	if err != nil {
		return agent.Result{}, fmt.Errorf("%w; for plain text, set literal to true", err)
	}
	prefix, _ := pattern.LiteralPrefix()
	mayMatch := func(content []byte) bool { return bytes.Contains(content, []byte(prefix)) }
	if args.IgnoreCase {
		if pattern, err = regexp.Compile("(?i)" + source); err != nil {
			return agent.Result{}, err
		}
		mayMatch = func(content []byte) bool { return containsFold(content, prefix) }
	}
	dir := s.resolve(args.Path)
	var names []string
	if info, statErr := os.Stat(dir); statErr == nil && !info.IsDir() {
		dir, names, err = filepath.Dir(dir), []string{filepath.Base(dir)}, s.checkRead(dir)
	} else {
		names, err = s.files(ctx, args.Path, args.Glob)
	}
	if err != nil {
		return agent.Result{}, err
	}

	g := &search{listing: listing{limit: count(args.Limit, 100)}, pattern: pattern, context: count(args.Context, 0)}
	for _, name := range names {
		if err := ctx.Err(); err != nil {
			return agent.Result{}, err
		}
		if g.full || g.limitReached > 0 {
			break
		}
		if content := s.searchable(g, filepath.Join(dir, name)); mayMatch(content) {
			g.scan(name, content)
		}
	}
	res := g.result("No matches", "matches", details{MatchLimitReached: g.limitReached, LinesTruncated: g.cutLines})
	if g.skipped > 0 {
		res.Content[0] = llm.Text(fmt.Sprintf("%s\n[Not searched: %s too large or not readable.]", res.Text(), text.Count(g.skipped, "file")))
	}
	return res, nil
}

// containsFold reports whether content may hold word in any case.
func containsFold(content []byte, word string) bool {
	if word == "" || strings.ContainsFunc(word, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return true
	}
	const caseBit = 0x20
	want := []byte(word)
	for i := range len(content) - len(want) + 1 {
		if content[i]|caseBit == want[0]|caseBit && bytes.EqualFold(content[i:i+len(want)], want) {
			return true
		}
	}
	return false
}

// searchable returns a file's text, masked so that no pattern can probe a key.
func (s *Set) searchable(g *search, path string) []byte {
	if info, err := os.Lstat(path); err == nil && info.Mode()&os.ModeSymlink != 0 {
		path = paths.Real(path)
	}
	if s.opts.Readable != nil && !s.opts.Readable(path) || s.checkRead(path) != nil {
		g.skipped++
		return nil
	}
	f, info, err := openFile(path)
	if err != nil {
		g.skipped++
		return nil
	}
	defer f.Close()
	g.buf.Reset()
	_, headErr := g.buf.ReadFrom(io.LimitReader(f, 8000))
	if isBinary(g.buf.Bytes()) {
		return nil
	}
	if info.Size() > maxFile {
		g.skipped++
		return nil
	}
	if _, err := g.buf.ReadFrom(f); cmp.Or(headErr, err) != nil {
		g.skipped++
	}
	return s.opts.Secrets.MaskBytes(bytes.TrimPrefix(g.buf.Bytes(), []byte(bom)))
}

func (g *search) scan(name string, content []byte) {
	lines := slices.Collect(bytes.Lines(content))
	shown, until := 0, 0 // lines before shown are out, and those before until are wanted as context
	show := func(i int, separator byte) {
		line := strings.TrimRight(string(lines[i]), "\r\n")
		g.cutLines = g.cutLines || len(line) > maxGrepLine
		g.line(fmt.Sprintf("%s%c%d%c %s", name, separator, i+1, separator, text.Head(line, maxGrepLine)))
		shown = i + 1
	}
	for i, line := range lines {
		switch {
		case g.pattern.Match(bytes.TrimRight(line, "\r\n")):
			if !g.item() {
				return
			}
			for before := max(i-g.context, shown); before < i; before++ {
				show(before, '-')
			}
			show(i, ':')
			until = i + 1 + g.context
		case i < until:
			show(i, '-')
		}
	}
}
