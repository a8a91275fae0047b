package claude

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pcop/internal/doctor"
	"pcop/internal/fault"
	"pcop/internal/paths"
	"pcop/internal/prompt"
	"pcop/internal/text"
)

const leanTools = "Bash,Read,Edit,Write,Skill"

// hookSwitches are the variables with which Claude Code runs no hook.
var hookSwitches = []string{"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"}

// A Lean is one start of Claude Code with a short prompt, five tools and the firewall.
type Lean struct {
	Dirs paths.Dirs
	Dir  string // the working directory
	Self string // see [Self]
	Now  time.Time
}

// Args returns the arguments for claude, given the user's. Of those, --yolo is
// ours and --settings is merged with our own; the others pass through, and win.
func (l Lean) Args(given []string) ([]string, error) {
	flags, rest := given, []string(nil)
	if end := slices.Index(given, "--"); end >= 0 {
		flags, rest = given[:end], given[end:]
	}
	var passed, theirSettings []string
	has := map[string]bool{}
	for i := 0; i < len(flags); i++ {
		name, value, inline := strings.Cut(flags[i], "=")
		switch has[name] = true; name {
		case "--bare", "--safe-mode":
			return nil, fault.New(fault.Usage, "%s switches hooks off, and the firewall with them", name).WithHint("leave it out, or run claude itself")
		case "--yolo":
			if inline {
				return nil, fault.New(fault.Usage, "--yolo takes no value").WithHint("leave it out to keep permission prompts")
			}
			passed = append(passed, "--dangerously-skip-permissions")
		case "--settings":
			if !inline && i+1 < len(flags) {
				i++
				value = flags[i]
			}
			theirSettings = append(theirSettings, value)
		default:
			passed = append(passed, flags[i])
		}
	}

	// Each of ours is one word: a flag that takes a list would swallow the prompt after it.
	args, err := l.settingsArgs(theirSettings)
	if err != nil {
		return nil, err
	}
	if !has["--tools"] {
		args = append(args, "--tools="+leanTools)
	}
	if !has["--system-prompt"] && !has["--system-prompt-file"] {
		system, err := l.system()
		if err != nil {
			return nil, err
		}
		args = append(args, "--system-prompt="+system)
	}
	if (has["-c"] || has["--continue"] || has["-r"] || has["--resume"]) && !has["--system-prompt-snapshot"] {
		args = append(args, "--system-prompt-snapshot=off") // or it would keep the prompt that it began with
	}
	return slices.Concat(args, passed, rest), nil
}

// Environ returns the environment for claude.
func (Lean) Environ(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(hookSwitches, name)
	})
}

func (l Lean) system() (string, error) {
	const maxArgument = 120 << 10 // Linux allows 128 KB
	path := filepath.Join(l.Dirs.Claude, "SYSTEM.md")
	content, err := text.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fault.New(fault.Usage, "%w", err).WithHint("mend the file, or remove it to use pcop's prompt")
	}
	content = strings.NewReplacer("{{DATE}}", l.Now.Format(time.DateOnly), "{{CWD}}", l.Dir).Replace(strings.TrimSpace(content))
	switch {
	case content == "":
		// Claude Code itself sends the date and the working directory.
		return "You are a coding agent at work in the user's project.\n- " + strings.Join(prompt.Guidelines(strings.Split(leanTools, ",")), "\n- "), nil
	case len(content) > maxArgument || strings.Contains(content, "\x00"):
		return "", fault.New(fault.Usage, "%s is not text of at most %s", path, text.Size(maxArgument)).WithHint("shorten it, and save it as UTF-8")
	}
	return content, nil
}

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
	return settings, decoder.Decode(&settings)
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
