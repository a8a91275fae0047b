package tui

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"pcop/internal/fault"
	"pcop/internal/harness"
	"pcop/internal/prompt"
	"pcop/internal/style"
	"pcop/internal/text"
)

// A Command is something to type after a slash.
type Command struct {
	Name  string
	Args  string // "<needed>" or "[optional]"
	About string
	Idle  bool // it is refused while the agent works
	Echo  bool // what was typed goes in the transcript
	// Run may wait for the user. Its context ends at Escape.
	Run func(ctx context.Context, args string) error
}

var errWorking = fault.New(fault.Usage, "the agent is still working").WithHint("wait for it, or stop it with esc")

func (u *UI) builtins(more []Command) []Command {
	return slices.Concat([]Command{
		{Name: "model", Args: "[name]", About: "Choose the model", Run: u.chooseModel},
		{Name: "thinking", Args: "[level]", About: "Choose how hard it thinks", Run: u.chooseThinking},
		{Name: "diff", Args: "[all]", About: "Show the last prompt's file changes", Echo: true, Run: u.diff},
		{Name: "undo", About: "Take back the last prompt's file changes", Idle: true, Run: u.undo},
		{Name: "new", About: "Start a new session", Run: u.newSession},
		{Name: "resume", About: "Go on with another session", Run: u.resume},
		{Name: "tree", About: "Go to any point of this session", Idle: true, Run: u.navigate},
		{Name: "fork", About: "Copy the session up to an earlier prompt", Run: u.fork},
		{Name: "clone", About: "Go on in a copy of this session", Run: u.clone},
		{Name: "name", Args: "[name]", About: "Name this session", Run: u.name},
		{Name: "compact", Args: "[what to keep]", About: "Replace older messages with a summary", Run: u.compact},
		{Name: "export", Args: "[file]", About: "Save the session as HTML or JSONL", Run: u.export},
		{Name: "copy", About: "Copy the last reply", Run: u.copyReply},
	}, more, []Command{
		{Name: "reload", About: "Read instructions, skills and extensions again", Idle: true, Run: u.reload},
		{Name: "trust", About: "Decide whether to trust this project", Run: u.trust},
		{Name: "login", Args: "[provider]", About: "Store an API key", Run: u.login},
		{Name: "help", About: "Show the commands and keys", Echo: true, Run: u.help},
		{Name: "quit", About: "Leave pcop"}, // see submit
	})
}

// splitCommand returns no name if typed is no slash command.
func splitCommand(typed string) (name, args string) {
	rest, ok := strings.CutPrefix(typed, "/")
	if !ok {
		return "", ""
	}
	if i := strings.IndexAny(rest, " \t\n"); i >= 0 {
		return rest[:i], strings.TrimSpace(rest[i:])
	}
	return rest, ""
}

// command runs a built-in or extension's command. It leaves skills, templates and other text to the harness.
func (u *UI) command(ctx context.Context, name, args, typed string) (handled bool, err error) {
	if name == "" || strings.Contains(name, "/") {
		return false, nil
	}
	var names []string
	for _, c := range u.commands {
		if names = append(names, c.Name); c.Name != name {
			continue
		}
		if c.Idle && u.h.Busy() {
			return true, errWorking
		}
		if c.Echo {
			u.print(promptBlock(typed))
		}
		return true, c.Run(ctx, args)
	}
	for _, c := range u.h.Commands() {
		if names = append(names, c.Name); c.Name == name && c.Source == "extension" {
			// It may take long, or ask things, and may run beside the agent.
			u.detach(func() error { return u.send(ctx, harness.Input{Text: typed}) })
			return true, nil
		}
	}
	isSkill := slices.ContainsFunc(u.h.Project.Resources().Skills, func(s prompt.Skill) bool { return s.Name == name || s.Alias == name })
	if isSkill || slices.Contains(names, name) {
		return false, nil
	}
	hint := insteadOf(name)
	if near := text.Closest(name, names); hint == "" && near != "" {
		hint = "did you mean /" + near + "?"
	} else if hint == "" && args != "" {
		return false, nil // a sentence, such as "/tmp is full"
	}
	return true, fault.New(fault.Usage, "there is no command /%s", name).
		WithHint("%s To send it as text, start with a space.", cmp.Or(hint, "/help lists them."))
}

// insteadOf helps with a habit from another agent.
func insteadOf(name string) string {
	return map[string]string{
		"clear":         "/new starts afresh.",
		"hotkeys":       "/help lists the keys.",
		"import":        "`pcop --session FILE` opens a session's file.",
		"logout":        "Take the key out of ~/.pi/agent/auth.json.",
		"scoped-models": "--models, or the setting enabledModels, says what ctrl+p goes through.",
		"session":       "/context and /cost have the figures.",
		"settings":      "They are in ~/.pi/agent/settings.json.",
		"share":         "/export saves a page.",
	}[name]
}

func (u *UI) commandItems() (items []item) {
	for _, c := range u.commands {
		items = append(items, item{"/" + c.Name, strings.TrimSpace(c.Args + " " + c.About)})
	}
	for _, c := range u.h.Commands() {
		items = append(items, item{"/" + oneLine(c.Name), oneLine(c.ArgumentHint + " " + c.Description)})
	}
	return items
}

func (u *UI) help(context.Context, string) error {
	commands := u.commandItems()
	keys := []item{
		{"enter", "Send; while the agent works, steer it"},
		{"alt+enter", "Queue a follow-up"},
		{"alt+up", "Take the queue back to edit it"},
		{"shift+enter", `New line; also ctrl+j, or \ and enter`},
		{"esc", "Stop; twice, open /tree"},
		{"ctrl+c", "Stop, or clear the editor; twice, quit"},
		{"ctrl+o", "Read the transcript with nothing folded"},
		{"ctrl+t", "Fold or unfold thinking"},
		{"ctrl+l, ctrl+p", "Choose a model, or take the next"},
		{"shift+tab", "Next thinking level"},
		{"ctrl+g", "Write in $EDITOR"},
		{"ctrl+x", "Copy the last reply"},
		{"@, tab", "Complete a file, or a path"},
		{"!, !!", "Run a command; with !! the model is not told"},
	}
	u.print(func(v view) (lines []string) {
		for _, it := range slices.Concat(commands, []item{{}}, keys) {
			lines = append(lines, style.Hang(style.Pad(style.Cyan.Paint(it.label)+" ", 16), it.note, v.width)...)
		}
		return lines
	})
	return nil
}

func (u *UI) reload(ctx context.Context, _ string) error {
	defer u.Busy("Reloading", nil)()
	if err := u.h.Reload(ctx); err != nil {
		return err
	}
	loaded := loadedBlock(u.h)
	u.print(func(v view) []string { return append(noteBlock("Reloaded.")(v), loaded(v)...) })
	return nil
}

// copyReply asks the terminal to copy, which works over ssh, and the desktop too, since some terminals refuse.
func (u *UI) copyReply(ctx context.Context, _ string) error {
	reply := u.h.LastReply()
	if reply == nil || reply.Text() == "" {
		return fault.New(fault.Usage, "there is no reply to copy")
	}
	copied := text.Plain(u.h.Project.Secrets.Mask(reply.Text()))
	u.locked(func() { u.con.Send(ansi.SetSystemClipboard(copied)) })
	program := []string{"pbcopy"}
	if os.Getenv("WAYLAND_DISPLAY") != "" {
		program = []string{"wl-copy"}
	} else if os.Getenv("DISPLAY") != "" {
		program = []string{"xclip", "-selection", "clipboard"}
	}
	cmd := exec.CommandContext(ctx, program[0], program[1:]...)
	if cmd.Stdin = strings.NewReader(copied); cmd.Run() == nil {
		u.note("Copied the last reply.")
	} else {
		u.note("Sent the last reply to the terminal's clipboard.")
	}
	return nil
}
