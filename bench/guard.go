package main

import (
	"encoding/json"
	"fmt"
	"strings"
)

func init() {
	register(hookCalls("hook", "go test ./... 2>&1 | tail -20 && rm -rf build", false), hookCalls("hook-refusal", "git stash clear", true))
}

// hookCalls asks each firewall about a command, which nothing runs.
func hookCalls(name, command string, refused bool) scenario {
	const calls = 10
	asking := func(program string, args ...string) side {
		return side{program, func(t *trial) error {
			input, err := json.Marshal(map[string]any{
				"hook_event_name": "PreToolUse", "tool_name": "Bash", "cwd": t.Project, "tool_input": map[string]string{"command": command},
			})
			for i := 0; i < calls && err == nil; i++ {
				cmd := t.command(program, args...)
				cmd.Stdin = strings.NewReader(string(input))
				var out []byte
				if out, err = cmd.Output(); err == nil && strings.Contains(string(out), `"deny"`) != refused {
					err = fmt.Errorf("wrong answer: %q", out)
				}
			}
			return err
		}}
	}
	return scenario{
		name: name, about: fmt.Sprintf("%d PreToolUse calls for `%s`", calls, command),
		sides:   []side{asking("pcop", "guard", "hook"), asking("cc-safety-net", "hook", "--coding-cli")},
		targets: []target{{metric: cpuMS, times: 20}},
	}
}
