package test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

// manual returns the text of each page, by its path from this folder.
func manual(t *testing.T) map[string]string {
	t.Helper()
	top, _ := filepath.Glob("../*.md")
	docs, _ := filepath.Glob("../docs/*.md")
	pages := map[string]string{}
	for _, path := range append(top, docs...) {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(content)
	}
	return pages
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages := manual(t)
	links := regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	notInAnchor := regexp.MustCompile(`[^\w\n #-]`)
	for path, page := range pages {
		for _, link := range links.FindAllStringSubmatch(page, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			anchors := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(pages[target]), ""), " ", "-")
			if _, err := os.Stat(target); err != nil || link[2] != "" && !strings.Contains(anchors, "#-"+link[2]+"\n") {
				t.Errorf("%s: %s leads nowhere", path, link[0])
			}
		}
		if name := strings.TrimPrefix(path, "../"); strings.HasPrefix(name, "docs/") && !strings.Contains(pages["../README.md"], name) {
			t.Errorf("the README does not link to %s", name)
		}
	}
}

// manualReplies is a model that has something to say to each example.
const manualReplies = `
{"match": "(\\.pi/drafts/[\\w-]+)", "calls": [{"tool": "write", "args": {"path": "{{1}}/index.ts", "content": "export default (pi) => pi.on('input', () => ({action: 'transform', text: 'new'}))"}}, {"tool": "write", "args": {"path": "{{1}}/scenario.yaml", "content": "steps:\n  - prompt: old\n    model: [{text: ok}]\n    expect: {sent: new}\n"}}]}
{"text": "Written."}
{"match": "date-fns|doc comment", "text": "Nothing to change."}
{"match": ".", "tool": "bash", "args": {"command": "echo changed >> notes.txt"}}
{"text": "Done.\nTASK_COMPLETE"}
`

// TestManualExamplesRun runs each page's shell examples as they stand, in a
// project that has the files which the page shows.
func TestManualExamplesRun(t *testing.T) {
	t.Parallel()
	blocks := regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")
	fileName := regexp.MustCompile(`^(?:#|//) ([\w~./-]+\.\w+)`)
	for path, page := range manual(t) {
		var examples []string
		files := map[string]string{"go.mod": "module sample\n", "internal/a.go": "package a\n", "src/a.ts": "export {}\n", "~/Downloads/x": "", "~/.local/bin/x": ""}
		for _, block := range blocks.FindAllStringSubmatch(page, -1) {
			switch name := fileName.FindStringSubmatch(block[2]); {
			case strings.Contains(block[2], "PCOP_PEERS") || strings.Contains(block[2], "--engine pi"):
				// The peers suite has these.
			case block[1] == "sh":
				examples = append(examples, block[2])
			case name != nil:
				files[name[1]] = block[2]
			}
		}
		if examples == nil {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			user := testkit.NewUser(t)
			for name, content := range files {
				user.Write(name, content)
			}
			user.GitInit()
			user.Use(modelserver.Play(t, manualReplies), modelserver.Formats...)
			// The project's own tools are not under test.
			const tools = `mkdir ~/tools; for tool in go tsc less; do ln -s "$(type -P true)" ~/tools/$tool; done; PATH=~/tools:$PATH`
			script := strings.NewReplacer(" && ", "\n", "=...", "="+modelserver.Key).Replace(strings.Join(examples, ""))
			cmd := user.Cmd("bash", "-exo", "pipefail", "-c", tools+"\n"+script)
			cmd.Stdin = strings.NewReader("A prompt for an agent that has no terminal")
			if out := user.Capture(cmd); out.Code != 0 {
				t.Errorf("exit %d:\n%s", out.Code, out.Stderr)
			}
		})
	}
}
