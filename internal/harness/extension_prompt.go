package harness

import (
	"maps"
	"slices"

	"pcop/internal/extension"
	"pcop/internal/prompt"
	"pcop/internal/session"
)

// frame returns what a conversation with these tools adds to the system prompt.
func (h *Harness) frame(tools []string) prompt.Frame {
	frame := prompt.Frame{Tools: tools, Job: h.opts.Job, Now: h.began}
	h.toolsMu.Lock()
	defer h.toolsMu.Unlock()
	for _, tool := range h.added {
		if !slices.Contains(tools, tool.Name) {
			continue
		}
		if tool.Snippet != "" {
			frame.Snippets = append(frame.Snippets, tool.Name+": "+tool.Snippet)
		}
		for _, line := range tool.Guidelines {
			if !slices.Contains(frame.Guidelines, line) {
				frame.Guidelines = append(frame.Guidelines, line)
			}
		}
	}
	return frame
}

func (x extended) PromptOptions() extension.PromptOptions {
	r := x.Project.Resources()
	options := extension.PromptOptions{
		Cwd: x.Project.Dir, Tools: x.ActiveTools(), Guidelines: []string{}, Sections: map[string]string{},
		ContextFiles: []extension.ContextFile{}, Skills: []extension.Skill{},
	}
	if r.System != nil {
		options.Custom = r.System.Text
	}
	for i, file := range r.Append {
		if i > 0 {
			options.Append += "\n\n"
		}
		options.Append += file.Text
	}
	for _, file := range r.Context {
		options.ContextFiles = append(options.ContextFiles, extension.ContextFile{Path: file.Path, Content: file.Text})
	}
	for _, skill := range r.ListedSkills(options.Tools) {
		options.Skills = append(options.Skills, extension.Skill{Name: skill.Name, Description: skill.Description, Path: skill.Source.Path})
	}
	return options
}

func (x extended) RenderPrompt(options extension.PromptOptions) string {
	r := *x.Project.Resources()
	r.System, r.Append, r.Context, r.Skills = nil, []prompt.File{{Text: options.Append}}, nil, nil
	if options.Custom != "" {
		r.System = &prompt.File{Text: options.Custom}
	}
	for _, file := range options.ContextFiles {
		r.Context = append(r.Context, prompt.File{Path: file.Path, Text: file.Content})
	}
	for _, skill := range options.Skills {
		r.Skills = append(r.Skills, prompt.Skill{Name: skill.Name, Description: skill.Description, Source: prompt.SourceInfo{Path: skill.Path}})
	}
	frame := x.frame(options.Tools)
	frame.Guidelines = append(frame.Guidelines, options.Guidelines...)
	for _, name := range slices.Sorted(maps.Keys(options.Sections)) {
		frame.Extra = append(frame.Extra, prompt.Section{Name: name, Text: options.Sections[name]})
	}
	return keepDate(r.Compose(frame), session.ReplaySystem(x.Agent.History())).String()
}

// SystemPrompt is the prompt of the run in progress, with what extensions made of it, or else the next run's.
func (x extended) SystemPrompt() string {
	if system := x.Agent.Settings().System; x.Busy() && system != "" {
		return system
	}
	return x.Harness.SystemPrompt().String()
}
