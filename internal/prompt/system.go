package prompt

import (
	"errors"
	"os"
	"strings"

	"pcop/internal/fault"
	"pcop/internal/text"
)

// systemFiles returns what the flags give, or else the first file of that name.
func (l *loader) systemFiles(name string, flags []string) ([]File, error) {
	var files []File
	for _, value := range flags {
		file := File{Text: value, Scope: Temporary}
		if path := l.opts.Dirs.Abs(l.opts.Dir, value); isPromptFile(path) {
			content, err := text.ReadFile(path)
			if err != nil {
				return nil, fault.New(fault.Usage, "reading the system prompt: %w", err)
			}
			file.Path, file.Text = path, content
		} else if looksLikeFile(value) && !strings.ContainsAny(value, " \n") {
			return nil, fault.New(fault.Usage, "the system prompt %s does not exist", value).WithHint("name a file, or give the text itself")
		}
		if file.Text = strings.TrimSpace(file.Text); file.Text != "" {
			files = append(files, file)
		}
	}
	overridden := ""
	if len(flags) > 0 {
		overridden = "a flag"
	}
	for _, at := range []place{l.placeOf(l.opts.Dir).sub(".pi"), {dir: l.opts.Dirs.Pi, scope: User}} {
		e, ok := l.find(at, name)
		if !ok {
			continue
		}
		if overridden != "" {
			l.skip(e.path, Shadowed, "%s is used instead", overridden)
			continue
		}
		content, err := readText(e.path)
		if err != nil && !errors.Is(err, errNotUTF8) {
			return nil, fault.New(fault.Usage, "%s: %w", e.path, err).WithHint("fix the file, or remove it to use the default prompt")
		}
		if err != nil {
			l.skip(e.path, Broken, "%v", err)
		}
		if content = strings.TrimSpace(content); content != "" {
			files, overridden = append(files, File{Path: e.path, Text: content, Scope: at.scope}), l.Short(e.path)
		}
	}
	return files, nil
}

// isPromptFile accepts pipes too, for --system-prompt <(command).
func isPromptFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
