package session

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
)

// FileOps lists the files that the tools of a conversation touched. They are
// added to a summary by pcop, so that they do not depend on a model's recall.
type FileOps struct {
	Read    []string `json:"read"`
	Written []string `json:"written"`
	Edited  []string `json:"edited"`
}

// fileLists is the details of a summary.
type fileLists struct {
	Read     []string `json:"readFiles"`
	Modified []string `json:"modifiedFiles"`
}

// inherit adds the files of an earlier summary, unless an extension wrote it.
func (f *FileOps) inherit(e *Entry) {
	var lists fileLists
	if fields := e.Fields(); (fields.FromHook == nil || !*fields.FromHook) && json.Unmarshal(fields.Details, &lists) == nil {
		f.Read, f.Edited = append(f.Read, lists.Read...), append(f.Edited, lists.Modified...)
	}
}

// collect adds the files of the calls that did not fail. sources are the messages' entries.
func (f *FileOps) collect(messages []*llm.Message, sources []*Entry) {
	lists := map[string]*[]string{"read": &f.Read, "write": &f.Written, "edit": &f.Edited}
	calls := map[string]llm.Block{}
	for i, m := range messages {
		if m.Summary != nil {
			f.inherit(sources[i])
		}
		for _, call := range m.ToolCalls() {
			calls[call.ID] = call
		}
		if call := calls[m.ToolCallID]; m.Role == llm.RoleToolResult && !m.IsError && lists[call.Name] != nil {
			*lists[call.Name] = append(*lists[call.Name], gjson.GetBytes(call.Arguments, "path").Str)
		}
	}
	for _, list := range lists {
		*list = sortedSet(*list)
	}
}

func (f *FileOps) lists() fileLists {
	modified := sortedSet(slices.Concat(f.Written, f.Edited))
	read := slices.DeleteFunc(sortedSet(f.Read), func(path string) bool {
		_, found := slices.BinarySearch(modified, path)
		return found
	})
	return fileLists{read, modified}
}

// text returns the lists for a model, each in at most limit bytes.
func (l fileLists) text(limit int) string {
	return tagged("read-files", clip(strings.Join(l.Read, "\n"), limit)) + tagged("modified-files", clip(strings.Join(l.Modified, "\n"), limit))
}

// sortedSet returns a sorted copy of list with no repeats, which is never nil.
func sortedSet(list []string) []string {
	set := append([]string{}, list...)
	slices.Sort(set)
	return slices.Compact(set)
}

// tagged returns body as a paragraph in a tag, or "" if body is empty.
func tagged(tag, body string) string {
	if body == "" {
		return ""
	}
	return "\n\n<" + tag + ">\n" + body + "\n</" + tag + ">"
}
