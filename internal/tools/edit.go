package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"pcop/internal/agent"
	"pcop/internal/secret"
	"pcop/internal/text"
)

type edit struct {
	Old string `json:"oldText"`
	New string `json:"newText"`
}

type editArgs struct {
	Path  string `json:"path"`
	Edits []edit `json:"edits"`
}

func (s *Set) editTool() *agent.Tool {
	tool := s.onFile(define("edit", "Replace exact text. Each oldText must occur once in the original file.",
		`{"type":"object","properties":{"path":{"type":"string"},"edits":{"type":"array","items":{"type":"object",`+
			`"properties":{"oldText":{"type":"string"},"newText":{"type":"string"}},"required":["oldText","newText"]}}},"required":["path","edits"]}`,
		s.edit))
	repairPath := tool.Repair
	tool.Repair = func(args map[string]any) {
		repairPath(args)
		repairEdits(args)
	}
	return tool
}

// repairEdits accepts a list that was sent as a string, one edit without a
// list, and one edit's fields beside the path.
func repairEdits(args map[string]any) {
	edits := args["edits"]
	if encoded, ok := edits.(string); ok && json.Unmarshal([]byte(encoded), &edits) != nil {
		return
	}
	list, ok := edits.([]any)
	if !ok && edits != nil {
		list = []any{edits}
	}
	for _, item := range append(slices.Clip(list), args) {
		if fields, ok := item.(map[string]any); ok {
			rename(fields, "oldText", "old_string", "old_text", "oldString")
			rename(fields, "newText", "new_string", "new_text", "newString")
		}
	}
	if args["oldText"] != nil {
		list = append(list, map[string]any{"oldText": args["oldText"], "newText": args["newText"]})
		delete(args, "oldText")
		delete(args, "newText")
	}
	if list != nil {
		args["edits"] = list
	}
}

func (s *Set) edit(ctx context.Context, args editArgs, _ agent.Call) (agent.Result, error) {
	secrets := s.opts.Secrets
	old, content, err := s.change(ctx, args.Path, func(old file) (string, error) {
		if old.info == nil {
			return "", errors.New("it does not exist; use write to create it")
		}
		return applyEdits(old.content, args.Edits, secrets)
	})
	if err != nil {
		return agent.Result{}, err
	}
	s.edited(old.path, old.content, content)
	d := describeChange(args.Path, secrets.Mask(old.content), secrets.Mask(content))
	return result(fmt.Sprintf("Edited %s (%s)", args.Path, text.Count(len(args.Edits), "change")), d), nil
}

// A replacement is an edit that has found its place.
type replacement struct {
	span
	text  string
	index int
}

// applyEdits returns content with all of the edits made, or what is wrong with each that cannot be.
func applyEdits(content string, edits []edit, secrets *secret.Masker) (string, error) {
	if len(edits) == 0 {
		return "", errors.New("edits is empty")
	}
	if isBinary([]byte(content[:min(len(content), 8000)])) {
		return "", errors.New("it is UTF-16 or binary; convert it with a command such as iconv first")
	}
	body, marked := strings.CutPrefix(content, bom)
	doc := &document{raw: body, isUTF8: utf8.ValidString(body), secrets: secrets}
	var found []replacement
	var problems []error
	for i, e := range edits {
		const mostProblems = 3
		r, err := doc.place(e)
		if r.index = i; err == nil {
			found = append(found, r)
		} else if problems = append(problems, fmt.Errorf("edits[%d]: %w", i, err)); len(problems) == mostProblems {
			break
		}
	}
	if len(problems) > 0 {
		return "", errors.Join(problems...)
	}

	slices.SortStableFunc(found, func(a, b replacement) int { return a.start - b.start })
	var out strings.Builder
	out.Grow(len(content))
	if marked {
		out.WriteString(bom)
	}
	done := 0
	for i, r := range found {
		if r.start < done {
			return "", fmt.Errorf("edits[%d] and edits[%d] overlap; join them into one", found[i-1].index, r.index)
		}
		out.WriteString(body[done:r.start])
		out.WriteString(r.text)
		done = r.end
	}
	out.WriteString(body[done:])
	if out.String() == content {
		return "", errors.New("the edits would leave it as it is")
	}
	return out.String(), nil
}

// place finds where e applies and works out the bytes that go there.
func (d *document) place(e edit) (r replacement, err error) {
	if e.Old, err = d.secrets.Restore(toLF(strings.TrimPrefix(e.Old, bom)), d.raw); err != nil {
		return r, err
	}
	if e.New, err = d.secrets.Restore(toLF(strings.TrimPrefix(e.New, bom)), d.raw); err != nil {
		return r, err
	}
	if e.Old == "" && d.raw != "" {
		return r, errors.New("oldText is empty; to insert, repeat a nearby line in oldText and newText")
	}
	if !d.isUTF8 && strings.ContainsFunc(e.Old+e.New, func(c rune) bool { return c >= utf8.RuneSelf }) {
		return r, errors.New("the file is not UTF-8, so oldText and newText must be plain ASCII; edit around its other characters")
	}
	if err := checkPlaceholder(e.Old, e.New); err != nil {
		return r, err
	}
	if r.span, err = d.find(e.Old); err == nil {
		r.text = splice(d.raw[r.start:r.end], e.Old, e.New, d.lineEndAt(r.start))
	}
	return r, err
}
