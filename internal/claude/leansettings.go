package claude

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pcop/internal/doctor"
	"pcop/internal/fault"
	"pcop/internal/text"
)

// leanSettings leave out the skills and instructions that Claude Code brings itself.
func leanSettings() object {
	return object{
		"disableBundledSkills": true, "includeGitInstructions": false, "promptSuggestionEnabled": false,
		"enabledPlugins": object{"cc-plugin-plugin-authoring@builtin": false},
	}
}

// settingsArgs returns the flags that carry our settings and the user's. Claude Code reads only one --settings.
func (l Lean) settingsArgs(theirs []string) ([]string, error) {
	settings := leanSettings()
	for _, value := range theirs {
		more, err := l.readSettings(value)
		if err != nil {
			return nil, err
		}
		merge(settings, more)
	}
	// These outrank a settings file that would switch hooks off.
	switches := object{}
	for _, name := range hookSwitches {
		switches[name] = "0"
	}
	merge(settings, object{"disableAllHooks": false, "env": switches})
	if len(theirs) == 0 {
		settings["hooks"] = hooks(l.Self)
		return []string{"--settings=" + encode(settings)}, nil
	}

	// The user's settings go in a file, as they may hold keys. And the hook goes
	// in a plugin, as one value that Claude Code rejects would drop all of that file.
	items := firewallPlugin("pcop-lean", l.Self)
	items["merged.json"] = item{text: encode(settings)}
	dir := filepath.Join(l.Dirs.State, "lean", item{text: l.Self + items["merged.json"].text}.digest()[:16])
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	for name, content := range items {
		if err := write(filepath.Join(dir, name), content); err != nil {
			return nil, err
		}
	}
	return []string{"--settings=" + filepath.Join(dir, "merged.json"), "--plugin-dir=" + dir}, nil
}

// readSettings returns the value of a --settings flag, which is JSON or a file's path.
func (l Lean) readSettings(value string) (settings object, err error) {
	name, content := "--settings", value
	if !strings.HasPrefix(strings.TrimSpace(value), "{") {
		if name = value; value == "" {
			return nil, fault.New(fault.Usage, "--settings needs a file, or JSON")
		}
		if content, err = text.ReadFile(l.Dirs.Abs(l.Dir, value)); err != nil {
			return nil, fault.New(fault.Usage, "--settings: %w", err)
		}
	}
	file := settingsFile{name, content}
	for _, f := range file.faults() {
		if f.Level == doctor.Problem {
			return nil, fault.New(fault.Usage, "%s:%d: %s", f.File, f.Line, f.Message).WithHint("%s", f.Hint)
		}
	}
	if strings.TrimSpace(content) == "" {
		return nil, nil
	}
	decoder := json.NewDecoder(strings.NewReader(content))
	decoder.UseNumber()
	if err := decoder.Decode(&settings); err != nil || name != value {
		return settings, err
	}
	for _, list := range file.get("sandbox.filesystem").ForEach {
		for _, path := range list.ForEach {
			if path.Str != "" && !strings.ContainsAny(path.Str[:1], "/~") {
				return nil, fault.New(fault.Usage, "%s: the sandbox's path %s would start elsewhere under lean", name, path.Raw).WithHint("make it absolute")
			}
		}
	}
	anchorRules(settings, filepath.Dir(l.Dirs.Abs(l.Dir, value)))
	return settings, nil
}

// anchorRules makes permission rules hold in another file. In Read(/path) the
// path starts at the folder of the settings, and in Read(//path) at the root.
func anchorRules(settings object, dir string) {
	dir = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "*", `\*`, "?", `\?`).Replace(dir) // it becomes part of a glob
	permissions, _ := settings["permissions"].(object)
	for _, list := range ruleLists {
		rules, _ := permissions[list].([]any)
		for i := range rules {
			rule, _ := rules[i].(string)
			tool, path, ok := strings.Cut(rule, "(/")
			if ok && !strings.HasPrefix(path, "/") && slices.Contains([]string{"Read", "Edit", "Write"}, tool) {
				rules[i] = tool + "(/" + strings.TrimSuffix(dir, "/") + "/" + path
			}
		}
	}
}

// merge lays from over into: objects merge, lists add up, and other values are replaced.
func merge(into, from object) {
	for key, value := range from {
		switch value := value.(type) {
		case object:
			if old, ok := into[key].(object); ok {
				merge(old, value)
			} else {
				into[key] = maps.Clone(value)
			}
		case []any:
			old, _ := into[key].([]any)
			into[key] = slices.Insert(value, 0, old...)
		default:
			into[key] = value
		}
	}
}
