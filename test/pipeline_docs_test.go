package test

import (
	"strings"
	"testing"

	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

// TestPipelineManual runs each example of the manual, as it stands there.
func TestPipelineManual(t *testing.T) {
	t.Parallel()
	user, examples := testkit.NewUser(t), yamlExamples(t, "pipelines.md")
	if len(examples) != 2 {
		t.Fatalf("the page has %d examples, and this test runs 2", len(examples))
	}
	for name, example := range examples {
		user.Write(name, example)
	}
	user.Write("test.sh", "test -f login.txt && grep -q wait login.txt\n")
	user.Write("login.txt", "sleep\n")
	user.Write("docs/login.md", "It sleeps.\n")
	user.GitInit()
	user.Use(modelserver.Play(t, `
{"when": "Find the cause of the flaky test in auth", "text": "It sleeps."}
{"when": "Fix this: It sleeps.", "tool": "write", "args": {"path": "login.txt", "content": "wait\n"}}
{"text": "It waits now.\nTASK_COMPLETE"}
{"when": "Update ./docs/login.md for this change: It waits", "tool": "write", "args": {"path": "docs/login.md", "content": "It waits.\n"}}
{"text": "Updated."}
{"when": "Review: diff", "expect": "+It waits.", "text": "APPROVED"}
{"match": "List the bugs in ./(\\S+)", "text": "A bug in {{1}}."}
{"when": "Rank these", "text": "{{prompt}}"}
`), modelserver.Anthropic)

	fixed := user.Run("pcop", "pipeline", "fix.yaml", "the flaky test", "--set", "package=auth")
	if files := fixed.JSON("files_modified").Raw; files != `["docs/login.md","login.txt"]` || !fixed.JSON("verified").Bool() {
		t.Errorf("fix.yaml: %s", fixed.Stdout)
	}
	report := user.Run("pcop", "pipeline", "changed.yaml").JSON("response").Str
	if !strings.Contains(report, "## docs/login.md\nA bug in docs/login.md.\n\n## login.txt\nA bug in login.txt.") {
		t.Errorf("changed.yaml: %s", report)
	}
}
