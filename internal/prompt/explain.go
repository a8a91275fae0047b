package prompt

import (
	"cmp"
	"encoding/json"
	"strings"

	"pcop/internal/llm"
)

// A Part is one piece of what a model is sent.
type Part struct {
	Kind   string `json:"kind"`
	Name   string `json:"name,omitempty"`
	Source string `json:"source,omitempty"` // its file, as [Resources.Short] writes it
	Note   string `json:"note,omitempty"`
	Bytes  int    `json:"bytes"`
	Tokens int    `json:"tokens"`
}

// Tokens estimates how many tokens a text of that many bytes is.
func Tokens(bytes int) int { return (bytes + 3) / 4 }

func (r *Resources) part(kind, name, path string, bytes int) Part {
	if path != "" {
		path = r.Short(path)
	}
	return Part{Kind: kind, Name: name, Source: path, Bytes: bytes, Tokens: Tokens(bytes)}
}

func (r *Resources) filePart(kind string, f File, bytes int) Part {
	part := r.part(kind, "", f.Path, bytes)
	if f.ImportedBy != "" {
		part.Note = "imported by " + r.Short(f.ImportedBy)
	} else if f.Path == "" {
		part.Name = "from a flag"
	}
	return part
}

// Explain splits a system prompt that r composed, and the tools that go with
// it, into parts. Their bytes add up to the prompt's and the tools' JSON.
func (r *Resources) Explain(system Sections, tools []llm.ToolSpec) []Part {
	var parts []Part
	size := func(name string) int {
		if i := system.index(name); i >= 0 {
			return len(system[i].Text)
		}
		return 0
	}
	for _, section := range system {
		switch section.Name {
		case SectionPreamble:
			if r.System != nil {
				parts = append(parts, r.filePart("system", *r.System, len(section.Text)))
			} else {
				parts = append(parts, r.part("system", "pcop's default", "", len(section.Text)+size(SectionTools)+size(SectionRules)))
			}
		case SectionAddendum:
			for _, f := range r.Append {
				parts = append(parts, r.filePart("append", f, len(f.Text)))
			}
		case SectionContext:
			for _, f := range r.Context {
				parts = append(parts, r.filePart("context", f, len(f.Block())))
			}
		case SectionSkills:
			for _, s := range r.Skills {
				if s.Listed() {
					parts = append(parts, r.part("skill", s.Name, s.Source.Path, len(s.Listing())))
				}
			}
		case SectionTools, SectionRules, SectionDate, SectionCwd:
		default:
			parts = append(parts, r.part("section", section.Name, "", len(section.Text)))
		}
	}
	rest := len(system.String())
	for _, part := range parts {
		rest -= part.Bytes
	}
	parts = append(parts, r.part("frame", "date, folder and tags", "", max(rest, 0)))
	for _, tool := range tools {
		data, _ := json.Marshal(tool) // its schema is valid JSON, or no request could be sent
		parts = append(parts, r.part("tool", tool.Name, "", len(data)))
	}
	return parts
}

// OnDemand returns what costs nothing until a file is touched or the user types it.
func (r *Resources) OnDemand() []Part {
	var parts []Part
	add := func(part Part, globs Globs) {
		part.Note = cmp.Or(strings.Join(globs.Patterns, ", "), "/"+part.Name)
		parts = append(parts, part)
	}
	for _, rule := range r.Rules {
		if len(rule.Files) > 0 {
			add(r.part("rule", "", rule.Files[0].Path, len(join(rule.Files, "\n\n", File.Block))), rule.Paths)
		}
	}
	for _, s := range r.Skills {
		if !s.Listed() {
			add(r.part("skill", s.Name, s.Source.Path, len(s.Listing())), s.Paths)
		}
	}
	for _, t := range r.Templates {
		add(r.part("template", t.Name, t.Source.Path, len(t.Text)), Globs{})
	}
	return parts
}
