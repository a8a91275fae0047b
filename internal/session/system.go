package session

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
)

// A Section is one named part of a system prompt.
type Section struct{ Name, Text string }

// A System is a conversation's prompt and tools. A session records it once, and
// then only what changes, as system messages.
type System struct {
	Sections []Section
	Tools    []llm.ToolSpec
}

// ReplaySystem returns the prompt and tools that the system messages among
// messages add up to.
func ReplaySystem(messages []*llm.Message) System {
	var s System
	for _, m := range messages {
		if m.Role != llm.RoleSystem || m.System == nil {
			continue
		}
		for name, value := range gjson.ParseBytes(m.System.Sections).ForEach {
			switch i := s.section(name.Str); {
			case i >= 0 && value.Type == gjson.Null:
				s.Sections = slices.Delete(s.Sections, i, i+1)
			case i >= 0:
				s.Sections[i].Text = value.Str
			case value.Type == gjson.String:
				s.Sections = append(s.Sections, Section{name.Str, value.Str})
			}
		}
		for _, name := range gjson.GetBytes(m.System.ToolsRemoved, "#.name").Array() {
			s.removeTool(name.Str)
		}
		for _, tool := range m.System.ToolsAdded {
			s.removeTool(tool.Name)
			s.Tools = append(s.Tools, tool)
		}
	}
	return s
}

func (s *System) section(name string) int {
	return slices.IndexFunc(s.Sections, func(section Section) bool { return section.Name == name })
}

func (s *System) removeTool(name string) {
	s.Tools = slices.DeleteFunc(s.Tools, func(tool llm.ToolSpec) bool { return tool.Name == name })
}

// Message returns the system message that declares all of s, or nil if s is empty.
func (s System) Message() *llm.Message { return s.ChangeFrom(System{}) }

// ChangeFrom returns the system message that turns old into s, or nil if they
// are the same.
func (s System) ChangeFrom(old System) *llm.Message {
	var sections, removed [][]byte
	for _, section := range s.Sections {
		if !slices.Contains(old.Sections, section) {
			sections = append(sections, gjson.AppendJSONString(append(gjson.AppendJSONString(nil, section.Name), ':'), section.Text))
		}
	}
	for _, section := range old.Sections {
		if s.section(section.Name) < 0 {
			sections = append(sections, append(gjson.AppendJSONString(nil, section.Name), ":null"...))
		}
	}
	for _, tool := range toolsMissing(old.Tools, s.Tools) {
		removed = append(removed, append(gjson.AppendJSONString([]byte(`{"name":`), tool.Name), '}'))
	}
	change := &llm.SystemChange{
		Sections:     enclose("{", sections, "}"),
		ToolsAdded:   toolsMissing(s.Tools, old.Tools),
		ToolsRemoved: enclose("[", removed, "]"),
	}
	if len(sections)+len(removed)+len(change.ToolsAdded) == 0 {
		return nil
	}
	m := llm.NewMessage(llm.RoleSystem)
	m.System = change
	return m
}

// toolsMissing returns the tools that from lacks, or declares in another way.
func toolsMissing(tools, from []llm.ToolSpec) []llm.ToolSpec {
	var missing []llm.ToolSpec
	for _, tool := range tools {
		same := func(other llm.ToolSpec) bool {
			return tool.Name == other.Name && tool.Description == other.Description && sameJSON(tool.Parameters, other.Parameters)
		}
		if !slices.ContainsFunc(from, same) {
			missing = append(missing, tool)
		}
	}
	return missing
}

// sameJSON ignores spacing and escapes, which a trip through a file changes.
func sameJSON(a, b json.RawMessage) bool {
	return bytes.Equal(a, b) || reflect.DeepEqual(gjson.ParseBytes(a).Value(), gjson.ParseBytes(b).Value())
}

// enclose joins members into a JSON object or array, in their order. It returns nil for none.
func enclose(open string, members [][]byte, end string) json.RawMessage {
	if len(members) == 0 {
		return nil
	}
	return slices.Concat([]byte(open), bytes.Join(members, []byte(",")), []byte(end))
}
