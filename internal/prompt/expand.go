package prompt

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"pcop/internal/fault"
)

// A Command is something to type after a slash. Its JSON is an item of Pi's get_commands.
type Command struct {
	Name         string     `json:"name"`
	Description  string     `json:"description"`
	ArgumentHint string     `json:"-"`
	Source       string     `json:"source"` // "prompt" or "skill"
	SourceInfo   SourceInfo `json:"sourceInfo"`
}

const skillPrefix = "skill:"

// Commands returns the templates and Claude Code's commands, then the skills
// as "skill:name". [Resources.Expand] takes a skill's bare name too.
func (r *Resources) Commands() []Command {
	var prompts, skills []Command
	for _, t := range r.Templates {
		prompts = append(prompts, Command{t.Name, t.Description, t.ArgumentHint, "prompt", t.Source})
	}
	for _, s := range r.Skills {
		switch {
		case s.ModelOnly:
		case s.Kind == ClaudeCommand && r.template(s.Name) == nil:
			prompts = append(prompts, Command{s.Name, s.Description, s.ArgumentHint, "prompt", s.Source})
		case !r.opts.NoSkillCommands:
			skills = append(skills, Command{skillPrefix + s.Name, s.Description, s.ArgumentHint, "skill", s.Source})
		}
	}
	return append(prompts, skills...)
}

// A Shell runs a command that one of Claude Code's skills or commands holds, and
// returns its output. It must apply the firewall, and fail if the command does.
type Shell func(ctx context.Context, command string) (string, error)

// Expand returns the prompt that input stands for. Input that starts with no
// known /skill:name or /name comes back as it is.
func (r *Resources) Expand(ctx context.Context, input string, shell Shell) (string, error) {
	name, ok := strings.CutPrefix(input, "/")
	if !ok {
		return input, nil
	}
	var arguments string
	if end := strings.IndexFunc(name, unicode.IsSpace); end >= 0 {
		name, arguments = name[:end], strings.TrimSpace(name[end:])
	}
	if t := r.template(name); t != nil {
		return t.Fill(arguments), nil
	}
	s := r.skill(strings.TrimPrefix(name, skillPrefix))
	if s == nil {
		return input, nil
	}
	header, body, err := r.readSkill(s)
	if err != nil {
		return "", err
	}
	if s.Kind == PiSkill {
		return paragraphs(s.block(body), arguments), nil
	}
	call := claudeCall{Resources: r, skill: s, arguments: arguments, names: header.list("arguments"), shell: shell}
	return call.expand(ctx, body)
}

// readSkill reads a skill afresh, so that it can be edited during a conversation.
func (r *Resources) readSkill(s *Skill) (frontmatter, string, error) {
	l := r.newLoader(nil)
	at := s.from
	at.dir = s.Source.Path
	if _, ok := l.open(at); !ok && len(l.skipped) > 0 {
		return nil, "", fault.New(fault.Usage, "%s", r.describe(l.skipped[0]))
	}
	content, err := readText(s.Source.Path)
	if err != nil && !errors.Is(err, errNotUTF8) {
		return nil, "", fault.New(fault.Usage, "%s: %w", s.Source.Path, err)
	}
	header, body := splitFrontmatter(content)
	return header, strings.TrimSpace(body), nil
}

func (r *Resources) template(name string) *Template {
	if i := slices.IndexFunc(r.Templates, func(t Template) bool { return t.Name == name }); i >= 0 {
		return &r.Templates[i]
	}
	return nil
}

func (r *Resources) skill(name string) *Skill {
	i := slices.IndexFunc(r.Skills, func(s Skill) bool { return s.Name == name })
	if i < 0 && name != "" {
		i = slices.IndexFunc(r.Skills, func(s Skill) bool { return s.Alias == name })
	}
	if i < 0 || r.Skills[i].ModelOnly {
		return nil
	}
	return &r.Skills[i]
}

// block wraps a skill's text in the form that Pi parses to show it folded.
func (s *Skill) block(body string) string {
	return `<skill name="` + attribute(s.Name) + `" location="` + attribute(s.Source.Path) + "\">\n" +
		"References are relative to " + filepath.Dir(s.Source.Path) + ".\n\n" + body + "\n</skill>"
}

func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), "\n\n")
}
