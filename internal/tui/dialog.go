package tui

import (
	"context"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"pcop/internal/agent"
	"pcop/internal/shell"
	"pcop/internal/style"
	"pcop/internal/text"
	"pcop/internal/tui/console"
	"pcop/internal/tui/editor"
)

const dialogRows = 12

// A dialog is a question in the editor's place: a list to choose from, or a text to type.
type dialog struct {
	title, text string
	list
	input       *editor.Editor // the answer or, with a list, a search
	placeholder string
	multiline   bool
	savable     bool // Ctrl+S answers too, and sets save
	save        bool
	stray       bool // the last key was text, which this dialog does not take
	answered    chan bool
}

// ask shows a dialog when its turn comes, and reports whether it was answered.
func (u *UI) ask(ctx context.Context, d *dialog) bool {
	d.answered = make(chan bool, 1)
	u.update(func() {
		v := u.view()
		d.title, d.text = v.clean(d.title), v.clean(d.text)
		// Nobody should agree to what they cannot see.
		if whole := strings.TrimSpace(d.title + "\n" + d.text); len(style.Wrap(whole, v.width)) > u.con.Height/2 && u.transcript.opened {
			u.add(func(v view) []string { return style.Wrap(whole, v.width) })
			d.title, d.text = text.Line(d.title, v.width), "(The whole question is above.)"
		}
		u.dialogs = append(u.dialogs, d)
	})
	defer u.update(func() { u.dialogs = slices.DeleteFunc(u.dialogs, func(other *dialog) bool { return other == d }) })
	select {
	case ok := <-d.answered:
		return ok
	case <-ctx.Done():
	case <-u.ctx.Done():
	}
	return false
}

// pick returns the index of the item that was chosen.
func (u *UI) pick(ctx context.Context, title, about string, items []item, selected int) (int, bool) {
	return u.choose(ctx, &dialog{title: title, text: about}, items, selected)
}

// choose puts items in a dialog, and asks. A long list can be searched.
func (u *UI) choose(ctx context.Context, d *dialog, items []item, selected int) (int, bool) {
	const short = 7
	if d.items = items; len(items) > short {
		d.input, d.placeholder = &editor.Editor{}, "type to search"
	}
	d.narrow(hasWords(""))
	if d.selected = max(selected, 0); len(items) == 0 || !u.ask(ctx, d) {
		return 0, false
	}
	return d.shown[d.selected], true
}

func (u *UI) pressInDialog(key console.Key) {
	d := u.dialogs[0]
	answer := func(ok bool) {
		u.dialogs = u.dialogs[1:]
		d.answered <- ok
	}
	afterStray := d.stray
	d.stray, d.save = d.input == nil && key.Text != "", d.savable && key.Name == "ctrl+s"
	switch isList := d.items != nil; {
	case key.Name == "esc" || key.Name == "ctrl+c":
		answer(false)
	// The question may have come in the middle of a sentence. That goes on in the editor, and its Enter is no answer.
	case d.stray && !u.editor.Empty():
		u.editor.Press(key)
	case key.Name == "enter" && afterStray:
	case (key.Name == "enter" || d.save) && (!isList || len(d.shown) > 0):
		answer(true)
	case isList && d.move(key.Name), d.input == nil:
	case d.multiline && key.Name == "ctrl+g" && u.h != nil:
		u.editOutside(d.input)
	case d.multiline:
		d.input.Press(key)
	case key.Name != "shift+enter" && key.Name != "ctrl+j":
		key.Text = strings.ReplaceAll(strings.Trim(key.Text, "\n"), "\n", " ")
		if d.input.Press(key); isList {
			d.narrow(hasWords(d.input.Text()))
		}
	}
}

func (d *dialog) view(width, height int) (lines []string, cursor *console.Point) {
	lines = append([]string{rule("", width)}, style.Wrap(style.Bold.Paint(d.title), width)...)
	if d.text != "" {
		lines = append(append(lines, style.Wrap(d.text, width)...), "")
	}
	hint := "enter accepts · esc cancels"
	if d.input != nil {
		rows, at := d.input.View(width-2, max(height/3, 1))
		if d.input.Empty() {
			rows[0] = style.Dim.Paint(d.placeholder)
		}
		cursor = &console.Point{Row: len(lines) + at.Row, Col: at.Col + 2}
		lines = append(lines, style.Indent(rows, promptMark(), "  ")...)
	}
	switch {
	case d.multiline:
		hint = "enter accepts · ctrl+j adds a line · esc cancels"
	case len(d.shown) > 0:
		lines = append(lines, d.list.view(width, min(max(height-len(lines)-2, 2), dialogRows))...)
		if hint = "↑↓ and enter choose · esc cancels"; d.savable {
			hint += " · ctrl+s makes it the default"
		}
	case d.items != nil:
		lines = append(lines, style.Dim.Paint("  nothing matches"))
	}
	return append(lines, rule("", width), style.Dim.Paint(hint)), cursor
}

// Ask implements [agent.UI].
func (u *UI) Ask(ctx context.Context, q agent.Dialog) (string, bool) {
	switch q.Kind {
	case agent.DialogSelect:
		items := make([]item, len(q.Options))
		for i, option := range q.Options {
			items[i].label = oneLine(option)
		}
		if i, ok := u.pick(ctx, q.Title, q.Text, items, 0); ok {
			return q.Options[i], true
		}
		return "", false
	case agent.DialogConfirm:
		// "No" comes first, since an Enter may be on its way.
		i, ok := u.pick(ctx, q.Title, q.Text, []item{{label: "No"}, {label: "Yes"}}, 0)
		return "", ok && i == 1
	default:
	}
	d := &dialog{title: q.Title, input: &editor.Editor{}, multiline: q.Kind == agent.DialogEditor}
	if d.multiline {
		d.input.Set(q.Text)
	} else {
		d.placeholder = oneLine(q.Text)
	}
	if !u.ask(ctx, d) {
		return "", false
	}
	return d.input.Text(), true
}

// Show implements [agent.UI]. An extension's own colours are left out.
func (u *UI) Show(d agent.Display) {
	const widgetRows = 10
	u.update(func() {
		switch d.Kind {
		case agent.DisplayNotify:
			u.add(noticeBlock(d.Level, shell.Plain(d.Text)))
		case agent.DisplayStatus:
			if u.footer.statuses[d.Key] = oneLine(d.Text); d.Text == "" {
				delete(u.footer.statuses, d.Key)
			}
		case agent.DisplayWidget:
			lines := strings.Split(u.view().clean(shell.Plain(strings.Join(d.Lines, "\n"))), "\n")
			if u.widgets[d.Key] = (widget{lines[:min(len(lines), widgetRows)], d.Placement == "belowEditor"}); len(d.Lines) == 0 {
				delete(u.widgets, d.Key)
			}
		case agent.DisplayTitle:
			u.con.Send(ansi.SetWindowTitle(oneLine(d.Text)))
		case agent.DisplayEditor:
			u.editor.Set(d.Text)
		case agent.DisplayWorking:
			u.looks.working = oneLine(d.Text)
		case agent.DisplayThinking:
			u.looks.thinking = oneLine(d.Text)
		case agent.DisplaySpinner:
			u.looks.spinner = slices.Clone(d.Lines)
		}
	})
}

func noticeBlock(level, notice string) block {
	switch level {
	case "error":
		return errorBlock(notice, "")
	case "warning":
		return warningBlock(notice)
	}
	return func(v view) []string { return style.Wrap(v.clean(notice), v.width) }
}

// oneLine returns as much of s as a row could show.
func oneLine(s string) string {
	const room = 500
	return style.Visible(text.Line(text.Head(s, 2*room), room))
}
