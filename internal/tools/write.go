package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"pcop/internal/agent"
	"pcop/internal/text"
)

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (s *Set) writeTool() *agent.Tool {
	return s.onFile(define("write", "Create a file, or replace all of it.",
		`{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"}},"required":["path","content"]}`,
		s.write))
}

func (s *Set) write(ctx context.Context, args writeArgs, _ agent.Call) (agent.Result, error) {
	read := false
	old, content, err := s.change(ctx, args.Path, func(old file) (content string, err error) {
		if read, err = s.checkRewrite(old.path, old.content); err != nil {
			return "", err
		}
		if content, err = s.opts.Secrets.Restore(args.Content, old.content); err != nil {
			return "", err
		}
		return rewrite(old.content, content)
	})
	if err != nil {
		return agent.Result{}, err
	}
	s.wrote(old.path, content)

	was, now := lineCount(old.content), lineCount(content)
	report := fmt.Sprintf("Wrote %s (%s)", args.Path, text.Count(now, "line"))
	switch {
	case old.info != nil && content == old.content:
		report = args.Path + " already has this content, so there is nothing to write."
	case now < was && !read:
		report += fmt.Sprintf(". Note: it had %d lines, which you had not read.", was)
	case now < was/2:
		report += fmt.Sprintf(". Note: it had %d lines.", was)
	}
	return agent.TextResult(report), nil
}

// rewrite returns content in the form of the text that it replaces: with its
// byte order mark and line ends.
func rewrite(old, content string) (string, error) {
	if !utf8.ValidString(old) {
		return "", errors.New("it is not UTF-8, and a rewrite would change its encoding; use edit, or convert or remove it with a command first")
	}
	old, marked := strings.CutPrefix(old, bom)
	before := toLF(old)
	if err := checkPlaceholder(before, content); err != nil {
		return "", err
	}
	if before != old {
		content = splice(old, before, toLF(content), lineEnd(old))
	}
	if marked && !strings.HasPrefix(content, bom) {
		content = bom + content
	}
	return content, nil
}
