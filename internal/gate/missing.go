package gate

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"pcop/internal/text"
)

// A Project tells whether commands refer to something that it lacks. Prose
// seldom says in which folder a command runs, so any folder near the top will do.
type Project struct{ folders func() []string }

// In returns the project whose top folder is root, as seen from dir.
func In(root, dir string) *Project {
	return &Project{sync.OnceValue(func() []string { return append(foldersOf(root), dir) })}
}

func foldersOf(root string) []string {
	const maxDepth = 3
	var folders []string
	_ = fs.WalkDir(os.DirFS(root), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() {
			return nil
		}
		if path != "." && (d.Name()[0] == '.' || slices.Contains([]string{"node_modules", "vendor", "target"}, d.Name())) {
			return fs.SkipDir
		}
		folders = append(folders, filepath.Join(root, path))
		if strings.Count(path, "/")+1 == maxDepth {
			return fs.SkipDir
		}
		return nil
	})
	return folders
}

// Missing returns what a command line needs and the project lacks, a sentence for each.
// It says nothing of a command that it cannot judge.
func (p *Project) Missing(command string) []string {
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil
	}
	var missing []string
	for node := range syntax.Preorder(script) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			words := make([]string, len(call.Args))
			for i, word := range call.Args {
				words[i] = word.Lit()
			}
			missing = append(missing, p.missing(words[0], words[1:])...)
		}
	}
	return missing
}

func (p *Project) missing(program string, args []string) []string {
	first := ""
	if len(args) > 0 {
		first = args[0]
	}
	switch program {
	case "make":
		return p.missingRules("target", makefiles, args)
	case "just":
		return p.missingRules("recipe", []string{"justfile", "Justfile", ".justfile"}, args[:min(len(args), 1)])
	case "npm", "pnpm", "yarn", "bun":
		// Yarn and Bun also run installed programs by name; Bun has a test runner of its own.
		if first == "run" && len(args) > 1 && (program == "npm" || program == "pnpm" || isStep(args[1])) {
			return p.missingScript(args[1])
		}
		if first == "test" && program != "bun" || first == "lint" {
			return p.missingScript(first)
		}
	case "go", "cargo":
		manifest := map[string]string{"go": "go.mod", "cargo": "Cargo.toml"}[program]
		if slices.Contains([]string{"test", "vet", "build", "clippy", "check"}, first) && len(p.files(manifest)) == 0 {
			return []string{"the project has no " + manifest}
		}
	case "sh", "bash":
		return p.missingFile(first)
	default:
		return p.missingFile(program)
	}
	return nil
}

func isStep(name string) bool {
	return slices.Contains(gateNames, name) || slices.Contains(stepNames, name)
}

// isName tells a real name from a flag, a variable or a placeholder such as TARGET.
func isName(word string) bool {
	return word != strings.ToUpper(word) && word[0] != '-' && !strings.ContainsAny(word, "=*[]{}…")
}

func (p *Project) files(names ...string) []string {
	var found []string
	for _, dir := range p.folders() {
		if name := firstOf(dir, names...); name != "" {
			found = append(found, filepath.Join(dir, name))
		}
	}
	return found
}

func (p *Project) missingRules(noun string, fileNames, args []string) []string {
	// A flag may take a value, or name another file.
	if len(args) == 0 || slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
		return nil
	}
	files, kind := p.files(fileNames...), map[string]string{"target": "Makefile", "recipe": "justfile"}[noun]
	if len(files) == 0 {
		if len(p.files("CMakeLists.txt", "configure", "configure.ac")) > 0 {
			return nil // it is generated
		}
		return []string{"the project has no " + kind}
	}
	var rules []string
	for _, file := range files {
		content := "\n" + read("", file)
		for _, directive := range []string{"include ", "-include ", "import ", "mod ", "alias ", "%:", "$("} {
			if strings.Contains(content, "\n"+directive) {
				return nil // only the tool itself could list its rules
			}
		}
		rules = append(rules, ruleNames(content)...)
	}
	var missing []string
	for _, name := range args {
		defines := func(rule string) bool {
			matched, _ := filepath.Match(strings.ReplaceAll(rule, "%", "*"), name)
			return matched
		}
		if isName(name) && !slices.ContainsFunc(rules, defines) {
			missing = append(missing, lacks(kind, noun, name, rules))
		}
	}
	return missing
}

func (p *Project) missingScript(name string) []string {
	if !isName(name) {
		return nil
	}
	files := p.files("package.json")
	if len(files) == 0 {
		return []string{"the project has no package.json"}
	}
	var scripts []string
	for _, file := range files {
		scripts = append(scripts, scriptNames(file)...)
	}
	if slices.Contains(scripts, name) {
		return nil
	}
	return []string{lacks("package.json", "script", name, scripts)}
}

// missingFile judges only what is plainly a script: another path may be a program that a build makes.
func (p *Project) missingFile(path string) []string {
	top, _, inFolder := strings.Cut(filepath.Clean(path), "/")
	script := strings.HasSuffix(path, ".sh") || inFolder && slices.Contains([]string{"script", "scripts", "ci", ".ci"}, top)
	if !script || !isName(path) || !filepath.IsLocal(path) || path[0] == '~' || !strings.Contains(path, "/") {
		return nil
	}
	for _, dir := range p.folders() {
		if _, err := os.Stat(filepath.Join(dir, path)); err == nil {
			return nil
		}
	}
	return []string{"the project has no " + path}
}

func lacks(file, noun, name string, have []string) string {
	sentence := fmt.Sprintf("%s has no %s %q", file, noun, name)
	if closest := text.Closest(name, have); closest != "" {
		sentence += fmt.Sprintf(" (did you mean %q?)", closest)
	}
	return sentence
}
