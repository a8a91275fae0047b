package doctor

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"pcop/internal/paths"
	"pcop/internal/text"
)

// A misplacement is where people put a file that is read only somewhere else.
type misplacement struct {
	glob  string // from the project's folder, or from home after "~/"
	right string
	// likely tells such a file from one that only has the same place, or is nil.
	likely func(content string) bool
}

var (
	hasDescription = pattern(`(?s)^\s*---\n(.*\n)?description:`)
	hasArguments   = pattern(`\$(ARGUMENTS|@|\{@|\{1|1\b)|\nargument-hint:`)
)

func misplacements(usesPi bool) []misplacement {
	skill := func(content string) bool { return hasDescription().MatchString(content) }
	// An application may keep prompts of its own.
	template := func(content string) bool { return usesPi || skill(content) || hasArguments().MatchString(content) }
	return []misplacement{
		{"skills/*/SKILL.md", ".agents/skills/", nil},
		{"skills/*.md", ".agents/skills/", skill},
		{"{.pi/skill,.pi/agent/skills,.agent/skills,.claude/skill}/{*/SKILL.md,*.md}", ".agents/skills/", nil},
		{"prompts/*.md", ".pi/prompts/", template},
		{"{.pi/prompt,.pi/commands,.pi/agent/prompts,.agents/prompts}/*.md", ".pi/prompts/", nil},
		{".claude/{prompts,command}/*.md", ".claude/commands/", nil},
		{"{APPEND_,}SYSTEM.md", ".pi/", func(string) bool { return usesPi }},
		{".pi/{system.md,System.md,SYSTEM.MD,agent/SYSTEM.md}", ".pi/SYSTEM.md", nil},
		{"{agents.md,Agents.md,AGENT.md,.pi/AGENTS.md}", "AGENTS.md", nil},
		{"{claude.md,Claude.md}", "CLAUDE.md", nil},
		{"~/.pi/{skills/*/SKILL.md,skills/*.md,prompts/*.md,SYSTEM.md,AGENTS.md}", "~/.pi/agent/", nil},
	}
}

// unread reports prompt files in places where no agent looks.
func (d *drift) unread() {
	loaded := d.loadedFiles()
	_, err := os.Stat(filepath.Join(d.Dir, ".pi"))
	manifest, _ := text.ReadFile(filepath.Join(d.Dir, "package.json")) // most projects have none
	// A package for Pi, or a plugin for Claude Code, ships skills/ and prompts/ for others to install.
	ships := strings.Contains(manifest, `"pi"`) || strings.Contains(manifest, `"pi-package"`) || isFile(filepath.Join(d.Dir, ".claude-plugin", "plugin.json"))
	for _, m := range misplacements(err == nil) {
		base := d.Dir
		glob, inHome := strings.CutPrefix(m.glob, "~/")
		if inHome {
			base = d.Dirs.Home
		}
		if ships && (strings.HasPrefix(glob, "skills/") || strings.HasPrefix(glob, "prompts/")) {
			continue
		}
		matches, _ := doublestar.Glob(os.DirFS(base), glob) // the patterns are valid
		for _, match := range matches {
			path := filepath.Join(base, match)
			if !isFile(path) || loaded(path) || strings.EqualFold(filepath.Base(path), "README.md") {
				continue
			}
			if content, _ := text.ReadFile(path); m.likely == nil || m.likely(content) {
				d.add(Found(Problem, areaDrift, "no agent reads a file in this place").At(path, 1).WithHint("move it to %s", m.right))
			}
		}
	}
}

// loadedFiles returns a test of whether the resources know a file under any name.
func (d *drift) loadedFiles() func(path string) bool {
	r := d.Resources
	known := map[string]bool{}
	// The key is in lower case for the file systems that ignore case.
	key := func(path string) string { return strings.ToLower(paths.Real(path)) }
	for _, path := range r.Files() {
		known[key(path)] = true
	}
	return func(path string) bool { return known[key(path)] }
}
