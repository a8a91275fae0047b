package walk

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"pcop/internal/guard/argv"
	"pcop/internal/guard/inline"
)

// This file follows the working directory. In "cd build; rm -rf *", where
// there is no such folder, rm is judged both there and where the shell stays.

// State that is scoped like a variable, under names that no script can use.
const (
	errexit   = "(errexit)"   // "set -e" is on
	staysIn   = "(stays in)"  // where the shell stays if the current statement's cd fails
	unchecked = "(unchecked)" // the text of the latest such cd
)

func (f frame) dir() string { return f.value("PWD") }

// chdir changes the working directory of f's scope.
func (f frame) chdir(dir string) {
	const maxPath = 4096
	old := f.dir()
	if dir = Join(old, dir); len(dir) > maxPath {
		dir = Unknown
	}
	f.scope.set("OLDPWD", exported(old))
	f.scope.set("PWD", exported(Clean(dir)))
}

func (f frame) cd(name string, operands []string) {
	old := f.dir()
	if name == "pushd" {
		stack, _ := f.lookup("DIRSTACK")
		f.spend(len(stack.List) * 8)
		f.scope.set("DIRSTACK", array(append(stack.List, old)))
	}
	switch {
	case len(operands) == 0:
		f.chdir(f.value("HOME"))
	case operands[0] == "-":
		f.chdir(f.value("OLDPWD"))
	default:
		f.chdir(operands[0])
	}
	if !f.checked && f.state(errexit) == nil && f.state(staysIn) == nil && f.isMissing(f.dir()) {
		f.scope.set(staysIn, exported(old))
		f.scope.set(unchecked, exported(f.source))
	}
}

func (f frame) popd() {
	if stack, _ := f.lookup("DIRSTACK"); len(stack.List) > 0 {
		f.chdir(argv.Last(stack.List))
		f.scope.set("DIRSTACK", array(stack.List[:len(stack.List)-1]))
	}
}

// isMissing reports whether dir is not there, and no earlier command may have
// made it. One that named it may have, as mkdir, git clone and tar do.
func (f frame) isMissing(dir string) bool {
	if f.host.Kind != Local || !Resolved(dir) || strings.ContainsAny(dir, "*?["+Some) || strings.HasPrefix(dir, inline.Scratch) || f.opts.IsDir(dir) {
		return false
	}
	if !f.opts.IsDir(f.opts.Dir) { // the line is meant for another machine's files
		return false
	}
	name := path.Base(dir)
	return !slices.ContainsFunc(f.named, func(arg string) bool { return !f.spend(1+len(arg)/64) || strings.Contains(arg, name) })
}

// carryOn ends a statement. The next one runs even if a cd in it failed.
func (f frame) carryOn() {
	if dirs := f.state(staysIn); dirs != nil {
		f.scope.set(staysIn, scalar(""))
		f.scope.set("PWD", slices.Concat(f.scope.get("PWD"), dirs)...)
	}
}

// failedCD returns the cd whose failure the current choice of folder supposes, or "".
func (f frame) failedCD() string {
	if cd := f.state(unchecked); cd != nil && f.dir() != f.scope.get("PWD")[0].Str {
		return cd[0].Str
	}
	return ""
}

func (f frame) noteErrexit(a argv.Args) {
	if a.Has("-e") || slices.Contains(a.Values("-o"), "errexit") {
		f.scope.set(errexit, scalar("on"))
	} else if slices.Contains(a.Operands, "+e") {
		f.scope.set(errexit, scalar(""))
	}
}

// state returns the values of name that are not empty.
func (f frame) state(name string) (values []expand.Variable) {
	for _, v := range f.scope.get(name) {
		if v.Str != "" {
			values = append(values, v)
		}
	}
	return values
}
