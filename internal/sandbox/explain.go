package sandbox

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"pcop/internal/paths"
	"pcop/internal/text"
)

// CheckRead holds pcop's own file tools, which Landlock does not
// bind, to the rules of its commands. It takes a real path.
func (s *Sandbox) CheckRead(limits Limits, path string) error { return s.check(limits, path, false) }

// CheckWrite is [Sandbox.CheckRead] for a write.
func (s *Sandbox) CheckWrite(limits Limits, path string) error { return s.check(limits, path, true) }

func (s *Sandbox) check(limits Limits, path string, write bool) error {
	if !s.Active() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.policy(limits)
	if !write && p.read.holds(path) || slices.ContainsFunc(p.write, func(g grant) bool { return g.holds(path) }) {
		return nil
	}
	why := s.refusal(limits, path)
	s.warn(why)
	return errors.New(why)
}

const (
	hiddenKeys = "the sandbox hides ~/.ssh and ~/.gnupg, which may be the cause; the user can open one with --allow-write PATH"
	noSudo     = "the sandbox keeps commands from gaining privileges; the user can run this one, or pass --sandbox off"
)

// A symptom is how programs report something that the sandbox stopped.
type symptom struct {
	text string
	note string // if empty, the paths on the line decide
}

var symptoms = []symptom{
	{"denied (publickey", hiddenKeys},
	{"Host key verification failed", hiddenKeys},
	{"gpg failed to sign", hiddenKeys},
	{`"no new privileges" flag is set`, noSudo},
	{text: "ermission denied"},
	{text: "EACCES"},
	{text: "cross-device link"}, // Landlock's answer to a link or a move that would gain rights
	{text: "unable to open database file"},
	{text: "write a readonly database"},
}

func findSymptom(output string) *symptom {
	for i := range symptoms {
		if strings.Contains(output, symptoms[i].text) {
			return &symptoms[i]
		}
	}
	return nil
}

// Explain looks for the sandbox's work in the output of a command that ran in
// dir. It returns a note for the model, or "", and keeps it for [Sandbox.Warnings].
// The kernel does not say who refused, so this goes by the words and paths of error lines.
func (s *Sandbox) Explain(limits Limits, dir, output string, failed bool) string {
	if !s.Active() || findSymptom(output) == nil {
		return ""
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	note := s.explain(limits, dir, output, failed)
	if note != "" {
		s.warn(note)
	}
	return note
}

func (s *Sandbox) explain(limits Limits, dir, output string, failed bool) (guess string) {
	const mostLines = 20
	seen := 0
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		found := findSymptom(line)
		// A command that succeeded may only be showing text about permissions.
		if found == nil || !failed && !strings.HasSuffix(strings.ToLower(line), ": permission denied") {
			continue
		}
		if found.note != "" {
			return found.note
		}
		names := pathsIn(line)
		if len(names) == 0 {
			guess = "the sandbox may be the cause: " + advice(limits)
		}
		for _, name := range names {
			if why := s.refusal(limits, paths.Real(s.opts.Dirs.Abs(dir, name))); why != "" {
				return why
			}
		}
		if seen++; seen == mostLines {
			break
		}
	}
	return guess
}

// pathsIn returns the words of an error message that look like paths, but for
// the name of the program that it starts with.
func pathsIn(line string) []string {
	if program, rest, ok := strings.Cut(line, ": "); ok && strings.Contains(rest, ": ") && !strings.Contains(program, " ") {
		line = rest
	}
	words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t'\"`‘’“”:,()", r) })
	return slices.DeleteFunc(words, func(word string) bool { return !strings.Contains(word, "/") })
}

func (s *Sandbox) refusal(limits Limits, path string) string {
	p := s.policy(limits)
	name := text.Line(s.opts.Dirs.Short(path), 200)
	switch {
	case slices.ContainsFunc(p.write, func(g grant) bool { return g.covers(path) }):
		return ""
	case within(s.layout.hidden, path):
		return fmt.Sprintf("the sandbox hides %s, as it may hold keys; the user can open it with --allow-write PATH", name)
	case p.temp != "" && slices.Contains(s.layout.temps, filepath.Dir(path)):
		return fmt.Sprintf("the sandbox stopped access to %s: use $TMPDIR for temporary files, or the user can pass --allow-write PATH", name)
	}
	for _, g := range p.write {
		if i := slices.IndexFunc(g.holes, func(hole string) bool { return paths.Within(filepath.Dir(path), hole) }); i >= 0 && g.holds(path) {
			return fmt.Sprintf("the sandbox stopped access to %s: commands cannot add or remove files in a folder that also holds %s; "+
				"use a subfolder or the write tool, or the user can open that path with --allow-write", name, s.opts.Dirs.Short(g.holes[i]))
		}
	}
	return fmt.Sprintf("the sandbox stopped access to %s: %s", name, advice(limits))
}

func advice(limits Limits) string {
	if limits.ReadOnly {
		return "this task is --read-only, and may write only to $TMPDIR and build caches; the user can add a path with --allow-write PATH"
	}
	return "commands may write only to the project, $TMPDIR and build caches; the user can add a path with --allow-write PATH"
}
