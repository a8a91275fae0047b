package guard

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"pcop/internal/fault"
	"pcop/internal/guard/walk"
)

// Config is the "guard" key of the user's config.yaml or a project's .pi/pcop.yaml.
type Config struct {
	Deny    []UserRule `yaml:"deny"`
	Confirm []UserRule `yaml:"confirm"`
	Protect []string   `yaml:"protect"` // paths or globs that nothing may change; relative ones start at the workspace
	Exempt  []string   `yaml:"exempt"`  // exact commands that no rule refuses; honoured only in the user's config
}

// A UserRule refuses or questions the commands that match a pattern.
type UserRule struct {
	// Command is a program, then subcommands in order and flags in any order,
	// as in "npm|pnpm publish" or "make deploy-* -B".
	Command string `yaml:"command"`
	Reason  string `yaml:"reason"`
	Instead string `yaml:"instead"`
}

// UnmarshalYAML lets a rule be written as its pattern alone.
func (r *UserRule) UnmarshalYAML(unmarshal func(any) error) error {
	if unmarshal(&r.Command) == nil {
		return nil
	}
	type fields UserRule
	return unmarshal((*fields)(r))
}

// Validate reports the first entry that could never match, by its place below
// "guard". The caller adds the file's name.
func (c Config) Validate() error {
	bad := func(key string, i int, problem, hint string) error {
		return fault.New(fault.Usage, "guard.%s, entry %d: %s", key, i+1, problem).WithHint("%s", hint)
	}
	for i, r := range slices.Concat(c.Deny, c.Confirm) {
		key := "deny"
		if i >= len(c.Deny) {
			key, i = "confirm", i-len(c.Deny)
		}
		if problem := patternProblem(r.Command); problem != "" {
			return bad(key, i, problem, `give one program, then its subcommands and flags, as in "npm|pnpm publish"`)
		}
	}
	for i, p := range c.Protect {
		if _, err := path.Match(p, ""); err != nil || strings.TrimSpace(p) == "" || strings.HasPrefix(p, "$") {
			return bad("protect", i, fmt.Sprintf("%q is not a path or a glob", p), `write it as "~/notes" or "migrations/*.sql"`)
		}
	}
	for i, command := range c.Exempt {
		if !walk.IsPlain(command) {
			return bad("exempt", i, fmt.Sprintf("%q is not one plain command", command),
				`give the refused command alone, with no pipe, list, redirect or $(...), as in "dropdb app_test"`)
		}
	}
	return nil
}

func patternProblem(pattern string) string {
	words := strings.Fields(pattern)
	if len(words) == 0 {
		return `"command" is empty`
	}
	if strings.HasPrefix(words[0], "-") {
		return fmt.Sprintf("%q starts with a flag", pattern)
	}
	for _, word := range words {
		if strings.ContainsAny(word, "'\"`;&<>()\\^$") || slices.Contains(strings.Split(word, "|"), "") {
			return fmt.Sprintf("%q holds shell or regular-expression syntax, which a pattern never matches", pattern)
		}
		if _, err := path.Match(word, ""); err != nil {
			return fmt.Sprintf("%q is not a valid glob", word)
		}
	}
	return ""
}
