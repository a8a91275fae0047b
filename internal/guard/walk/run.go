package walk

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"pcop/internal/guard/argv"
	"pcop/internal/guard/inline"
)

const shells = "sh bash zsh dash ash ksh mksh fish"

// run follows one command whose words are expanded, and returns what it prints.
func (f frame) run(words []string) string {
	if len(words) == 0 || !f.descend() || !f.spend(len(words)+len(f.stdin)) {
		return ""
	}
	name, args := programName(words[0]), words[1:]
	if !Resolved(name) {
		return f.unknownProgram(name, args)
	}
	if out, ok := f.builtin(name, args); ok {
		return out
	}
	marks := f.observe(name, args, f.stdin)
	if out, ok := f.unwrap(name, args); ok {
		return out + marks
	}
	switch {
	case argv.In(name, shells):
		return f.shell(args)
	case name == "xargs":
		return f.xargs(args)
	case name == "parallel":
		return f.parallel(args)
	case name == "find":
		return f.find(args)
	case name == "fd" || name == "fdfind":
		return f.fd(args)
	}
	if program, ok := inline.Parse(name, args, f.stdin); ok {
		f.inline(program)
	}
	return f.output(name, args) + marks
}

// programName drops what does not tell programs apart: the folder, a version
// from a package runner, and the "g" of GNU tools on macOS.
func programName(word string) string {
	name := path.Base(word)
	if at := strings.IndexByte(name, '@'); at > 0 {
		name = name[:at]
	}
	if argv.In(name, "grm gfind gsed gxargs gdd gchmod gchown gtimeout gtar gcp gmv gcat gshred") {
		return name[1:]
	}
	return name
}

func (f frame) observe(name string, args []string, stdin string) string {
	for _, arg := range args {
		if out, ok := f.stream(arg); ok {
			stdin += out
			f.spend(len(stdin))
		}
	}
	dir := f.dir()
	if !f.spend(len(dir) * len(args) / 8) {
		return ""
	}
	f.named = append(f.named, args...)
	return f.observer.Run(&Command{
		Name: name, Args: args, Stdin: stdin, Dir: dir, Host: f.host, Source: f.source, Captured: f.captured, FailedCD: f.failedCD(),
	})
}

// unknownProgram handles a name that is not known. To run what a local program
// printed, as in eval "$(ssh-agent)", risks no more than that program did.
func (f frame) unknownProgram(name string, args []string) string {
	switch {
	case strings.Contains(name, Fetched):
		f.observer.Doubt(FetchedCode, f.source)
	case name == Inherited:
		f.observer.Doubt(UnknownProgram, f.source)
	}
	if len(args) > 0 && argv.In(args[0], "-rf -fr -Rf") {
		f.observe("rm", args, f.stdin)
	}
	return Unknown
}

// builtin runs a command that changes the shell itself.
func (f frame) builtin(name string, args []string) (out string, ok bool) {
	switch name {
	case "cd", "pushd":
		f.cd(name, argv.Leading(args, "").Operands)
	case "popd":
		f.popd()
	case "eval":
		return f.script(strings.Join(args, " ")), true
	case "source", ".":
		return f.sourceFile(argv.Args{Operands: args}.Operand(0)), true
	case "trap":
		if a := argv.Leading(args, ""); len(a.Operands) > 1 {
			*f.traps = append(*f.traps, a.Operands[0])
		}
	case "read":
		f.readInto(argv.Parse(args, "-d -n -N -p -t -u -i").Operands)
	case "mapfile", "readarray":
		f.scope.set(cmp.Or(argv.Last(args), "MAPFILE"), array(lines(f.stdin)))
	case "unset":
		for _, variable := range argv.Parse(args, "").Operands {
			f.scope.set(variable, expand.Variable{Exported: true})
		}
	case "set":
		if len(args) == 0 {
			return f.run([]string{"env"}), true
		}
		f.noteErrexit(argv.Leading(args, "-o"))
		if i := slices.Index(args, "--"); i >= 0 {
			f.scope.set("@", array(args[i+1:]))
		}
	case "shift":
		if list, _ := f.lookup("@"); len(list.List) > 0 && f.spend(len(list.List)) {
			f.scope.set("@", array(list.List[1:]))
		}
	default:
		return "", false
	}
	return "", true
}

// readInto gives the last variable every line of the input as a possible value.
func (f frame) readInto(names []string) {
	var values []expand.Variable
	for _, line := range lines(f.stdin) {
		values = append(values, scalar(line))
	}
	for _, name := range names {
		f.scope.set(name, scalar(Unknown))
	}
	f.scope.set(cmp.Or(argv.Last(names), "REPLY"), values...)
}

// lines splits a stream into its items. It never returns none.
func lines(stream string) []string {
	items := strings.FieldsFunc(stream, func(r rune) bool { return r == '\n' || r == 0 })
	if len(items) == 0 {
		return []string{Unknown}
	}
	return items
}

// sourceFile runs a script in the current shell, if its text is in the command line.
func (f frame) sourceFile(file string) string {
	text, ok := f.stream(file)
	if argv.In(file, "- /dev/stdin") {
		text, ok, f.stdin = f.stdin, true, ""
	}
	if !ok {
		return Unknown
	}
	return f.script(text)
}

func (f frame) shell(args []string) string {
	a := argv.Leading(args, "-o -O --rcfile --init-file")
	f.scope = &scope{parent: f.scope, process: true}
	f.noteErrexit(a)
	switch {
	case a.Has("-n --version"):
		return Unknown
	case a.Has("-c"):
		f.scope.set("0", scalar(cmp.Or(a.Operand(1), "sh")))
		f.scope.set("@", array(a.From(2)))
		return f.script(a.Operand(0))
	case a.Has("-s") || len(a.Operands) == 0:
		f.scope.set("@", array(a.Operands))
		return f.sourceFile("-")
	}
	f.observe(programName(a.Operands[0]), a.From(1), "") // a script is a program too
	return f.sourceFile(a.Operands[0])
}

// inline follows a script in another language, by the commands that would do the same.
func (f frame) inline(program inline.Program) {
	if strings.HasPrefix(program.Code, Fetched) {
		f.observer.Doubt(FetchedCode, f.source)
	}
	f = f.subshell()
	f.stdin, f.captured = "", false // what a script reads, it may print
	if f.spend(4 * len(program.Code)) {
		program.Follow(inline.Shell{Run: f.run, Getenv: f.value, Spend: f.spend})
	}
}
