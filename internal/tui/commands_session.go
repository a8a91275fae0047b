package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"pcop/internal/agent"
	"pcop/internal/display"
	"pcop/internal/llm"
	"pcop/internal/session"
	"pcop/internal/text"
)

func (u *UI) newSession(ctx context.Context, _ string) error { return u.h.NewSession(ctx, "") }

func (u *UI) clone(ctx context.Context, _ string) error { return u.h.Clone(ctx, u.h.Session().Leaf()) }

// PickSession returns the file of the session that the user chooses.
func (u *UI) PickSession(sessions []session.Info) (path string, ok bool) {
	var items []item
	for _, s := range sessions {
		items = append(items, item{oneLine(cmp.Or(s.Name, s.FirstMessage, s.ID)), fmt.Sprintf("%4s ago  %s", display.Roughly(time.Since(s.Modified)), text.Count(s.Messages, "message"))})
	}
	if i, ok := u.pick(u.ctx, "Resume a session", "", items, 0); ok {
		return sessions[i].Path, true
	}
	return "", false
}

func (u *UI) resume(ctx context.Context, _ string) error {
	now := u.h.Session()
	others := slices.DeleteFunc(now.Store().List(u.h.Project.Dir), func(s session.Info) bool { return s.Path == now.Path() })
	if len(others) == 0 {
		u.note("This folder has no other session.")
	} else if path, ok := u.PickSession(others); ok {
		return u.h.SwitchSession(ctx, path)
	}
	return nil
}

func (u *UI) fork(ctx context.Context, _ string) error {
	points := u.h.ForkPoints()
	if len(points) == 0 {
		u.note("There is no prompt to fork at yet.")
		return nil
	}
	var items []item
	for _, p := range points {
		items = append(items, item{label: oneLine(p.Text)})
	}
	i, ok := u.pick(ctx, "Fork before which prompt?", "", items, len(items)-1)
	if !ok {
		return nil
	}
	prompt, err := u.h.Fork(ctx, points[i].EntryID)
	u.update(func() { u.giveBack(prompt) })
	return err
}

func (u *UI) navigate(ctx context.Context, _ string) error {
	s := u.h.Session()
	o := outline{onBranch: map[string]bool{}}
	for _, e := range s.Branch() {
		o.onBranch[e.ID] = true
	}
	if o.add(s.Tree(), ""); len(o.items) == 0 {
		u.note("This session has no messages yet.")
		return nil
	}
	o.items[o.here].note = strings.TrimSpace("here " + o.items[o.here].note)
	i, ok := u.pick(ctx, "Go to which point?", "A prompt comes back to the editor. Files stay as they are.", o.items, o.here)
	if !ok || o.ids[i] == s.Leaf() {
		return nil
	}
	keep, ok := u.pick(ctx, "Tell the model about the branch that you leave?", "", []item{{label: "No"}, {label: "Yes, in a summary"}}, 0)
	if !ok {
		return nil
	}
	defer u.Busy("Moving", nil)()
	prompt, err := u.h.Navigate(ctx, o.ids[i], session.MoveOptions{Summarize: keep == 1})
	u.update(func() { u.giveBack(prompt) })
	return err
}

// An outline is a session's tree as a list. Only a fork in the road indents it.
type outline struct {
	onBranch map[string]bool
	items    []item
	ids      []string
	here     int
}

func (o *outline) add(nodes []*session.Node, indent string) {
	for ; len(nodes) == 1; nodes = nodes[0].Children {
		o.row(nodes[0], indent)
	}
	for i, node := range nodes {
		first, rest := "├ ", "│ "
		if i == len(nodes)-1 {
			first, rest = "└ ", "  "
		}
		start := len(o.items)
		if o.add([]*session.Node{node}, indent+rest); len(o.items) > start {
			o.items[start].label = indent + first + strings.TrimPrefix(o.items[start].label, indent+rest)
		}
	}
}

func (o *outline) row(node *session.Node, indent string) {
	if node.Entry.Role() == llm.RoleToolResult {
		return
	}
	var label string
	switch m := node.Entry.Message(); {
	case m == nil:
		return
	case m.Role == llm.RoleUser:
		label = "you: " + oneLine(m.Text())
	case m.Role == llm.RoleAssistant && m.Text() != "" && len(m.ToolCalls()) == 0:
		label = "agent: " + oneLine(m.Text())
	case m.Summary != nil:
		label = "summary: " + oneLine(m.Summary.Text)
	default:
		return
	}
	if o.onBranch[node.Entry.ID] {
		o.here = len(o.items)
	}
	o.items, o.ids = append(o.items, item{indent + label, oneLine(node.Label)}), append(o.ids, node.Entry.ID)
}

func (u *UI) name(ctx context.Context, name string) error {
	if name == "" {
		name, _ = u.Ask(ctx, agent.Dialog{Kind: agent.DialogInput, Title: "Name this session", Text: u.h.Session().Name()})
	}
	if strings.TrimSpace(name) == "" {
		return nil
	}
	return u.h.SetName(ctx, name)
}

func (u *UI) compact(ctx context.Context, instructions string) error {
	defer u.Busy("Summarising", nil)()
	_, err := u.h.Compact(ctx, instructions)
	return err
}

func (u *UI) export(_ context.Context, file string) error {
	path, err := u.h.Export(strings.Trim(file, `"'`))
	if err == nil {
		u.note("Exported to %s", u.h.Project.Resources().Short(path))
	}
	return err
}
