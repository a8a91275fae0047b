package doctor

import (
	"os/exec"
	"slices"
	"strings"

	"pcop/internal/extension"
	"pcop/internal/text"
	"pcop/internal/tools"
)

// retiredHooks are names that Pi once had, and what replaced them.
var retiredHooks = [][2]string{
	{"session_switch", "use session_start, whose reason tells a switch"},
	{"session_fork", "use session_start, whose reason tells a fork"},
	{"session_before_branch", "use session_before_fork"},
	{"session_directory", "use the sessionDir setting"},
}

// A prompt file may serve all three agents, so a tool of any of them exists.
const (
	piTools     = `powershell codemode tool_search`
	claudeTools = `Agent AskUserQuestion Bash CronCreate CronDelete CronList Edit EnterPlanMode EnterWorktree ExitPlanMode
	ExitWorktree Glob Grep LSP Monitor NotebookEdit PowerShell Read SendMessage Skill Task TaskCreate TaskGet TaskList
	TaskOutput TaskStop TaskUpdate TodoWrite ToolSearch WebFetch WebSearch Write`
)

var (
	handledHook = pattern(`\bpi\.on\(\s*["'](\w+)["']`)
	namedHook   = pattern("`([a-z]+(?:_[a-z]+)+)` (?:hook|event)")
	snakeWord   = pattern(`\b([a-z]+(?:_[a-z]+)+)\b`)
	aboutAgent  = pattern(`\b(pi|pcop|harness|tool_call|tool_result|before_agent_start|agent_end)\b`)
	namedTool   = pattern("`(\\w+)` tool\\b")
	// An agent's tools have names such as web_search or WebSearch; programs seldom do.
	toolLike = pattern(`^([a-z]+(_[a-z]+)+|([A-Z][a-z]+){2,})$`)
)

// hooks reports hooks that the agent does not have. Projects have hooks of
// their own, so a name counts only where the text is about the agent.
func (d *drift) hooks(path string, p page, system bool) {
	names := extension.EventNames()
	known := func(name string) bool { return slices.Contains(names, name) }
	retired := func(name string) int {
		return slices.IndexFunc(retiredHooks, func(r [2]string) bool { return r[0] == name })
	}
	suspects := slices.Concat(p.find(namedHook()),
		slices.DeleteFunc(p.strangers(known), func(m mention) bool { return !strings.Contains(m.text, "_") }),
		slices.DeleteFunc(p.find(snakeWord()), func(m mention) bool { return retired(m.text) < 0 }))
	onAgent := make([]bool, len(p.sections))
	for i, section := range p.sections {
		onAgent[i] = system || aboutAgent().MatchString(section)
	}
	suspects = slices.DeleteFunc(suspects, func(m mention) bool { return !onAgent[m.line.section] })
	for _, m := range append(suspects, p.find(handledHook())...) {
		if known(m.text) {
			continue
		}
		hint := suggest(m.text, names)
		if i := retired(m.text); i >= 0 {
			hint = retiredHooks[i][1]
		}
		d.add(Found(Problem, areaDrift, "there is no hook %q", m.text).At(path, m.line.number).WithHint("%s", hint))
	}
}

// tools reports tools that no agent and no extension has.
func (d *drift) tools(path string, p page, system bool) {
	names := append(tools.Names(), strings.Fields(piTools+" "+claudeTools)...)
	builtIn := func(name string) bool {
		return slices.ContainsFunc(names, func(tool string) bool { return strings.EqualFold(tool, name) })
	}
	suspects := slices.DeleteFunc(p.find(namedTool()), func(m mention) bool { return !system && !toolLike().MatchString(m.text) })
	for _, m := range p.strangers(builtIn) {
		// `grep`, `find` and `rg` may as well be a list of programs.
		if strings.Contains(p.sections[m.line.section], "tool") && (system || toolLike().MatchString(m.text)) && strings.Contains(m.line.text, "`"+m.text+"`") {
			suspects = append(suspects, m)
		}
	}
	for _, m := range suspects {
		if _, err := exec.LookPath(m.text); err == nil || builtIn(m.text) || strings.HasPrefix(m.text, "mcp_") || d.extensionsName(m.text) {
			continue
		}
		level := Problem
		if d.hasMCP() {
			level = Warning // only the servers know their tools
		}
		d.add(Found(level, areaDrift, "there is no tool or program %q", m.text).At(path, m.line.number).WithHint("%s", suggest(m.text, names)))
	}
}

func suggest(name string, names []string) string {
	if closest := text.Closest(name, names); closest != "" {
		return "did you mean " + closest + "?"
	}
	return keepHint
}

const keepHint = "correct the line, or end it with " + ignoreMark + " if it is right"
