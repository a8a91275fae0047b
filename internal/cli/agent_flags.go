package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"pcop/internal/fault"
	"pcop/internal/job"
	"pcop/internal/llm"
	"pcop/internal/paths"
	"pcop/internal/prompt"
	"pcop/internal/sandbox"
	"pcop/internal/session"
	"pcop/internal/tools"
)

// The values of --mode.
const (
	modeText = "text"
	modeJSON = "json"
	modeRPC  = "rpc"
)

type agentOptions struct {
	help, version, print, listModels bool
	mode, export, agentDir           string

	provider, model, apiKey string
	thinking                llm.Thinking
	models                  []string

	latest, resume, noSession                  bool
	session, sessionID, fork, sessionDir, name string

	tools, excludeTools []string
	noTools, noBuiltins bool
	extensions          []string
	noExtensions        bool
	prompt              prompt.Options
	approve, noApprove  bool

	yolo, readOnly             bool
	sandbox                    string
	allowWrite, focus, protect []string
	budget                     float64

	flags *pflag.FlagSet
	// rest holds the prompts, and the flags that only an extension can know.
	rest []string
}

func (o *agentOptions) declare(f *pflag.FlagSet) {
	f.SortFlags = false
	f.BoolVarP(&o.print, "print", "p", false, "answer the prompts and exit")
	f.StringVar(&o.mode, "mode", "", "`MODE`: text, json (answer, as a stream of events) or rpc (take commands on stdin)")

	f.StringVarP(&o.model, "model", "m", "", "the `MODEL`: an alias or provider/id, as pcop models lists them")
	f.StringVar(&o.provider, "provider", "", "look for --model at this `PROVIDER` only")
	f.StringVar((*string)(&o.thinking), "thinking", "", "`LEVEL`: off, minimal, low, medium, high, xhigh or max")
	f.StringVar(&o.apiKey, "api-key", "", "the `KEY` for the model's provider")
	f.StringSliceVar(&o.models, "models", nil, "the `MODELS` to cycle through; globs are allowed")
	f.BoolVar(&o.listModels, "list-models", false, "list the models that have a key, and exit; a prompt narrows the list")

	f.BoolVarP(&o.latest, "continue", "c", false, "go on with this folder's last session")
	f.BoolVarP(&o.resume, "resume", "r", false, "choose from this folder's sessions")
	f.StringVar(&o.session, "session", "", "go on with a `SESSION`: a file, or the start of an id")
	f.StringVar(&o.sessionID, "session-id", "", "go on with the session that has this `ID`, or start it")
	f.StringVar(&o.fork, "fork", "", "go on with a copy of `SESSION`")
	f.StringVarP(&o.name, "name", "n", "", "give the session a `NAME`")
	f.StringVar(&o.sessionDir, "session-dir", "", "keep sessions in `DIR`")
	f.BoolVar(&o.noSession, "no-session", false, "do not save the conversation")
	f.StringVar(&o.export, "export", "", "write `SESSION` as HTML, to the file named after it, and exit")

	f.StringSliceVarP(&o.tools, "tools", "t", nil, "the `TOOLS` to offer, from read, bash, edit, write, grep, find and ls; or +grep,-write")
	f.StringSliceVar(&o.excludeTools, "exclude-tools", nil, "never offer these `TOOLS` (-xt)")
	f.BoolVar(&o.noTools, "no-tools", false, "offer no tool (-nt)")
	f.BoolVar(&o.noBuiltins, "no-builtin-tools", false, "offer only extensions' tools (-nbt)")

	f.StringVar(&o.prompt.System, "system-prompt", "", "replace the system prompt with `TEXT`, or a file's")
	f.StringArrayVar(&o.prompt.Append, "append-system-prompt", nil, "add `TEXT`, or a file's, to the system prompt")
	f.BoolVar(&o.prompt.NoContextFiles, "no-context-files", false, "do not load AGENTS.md and CLAUDE.md (-nc)")
	f.StringArrayVar(&o.prompt.Skills.Extra, "skill", nil, "also load the skills at `PATH`")
	f.BoolVar(&o.prompt.Skills.Off, "no-skills", false, "load no other skills (-ns)")
	f.StringArrayVar(&o.prompt.Templates.Extra, "prompt-template", nil, "also load the templates at `PATH`")
	f.BoolVar(&o.prompt.Templates.Off, "no-prompt-templates", false, "load no other templates (-np)")
	f.StringArrayVarP(&o.extensions, "extension", "e", nil, "also load the extension at `PATH`")
	f.BoolVar(&o.noExtensions, "no-extensions", false, "load no other extensions (-ne)")
	f.StringVar(&o.agentDir, "agent-dir", "", "use `DIR` in place of ~/.pi/agent")
	f.BoolVarP(&o.approve, "approve", "a", false, "trust this project's code and settings, for this run")
	f.BoolVar(&o.noApprove, "no-approve", false, "distrust this project, for this run (-na)")

	f.BoolVar(&o.yolo, "yolo", false, "allow what the firewall would ask about; it never lifts a refusal")
	f.StringVar(&o.sandbox, "sandbox", "", "confine commands: `MODE` is auto, require or off")
	f.Lookup("sandbox").NoOptDefVal = string(sandbox.Auto)
	f.StringArrayVar(&o.allowWrite, "allow-write", nil, "a further `PATH` that the sandbox lets commands write to")
	f.StringArrayVar(&o.focus, "focus", nil, "let file tools change only files that match `GLOB`")
	f.StringArrayVar(&o.protect, "protect", nil, "keep file tools from changing files that match `GLOB`")
	f.BoolVar(&o.readOnly, "read-only", false, "change no file")
	f.Func("budget", "stop before spending more than `USD`", func(given string) (err error) {
		o.budget, err = job.ParseDollars(given)
		return err
	})

	f.BoolVarP(&o.help, "help", "h", false, "show this help")
	f.BoolVarP(&o.version, "version", "v", false, "show the version")

	// These are about parts of Pi that pcop lacks. What the first three ask for always holds.
	for _, name := range []string{"offline", "no-mcp", "no-themes", "verbose"} {
		f.Bool(name, false, "")
		f.Lookup(name).Hidden = true
	}
	for _, name := range []string{"theme", "use-theme", "tui-mode"} {
		f.String(name, "", "")
		f.Lookup(name).Hidden = true
	}
}

// idle returns the flags that were given and do nothing.
func (o *agentOptions) idle() []string {
	return slices.DeleteFunc([]string{"verbose", "theme", "use-theme", "tui-mode"}, func(name string) bool { return !o.flags.Changed(name) })
}

// parse reads the flags that pcop knows, and leaves the rest to [agentOptions.arguments].
func (o *agentOptions) parse(flags *pflag.FlagSet, args []string) (err error) {
	o.flags = flags
	if o.rest, err = parseKnown(flags, args); err != nil {
		return err
	}
	for _, list := range [][]string{o.tools, o.excludeTools} {
		for i := range list {
			list[i] = strings.TrimSpace(list[i])
		}
	}
	switch {
	case o.noTools && o.tools == nil:
		o.excludeTools = []string{"*"}
	case o.noTools:
		for i, name := range o.tools { // there is nothing for "+name" to add to
			o.tools[i] = strings.TrimPrefix(name, "+")
		}
		o.tools = slices.DeleteFunc(o.tools, func(name string) bool { return strings.HasPrefix(name, "-") })
	case o.noBuiltins:
		for _, name := range tools.Names() {
			o.tools = slices.Insert(o.tools, 0, "-"+name)
		}
	}
	return o.check()
}

// anchor makes the paths among the flags absolute, so that they keep their meaning in another folder.
func (o *agentOptions) anchor(dirs paths.Dirs) {
	abs := func(value string) string {
		if _, err := os.Stat(dirs.Abs("", value)); err != nil || value == "" {
			return value // a prompt's text
		}
		return dirs.Abs("", value)
	}
	o.prompt.System = abs(o.prompt.System)
	for i, value := range o.prompt.Append {
		o.prompt.Append[i] = abs(value)
	}
	for _, list := range [][]string{o.extensions, o.prompt.Skills.Extra, o.prompt.Templates.Extra, o.allowWrite} {
		for i, path := range list {
			list[i] = dirs.Abs("", path)
		}
	}
}

func (o *agentOptions) check() error {
	for _, group := range [][]string{
		{"continue", "resume", "session", "fork"}, {"continue", "resume", "session", "session-id"},
		{"fork", "no-session"}, {"approve", "no-approve"},
	} {
		if set := slices.DeleteFunc(group, func(name string) bool { return !o.flags.Changed(name) }); len(set) > 1 {
			return fmt.Errorf("--%s and --%s cannot be used together", set[0], set[1])
		}
	}
	for _, name := range []string{"session", "fork", "name", "export", "model", "api-key", "session-dir", "agent-dir"} {
		if o.flags.Changed(name) && strings.TrimSpace(o.flags.Lookup(name).Value.String()) == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	switch {
	case !slices.Contains([]string{"", modeText, modeJSON, modeRPC}, o.mode):
		return fault.New(fault.Usage, "--mode %q is not a mode", o.mode).WithHint("use text, json or rpc")
	case o.thinking != "" && !slices.Contains(llm.ThinkingLevels, o.thinking):
		return fault.New(fault.Usage, "--thinking %q is not a level", o.thinking).WithHint("use one of %v", llm.ThinkingLevels)
	case o.provider != "" && o.model == "":
		return errors.New("--provider needs --model")
	case o.flags.Changed("session-id"):
		return session.CheckID(o.sessionID)
	}
	return nil
}
