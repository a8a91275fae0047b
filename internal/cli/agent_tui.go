package cli

import (
	"context"
	"errors"

	"pcop/internal/harness"
	"pcop/internal/tui"
)

// errNoSession ends --resume when the user chooses none.
var errNoSession = errors.New("no session was chosen")

// interact holds a conversation in the terminal.
func (a *app) interact(ctx context.Context, opts *agentOptions) error {
	ui, err := tui.Open(ctx, a.stdin, a.stdout)
	if err != nil {
		return err
	}
	defer ui.Close()
	err = a.converse(ctx, opts, frontEnd{
		ui: ui, chat: true, undo: true, route: "smart", warn: ui.Warn, askTrust: ui.AskTrust, pickSession: ui.PickSession,
		run: func(h *harness.Harness, args []string) error {
			inputs, err := a.inputs(h.Project, args, "")
			if err != nil {
				return err
			}
			return ui.Run(h, tui.Options{Version: Version, Inputs: inputs, Commands: a.slashCommands(ui, h, opts)})
		},
	})
	if errors.Is(err, errNoSession) {
		return context.Cause(ctx)
	}
	return err
}
