package scenario

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pcop/internal/extension"
	"pcop/internal/harness"
	"pcop/internal/paths"
	"pcop/internal/text"
)

// timeLimit is how long a whole trial may take.
const timeLimit = 2 * time.Minute

// A Report is what an extension registered, and how its scenario went.
type Report struct {
	Name     string   `json:"name"`
	Path     string   `json:"path"`
	Events   []string `json:"events"`
	Tools    []string `json:"tools"`
	Commands []string `json:"commands"`
	Flags    []string `json:"flags"`
	Ignored  []string `json:"ignored,omitempty"`  // what it uses that has no effect in pcop
	Scenario string   `json:"scenario,omitempty"` // the file, if there is one
	Steps    int      `json:"steps_passed"`
}

// Try loads an extension alone in a scratch project, opens a session and plays
// its scenario, if it has one. The error is the first thing that went wrong;
// the report holds what was learned until then.
func Try(ctx context.Context, home string, source extension.Source) (Report, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, fmt.Errorf("the extension was still at work after %v", timeLimit))
	defer cancel()
	report := Report{Name: source.Name(), Path: source.Path, Events: []string{}, Tools: []string{}, Commands: []string{}, Flags: []string{}}
	s, unreadable := Read(source.Scenario())
	if s != nil || unreadable != nil {
		report.Scenario = source.Scenario()
	}
	dir, err := os.MkdirTemp("", "pcop-trial-")
	if err != nil {
		return report, err
	}
	defer os.RemoveAll(dir)

	t := &trial{Scenario: cmp.Or(s, &Scenario{}), report: &report, seen: new(witness)}
	err = t.run(ctx, paths.Dirs{Home: home, Config: dir + "/config", State: dir + "/state", Pi: dir + "/agent", Claude: dir + "/claude"}, dir)
	return report, errors.Join(err, unreadable)
}

type trial struct {
	*Scenario
	report *Report
	seen   *witness
}

func (t *trial) run(ctx context.Context, dirs paths.Dirs, dir string) (err error) {
	replies, work := filepath.Join(dir, "replies.jsonl"), filepath.Join(dir, "project")
	if err := t.writeFiles(replies, work); err != nil {
		return err
	}
	user, err := harness.LoadUser(dirs)
	if err != nil {
		return err
	}
	model, err := user.Choose(ctx, "script/"+replies)
	if err != nil {
		return fmt.Errorf("%s: counting the replies of all steps, reply %s", t.report.Scenario, strings.TrimPrefix(err.Error(), replies+":"))
	}
	options := harness.Options{Model: model.Model, Wrap: t.seen.wrap}
	extensions := harness.ExtensionOptions{Named: []string{t.report.Path}, OnlyNamed: true}
	if t.UI == nil || *t.UI {
		options.UI, extensions.Mode = t.seen, extension.RPC
	}
	project, err := harness.Open(ctx, user, harness.ProjectOptions{Dir: work, Extensions: extensions})
	if err != nil {
		return err
	}
	defer project.Close()
	h, err := project.New(options)
	if err != nil {
		return err
	}
	h.Hooks.Observe(t.seen.observe)
	err = t.play(ctx, h)
	err = cmp.Or(err, h.Close(ctx))
	return cmp.Or(err, t.seen.take().failure)
}

func (t *trial) writeFiles(replies, work string) error {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, step := range t.Steps {
		for _, reply := range step.Model {
			if err := encoder.Encode(reply); err != nil {
				return err
			}
		}
	}
	lines.WriteString(`{"text": "(the scenario has no reply left)"}`)
	err := errors.Join(os.WriteFile(replies, lines.Bytes(), 0o600), os.Mkdir(work, 0o755))
	for name, content := range t.Files {
		file := filepath.Join(work, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(content), 0o644))
	}
	return err
}

func (t *trial) play(ctx context.Context, h *harness.Harness) error {
	if err := h.LoadExtensions(ctx); err != nil {
		return err
	}
	host := h.Extensions()
	defer func() { t.describe(host.Infos()[0]) }()
	info := host.Infos()[0]
	if mistakes := info.Mistakes(); len(mistakes) > 0 {
		return errors.New(strings.Join(mistakes, "\n"))
	}
	for name := range t.Flags {
		if !slices.ContainsFunc(info.Flags, func(f extension.FlagInfo) bool { return f.Name == name }) {
			return fmt.Errorf("%s: the extension has no flag %q", t.report.Scenario, name)
		}
	}
	if len(t.Steps) > 0 {
		t.seen.answer(t.Steps[0].Answers) // what the session's start shows and asks belongs to the first step
	}
	if err := cmp.Or(host.SetFlags(ctx, t.Flags), h.Start(ctx)); err != nil {
		return err
	}
	for i, step := range t.Steps {
		if i > 0 {
			t.seen.answer(step.Answers)
		}
		if name, _, _ := strings.Cut(step.Prompt, " "); strings.HasPrefix(name, "/") && len(step.Model) == 0 && host.Command(step.Prompt) == nil {
			return fmt.Errorf("step %d: the extension has no command %s", i+1, name)
		}
		err := h.Prompt(ctx, harness.Input{Text: step.Prompt})
		seen := t.seen.take()
		if err = cmp.Or(seen.failure, err, step.judge(seen, h.Project.Dir)); err != nil {
			return fmt.Errorf("step %d (%s): %w", i+1, text.Line(step.Prompt, 60), err)
		}
		t.report.Steps++
	}
	return nil
}

func (t *trial) describe(info extension.Info) {
	r := t.report
	r.Events, r.Ignored = info.Events, info.Ignored
	for _, tool := range info.Tools {
		r.Tools = append(r.Tools, tool.Name)
	}
	for _, command := range info.Commands {
		r.Commands = append(r.Commands, command.Name)
	}
	for _, flag := range info.Flags {
		r.Flags = append(r.Flags, flag.Name)
	}
}
