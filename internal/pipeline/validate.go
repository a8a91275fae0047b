package pipeline

import (
	"maps"
	"slices"
	"strings"
	"unicode"
)

const (
	maxNameBytes = 64
	// maxPlaceholders is for one text, whose expansion takes time by their square.
	maxPlaceholders = 1000
	// enoughProblems ends the search for more, each of which costs a pass over the file.
	enoughProblems = 100
)

// A use is a text that may hold placeholders, under its key.
type use struct {
	phrase
	key   string
	stage *stage // nil at the top level
}

// uses lists every text of the file in which placeholders expand.
func (d *definition) uses() []use {
	list := d.defaults.uses(nil)
	for _, s := range d.stages {
		list = append(list, s.uses()...)
	}
	return list
}

func (s *settings) uses(in *stage) []use {
	return slices.Concat(in.under("model", s.model), in.under("escalate", s.escalate),
		in.under("check", s.checks...), in.under("focus", s.focus...), in.under("protect", s.protect...))
}

func (s *stage) uses() []use {
	return slices.Concat(s.settings.uses(s), s.under("prompt", s.prompt), s.under("run", s.run), s.under("expect", s.expect),
		s.under("files", s.files...), s.under("exclude", s.exclude...), s.under("out", s.out), s.under("summary", s.summary))
}

func (s *stage) under(key string, texts ...phrase) (list []use) {
	for _, text := range texts {
		list = append(list, use{text, key, s})
	}
	return list
}

// validate finds what is wrong between keys and between stages, and links the stages.
func (d *definition) validate(p *problems) {
	if d.defaults.readOnly && len(d.defaults.focus) > 0 {
		p.report(d.defaults.focus[0].at, "give one of them", "read_only allows no write, but focus names paths to write")
	}
	for i, s := range d.stages {
		s.validateName(p, d.stages[:i])
		s.validateKeys(p)
		d.link(p, i)
	}
	for _, u := range d.uses() {
		if len(placeholderPattern().FindAllStringIndex(u.text, maxPlaceholders+1)) > maxPlaceholders {
			p.report(u.at, "is this the right file?", "%s has more than %d placeholders", u.key, maxPlaceholders)
			continue
		}
		only := u.only()
		for _, ph := range u.placeholders() {
			if len(p.list) < enoughProblems {
				d.validatePlaceholder(p, u, ph, ph == only)
			}
		}
	}
}

func (s *stage) validateName(p *problems, earlier stages) {
	name := s.name.text
	odd := func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsNumber(c) && !strings.ContainsRune("_- ", c)
	}
	switch twin := earlier.named(name); {
	case name == "":
		p.report(s.at, "add one, as in `name: plan`", "this stage has no name")
	case twin != nil:
		p.report(s.name.at, "rename one of them", "the stage on line %d is called %s too", twin.name.at.line, quote(name))
	case name == varsName:
		p.report(s.name.at, "rename it", "a stage cannot be called %s, which placeholders use for variables", varsName)
	case len(name) > maxNameBytes || strings.ContainsFunc(name, odd) || strings.Trim(name, "- ") != name:
		p.report(s.name.at, "use a short one of letters and digits, with _, - or spaces between them", "%s cannot be a stage's name", quote(name))
	}
}

func (s *stage) validateKeys(p *problems) {
	has := map[string]bool{"prompt": s.prompt.text != "", "till_done": s.tillDone, "files": len(s.files) > 0}
	switch {
	case has["prompt"] && s.run.text != "":
		p.report(s.keys["run"], "make them two stages, or make the command a `check`", "%s has both a prompt and a command to run", s)
	case !has["prompt"] && s.run.text == "":
		p.report(s.at, "give it a `prompt` for a model, or a command to `run`", "%s has nothing to do", s)
		return
	}
	for _, f := range s.fields() {
		if at, given := s.keys[f.key]; given && f.only != "" && !has[f.only] {
			p.report(at, "leave it out, or add `"+f.only+"`", "%s is only for a stage with %s", f.key, f.only)
		}
	}
	if at, given := s.keys["files"]; given && !has["files"] {
		p.report(at, "give a glob, such as 'src/**/*.ts'", "files is empty")
	}
	if s.expectFail && len(s.checks) == 0 && s.run.text == "" {
		p.report(s.keys["expect_fail"], "add the `check` that must fail", "expect_fail has no check that could fail")
	}
	for _, key := range []string{"focus", "out"} {
		if at, given := s.keys[key]; given && s.readOnly {
			p.report(at, "give one of them", "read_only allows no write, but %s names paths to write", key)
		}
	}
	for _, word := range []phrase{s.expect, s.doneSignal} {
		if strings.Contains(strings.TrimSpace(word.text), "\n") {
			p.report(word.at, "use one word, such as APPROVED", "%s has several lines, so it can never be a line of its own", quote(word.text))
		}
	}
}

// link finds the stages that stage i waits for and goes back to. They must come
// before it in the file, which rules out a cycle.
func (d *definition) link(p *problems, i int) {
	s, earlier := d.stages[i], d.stages[:i]
	if _, given := s.keys["needs"]; !given && i > 0 {
		s.after = []*stage{earlier[i-1]}
	}
	for _, name := range s.needs {
		if needed := earlier.named(name.text); needed == nil {
			p.report(name.at, d.hintForStage(s, name.text), "%s needs %s, which is not an earlier stage", s, quote(name.text))
		} else if !slices.Contains(s.after, needed) {
			s.after = append(s.after, needed)
		}
	}
	s.before = map[*stage]bool{}
	for _, needed := range s.after {
		s.before[needed] = true
		maps.Copy(s.before, needed.before)
	}
	if name := s.onFail; name.text != "" {
		if s.back = earlier.named(name.text); !s.before[s.back] {
			p.report(name.at, d.hintForStage(s, name.text), "%s goes back to %s, which is not a stage that it follows", s, quote(name.text))
		}
	}
}

// hintForStage says why s cannot refer to a stage of that name.
func (d *definition) hintForStage(s *stage, name string) string {
	earlier := d.stages[:slices.Index(d.stages, s)]
	switch other := d.stages.named(name); {
	case other == s:
		return "a stage cannot refer to itself; `retries` and `till_done` repeat one"
	case earlier.named(name) != nil:
		return "add " + quote(name) + " to its `needs`"
	case other != nil:
		return "move " + quote(name) + " above it"
	}
	return didYouMean(name, earlier.names()) + "the earlier stages are: " + listOf(earlier.names())
}

func (d *definition) validatePlaceholder(p *problems, u use, ph placeholder, alone bool) {
	report := func(hint, format string, args ...any) { p.report(p.source.locate(u.phrase, ph), hint, format, args...) }
	isCommand := u.key == "run" || u.key == "check"
	switch {
	case ph.isInput(), ph.isVar():
	case !ph.isCheck() && !ph.ofStage():
		report(d.hintForPlaceholder(ph), "%s is not a placeholder", quote(ph.written))
	case u.stage == nil:
		report("move it into a stage", "%s cannot stand at the top level", ph.written)
	case ph.isCheck():
		if u.key != "prompt" && (!isCommand || !alone) {
			report("it stands for whole commands: write `check: \"{{check}}\"`", "{{check}} cannot be part of %s", u.key)
		}
	case !u.stage.before[d.stages.named(ph.name)]:
		report(d.hintForStage(u.stage, ph.name), "%s uses the output of %s, which is not a stage that it follows", u.stage, quote(ph.name))
	case u.key == "prompt", isCommand, alone && u.key == "files",
		alone && ph.part == filesPart && slices.Contains([]string{"exclude", "focus", "protect"}, u.key):
		source := d.stages.named(ph.name)
		source.quoted = source.quoted || ph.part == responsePart
	default:
		report("a stage's output goes in prompt, run and check, or is a whole entry of files; its .files also of exclude, focus and protect",
			"%s cannot be part of %s", ph.written, u.key)
	}
}

func (d *definition) hintForPlaceholder(ph placeholder) string {
	if slices.Contains([]string{"file", "dir", "stem"}, ph.name) && ph.part == "" {
		return "a stage with `files` has {" + ph.name + "}, in single braces"
	}
	known := []string{inputName, checkName}
	for _, name := range slices.Sorted(maps.Keys(d.vars)) {
		known = append(known, varsName+"."+name)
	}
	for _, s := range d.stages {
		known = append(known, s.name.text+"."+responsePart, s.name.text+"."+filesPart)
	}
	slip := strings.TrimSuffix(ph.name+"."+ph.part, ".")
	if _, isVar := d.vars[ph.name]; isVar {
		slip = varsName + "." + ph.name
	} else if d.stages.named(ph.name) != nil && !strings.HasPrefix(ph.part, "f") {
		slip = ph.name + "." + responsePart
	}
	return didYouMean(slip, known) + "there are {{input}}, {{vars.NAME}}, {{STAGE.response}}, {{STAGE.files}} and {{check}}; text that only looks like one goes in a variable"
}

func (s *stage) String() string {
	if s.name.text == "" {
		return "this stage"
	}
	return "stage " + quote(s.name.text)
}

func (l stages) named(name string) *stage {
	if i := slices.IndexFunc(l, func(s *stage) bool { return s.name.text == name }); i >= 0 {
		return l[i]
	}
	return nil
}

func (l stages) names() (names []string) {
	for _, s := range l {
		names = append(names, s.name.text)
	}
	return names
}
