package harness

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"pcop/internal/agent"
	"pcop/internal/fault"
	"pcop/internal/llm"
	"pcop/internal/prompt"
)

// CommandReport is the custom type of the message that tells how a [Command] ended.
const CommandReport = "pcop-command"

// A Command is a slash command of pcop's own that takes time, such as one that
// runs a job. It occupies the conversation as a run does, so it can be aborted.
// An extension's command or a template of the same name wins over it.
type Command struct {
	Name, Description, ArgumentHint string
	// Run returns a report, which is shown and which the model sees from then on.
	Run func(ctx context.Context, h *Harness, args string) (string, error)
}

// withOwnCommands adds those of [Options.Commands] whose names are free.
func (h *Harness) withOwnCommands(listed []prompt.Command) []prompt.Command {
	for _, c := range h.opts.Commands {
		if !slices.ContainsFunc(listed, func(other prompt.Command) bool { return other.Name == c.Name }) {
			listed = append(slices.Clip(listed), prompt.Command{
				Name: c.Name, Description: c.Description, ArgumentHint: c.ArgumentHint,
				Source: "extension", SourceInfo: prompt.SourceInfo{Path: "<builtin:" + c.Name + ">", Source: "builtin", Scope: prompt.Temporary, Origin: "top-level"},
			})
		}
	}
	return listed
}

// ownCommand returns the [Command] that an input names, or nil.
func (h *Harness) ownCommand(in Input) (_ *Command, args string) {
	for _, c := range h.opts.Commands {
		rest, ok := strings.CutPrefix(in.Text, "/"+c.Name)
		if ok && !in.Literal && (rest == "" || strings.ContainsAny(rest[:1], " \t\r\n")) &&
			!slices.ContainsFunc(h.Project.Resources().Commands(), func(other prompt.Command) bool { return other.Name == c.Name }) {
			return &c, strings.TrimSpace(rest)
		}
	}
	return nil, ""
}

func (h *Harness) startCommand(ctx context.Context, c *Command, args string) (Submission, error) {
	ctx, w, err := h.claim(ctx)
	if err != nil {
		return Submission{}, errors.New("/" + c.Name + " must wait until the agent has finished")
	}
	return Submission{Started, func() error {
		defer w.end()
		report, err := c.Run(ctx, h, args)
		if err != nil && h.UI != nil { // such a front end learns of failures from events alone
			report = strings.TrimSpace(report + "\n" + err.Error() + "\n" + fault.HintOf(err))
		}
		var shown error
		if report != "" {
			m := llm.NewMessage(llm.RoleCustom, llm.Text(report))
			m.CustomType, m.Display = CommandReport, true
			h.Agent.Append(m)
			shown = cmp.Or(h.conclude(ctx, &agent.MessageStart{Message: m}), h.conclude(ctx, &agent.MessageEnd{Message: m}))
		}
		w.release()
		return cmp.Or(err, shown, h.conclude(ctx, &agent.Settled{Aborted: ctx.Err() != nil}))
	}}, nil
}
