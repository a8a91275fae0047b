package harness

import (
	"context"

	"pcop/internal/llm"
	"pcop/internal/session"
	"pcop/internal/shell"
)

// UserCommand is a command that the user runs directly, as with "!".
type UserCommand struct {
	Command  string
	Private  bool               // the model is not told, as with "!!"
	OnStart  func()             // if set, is called once [Harness.AbortBash] can stop the command
	OnOutput func(chunk string) // may be nil
}

// Bash runs the user's own command, beside any run, and adds it to the
// conversation. The firewall judges it, and it has no time limit.
func (h *Harness) Bash(ctx context.Context, c UserCommand) (*llm.BashRun, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	h.userCommands.Store(&c, cancel)
	defer h.userCommands.Delete(&c)
	if c.OnStart != nil {
		c.OnStart()
	}

	e := &session.UserBash{Command: c.Command, ExcludeFromContext: c.Private, Cwd: h.Project.Dir}
	if err := h.Hooks.Emit(ctx, e); err != nil {
		return nil, err
	}
	if e.Result == nil {
		script := c.Command
		if prefix := h.Project.Settings.ShellCommandPrefix; prefix != "" {
			script = prefix + "\n" + script
		}
		result, err := h.Project.run(ctx, h.userShell, h.caller(), shell.Command{Script: script, Timeout: shell.NoTimeout, OnOutput: c.OnOutput})
		if err != nil {
			return nil, err
		}
		e.Result = &llm.BashRun{
			Output: result.Output.Text, Cancelled: result.Canceled, Truncated: result.Output.Truncated, FullOutputPath: result.Output.Spill,
		}
		if !result.Canceled {
			e.Result.ExitCode = &result.ExitCode
		}
	}
	m := llm.NewMessage(llm.RoleBash)
	m.Bash = e.Result
	m.Bash.Command, m.Bash.ExcludeFromContext = c.Command, c.Private
	h.Record(m)
	return m.Bash, nil
}

// AbortBash stops the commands that [Harness.Bash] is running.
func (h *Harness) AbortBash() {
	for _, cancel := range h.userCommands.Range {
		cancel.(context.CancelFunc)()
	}
}
