package test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

// yamlExamples returns a page's blocks of YAML, by the file name that each starts with.
func yamlExamples(t *testing.T, page string) map[string]string {
	t.Helper()
	content, err := os.ReadFile("../docs/" + page)
	examples := map[string]string{}
	for _, block := range regexp.MustCompile("(?s)```yaml\n(# ([\\w./]+).*?)```").FindAllStringSubmatch(string(content), -1) {
		examples[block[2]] = block[1]
	}
	if err != nil || len(examples) != strings.Count(string(content), "```yaml") {
		t.Fatalf("not every example of %s has a name (%v)", page, err)
	}
	return examples
}

// A workflow is as much of GitHub's format as the recipes use.
type workflow struct {
	Jobs map[string]struct {
		Strategy struct{ Matrix struct{ Shard []int } }
		Steps    []struct {
			Name, Uses, Run string
			With, Env       map[string]string
		}
	}
}

// An actions plays GitHub: each job gets a machine of its own, with a clone of origin.
type actions struct {
	*testing.T
	workflow
	server    *modelserver.Server
	origin    string
	artifacts map[string]string
}

func newActions(t *testing.T, file string, origin *testkit.User, server *modelserver.Server) *actions {
	a := &actions{T: t, server: server, origin: origin.Project, artifacts: map[string]string{}}
	if err := yaml.Unmarshal([]byte(yamlExamples(t, "ci.md")[file]), &a.workflow); err != nil {
		t.Fatal(err)
	}
	return a
}

// run runs a job up to the first step that fails, and returns the output of the last.
func (a *actions) run(job string, shard int) (out testkit.Output) {
	runner, temp := testkit.NewUser(a), a.TempDir()
	runner.Use(a.server, modelserver.Anthropic)
	runner.Env = append(runner.Env, "ANTHROPIC_API_KEY=", "RUNNER_TEMP="+temp, "GITHUB_RUN_ID=1", "GITHUB_BASE_REF=main")
	expand := strings.NewReplacer("${{ matrix.shard }}", fmt.Sprint(shard), "${{ runner.temp }}", temp, "${{ secrets.ANTHROPIC_API_KEY }}", modelserver.Key,
		"${{ strategy.job-total }}", fmt.Sprint(len(a.Jobs[job].Strategy.Matrix.Shard))).Replace
	for _, step := range a.Jobs[job].Steps {
		switch action, _, _ := strings.Cut(step.Uses, "@"); {
		case step.Name == "Install pcop":
		case action == "actions/checkout":
			runner.Run("git", "clone", "-q", a.origin, ".")
		case action == "actions/upload-artifact":
			a.artifacts[expand(step.With["name"])] = runner.Read(expand(step.With["path"]))
		case action == "actions/download-artifact":
			for name, content := range a.artifacts {
				runner.Write(expand(step.With["path"])+"/"+name+".patch", content)
			}
		default:
			cmd := runner.Cmd("bash", "-ec", expand(step.Run))
			for name, value := range step.Env {
				cmd.Env = append(cmd.Env, name+"="+expand(value))
			}
			if out = runner.Capture(cmd); out.Code != 0 {
				return out
			}
		}
	}
	return out
}

func TestShardsInCIAddUpToAWholeBurst(t *testing.T) {
	t.Parallel()
	server := modelserver.Play(t, `{"match": "(?s)\\) in (?P<file>[^\\n]+).*`+"`date`"+`"}`,
		`{"tool": "edit", "args": {"path": "{{file}}", "edits": [{"oldText": "`+"`date`"+`", "newText": "$(date)"}]}}`,
		`{"text": "Replaced."}`, `{"when": "Replace", "text": "It has none."}`)
	origin := testkit.NewUser(t)
	origin.Use(server, modelserver.Anthropic)
	for _, name := range []string{"a.sh", "bin/a b.sh", "bin/é.sh", "lib/c.sh"} {
		origin.Write(name, "# "+name+"\r\necho `date`")
	}
	origin.Write("test.sh", "! git grep -q 'echo .dat[e]'\n")
	origin.GitInit()

	a := newActions(t, ".github/workflows/migrate.yml", origin, server)
	for _, shard := range a.Jobs["shard"].Strategy.Matrix.Shard {
		if out := a.run("shard", shard); out.Code != 0 {
			t.Fatalf("shard %d: %+v", shard, out)
		}
	}
	if out := a.run("merge", 0); out.Code != 0 || server.Totals().Requests != 9 {
		t.Fatalf("after %d requests: %+v", server.Totals().Requests, out)
	}
	unsharded := regexp.MustCompile(`--shard .* --`).ReplaceAllString(a.Jobs["shard"].Steps[2].Run, "--")
	if changed := origin.Run("bash", "-ec", unsharded).JSON("counts.changed").Int(); changed != 4 {
		t.Errorf("one machine changed %d files", changed)
	}
	origin.Run("git", "diff", "--exit-code", "migrate-1")
}

func TestARejectedReviewFailsTheBuild(t *testing.T) {
	t.Parallel()
	origin := testkit.NewUser(t)
	origin.Write("review.yaml", yamlExamples(t, "ci.md")["review.yaml"])
	origin.GitInit()
	origin.Run("git", "switch", "-qc", "change")
	a := newActions(t, ".github/workflows/review.yml", origin, modelserver.Play(t,
		`{"when": "+panic", "text": "This panics, so it is not APPROVED."}`, `{"when": "+wait", "text": "APPROVED"}`))
	for _, c := range []struct {
		content, log string
		code         int
	}{{"wait", "pipeline ok", 0}, {"panic", "This panics", 1}} {
		origin.Write("login.txt", c.content)
		origin.Run("sh", "-c", "git add -A && git commit -qm Change")
		if out := a.run("review", 0); out.Code != c.code || !strings.Contains(out.Stdout, c.log) {
			t.Errorf("%s: %+v", c.content, out)
		}
	}
}
