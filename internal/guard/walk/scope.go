package walk

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

// maxAlternatives bounds the values kept for a variable that branches set differently.
const maxAlternatives = 8

// A scope holds variables, the working directory ("PWD") and the arguments
// ("@") among them. Each has every value that it may have at this point.
type scope struct {
	parent   *scope
	vars     map[string][]expand.Variable
	function bool // assignments pass through to the parent, unless they are local
	process  bool // only exported variables are inherited
}

func exported(s string) expand.Variable {
	return expand.Variable{Set: true, Exported: true, Kind: expand.String, Str: s}
}

func scalar(s string) expand.Variable { return expand.Variable{Set: true, Kind: expand.String, Str: s} }

func array(list []string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.Indexed, List: append([]string{}, list...)}
}

func (s *scope) child() *scope { return &scope{parent: s} }

func (s *scope) get(name string) []expand.Variable {
	for crossed := false; s != nil; s = s.parent {
		if values, ok := s.vars[name]; ok && (!crossed || values[0].Exported) {
			return values
		}
		crossed = crossed || s.process
	}
	return nil
}

func (s *scope) set(name string, values ...expand.Variable) {
	for s.function && s.vars[name] == nil {
		s = s.parent
	}
	s.setLocal(name, values...)
}

func (s *scope) setLocal(name string, values ...expand.Variable) {
	if s.vars == nil {
		s.vars = map[string][]expand.Variable{}
	}
	s.vars[name] = values
}

// merge takes in what each of several branches, children of s, left behind.
func (s *scope) merge(branches []*scope) {
	changed := map[string][]expand.Variable{}
	setters := map[string]int{}
	add := func(name string, values []expand.Variable) {
		for _, v := range values {
			same := func(o expand.Variable) bool { return o.Str == v.Str && slices.Equal(o.List, v.List) }
			if known := changed[name]; len(known) == maxAlternatives {
				known[maxAlternatives-1] = exported(Unknown)
			} else if !slices.ContainsFunc(known, same) {
				changed[name] = append(known, v)
			}
		}
	}
	for _, branch := range branches {
		for name, values := range branch.vars {
			setters[name]++
			add(name, values)
		}
	}
	for name := range changed {
		if setters[name] < len(branches) {
			add(name, s.get(name))
		}
		s.set(name, changed[name]...)
	}
}

// A choice picks one of each variable's values, and learns how many there are.
type choice struct{ index, count int }

// eachChoice runs fn until every value of the variables that it reads has had a turn.
func (f frame) eachChoice(fn func(frame) string) string {
	outer := f.scope
	f.choice = &choice{count: 1}
	var branches []*scope
	var out string
	for ; f.choice.index < f.choice.count; f.choice.index++ {
		f.scope = outer.child()
		branches = append(branches, f.scope)
		if next := fn(f); out == "" {
			out = next
		} else if next != out {
			out += "\n" + next
		}
	}
	outer.merge(branches)
	return out
}

// lookup returns a variable's value, and whether it is known.
func (f frame) lookup(name string) (expand.Variable, bool) {
	if n, err := strconv.Atoi(name); err == nil && n > 0 {
		args, known := f.lookup("@")
		if n > len(args.List) {
			return expand.Variable{}, known
		}
		return scalar(args.List[n-1]), true
	}
	if name == "*" {
		name = "@"
	}
	if values := f.scope.get(name); values != nil {
		if f.choice == nil {
			return values[0], true
		}
		f.choice.count = max(f.choice.count, len(values))
		return values[min(f.choice.index, len(values)-1)], true
	}
	value, known := f.inherited(name)
	if !known {
		return expand.Variable{}, false
	}
	return exported(value), true
}

// inherited returns a variable that the line did not set. Of the real
// environment only paths and the user's name are used, so no key is ever read.
func (f frame) inherited(name string) (string, bool) {
	switch name {
	case "HOME":
		return f.opts.Home, true
	case "IFS":
		return " \t\n", true
	case "0", "BASH_SOURCE":
		return "script", true
	case "$", "!", "?", "#", "PPID", "RANDOM", "BASHPID":
		return "4242", true
	case "USER", "LOGNAME", "HOME " + f.user():
		if strings.HasPrefix(name, "HOME") {
			return f.opts.Home, true
		}
		return f.user(), true
	case "HOME root":
		return "/root", true
	}
	if user, ok := strings.CutPrefix(name, "HOME "); ok {
		return "/home/" + user, true
	}
	if value := f.opts.Getenv(name); f.host.Kind == Local && strings.HasPrefix(value, "/") {
		return value, true
	}
	switch name {
	case "SHELL", "BASH":
		return "bash", true
	case "SUDO", "CC", "CXX", "LD", "AR", "MAKE", "GO", "PYTHON", "PYTHON3", "PIP", "NODE", "NPM", "CARGO", "GIT",
		"DOCKER", "KUBECTL", "PSQL", "EDITOR", "VISUAL", "PAGER", "BROWSER":
		return strings.ToLower(name), true
	}
	return "", false
}

func (f frame) user() string {
	if user := f.opts.Getenv("USER"); user != "" {
		return user
	}
	return f.opts.Home[strings.LastIndexByte(f.opts.Home, '/')+1:]
}

func (f frame) value(name string) string {
	v, known := f.lookup(name)
	if !known {
		return Inherited
	}
	return v.String()
}
