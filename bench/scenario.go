package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"pcop/internal/llm/script"
	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

// A scenario is one piece of work, done by pcop and by a peer.
type scenario struct {
	name, about string
	// script is played in the Anthropic format. It may be empty if server.Reply
	// is set, or if no model is needed.
	script string
	server modelserver.Options
	// setup fills the project, which is empty before each run. The home folder
	// lasts for all of a side's runs.
	setup func(*trial) error
	// sides holds pcop, then any peer.
	sides []side
	// check proves that a run did the work.
	check   func(*trial) error
	targets []target
	own     string // the name of what a side stores in trial.own, if anything
	runs    int    // fewer than usual, for slow work
}

// A side is one program's way to do the work.
type side struct {
	name string
	run  func(*trial) error
}

// running returns a side that is one command.
func running(name string, args ...string) side {
	return side{name, func(t *trial) error { return t.run(name, args...) }}
}

// model is the model that every side is asked to use.
var model = modelserver.Anthropic.Model()

var scenarios []scenario

func register(s ...scenario) { scenarios = append(scenarios, s...) }

// measure returns each side's samples.
func (s *scenario) measure(runs int) (samples [][]sample, err error) {
	dir, err := os.MkdirTemp("", "pcop-bench-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	samples = make([][]sample, len(s.sides))
	for run := range 1 + min(runs, cmp.Or(s.runs, runs)) {
		for i, side := range s.sides {
			got, err := s.try(side, filepath.Join(dir, fmt.Sprint(i)))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", side.name, err)
			}
			if run > 0 { // the first run fills caches
				samples[i] = append(samples[i], got)
			}
		}
	}
	return samples, nil
}

func (s *scenario) try(side side, dir string) (sample, error) {
	t := &trial{log: filepath.Join(dir, "meter.jsonl")}
	err := errors.Join(os.RemoveAll(filepath.Join(dir, "project")), os.RemoveAll(t.log), os.MkdirAll(dir, 0o755))
	if err != nil {
		return sample{}, err
	}
	if t.Account, err = testkit.NewAccount(dir); err != nil {
		return sample{}, err
	}
	opts := s.server
	opts.Discard = true
	if opts.Script, err = script.Parse(s.name, cmp.Or(s.script, `{"error": "invalid", "message": "the scenario has no script"}`)); err != nil {
		return sample{}, err
	}
	t.server = modelserver.New(opts)
	defer t.server.Close()
	if err := errors.Join(t.AddPeers(), t.Connect(t.server, modelserver.Anthropic)); err != nil {
		return sample{}, err
	}
	for _, step := range []func(*trial) error{s.setup, side.run, s.check} {
		if step == nil {
			continue
		}
		if err := step(t); err != nil {
			return sample{}, err
		}
	}
	if s.own != "" {
		return sample{own: t.own}, nil
	}
	return t.sample()
}
