package test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

// TestPipelineManual runs each example of the manual, as it stands there.
func TestPipelineManual(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/pipelines.md")
	if err != nil {
		t.Fatal(err)
	}
	user := testkit.NewUser(t)
	examples := regexp.MustCompile("(?s)```yaml\n(# (\\w+\\.yaml).*?)```").FindAllStringSubmatch(string(page), -1)
	if len(examples) != 3 || strings.Count(string(page), "```yaml") != 3 {
		t.Fatalf("the page has %d named examples, and this test runs 3", len(examples))
	}
	for _, example := range examples {
		user.Write(example[2], example[1])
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
{"when": "+panic", "text": "This panics, so it is not APPROVED."}
{"when": "Review this change", "text": "APPROVED"}
`), modelserver.Anthropic)

	fixed := user.Run("pcop", "pipeline", "fix.yaml", "the flaky test", "--set", "package=auth")
	if files := fixed.JSON("files_modified").Raw; files != `["docs/login.md","login.txt"]` || !fixed.JSON("verified").Bool() {
		t.Errorf("fix.yaml: %s", fixed.Stdout)
	}
	report := user.Run("pcop", "pipeline", "changed.yaml").JSON("response").Str
	if !strings.Contains(report, "## docs/login.md\nA bug in docs/login.md.\n\n## login.txt\nA bug in login.txt.") {
		t.Errorf("changed.yaml: %s", report)
	}

	const build = "PCOP_OUTPUT=text pcop pipeline review.yaml --set base=main; echo deployed"
	if log := user.Run("sh", "-ec", build).Stdout; !strings.Contains(log, "deployed") {
		t.Errorf("an approved build stopped:\n%s", log)
	}
	user.Write("login.txt", "panic\n")
	if log := user.Exits(1, "sh", "-ec", build).Stdout; strings.Contains(log, "deployed") || !strings.Contains(log, "This panics") {
		t.Errorf("a rejected build must stop, and say why:\n%s", log)
	}
}
