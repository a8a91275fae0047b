package extension

import (
	"context"
	"strconv"
	"strings"

	"pcop/internal/prompt"
)

// A command is a slash command under the name that users type.
type command struct {
	prompt.Command
	registered string
}

// commands numbers those that share a name, as Pi does: "review:1", "review:2".
func (h *Host) commands() []command {
	var all []command
	count := map[string]int{}
	for _, info := range h.Infos() {
		for _, c := range info.Commands {
			count[c.Name]++
			numbered := c.Name + ":" + strconv.Itoa(count[c.Name])
			all = append(all, command{prompt.Command{Name: numbered, Description: c.Description, Source: "extension", SourceInfo: info.info()}, c.Name})
		}
	}
	for i := range all {
		if count[all[i].registered] == 1 {
			all[i].Name = all[i].registered
		}
	}
	return all
}

// Commands returns the extensions' slash commands.
func (h *Host) Commands() []prompt.Command {
	var list []prompt.Command
	for _, c := range h.commands() {
		list = append(list, c.Command)
	}
	return list
}

// Command returns a func that runs the command that input names, as in
// "/name arguments", or nil if it names none. A failure in the command's code
// is reported, and not returned.
func (h *Host) Command(input string) func(context.Context) error {
	line, ok := strings.CutPrefix(input, "/")
	if !ok {
		return nil
	}
	name, args := line, ""
	if i := strings.IndexAny(line, " \t\n"); i >= 0 {
		name, args = line[:i], line[i+1:]
	}
	for _, c := range h.commands() {
		if c.Name == name {
			return func(ctx context.Context) error {
				return h.call(ctx, "command", map[string]string{"path": c.SourceInfo.Path, "name": c.registered, "args": args}, nil)
			}
		}
	}
	return nil
}
