package tui

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pcop/internal/display"
	"pcop/internal/fault"
	"pcop/internal/text"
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
	if _, err := set.Patch(&patch); err != nil {
		return err
	}
	// The "diff" line names the file already.
	shown := regexp.MustCompile(`(?m)^index .*\n(--- .*\n\+\+\+ .*\n)?`).ReplaceAllString(patch.String(), "")
	stats := set.Files
	u.print(func(v view) []string {
		look := display.Look{Width: v.width, Color: true}
		lines := look.Diff(v.mask(shown))
		if len(lines) > patchRows && !v.whole {
			lines = append(lines[:patchRows], foldNote(text.Count(len(lines)-patchRows, "more line")))
		}
		return slices.Concat(lines, []string{""}, look.Diffstat(stats))
	})
	return nil
}

func (u *UI) undo(ctx context.Context, _ string) error {
	set, err := u.h.Changes(false)
	if err != nil {
		return err
	}
	if len(set.Files) == 0 {
		u.note("There is nothing to undo.")
		return nil
	}
	about, action := strings.Join(display.Look{Width: u.Width()}.Diffstat(set.Files), "\n"), "Undo"
	for _, c := range set.Conflicts {
		about, action = fmt.Sprintf("%s\n%s stays: %s", about, oneLine(c.Path), c.Why), "Undo the other files"
	}
	if len(set.Conflicts) == len(set.Files) {
		action = "Skip it, so that /undo goes further back"
	}
	title := fmt.Sprintf("Undo the changes of “%s”?", text.Line(oneLine(set.Prompt), 60))
	if i, ok := u.pick(ctx, title, about, []item{{label: action}, {label: "Keep them"}}, 0); !ok || i != 0 {
		return nil
	}
	done, err := u.h.Undo(ctx, set)
	if err != nil {
		return err
	}
	if len(done.Restored) > 0 {
		u.note("Restored %s: %s", text.Count(len(done.Restored), "file"), text.Line(strings.Join(done.Restored, ", "), 300))
	}
	for _, c := range done.Conflicts {
		u.Warn(c.Path + " was left as it is: " + c.Why)
	}
	return nil
}
