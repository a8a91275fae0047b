// Package scenario tries an extension: it loads it in a scratch project and
// plays a scripted conversation against it, with no key and at no cost.
package scenario

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"pcop/internal/text"
)

// A Scenario is what a scenario.yaml holds.
type Scenario struct {
	Files map[string]string `yaml:"files"` // made in the project first
	Flags map[string]string `yaml:"flags"` // the extension's own
	UI    *bool             `yaml:"ui"`    // false: nobody is there
	Steps []Step            `yaml:"steps"`
}

// A Step is one thing that the user says, and what must come of it.
type Step struct {
	Prompt    string           `yaml:"prompt"`
	Model     []map[string]any `yaml:"model"`   // replies, as lines of a scripted model
	Answers   []string         `yaml:"answers"` // to dialogs, in order
	Expect    Expectation      `yaml:"expect"`
	ExpectNot Expectation      `yaml:"expect_not"`
}

// An Expectation lists texts by where they are looked for.
type Expectation struct {
	Result texts            `yaml:"result"` // tool results that worked
	Error  texts            `yaml:"error"`  // those that failed, or were blocked
	System texts            `yaml:"system"`
	Sent   texts            `yaml:"sent"`  // the messages of the step's last request
	Shown  texts            `yaml:"shown"` // notices, status, widgets and dialogs
	Files  map[string]texts `yaml:"files"`
}

func (e Expectation) count() int {
	return len(e.Result) + len(e.Error) + len(e.System) + len(e.Sent) + len(e.Shown) + len(e.Files)
}

// texts is a list that may be written as its one item.
type texts []string

func (t *texts) UnmarshalYAML(unmarshal func(any) error) error {
	var one string
	if unmarshal(&one) == nil {
		*t = texts{one}
		return nil
	}
	return unmarshal((*[]string)(t))
}

// Read returns the scenario in a file, or nil if there is no such file.
func Read(path string) (*Scenario, error) {
	source, err := text.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		misnamed := strings.TrimSuffix(path, "yaml") + "yml"
		if _, err := os.Stat(misnamed); err == nil {
			return nil, fmt.Errorf("%s is not played; name it %s", misnamed, filepath.Base(path))
		}
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	s := new(Scenario)
	if err = text.DecodeYAML(source, s); err == nil {
		err = s.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func (s *Scenario) check() error {
	for name := range s.Files {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("files: %q is not a path inside the project", name)
		}
	}
	expectations := 0
	for i, step := range s.Steps {
		if step.Prompt == "" {
			return fmt.Errorf("step %d has no prompt", i+1)
		}
		expectations += step.Expect.count() + step.ExpectNot.count()
	}
	if expectations == 0 {
		return errors.New("no step has an expect or expect_not, so the scenario would show nothing")
	}
	return nil
}
