package claude

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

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
	if slices.ContainsFunc(passed, resumes) && !has["--system-prompt-snapshot"] {
		args = append(args, "--system-prompt-snapshot=off") // or it would keep the prompt that it began with
	}
	return slices.Concat(args, passed, rest), nil
}

// resumes reports whether an argument is a flag that goes on with an earlier conversation.
func resumes(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return slices.Contains([]string{"-c", "-cp", "-pc", "--continue", "-r", "-pr", "--resume", "--from-pr"}, name)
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
