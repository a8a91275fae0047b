// Package claude sets Claude Code up to hand work to pcop, starts it lean,
// measures it and checks its settings.
//
// It never edits a file of Claude Code's. [Install] writes one folder that
// Claude Code loads as a plugin, and [Lean] passes everything on the command line.
package claude

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"

	"pcop/internal/fault"
	"pcop/internal/guard"
)

// object is a JSON object whose other members must survive.
type object = map[string]any

// hooks returns the "hooks" setting that puts the firewall before each call that runs a command or opens a file.
func hooks(self string) object {
	// With args, no shell sees the path. Without onFailure, a missing binary would let every command run.
	hook := object{"type": "command", "command": self, "args": []string{"guard", "hook"}, "timeout": 30, "onFailure": "block"}
	return object{"PreToolUse": []any{object{"matcher": guard.ClaudeMatcher, "hooks": []any{hook}}}}
}

// Self returns the path by which Claude Code should run pcop. The one on the
// PATH is preferred, as a package manager keeps that link when it upgrades.
func Self() (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self) // we may have been started as claude-lean
	}
	if err != nil {
		return "", err
	}
	if onPath, err := exec.LookPath("pcop"); err == nil && sameFile(onPath, self) {
		return filepath.Abs(onPath)
	}
	return self, nil
}

// Find returns the path of Claude Code.
func Find() (string, error) {
	path, err := exec.LookPath("claude")
	if err != nil {
		return "", fault.New(fault.Usage, "claude is not on the PATH").WithHint("install Claude Code: npm install -g @anthropic-ai/claude-code")
	}
	if self, _ := os.Executable(); sameFile(path, self) {
		return "", fault.New(fault.Usage, "%s is pcop itself", path).WithHint("name the link claude-lean, and keep claude for Claude Code")
	}
	return path, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// encode returns v as a JSON file. Our values are maps, lists and strings, which always encode.
func encode(v any) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(v)
	return out.String()
}
