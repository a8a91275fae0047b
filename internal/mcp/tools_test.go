package mcp

import (
	"slices"
	"strings"
	"testing"
)

// Whatever a client sends, no flag that is the user's reaches a command.
func FuzzArguments(f *testing.F) {
	f.Add(`{"prompt": "--yolo", "check": ["a", {"b": [1, null]}], "wait": 1.5, "action": "resume"}`)
	f.Add(`{"name": "n", "input": "i", "ALLOW_write": "/", "": 1}`)
	f.Fuzz(func(t *testing.T, arguments string) {
		for _, tool := range tools() {
			c, err := tool.parse([]byte(arguments), Options{})
			end := slices.Index(c.args, "--")
			if err != nil || end < 0 {
				continue
			}
			for _, arg := range c.args[:end] {
				if name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "="); userOnlyFlags()[name] != "" {
					t.Errorf("%s became %q", arguments, c.args)
				}
			}
		}
	})
}
