package tui

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"pcop/internal/harness"
	"pcop/internal/paths"
	"pcop/internal/style"
	"pcop/internal/text"
)

// fullContext is the percentage from which the footer warns.
const fullContext = 80

// footer holds what is shown under the editor, so that a frame need not ask the session.
type footer struct {
	place, model, thinking string
	context                *harness.ContextUsage
	cost                   float64
	statuses               map[string]string // from extensions
}

func (f *footer) describe(h *harness.Harness) {
	f.place = h.Project.Dirs.Short(h.Project.Dir)
	if branch := gitBranch(h.Project.Root); branch != "" {
		f.place += " (" + branch + ")"
	}
	if name := h.Session().Name(); name != "" {
		f.place = name + " · " + f.place
	}
	f.place, f.model, f.thinking = oneLine(f.place), "no model", ""
	if m := h.Model(); m != nil {
		if f.model = oneLine(filepath.Base(m.ID)); m.Reasoning {
			f.thinking = string(h.Thinking())
		}
	}
}

func gitBranch(root string) string {
	dir, _ := paths.GitDirs(root)
	head, _ := text.ReadFile(filepath.Join(dir, "HEAD")) // with no such file there is no branch to show
	_, branch, _ := strings.Cut(head, "ref: refs/heads/")
	return strings.TrimSpace(branch)
}

// refresh brings the footer up to date. Counting may take a moment in a long session, so it is done without the lock.
func (u *UI) refresh() {
	context, cost := u.h.ContextUsage(), u.h.Session().Stats().Usage.Cost.Total
	u.update(func() {
		u.footer.context, u.footer.cost = context, cost
		u.footer.describe(u.h)
	})
}

func (f *footer) view(width int, quitting bool) []string {
	if quitting {
		return []string{style.Dim.Paint("ctrl+c again quits")}
	}
	figures := f.figures(true)
	room := width - style.Width(figures) - 2
	if room < 12 {
		figures = f.figures(false)
		room = width - style.Width(figures) - 2
	}
	line := figures
	if room >= 12 {
		line = style.Pad(style.Dim.Paint(style.Fit(f.place, room)), room+2) + figures
	}
	lines := []string{line}
	var statuses []string
	for _, key := range slices.Sorted(maps.Keys(f.statuses)) {
		statuses = append(statuses, f.statuses[key])
	}
	if len(statuses) > 0 {
		lines = append(lines, style.Dim.Paint(strings.Join(statuses, " · ")))
	}
	return lines
}

func (f *footer) figures(long bool) string {
	parts := []string{f.model}
	if f.thinking != "" {
		parts = append(parts, f.thinking)
	}
	if c := f.context; c != nil {
		used := fmt.Sprintf("%.0f%%", c.Percent)
		if long {
			used += " of " + text.Tokens(c.Window)
		}
		if c.Percent >= fullContext {
			used = style.Red.Paint(used)
		}
		parts = append(parts, used)
	}
	separator := " "
	if long {
		separator = " · "
	}
	return style.Dim.Paint(strings.Join(append(parts, text.Dollars(f.cost)), separator))
}

// headerBlock names the model and all that was loaded.
func headerBlock(h *harness.Harness, version string) block {
	loaded := loadedBlock(h)
	return func(v view) []string {
		return slices.Concat(
			style.Wrap((style.Bold+style.Cyan).Paint("pcop")+" "+style.Dim.Paint(version), v.width),
			loaded(v),
			style.Wrap(style.Dim.Paint("/ commands · @ files · ! shell · /help"), v.width))
	}
}

func loadedBlock(h *harness.Harness) block {
	const listed = 12
	r := h.Project.Resources()
	kinds := []string{"context", "skills", "prompts", "extensions"}
	names := make([][]string, len(kinds))
	if r.System != nil && r.System.Path != "" {
		names[0] = append(names[0], r.Short(r.System.Path))
	}
	for _, f := range slices.Concat(r.Append, r.Context) {
		if f.Path != "" {
			names[0] = append(names[0], r.Short(f.Path))
		}
	}
	for _, s := range r.Skills {
		names[1] = append(names[1], s.Name)
	}
	for _, t := range r.Templates {
		names[2] = append(names[2], "/"+t.Name)
	}
	if host := h.Extensions(); host != nil {
		for _, info := range host.Infos() {
			names[3] = append(names[3], info.Name())
		}
	}
	model := h.Model()
	return func(v view) (lines []string) {
		row := func(kind, names string) {
			lines = append(lines, style.Hang(style.Dim.Paint(style.Pad(kind, 11)), v.clean(names), v.width)...)
		}
		if model != nil {
			row("model", model.String())
		}
		for i, list := range names {
			if len(list) > listed && !v.whole {
				list = append(list[:listed:listed], fmt.Sprintf("and %d more", len(list)-listed))
			}
			if len(list) > 0 {
				row(kinds[i], strings.Join(list, ", "))
			}
		}
		return lines
	}
}
