package pipeline

import (
	"errors"
	"slices"
	"strings"
	"time"

	"pcop/internal/job"
	"pcop/internal/llm"
	"pcop/internal/sandbox"
)

// The keys of a pipeline file. The parser and the JSON Schema are both made from these tables.

const (
	formatVersion = 1
	maxStages     = 200
)

// A definition is the top level of a file.
type definition struct {
	name, description, input phrase
	version                  int
	vars                     variables
	stages                   stages
	defaults                 settings
	limits                   job.Spec
	allowWrite               phrases
}

// settings are the job flags that both a stage and the whole file may give.
type settings struct {
	model, escalate        phrase
	tier                   llm.Thinking
	engine                 job.Engine
	retries                *int
	timeout                time.Duration
	checks, focus, protect phrases
	readOnly               bool
}

// A stage is one entry of a file's stages.
type stage struct {
	settings
	at   position
	keys map[string]position // those that it gives

	name, prompt, run, expect, onFail phrase
	needs                             phrases
	expectFail, allowEmpty            bool

	tillDone   bool
	doneSignal phrase
	maxTurns   int

	files, exclude phrases
	out, summary   phrase
	concurrency    int

	// Set by validation.
	after  []*stage        // what it waits for
	before map[*stage]bool // all that has ended by the time it starts
	back   *stage          // where on_fail leads
	quoted bool            // a later stage uses its response
}

// A field is a key, and where its value goes.
type field struct {
	key  string
	into value
	only string // a key that the stage must also have, if any
	help string
}

func (d *definition) fields() []field {
	return append([]field{
		{"name", &d.name, "", "What results and lists of jobs call the pipeline. By default the file's name."},
		{"description", &d.description, "", "What the pipeline is for."},
		{"version", whole(&d.version, 1), "", "The version of the format, which is 1."},
		{"input", &d.input, "", "The value of {{input}} if the command line gives none."},
		{"vars", &d.vars, "", "Defaults for {{vars.NAME}}, which --set overrides. One with no value must be set."},
		{"stages", &d.stages, "", "The stages, in order."},
		{"budget", parsed(&d.limits.BudgetUSD, job.ParseDollars, object{"type": []string{"number", "string"}, "exclusiveMinimum": 0}), "",
			"The most US dollars that the whole pipeline may spend."},
		{"max_time", duration(&d.limits.MaxTime), "", "The time for the whole pipeline, such as 30m."},
		{"sandbox", oneOf(&d.limits.Sandbox, sandbox.Auto, sandbox.Require, sandbox.Off), "", "Whether commands are confined."},
		{"allow_write", &d.allowWrite, "", "Further paths that the sandbox may write to."},
		{"yolo", toggle(&d.limits.Yolo), "", "Allow commands that the firewall would ask about."},
		{"no_cache", toggle(&d.limits.NoCache), "", "Ask the model even if a read-only stage's replies are cached."},
	}, d.defaults.fields()...)
}

func (s *settings) fields() []field {
	retries := whole(new(int), 0)
	retries.set = func(n int) { s.retries = &n }
	return []field{
		{"model", &s.model, "prompt", "An alias such as fast or smart, or provider/id."},
		{"escalate", &s.escalate, "prompt", "The model that takes over when the retries are spent."},
		{"tier", oneOf(&s.tier, llm.ThinkingLevels...), "prompt", "The depth of thinking."},
		{"engine", oneOf(&s.engine, job.Native, job.Pi), "prompt", "The agent that does the task: pcop's own, or the real Pi."},
		{"check", &s.checks, "", "Commands that must succeed, now and on the finished tree."},
		{"retries", retries, "", "How often a failed check goes back to the model, and on_fail to its stage."},
		{"timeout", duration(&s.timeout), "", "The time for a task, a round or a command. A bare number is milliseconds."},
		{"focus", &s.focus, "prompt", "Globs for the only files that the model's tools may write."},
		{"protect", &s.protect, "", "Globs for files that must stay as they are."},
		{"read_only", toggle(&s.readOnly), "", "Change no file."},
	}
}

func (s *stage) fields() []field {
	return append([]field{
		{"name", &s.name, "", "What other stages and the result call this one."},
		{"prompt", &s.prompt, "", "The task for a model."},
		{"run", &s.run, "", "A shell command, in place of a prompt. Its output is the stage's response."},
		{"needs", &s.needs, "", "The earlier stages to wait for. By default the one before; [] starts at once."},
		{"expect", &s.expect, "", "The response must have this on a line of its own, or the stage is rejected."},
		{"expect_fail", toggle(&s.expectFail), "", "The check, or else the command, must fail, as a new test does."},
		{"on_fail", &s.onFail, "", "The stage to go back to, with the reason, if this one fails."},
		{"allow_empty", toggle(&s.allowEmpty), "", "Go on even if the response is empty."},
		{"till_done", toggle(&s.tillDone), "prompt", "Work in rounds until the model gives the signal and the checks pass."},
		{"done_signal", &s.doneSignal, "till_done", "The signal, in place of " + job.DefaultSignal + "."},
		{"max_turns", whole(&s.maxTurns, 1), "till_done", "The most rounds."},
		{"files", &s.files, "prompt", "Globs. The prompt becomes a task for each file, with {file}, {dir} and {stem}."},
		{"exclude", &s.exclude, "files", "Globs for files to leave out."},
		{"out", &s.out, "files", "The path that each task writes, in place of its file."},
		{"concurrency", whole(&s.concurrency, 1), "files", "How many files are worked on at once."},
		{"summary", &s.summary, "files", "A Markdown file to write, with every file's status and response."},
	}, s.settings.fields()...)
}

func toggle(into *bool) scalar[bool] {
	return parsed(into, func(s string) (bool, error) {
		switch strings.ToLower(s) {
		case "true", "yes", "on":
			return true, nil
		case "false", "no", "off":
			return false, nil
		}
		return false, errors.New("write true or false")
	}, object{"type": "boolean"})
}

func whole(into *int, least int) scalar[int] {
	return parsed(into, job.AtLeast(least), object{"type": "integer", "minimum": least})
}

func duration(into *time.Duration) scalar[time.Duration] {
	return parsed(into, job.ParseDuration, object{
		"type": []string{"string", "integer"}, "minimum": 1, "pattern": `^([0-9]+d?|([0-9.]+(ms|s|m|h))+)$`,
	})
}

func oneOf[T ~string](into *T, choices ...T) scalar[T] {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return parsed(into, func(s string) (T, error) {
		if i := slices.Index(words, strings.ToLower(s)); i >= 0 {
			return choices[i], nil
		}
		return "", errors.New(didYouMean(s, words) + "the choices are: " + strings.Join(words, ", "))
	}, object{"enum": words})
}
