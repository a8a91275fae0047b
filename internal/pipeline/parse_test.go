package pipeline

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pcop/internal/fault"
	"pcop/internal/job"
	"pcop/internal/paths"
	"pcop/internal/text"
)

// A flaw is a file that must be refused, and a pattern for the message and its hint.
type flaw struct{ file, want string }

const first = "stages:\n- {name: a, prompt: x}\n"

// shapeFlaws are those that the schema finds too.
var shapeFlaws = []flaw{
	{"name: x", `1:1: the pipeline has no stages`},
	{"- a", `1:1: a pipeline must be a map`},
	{"stages: []", `1:9: stages must be a list`},
	{"stages:\n  a: {prompt: x}", `2:3: stages must be a list`},
	{"stages: [a]", `1:10: a stage must be a map`},
	{"stage: []", `1:1: "stage" is not a key.*did you mean "stages"`},
	{first + "prompt: x", `3:1: .*belongs in a stage`},
	{first + "budget: 0", `3:9: budget cannot be "0"`},
	{first + "sandbox: of", `did you mean "off"`},
	{first + "vars: [a]", `3:7: vars must be a map`},
	{first + "- {name: b, promt: x}", `3:13: "promt" is not a key of a stage.*did you mean "prompt"`},
	{first + "- {name: b, prompt: x, read-only: true}", `did you mean "read_only"`},
	{first + "- {name: b, prompt: x, budget: 1}", `belongs at the top level`},
	{first + "- {name: b, prompt: Read it, then fix it}", `a text that has a comma`},
	{first + "- {prompt: x}", `3:3: this stage has no name`},
	{first + "- name: b", `3:3: stage "b" has nothing to do`},
	{first + "- {name: b, prompt: x, run: y}", `3:24: .* both a prompt and a command`},
	{first + "- {name: b, prompt: ' '}", `3:21: prompt is empty`},
	{first + "- {name: b, prompt: x, check: [go vet, '']}", `3:40: check is empty`},
	{first + "- name: b\n  prompt: x\n  check:", `check is empty`},
	{first + "- {name: b, prompt: [x]}", `prompt must be one value`},
	{first + "- {name: b, prompt: x, retries: -1}", `3:33: retries cannot be "-1"`},
	{first + "- {name: b, prompt: x, timeout: soon}", `such as 90s`},
	{first + "- {name: b, prompt: x, tier: hihg}", `did you mean "high"`},
	{first + "- {name: b, prompt: x, read_only: maybe}", `true or false`},
	{first + "- {name: b, run: x, model: fast}", `3:21: model is only for a stage with prompt`},
	{first + "- {name: b, prompt: x, out: y}", `out is only for a stage with files`},
	{first + "- {name: b, prompt: x, max_turns: 2}", `only for a stage with till_done`},
}

var otherFlaws = []flaw{
	{"# nothing\n", `1:1: the file is empty`},
	{first + "version: 2\nnew_key: 1", `^p.yaml:3:1: .*newer pcop upgrade pcop$`},
	{first + "---\n" + first, `3:1: a second document`},
	{"```yaml\n" + first + "```\n", "remove the ``` lines"},
	{"name:\u00a0x\n" + first, `no-break spaces`},
	{"stages:\n\u00a0\u00a0- name: a\n", `2:1: this line has no-break spaces`},
	{"stages:\n\t- {name: a, prompt: x}", `not tabs`},
	{first + "- {name: b, prompt: '" + strings.Repeat("{{input}}", 1001) + "'}", `3:21: prompt has more than 1000 placeholders`},
	{first + "- name: b\n  prompt: Fix this: now", `4:\d+: this is not valid YAML.*in quotes`},
	{first + "- name: b\n  prompt: {{input}}", `4:\d+: .*in quotes`},
	{first + "- name: b\n  prompt: x\n  files: *.go", `5:10: "\*.go" is a YAML alias.*in quotes`},
	{first + "- name: b\n  run: ! grep TODO", `4:8: .*starts with !`},
	{first + "- {name: b, prompt: x, prompt: y}", `3:24: .*"prompt"`},
	{first + "- {name: a, prompt: x}", `3:10: the stage on line 2 is called "a" too`},
	{first + "- {name: a/b, prompt: x}", `cannot be a stage's name`},
	{first + "- {name: b, prompt: x, needs: b}", `cannot refer to itself`},
	{first + "- {name: b, prompt: x, needs: c}\n- {name: c, prompt: x}", `3:31: .*move "c" above it`},
	{first + "- {name: b, prompt: x, needs: [], on_fail: a}", `3:44: .*add "a" to its .needs`},
	{first + "- {name: b, prompt: 'é {{a.response}}', needs: []}", `3:24: .*add "a" to its .needs`},
	{first + "- {name: b, prompt: '{{a}}'}", `did you mean "a.response"`},
	{first + "- {name: b, prompt: '{{file}}'}", `single braces`},
	{first + "- {name: b, prompt: '{{pkg}}'}\nvars: {pkg: x}", `did you mean "vars.pkg"`},
	{first + "- {name: b, prompt: x, focus: '{{a.response}}'}", `cannot be part of focus`},
	{first + "- {name: b, prompt: x, check: 'env {{check}}'}", `whole commands`},
	{first + "check: echo {{a.response}}", `3:13: .*top level`},
	{first + "- {name: b, prompt: x, expect_fail: true}", `no check that could fail`},
	{first + "- {name: b, prompt: x, read_only: true, focus: y}", `allows no write`},
	{"stages: &s [*s]", `no anchor has that name`},
	{"stages: " + strings.Repeat("[", 100), `nested too deeply`},
	{"x-a: &a " + strings.Repeat("y", 100_000) + "\n" + first + "protect: [" + strings.Repeat("*a, ", 50) + "]", `aliases make the file larger`},
	{first + "protect: [" + strings.Repeat("'', ", 20) + "]", `and 12 more problems`},
}

func TestFlawsAreLocated(t *testing.T) {
	for _, f := range slices.Concat(shapeFlaws, otherFlaws) {
		_, err := parse(source{Path: "p.yaml", Text: f.file})
		if got := fmt.Sprint(err, " ", fault.HintOf(err)); fault.ReasonOf(err) != fault.Usage || !regexp.MustCompile("(?s)"+f.want).MatchString(got) {
			t.Errorf("%s\ngot:  %s\nwant: %s", text.Head(f.file, 200), got, f.want)
		}
	}
}

const everyKey = `
name: all
description: Every key
version: 1
input: this
vars: {dir: src, n: 010}
budget: 2.50
max_time: 1h
sandbox: off
allow_write: /opt
yolo: false
no_cache: true
model: fast
escalate: smart
tier: low
engine: pi
retries: 0
timeout: 90s
focus: src
protect: go.mod
read_only: false
check: make {{input}}
x-careful: &careful {model: smart, tier: high, timeout: 5000}
stages:
  - {<<: *careful, name: loop, tier: max, prompt: "{{vars.n}}", till_done: true, done_signal: END, max_turns: 3, escalate: big, retries: 4}
  - {name: each, prompt: x, files: ["{{vars.dir}}/*.go"], exclude: a.go, out: "{stem}.md", concurrency: 2, summary: s.md, focus: b, protect: c, check: lint}
  - {name: red, run: "false", needs: loop, expect_fail: true, expect: x, on_fail: loop, allow_empty: true, read_only: true}
`

func stepsOf(t *testing.T, amend func(*job.Spec)) (loop, each, red job.Work) {
	t.Helper()
	file, err := parse(source{Text: everyKey})
	if err != nil {
		t.Fatal(err)
	}
	spec := file.Spec("", nil)
	amend(&spec)
	program, err := NewProgram(spec)
	if err != nil {
		t.Fatal(err)
	}
	steps := program.Steps()
	return steps[0].Work, steps[1].Work, steps[2].Work
}

func same(t *testing.T, want string, got ...any) {
	t.Helper()
	if got := strings.TrimSpace(fmt.Sprintln(got...)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestStageGoesBeforeFile(t *testing.T) {
	loop, each, red := stepsOf(t, func(s *job.Spec) {
		same(t, "2.5 1h0m0s off [/opt] true", s.BudgetUSD, s.MaxTime, s.Sandbox, s.AllowWrite, s.NoCache)
	})
	same(t, "010 smart big max 4 5s {END 3} [src] []", loop.Prompt, loop.Model, loop.Escalate, loop.Tier, *loop.Retries, loop.Timeout, *loop.Loop, loop.Focus, loop.Checks)
	same(t, "fast smart low 0 1m30s [b] [go.mod c] [lint make this]", each.Model, each.Escalate, each.Tier, *each.Retries, each.Timeout, each.Focus, each.Protect, each.Checks)
	same(t, "[src/*.go] [a.go] {stem}.md 2 s.md", each.Burst.Globs, each.Burst.Exclude, each.Burst.Out, each.Burst.Concurrency, each.Burst.Summary)
	same(t, "false true true x", red.Command, red.ExpectFail, red.ReadOnly, red.Expect)
}

func TestFlagGoesBeforeStage(t *testing.T) {
	loop, each, _ := stepsOf(t, func(s *job.Spec) {
		s.Work = job.Work{
			Model: "m", Escalate: "e", Tier: "off", Retries: new(9), Timeout: time.Hour, Checks: []string{"test"},
			Focus: []string{"f"}, Protect: []string{"p"}, Loop: &job.Loop{Rounds: 7}, Burst: &job.Burst{Concurrency: 8},
		}
	})
	same(t, "m e off 9 1h0m0s {END 7}", loop.Model, loop.Escalate, loop.Tier, *loop.Retries, loop.Timeout, *loop.Loop)
	same(t, "[f] [p go.mod c] [lint test] 8", each.Focus, each.Protect, each.Checks, each.Burst.Concurrency)
}

func builtins(tb testing.TB) (files []*File) {
	dirs := paths.Dirs{Config: tb.TempDir()}
	for _, name := range Names(dirs) {
		file, err := Load(name, dirs)
		if err != nil {
			tb.Fatal(err)
		}
		files = append(files, file)
	}
	return files
}

func TestBuiltinsNeedNoParticularVendor(t *testing.T) {
	for _, file := range builtins(t) {
		for _, u := range file.uses() {
			if (u.key == "model" || u.key == "escalate") && !slices.Contains([]string{"", "fast", "smart"}, u.text) {
				t.Errorf("%s names the model %s", file.Name(), u.text)
			}
		}
	}
}

// FuzzParse checks that any text is either refused with a position, or can be planned.
func FuzzParse(f *testing.F) {
	f.Add(everyKey)
	for _, flaw := range slices.Concat(shapeFlaws, otherFlaws) {
		f.Add(text.Head(flaw.file, 500))
	}
	for _, file := range builtins(f) {
		f.Add(file.Text)
	}
	located := regexp.MustCompile(`^p:[1-9]\d*:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, content string) {
		file, err := parse(source{Path: "p", Text: content})
		if err == nil {
			_, err = NewProgram(file.Spec("", nil))
		}
		if err != nil && (fault.ReasonOf(err) != fault.Usage || !located.MatchString(err.Error()) || fault.HintOf(err) == "") {
			t.Errorf("%v, with the hint %q", err, fault.HintOf(err))
		}
	})
}
