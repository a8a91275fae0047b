package pipeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pcop/internal/fault"
	"pcop/internal/job"
)

// A program is a file together with what the command line gave it.
type program struct {
	*File
	dir   string
	flags job.Work
	input string
	vars  map[string]string

	checks  []string // of the whole pipeline: --check, or else the file's
	checked *stage   // takes those, unless stages ask for them with {{check}}
	placed  bool     // stages do ask for them
	steps   []job.Step
}

// NewProgram returns the program of a spec that [File.Spec] made. It fails if a
// placeholder has no value, or a value has no placeholder.
func NewProgram(spec job.Spec) (job.Program, error) {
	var c call
	if err := json.Unmarshal(spec.Data, &c); err != nil {
		return nil, fmt.Errorf("reading the job's pipeline: %w", err)
	}
	file, err := parse(c.Source)
	if err != nil {
		return nil, err
	}
	p := &program{File: file, dir: spec.Dir, flags: spec.Work, input: cmp.Or(c.Input, file.input.text), vars: map[string]string{}}
	p.flags.Loop, p.flags.Burst = cmp.Or(p.flags.Loop, &job.Loop{}), cmp.Or(p.flags.Burst, &job.Burst{})
	for name, value := range file.vars {
		if value != nil {
			p.vars[name] = *value
		}
	}
	maps.Copy(p.vars, c.Vars)
	if err := cmp.Or(p.refuseUnused(c), p.requireValues()); err != nil {
		return nil, err
	}
	return p, p.plan()
}

// refuseUnused reports what the command line gave in vain, which is likely a slip.
func (p *program) refuseUnused(c call) error {
	takesInput, names := false, slices.Collect(maps.Keys(p.definition.vars))
	for _, u := range p.uses() {
		for _, ph := range u.placeholders() {
			if takesInput = takesInput || ph.isInput(); ph.isVar() {
				names = append(names, ph.part)
			}
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	for _, name := range slices.Sorted(maps.Keys(c.Vars)) {
		if !slices.Contains(names, name) {
			return fault.New(fault.Usage, "--set %s: %s has no such variable", name, p.Path).
				WithHint("%sits variables are: %s", didYouMean(name, names), listOf(names))
		}
	}
	switch {
	case c.Input != "" && !takesInput:
		return fault.New(fault.Usage, "%s has no {{input}} to take %s", p.Path, quote(c.Input)).
			WithHint("leave that out, or use {{input}} in a prompt; a variable is given as --set KEY=VALUE")
	case p.flags.Loop.Rounds > 0 && !slices.ContainsFunc(p.stages, func(s *stage) bool { return s.tillDone }):
		return fault.New(fault.Usage, "--max-turns does not apply: %s has no stage with till_done", p.Path).WithHint("leave it out")
	case p.flags.Burst.Concurrency > 0 && !slices.ContainsFunc(p.stages, func(s *stage) bool { return len(s.files) > 0 }):
		return fault.New(fault.Usage, "--concurrency does not apply: %s has no stage with files", p.Path).WithHint("leave it out")
	}
	return nil
}

// requireValues reports the first use of each value that was not given.
func (p *program) requireValues() error {
	missing, seen := problems{source: p.source}, map[string]bool{}
	for _, u := range p.uses() {
		for _, ph := range u.placeholders() {
			hint := ""
			switch _, isSet := p.vars[ph.part]; {
			case ph.isInput() && strings.TrimSpace(p.input) == "":
				hint = fmt.Sprintf("give it after the name, as in: pcop pipeline %s 'what to work on'", p.Path)
			case ph.isVar() && !isSet:
				hint = didYouMean(ph.part, slices.Sorted(maps.Keys(p.vars))) + "give it with --set " + ph.part + "=VALUE"
			case ph.isCheck() && len(p.flags.Checks)+len(p.defaults.checks) == 0:
				hint = "give the command with --check, as in --check 'go test ./...'"
			}
			if hint != "" && !seen[hint] && len(seen) < enoughProblems {
				seen[hint] = true
				missing.report(p.locate(u.phrase, ph), hint, "%s has no value", ph.written)
			}
			p.placed = p.placed || ph.isCheck() && u.key != "prompt"
		}
	}
	return missing.err()
}

// plan works out every stage with stand-ins for the output of others, so that
// all that can be wrong with it shows before anything is spent.
func (p *program) plan() error {
	wrong := problems{source: p.source}
	if p.checks = p.flags.Checks; len(p.checks) == 0 {
		b := binder{program: p}
		if p.checks = b.commands(p.defaults.checks); b.err != nil {
			wrong.report(b.errAt, fault.HintOf(b.err), "%v", b.err)
		}
	}
	for _, s := range p.stages {
		if !p.placed && s.prompt.text != "" && !p.isReadOnly(s) && !s.expectFail {
			p.checked = s
		}
	}
	for i, s := range p.stages {
		b := binder{program: p}
		step := job.Step{Name: s.name.text, Where: p.where(s.at) + ": " + s.String(), Work: b.work(s, "")}
		step.Later = slices.ContainsFunc(p.stages[:i], func(earlier *stage) bool { return !p.isReadOnly(earlier) }) ||
			slices.ContainsFunc(s.files, func(entry phrase) bool { return entry.only().ofStage() })
		if p.steps = append(p.steps, step); b.err != nil {
			wrong.report(b.errAt, cmp.Or(fault.HintOf(b.err), "close each quote and bracket"), "%v", b.err)
		}
	}
	return wrong.err()
}

// Steps implements [job.Program].
func (p *program) Steps() []job.Step { return p.steps }

func (p *program) isReadOnly(s *stage) bool {
	_, own := s.keys["read_only"]
	return p.flags.ReadOnly || s.readOnly || p.defaults.readOnly && !own
}

func (p *program) retries(s *stage) int {
	return *cmp.Or(p.flags.Retries, s.retries, p.defaults.retries, new(job.DefaultRetries))
}
