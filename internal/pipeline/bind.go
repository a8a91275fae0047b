package pipeline

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pcop/internal/fault"
	"pcop/internal/focus"
	"pcop/internal/job"
	"pcop/internal/job/expand"
)

// feedbackKey stands for what a later stage sent back, which is a value like any other.
const feedbackKey = "{{ feedback }}"

// An output is what a stage hands on to those after it.
type output struct {
	response string
	files    []string // that it has changed, in any of its runs
}

// A binder turns a stage into work, with values in the place of its placeholders.
type binder struct {
	*program
	// outputs is nil before the run. A stage's placeholder then stands for itself.
	outputs map[string]output

	err   error // the first
	errAt position
}

// work returns a stage's work. A flag goes before the stage's key, and that before the file's.
func (b *binder) work(s *stage, feedback string) job.Work {
	flags, defaults := b.flags, b.defaults
	w := job.Work{
		Expect: strings.TrimSpace(b.text(s.expect)), ExpectFail: s.expectFail, ReadOnly: b.isReadOnly(s),
		Checks: b.commands(s.checks), Retries: new(b.retries(s)), Timeout: cmp.Or(flags.Timeout, s.timeout, defaults.timeout),
		Protect: append(b.protected(), b.globs(s.protect)...),
	}
	if s.run.text != "" {
		w.Command = allOf(b.commands(phrases{s.run}))
		return w
	}
	w.Model = cmp.Or(flags.Model, b.model(s.model), b.model(defaults.model))
	w.Escalate = cmp.Or(flags.Escalate, b.model(s.escalate), b.model(defaults.escalate))
	w.Engine = cmp.Or(flags.Engine, s.engine, defaults.engine)
	w.Tier = cmp.Or(flags.Tier, s.tier, defaults.tier)
	if !w.ReadOnly {
		w.Focus = b.focus(s)
	}
	if s.tillDone {
		w.Loop = &job.Loop{Signal: s.doneSignal.text, Rounds: cmp.Or(flags.Loop.Rounds, s.maxTurns)}
	}
	prompt, values := s.prompt.text, b.values(s.prompt)
	if feedback != "" {
		prompt, values[feedbackKey] = strings.TrimSpace(prompt)+"\n\n"+feedbackKey, feedback
	}
	if len(s.files) == 0 {
		w.Prompt = values.Text(prompt)
	} else {
		// The burst expands these together with {file}, so that it is still one pass.
		w.Prompt, w.Checks, w.Burst = prompt, b.unexpanded(s.checks, values), b.burst(s, values)
	}
	if s == b.checked {
		w.Checks = append(w.Checks, b.checks...)
	}
	return w
}

// protected returns what must stay as it is throughout the pipeline.
func (b *binder) protected() []string {
	return slices.Concat(b.flags.Protect, b.globs(b.defaults.protect))
}

func (b *binder) focus(s *stage) []string {
	if len(b.flags.Focus) > 0 {
		return b.flags.Focus
	}
	entries := s.focus
	if len(entries) == 0 {
		entries = b.defaults.focus
	}
	globs := b.globs(entries)
	if len(entries) > 0 && len(globs) == 0 { // which would allow every file
		b.fail(entries[0], fault.New(fault.Rejected, "focus names no file: %s is empty", entries[0].text))
	}
	return globs
}

func (b *binder) burst(s *stage, values expand.Values) *job.Burst {
	burst := &job.Burst{
		Exclude: b.globs(s.exclude), Summary: b.text(s.summary), Concurrency: cmp.Or(b.flags.Burst.Concurrency, s.concurrency), Values: values,
	}
	if !b.isReadOnly(s) {
		burst.Out = s.out.text
		maps.Copy(values, b.values(s.out))
	}
	for _, entry := range s.files {
		if ph := entry.only(); ph.ofStage() {
			burst.Files = append(burst.Files, b.names(ph, true)...)
		} else {
			burst.Globs = append(burst.Globs, b.globs(phrases{entry})...)
		}
	}
	if len(burst.Files)+len(burst.Globs) == 0 {
		b.fail(s.files[0], fault.New(fault.Rejected, "there is no file to work on: %s names none", s.files[0].text))
	}
	return burst
}

func (b *binder) value(ph placeholder) string {
	switch {
	case ph.isInput():
		return b.input
	case ph.isVar():
		return b.vars[ph.part]
	case ph.isCheck():
		return allOf(b.checks)
	case b.outputs == nil:
		return ph.written
	case ph.part == filesPart:
		return strings.Join(b.outputs[ph.name].files, "\n")
	}
	return b.outputs[ph.name].response
}

func (b *binder) values(p phrase) expand.Values {
	values := expand.Values{}
	for _, ph := range p.placeholders() {
		values[ph.written] = b.value(ph)
	}
	return values
}

func (b *binder) text(p phrase) string { return b.values(p).Text(p.text) }

// model finds a scripted model beside the pipeline's file.
func (b *binder) model(p phrase) string {
	return job.AnchorModel(strings.TrimSpace(b.text(p)), func(file string) string { return filepath.Join(b.Dir, file) })
}

func (b *binder) commands(entries phrases) (commands []string) {
	for _, entry := range entries {
		if entry.only().isCheck() {
			commands = append(commands, b.checks...)
			continue
		}
		command, err := b.values(entry).Shell(entry.text)
		b.fail(entry, err)
		commands = append(commands, command)
	}
	return commands
}

// unexpanded returns a burst's checks as they were written, and adds what they need to values.
func (b *binder) unexpanded(entries phrases, values expand.Values) (commands []string) {
	for _, entry := range entries {
		if entry.only().isCheck() {
			commands = append(commands, b.checks...)
		} else {
			commands = append(commands, entry.text)
			maps.Copy(values, b.values(entry))
		}
	}
	return commands
}

// globs expands patterns. What the user gave may be a pattern; a stage's files are only names.
func (b *binder) globs(entries phrases) (globs []string) {
	for _, entry := range entries {
		if ph := entry.only(); ph.ofStage() {
			for _, name := range b.names(ph, false) {
				globs = append(globs, "./"+focus.Escape(name))
			}
		} else if glob := b.text(entry); strings.TrimSpace(glob) != "" {
			globs = append(globs, glob)
		}
	}
	return globs
}

// names returns the files that a stage changed, or the lines of its response.
func (b *binder) names(ph placeholder, mustExist bool) []string {
	if b.outputs == nil || ph.part == responsePart {
		return job.ParseNames(b.value(ph))
	}
	return slices.DeleteFunc(slices.Clone(b.outputs[ph.name].files), func(name string) bool {
		_, err := os.Stat(filepath.Join(b.dir, name))
		return mustExist && err != nil
	})
}

func (b *binder) fail(in phrase, err error) {
	if b.err == nil {
		b.err, b.errAt = err, in.at
	}
}

// allOf returns a command that succeeds if all do.
func allOf(commands []string) string {
	if len(commands) == 1 {
		return commands[0]
	}
	return "( " + strings.Join(commands, "\n) && ( ") + "\n)"
}
