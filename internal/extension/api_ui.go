package extension

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"pcop/internal/agent"
	"pcop/internal/extension/js"
	"pcop/internal/llm"
	"pcop/internal/session"
	"pcop/internal/shell"
)

type textArgs struct {
	Text, Tail string
	Width      int
}

func (h *Host) uiFuncs() js.Funcs {
	return js.Funcs{
		"ui.ask": js.Typed(h.ask),
		"ui.show": js.Action(func(_ context.Context, display agent.Display) error {
			if h.UI != nil {
				h.UI.Show(display)
			}
			return nil
		}),
		"ui.width":  js.Getter(screenWidth),
		"ui.branch": js.Typed(h.branch),
		"ui.follow": js.Getter(func() any { h.follow.Do(h.followConversation); return nil }),

		"text.width": js.Typed(func(_ context.Context, s string) (int, error) { return ansi.StringWidth(s), nil }),
		"text.wrap":  js.Typed(func(_ context.Context, a textArgs) (string, error) { return ansi.Wrap(a.Text, a.Width, ""), nil }),
		"text.truncate": js.Typed(func(_ context.Context, a textArgs) (string, error) {
			return ansi.Truncate(a.Text, a.Width, a.Tail), nil
		}),
	}
}

// ask returns nil for a dialog that was dismissed, refused or left for too long.
func (h *Host) ask(ctx context.Context, a struct {
	agent.Dialog
	Timeout float64 // milliseconds
}) (*string, error) {
	if a.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(a.Timeout*float64(time.Millisecond)))
		defer cancel()
	}
	if answer, ok := h.UI.Ask(ctx, a.Dialog); ok {
		return &answer, nil
	}
	return nil, nil
}

func screenWidth() int {
	if columns, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && columns > 0 {
		return columns
	}
	return 80
}

// branch returns git's branch, or "".
func (h *Host) branch(ctx context.Context, _ any) (string, error) {
	result, err := h.Run(ctx, shell.Command{Argv: []string{"git", "branch", "--show-current"}, SplitStderr: true})
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(result.Output.Text), nil
}

// followConversation has the extensions' components drawn again whenever what
// they may show has changed, and hands their renderers what they are for.
func (h *Host) followConversation() {
	if h.Hooks == nil {
		return
	}
	draw := func(kind string, item any) {
		_ = h.vm.Post("draw", map[string]any{"kind": kind, "item": item}) // the session has encoded it
	}
	h.Hooks.Observe(func(e agent.Event) {
		switch e := e.(type) {
		case *agent.TurnEnd, *agent.Settled, *agent.ModelSelect, *agent.ThinkingSelect:
			_ = h.vm.Post("redraw", nil) // nil always encodes
		case *session.EntryAppended:
			if e.Entry.Type == session.TypeCustom {
				draw("entries", e.Entry)
			}
		case *agent.MessageEnd:
			if h.Draws(e.Message) {
				draw("messages", e.Message)
			}
		}
	})
}

// Draws reports whether an extension's renderer shows a new message, so that the terminal need not. h may be nil.
func (h *Host) Draws(m *llm.Message) bool {
	return h != nil && m.Role == llm.RoleCustom && m.Display &&
		slices.ContainsFunc(h.Infos(), func(info Info) bool { return slices.Contains(info.Draws, m.CustomType) })
}
