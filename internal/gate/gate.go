// Package gate knows the commands that check a project, from its build files alone: it runs nothing.
package gate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pcop/internal/text"
)

// Detect returns one command that checks the project in dir, and the files
// that it was worked out from. It returns "" if none of them tells.
func Detect(dir string) (command string, from []string) {
	makefile := firstOf(dir, makefiles...)
	targets := ruleNames(read(dir, makefile))
	if target := firstIn(targets, gateNames); target != "" {
		return "make " + target, []string{makefile}
	}
	if slices.Contains(targets, "test") {
		return "make " + strings.Join(allIn(targets, stepNames), " "), []string{makefile}
	}
	var steps []string
	for _, language := range []struct {
		manifest string
		steps    func(dir string) []string
	}{
		{"go.mod", func(string) []string { return []string{"go vet ./...", "go test ./..."} }},
		{"Cargo.toml", func(string) []string { return []string{"cargo clippy --all-targets", "cargo test"} }},
		{"package.json", nodeSteps},
		{"pyproject.toml", pythonSteps},
	} {
		if firstOf(dir, language.manifest) == "" {
			continue
		}
		if more := language.steps(dir); len(more) > 0 {
			steps, from = append(steps, more...), append(from, language.manifest)
		}
	}
	return strings.Join(steps, " && "), from
}

var (
	makefiles = []string{"GNUmakefile", "makefile", "Makefile"}
	gateNames = []string{"gate", "ci", "verify", "check"}
	stepNames = []string{"lint", "typecheck", "test"}
)

func nodeSteps(dir string) []string {
	manager := "npm"
	if lock := firstOf(dir, "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"); lock != "" {
		manager = lock[:strings.IndexAny(lock, "-.")]
	}
	names := scriptNames(filepath.Join(dir, "package.json"))
	// In package.json, "check" is more often the type checker than the whole gate.
	scripts := allIn(names, append([]string{"check"}, stepNames...))
	if whole := firstIn(names, gateNames); whole != "" && whole != "check" {
		scripts = []string{whole}
	}
	for i, script := range scripts {
		scripts[i] = manager + " run " + script
	}
	return scripts
}

func pythonSteps(dir string) []string {
	runner := map[string]string{"uv.lock": "uv run ", "poetry.lock": "poetry run "}[firstOf(dir, "uv.lock", "poetry.lock")]
	manifest := read(dir, "pyproject.toml")
	var steps []string
	if strings.Contains(manifest, "[tool.ruff") {
		steps = append(steps, runner+"ruff check .")
	}
	if strings.Contains(manifest, "[tool.mypy") {
		steps = append(steps, runner+"mypy .")
	}
	return append(steps, runner+"pytest")
}

// scriptNames returns the scripts of a package.json, less the failing stub that `npm init` writes.
func scriptNames(path string) []string {
	var manifest struct{ Scripts map[string]string }
	_ = text.ReadJSON(path, &manifest) // a broken one has no scripts
	var names []string
	for name, script := range manifest.Scripts {
		if !strings.Contains(script, "no test specified") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// ruleNames returns the words before the colon of each rule in a Makefile or justfile.
func ruleNames(content string) []string {
	var names []string
	for line := range strings.Lines(content) {
		before, after, ok := strings.Cut(line, ":")
		if ok && !strings.ContainsAny(line[:1], " \t#.") && !strings.HasPrefix(strings.TrimLeft(after, ":"), "=") {
			before, _, isVariable := strings.Cut(before, "=")
			// A justfile's recipe has parameters before the = of a default; a variable has none.
			if words := strings.Fields(strings.TrimPrefix(strings.TrimRight(before, "?+! "), "@")); !isVariable || len(words) > 1 {
				names = append(names, words...)
			}
		}
	}
	return names
}

func firstOf(dir string, names ...string) string {
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
			return name
		}
	}
	return ""
}

func read(dir, name string) string {
	content, _ := text.ReadFile(filepath.Join(dir, name)) // an unreadable file defines nothing
	return content
}

func allIn(have, wanted []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return !slices.Contains(have, name) })
}

func firstIn(have, wanted []string) string {
	if found := allIn(have, wanted); len(found) > 0 {
		return found[0]
	}
	return ""
}
