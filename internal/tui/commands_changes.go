package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pcop/internal/fault"
	"pcop/internal/text"
	"pcop/internal/tui/highlight"
	"pcop/internal/tui/style"
	"pcop/internal/workspace"
)

// patchRows is the most of a patch that is printed. The pager has it all.
const patchRows = 400

func (u *UI) diff(_ context.Context, which string) error {
	if which != "" && which != "all" {
		return fault.New(fault.Usage, "/diff does not take %q", which).WithHint("/diff shows the last prompt's changes, and /diff all every prompt's")
	}
	set, err := u.h.Changes(which == "all")
	if err != nil {
		return err
	}
	if len(set.Files) == 0 {
		u.note("No prompt has changed a file.")
		return nil
	}
	var patch strings.Builder
	if err := set.Patch(&patch); err != nil {
		return err
	}
	shown := readablePatch(patch.String())
	u.print(func(v view) []string {
		rows := v.fold(shown, patchRows, head, 0, func(line string, width int) []string {
			if name, isHeading := strings.CutPrefix(line, "file "); isHeading {
				return []string{rule(style.Bold.Paint(name), width)}
			}
			return style.Break(highlight.Diff(line), width)
		})
		return slices.Concat(rows, []string{""}, style.Wrap(style.Dim.Paint(v.clean(describeFiles(set.Files, len(set.Files)))), v.width))
	})
	return nil
}

// readablePatch leaves the hunks of a git patch, each file's under a line "file NAME".
func readablePatch(patch string) string {
	var b strings.Builder
	inHunk := false
	for line := range strings.Lines(patch) {
		if names, ok := strings.CutPrefix(line, "diff --git "); ok {
			names = strings.TrimSpace(names) // the same name twice
			b.WriteString("file " + strings.TrimPrefix(strings.Trim(names[:len(names)/2], `"`), "a/") + "\n")
			inHunk = false
		} else if inHunk = inHunk || strings.HasPrefix(line, "@@"); inHunk {
			b.WriteString(line)
		}
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func describeFiles(files []workspace.FileStat, limit int) string {
	var lines []string
	for _, f := range files[:min(len(files), limit)] {
		size := fmt.Sprintf("+%d -%d", f.Added, f.Removed)
		if f.Binary {
			size = "binary or large"
		}
		lines = append(lines, oneLine(f.Path)+"  "+size)
	}
	if len(files) > limit {
		lines = append(lines, fmt.Sprintf("and %d more", len(files)-limit))
	}
	return strings.Join(lines, "\n")
}

func (u *UI) undo(ctx context.Context, _ string) error {
	const listed = 6
	set, err := u.h.Changes(false)
	if err != nil {
		return err
	}
	if len(set.Files) == 0 {
		u.note("There is nothing to undo.")
		return nil
	}
	conflicts, err := set.Conflicts()
	if err != nil {
		return err
	}
	about, action := describeFiles(set.Files, listed), "Undo"
	for _, c := range conflicts {
		about, action = fmt.Sprintf("%s\n%s stays: %s", about, oneLine(c.Path), c.Why), "Undo the other files"
	}
	title := fmt.Sprintf("Undo the changes of “%s”?", text.Line(oneLine(set.Prompt), 60))
	if i, ok := u.pick(ctx, title, about, []item{{label: action}, {label: "Keep them"}}, 0); !ok || i != 0 {
		return nil
	}
	done, err := u.h.Undo(ctx, set)
	if err != nil {
		return err
	}
	u.note("Restored %s. %s", text.Count(len(done.Restored), "file"), text.Line(strings.Join(done.Restored, ", "), 300))
	for _, c := range done.Conflicts {
		u.Warn(c.Path + " was left as it is: " + c.Why)
	}
	return nil
}
