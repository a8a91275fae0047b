package harness

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"pcop/internal/agent"
	"pcop/internal/extension"
	"pcop/internal/fault"
	"pcop/internal/focus"
	"pcop/internal/guard"
	"pcop/internal/scraper"
	"pcop/internal/tools"
)

// ToolOptions say which tools a conversation has, and what they may change.
type ToolOptions struct {
	// Active names the tools that are on; nil means those of the settings.
	// As there, "+name" adds to the usual four and "-name" takes from them.
	Active []string
	// Exclude names tools that are never on. In both lists, "*" matches any letters.
	Exclude []string
	// Scope is what may change. New fills in Dir, Dirs and Sandboxed.
	Scope       focus.Scope
	BeforeWrite func(path string) (after func() error, err error) // as in [tools.Options]
	// SessionEnv, if set, gives commands the PI_ variables of a conversation that is held elsewhere.
	SessionEnv func() []string
}

// A toolbox is every tool that a conversation could use.
type toolbox struct {
	Files *tools.Set // the built-in tools, and what the model has read with them

	toolsMu sync.Mutex
	all     []*agent.Tool
	added   []extension.Tool // those of all that extensions have registered
	judges  agent.Hooks      // the firewall and the scope alone, for what an extension does on the model's behalf
}

func (h *Harness) installTools() {
	p, scope := h.Project, h.opts.Tools.Scope
	scope.Dir, scope.Dirs, scope.Sandboxed = p.Dir, p.Dirs, p.Shell.Sandbox().Active()
	scope.Install(&h.Hooks)
	scope.Install(&h.judges)
	p.Guard.Install(&h.judges, h.caller())
	scraper.Install(&h.Hooks, scraper.Options{
		Dir: p.Dir, Job: p.Account.Terms().Job, Secrets: p.Secrets, OnError: func(err error) { p.Warn(err.Error()) },
	})
	h.Files = tools.New(tools.Options{
		Dir: p.Dir, Dirs: p.Dirs, Runner: h.Shell, Secrets: p.Secrets,
		Env: h.commandEnv, CommandPrefix: p.Settings.ShellCommandPrefix, BeforeWrite: h.opts.Tools.BeforeWrite,
		OnConfined: scope.Confined,
		Readable:   func(path string) bool { return p.Guard.File(guard.Read, path, h.caller()).Level == guard.Allow },
	})
	h.all = h.Files.All()

	names := adjust(p.defaultTools(tools.Default()), h.opts.Tools.Active)
	if scope.ReadOnly {
		names = readOnly(names, scope.Sandboxed)
	}
	h.SetActiveTools(names)
}

// defaultTools applies the user's setting to names, and then the project's.
func (p *Project) defaultTools(names []string) []string {
	return adjust(adjust(names, p.Settings.User.Tools), p.Settings.Project.Tools)
}

// adjust applies a list of tool names, which may be relative, to another.
func adjust(names, list []string) []string {
	relative := func(entry string) bool { return strings.HasPrefix(entry, "+") || strings.HasPrefix(entry, "-") }
	if list != nil && (len(list) == 0 || slices.ContainsFunc(list, func(entry string) bool { return !relative(entry) })) {
		names = nil
	}
	for _, entry := range list {
		name := strings.TrimLeft(entry, "+-")
		names = slices.DeleteFunc(slices.Clone(names), func(n string) bool { return n == name })
		if !strings.HasPrefix(entry, "-") {
			names = append(names, name)
		}
	}
	return names
}

// readOnly drops the tools that could only be refused. Without a sandbox that
// includes bash, so the search tools take its place.
func readOnly(names []string, sandboxed bool) []string {
	names = adjust(names, []string{"-edit", "-write"})
	if !sandboxed && slices.Contains(names, "bash") {
		names = adjust(names, []string{"-bash", "+grep", "+find", "+ls"})
	}
	return names
}

// CheckTools returns an error if [ToolOptions.Active] names a tool that does not
// exist. Of the other lists, which may serve Pi too, it only warns.
func (h *Harness) CheckTools() error {
	known := toolNames(h.AllTools())
	unknown := func(list []string) (names []string) {
		for _, name := range list {
			if name = strings.TrimLeft(name, "+-"); !strings.Contains(name, "*") && !slices.Contains(known, name) {
				names = append(names, name)
			}
		}
		return names
	}
	if names := unknown(h.opts.Tools.Active); names != nil {
		return fault.New(fault.Usage, "there is no tool %q", names[0]).WithHint("the tools are: %s", strings.Join(known, ", "))
	}
	for _, name := range unknown(h.opts.Tools.Exclude) {
		h.Project.Warn(fmt.Sprintf("there is no tool %q to exclude; the tools are: %s", name, strings.Join(known, ", ")))
	}
	for _, name := range unknown(h.Project.defaultTools(nil)) {
		h.Project.Warn(fmt.Sprintf("defaultTools in settings.json names %q, and there is no such tool", name))
	}
	return nil
}

// AllTools returns every tool that could be switched on.
func (h *Harness) AllTools() []*agent.Tool {
	h.toolsMu.Lock()
	defer h.toolsMu.Unlock()
	return slices.Clone(h.all)
}

// ActiveTools returns the names of the tools that the model is offered.
func (h *Harness) ActiveTools() []string { return toolNames(h.Agent.Settings().Tools) }

// SetActiveTools offers the model the named tools from the next request on. It skips names that it does not know.
func (h *Harness) SetActiveTools(names []string) {
	var active []*agent.Tool
	all := h.AllTools()
	for _, name := range names {
		for _, tool := range all {
			matches := func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, tool.Name) }
			if matches(name) && !slices.ContainsFunc(h.opts.Tools.Exclude, matches) && !slices.Contains(active, tool) {
				active = append(active, tool)
			}
		}
	}
	h.Agent.Configure(func(s *agent.Settings) { s.Tools = active })
}

func toolNames(list []*agent.Tool) []string {
	names := make([]string, len(list))
	for i, t := range list {
		names[i] = t.Name
	}
	return names
}

// commandEnv tells a command about the conversation, in the variables that Pi sets.
func (h *Harness) commandEnv() []string {
	if elsewhere := h.opts.Tools.SessionEnv; elsewhere != nil {
		return elsewhere()
	}
	s := h.Session()
	env := []string{"PI_SESSION_ID=" + s.ID(), "PI_REASONING_LEVEL=" + string(h.Thinking())}
	if m := h.Model(); m != nil {
		env = append(env, "PI_PROVIDER="+m.Provider, "PI_MODEL="+m.ID)
	}
	if s.Path() != "" {
		env = append(env, "PI_SESSION_FILE="+s.Path())
	}
	return env
}
