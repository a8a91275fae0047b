package claude

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pcop/internal/doctor"
	"pcop/internal/paths"
	"pcop/internal/prompt"
	"pcop/internal/text"
)

const area = "claude"

// A settingsFile is one of Claude Code's, as written.
type settingsFile struct{ path, content string }

// settingsFiles returns the files that apply in dir, the weakest first.
func settingsFiles(dirs paths.Dirs, dir string) []settingsFile {
	var files []settingsFile
	for _, path := range slices.Compact(slices.Concat([]string{filepath.Join(dirs.Claude, "settings.json")}, projectSettings(dir), []string{managedSettings()})) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			content, _ := text.ReadFile(path) // what we cannot read, we cannot judge
			files = append(files, settingsFile{path, content})
		}
	}
	return files
}

func projectSettings(dir string) []string {
	return []string{filepath.Join(dir, ".claude", "settings.json"), filepath.Join(dir, ".claude", "settings.local.json")}
}

func managedSettings() string { return filepath.Join(prompt.ManagedDir(), "managed-settings.json") }

func (s settingsFile) get(path string) gjson.Result { return gjson.Get(s.content, path) }

func (s settingsFile) lineAt(offset int) int {
	return 1 + strings.Count(s.content[:min(max(offset, 0), len(s.content))], "\n")
}

func (s settingsFile) problem(at gjson.Result, format string, args ...any) doctor.Finding {
	return doctor.Found(doctor.Problem, area, format, args...).At(s.path, s.lineAt(at.Index))
}

const dropped = "so Claude Code ignores the whole file, with its hooks and permission rules"

// settingTypes are the types of the keys that people set by hand. Claude Code has many more.
var settingTypes = [][2]string{
	{"true or false", "disableAllHooks includeCoAuthoredBy includeGitInstructions disableBundledSkills promptSuggestionEnabled " +
		"alwaysThinkingEnabled enableAllProjectMcpServers respectGitignore spinnerTipsEnabled autoMemoryEnabled sandbox.enabled"},
	{"a string", "model outputStyle language apiKeyHelper permissions.defaultMode"},
	{"a number", "cleanupPeriodDays"},
	{"a list", "permissions.allow permissions.deny permissions.ask permissions.additionalDirectories enabledMcpjsonServers disabledMcpjsonServers"},
	{"an object", "permissions env statusLine enabledPlugins sandbox attribution"},
}

func typeOf(value gjson.Result) string {
	switch {
	case value.IsBool():
		return "true or false"
	case value.IsArray():
		return "a list"
	case value.IsObject():
		return "an object"
	}
	return map[gjson.Type]string{gjson.String: "a string", gjson.Number: "a number", gjson.Null: "null"}[value.Type]
}

// faults returns what makes Claude Code drop the file.
func (s settingsFile) faults() []doctor.Finding {
	if strings.TrimSpace(s.content) == "" {
		return nil
	}
	if err := json.Unmarshal([]byte(s.content), &map[string]json.RawMessage{}); err != nil {
		line, what := 1, "it is not a JSON object"
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line, what = s.lineAt(int(syntax.Offset)-1), fmt.Sprintf("it is not strict JSON (%v)", err)
		}
		return []doctor.Finding{doctor.Found(doctor.Problem, area, "%s, %s", what, dropped).At(s.path, line).
			WithHint("remove any comments and trailing commas")}
	}
	var faults []doctor.Finding
	for _, entry := range settingTypes {
		for key := range strings.FieldsSeq(entry[1]) {
			if value := s.get(key); value.Exists() && typeOf(value) != entry[0] {
				faults = append(faults, s.problem(value, "%s is %s, %s", key, typeOf(value), dropped).WithHint("make it %s", entry[0]))
			}
		}
	}
	modes := []string{"default", "manual", "acceptEdits", "auto", "dontAsk", "plan", "bypassPermissions"}
	if mode := s.get("permissions.defaultMode"); mode.Type == gjson.String && !slices.Contains(modes, mode.Str) {
		hint := "use one of " + strings.Join(modes, ", ")
		if mode.Str == "allowEdits" {
			hint = "use acceptEdits"
		}
		faults = append(faults, s.problem(mode, "there is no mode %q, %s", mode.Str, dropped).WithHint("%s", hint))
	}
	for _, matcher := range s.get("hooks.PreToolUse").ForEach {
		whole := matcher.Get("hooks").IsArray()
		for _, hook := range matcher.Get("hooks").Array() {
			kind := hook.Get("type").Str
			whole = whole && kind != "" && (kind != "command" || hook.Get("command").Str != "")
		}
		if !whole {
			faults = append(faults, s.problem(matcher, "a PreToolUse entry is malformed, %s", dropped).
				WithHint(`write {"matcher": "Bash", "hooks": [{"type": "command", "command": "..."}]}`))
		}
	}
	return faults
}

// ruleLists are the members of "permissions" that hold rules.
var ruleLists = []string{"allow", "ask", "deny"}

// staleTools are names that circulate, and the tools that they mean.
var staleTools = [][2]string{{"FileRead", "Read"}, {"FileEdit", "Edit"}, {"FileWrite", "Write"}, {"View", "Read"}, {"Replace", "Write"}}

// staleRules returns the permission rules that have no effect.
func (s settingsFile) staleRules() []doctor.Finding {
	var findings []doctor.Finding
	for _, list := range ruleLists {
		for _, rule := range s.get("permissions." + list).ForEach {
			tool, _, scoped := strings.Cut(rule.Str, "(")
			stale := slices.IndexFunc(staleTools, func(names [2]string) bool { return names[0] == tool })
			var hint string
			switch {
			case stale >= 0:
				hint = "the tool is called " + staleTools[stale][1]
			case tool == "" || scoped != strings.HasSuffix(rule.Str, ")") || strings.HasSuffix(rule.Str, "()"):
				hint = "write it like Bash, or Bash(git status *)"
			case slices.Contains([]string{"bash", "read", "edit", "write"}, tool):
				hint = "a tool's name starts with a capital"
			default:
				continue
			}
			findings = append(findings, s.problem(rule, "the %s rule %s has no effect", list, rule.Raw).WithHint("%s", hint))
		}
	}
	return findings
}
