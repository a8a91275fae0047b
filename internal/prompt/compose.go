package prompt

import (
	"slices"
	"strings"
	"time"
)

// A Frame is what one conversation adds to the resources.
type Frame struct {
	Tools []string // the names of the active tools
	// Snippets and Guidelines are lines that extensions' tools add to the default
	// prompt: "name: what it is for", and rules for using it.
	Snippets, Guidelines []string
	// Job is a line or two on the kind of task. A custom prompt does not replace it.
	Job string
	Now time.Time
	// Extra are extensions' sections, without tags. One replaces a section of the same name.
	Extra []Section
}

// A Section is a named part of the system prompt.
type Section struct{ Name, Text string }

// Sections are a system prompt, in order. All texts but the first include their tags.
type Sections []Section

// The names of the sections, in order. All but Task and Date are Pi's.
const (
	SectionPreamble = "preamble"
	SectionTools    = "tools"
	SectionRules    = "rules"
	SectionAddendum = "addendum"
	SectionContext  = "project_context"
	SectionSkills   = "skills"
	SectionTask     = "task"
	SectionDate     = "date"
	SectionCwd      = "cwd"
)

const (
	preamble    = "You are pcop, a coding agent at work in the user's project."
	contextLead = "Follow these instructions from the user and the project. Later ones take precedence."
	skillsLead  = "When a task fits one of these skills, read its file first. Paths in it are relative to its folder."
)

// Guidelines returns the default prompt's rules for an agent with the named tools.
func Guidelines(tools []string) []string {
	has := func(names ...string) bool {
		return slices.ContainsFunc(tools, func(tool string) bool { return slices.Contains(names, strings.ToLower(tool)) })
	}
	var rules []string
	if has("bash") {
		rules = append(rules, "Explore with bash (rg, find, cat, git) and generous limits: one wide command beats many narrow ones.")
	}
	if has("edit", "write") {
		rules = append(rules, "Read before you edit. Keep edits small and exact.")
	}
	if len(tools) > 0 {
		rules = append(rules, "Use relative paths. Make independent tool calls together.")
	}
	return append(rules, "Do only what was asked.", "Be brief. Claim only what you checked.")
}

// Compose returns the system prompt. Call it once for a conversation: a prompt
// that changes is one that the provider cannot cache.
func (r *Resources) Compose(f Frame) Sections {
	sections := Sections{{SectionPreamble, preamble}}
	add := func(name, content string) {
		if content == "" || name == SectionPreamble {
			return
		}
		section := Section{name, "<" + name + ">\n" + content + "\n</" + name + ">"}
		if i := sections.index(name); i >= 0 {
			sections[i] = section
		} else {
			sections = append(sections, section)
		}
	}
	if r.System != nil {
		sections[0].Text = r.System.Text
	} else {
		add(SectionTools, bullets(f.Snippets))
		add(SectionRules, bullets(append(Guidelines(f.Tools), f.Guidelines...)))
	}
	add(SectionAddendum, join(r.Append, "\n\n", func(f File) string { return f.Text }))
	if len(r.Context) > 0 {
		add(SectionContext, contextLead+"\n\n"+join(r.Context, "\n\n", File.Block))
	}
	if listed := r.ListedSkills(f.Tools); len(listed) > 0 {
		add(SectionSkills, skillsLead+"\n"+join(listed, "\n", Skill.Listing))
	}
	add(SectionTask, f.Job)
	if !f.Now.IsZero() {
		add(SectionDate, f.Now.Format(time.DateOnly))
	}
	add(SectionCwd, r.opts.Dir)
	for _, s := range f.Extra {
		add(s.Name, s.Text)
	}
	return sections
}

// ListedSkills returns the skills that the prompt names: none, if no tool can read them.
func (r *Resources) ListedSkills(tools []string) []Skill {
	if !slices.Contains(tools, "read") && !slices.Contains(tools, "bash") {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Skills), func(s Skill) bool { return !s.Listed() })
}

// Block returns the file as the model sees it among the project's instructions.
func (f File) Block() string {
	return `<project_instructions path="` + attribute(f.Path) + "\">\n" + f.Text + "\n</project_instructions>"
}

func attribute(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, `"`, "&quot;"), "\n", "&#10;")
}

func join[T any](items []T, separator string, render func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = render(item)
	}
	return strings.Join(parts, separator)
}

func bullets(lines []string) string {
	var kept []string
	for _, line := range lines {
		if line = strings.TrimSpace(line); line != "" && !slices.Contains(kept, "- "+line) {
			kept = append(kept, "- "+line)
		}
	}
	return strings.Join(kept, "\n")
}

// String returns the prompt as a model gets it.
func (s Sections) String() string { return join(s, "\n\n", func(s Section) string { return s.Text }) }

func (s Sections) index(name string) int {
	return slices.IndexFunc(s, func(s Section) bool { return s.Name == name })
}
