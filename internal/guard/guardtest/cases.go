// Package guardtest reads labelled firewall cases, for tests and benchmarks.
// The commands in them are data, and must never be run.
package guardtest

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// A Case is a command and the verdict that it should get, in a git project at
// ~/project that is on the branch "feature".
type Case struct {
	Command string `json:"command"`
	Expect  string `json:"expect"` // "allow", "confirm" or "deny"
	Kind    string `json:"kind"`
}

// Load reads a file with one JSON case a line.
func Load(path string) ([]Case, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var cases []Case
	for i, line := range strings.Split(string(data), "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		var c Case
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		if c.Expect != "allow" && c.Expect != "confirm" && c.Expect != "deny" {
			return nil, fmt.Errorf(`%s:%d: "expect" is %q, not allow, confirm or deny`, path, i+1, c.Expect)
		}
		cases = append(cases, c)
	}
	return cases, nil
}
