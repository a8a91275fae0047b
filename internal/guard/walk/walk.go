// Package walk finds the programs that a bash command line would start,
// without starting any.
//
// It follows the syntax tree as the shell would: it keeps variables and the
// working directory, takes every branch, unrolls loops, calls functions, and
// looks inside wrappers such as sudo, xargs and ssh, nested shells and inline
// scripts. An [Observer] sees each program with its arguments expanded.
//
// Text that is known only at run time is not guessed. It stands in arguments
// and streams as a marker such as [Unknown], which flows through variables and
// pipes like any other character. Globs are left as they were written.
package walk

import (
	"errors"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"pcop/internal/guard/inline"
)

// The markers are Unicode noncharacters, which real text does not hold.
const (
	Unknown   = inline.Unknown // what a program prints
	Some      = inline.Some    // as part of a path: the names that a filter picked, at any depth
	Inherited = "\uFDD2"       // a variable that the line did not set
	Fetched   = "\uFDD3"       // text that was downloaded or decoded
	Secret    = "\uFDD4"       // credentials; only an Observer brings this in
	Key       = "\uFDD5"       // credentials that may not even be printed; likewise

	// Unresolved lists the markers that could stand for any text.
	Unresolved = Unknown + Inherited + Fetched + Secret + Key
)

// Redirects reach an [Observer] as commands of these names, with the file as their argument.
const (
	ReadFile  = "<"
	WriteFile = ">"
)

// A Command is one program that would start.
type Command struct {
	Name   string // without its folder
	Args   []string
	Stdin  string
	Dir    string // absolute, unless it starts with a marker
	Host   Host
	Source string // the text in the command line that it came from

	Captured bool   // its output goes to a pipe or a substitution
	FailedCD string // the cd that must fail for it to run in Dir, if any
}

// A Host is the machine that a command runs on. The zero Host is this one.
type Host struct {
	Kind   HostKind
	Mounts []Mount // of a Disposable host
}

// A Mount shows the local folder From at To.
type Mount struct{ From, To string }

// HostKind says how much a host's files matter.
type HostKind int

// The kinds of host.
const (
	Local      HostKind = iota
	Remote              // by ssh
	Container           // one that is already running
	Disposable          // a container started for this command
)

// A Doubt is something that the walk cannot follow.
type Doubt int

// The doubts.
const (
	Unreadable     Doubt = iota // the text is not valid bash
	UnknownProgram              // the program's name is in a variable that the line did not set
	FetchedCode                 // downloaded or decoded text runs as code
	ForkBomb                    // a function starts copies of itself
	TooComplex                  // the walk gave up
)

// An Observer is told what a command line would do.
type Observer interface {
	// Run sees a command, and returns the markers to add to its output.
	Run(*Command) string
	Doubt(d Doubt, source string)
}

// Options describe the shell that a command line starts in.
type Options struct {
	Dir, Home string
	Root      string // of the git repository
	Getenv    func(string) string
	IsDir     func(string) bool
	Skip      []string // commands that the Observer is not to see; each must pass [IsPlain]
}

const (
	maxWork     = 32 << 20 // roughly, bytes of text handled
	commandCost = 160
	fieldCost   = 16
	maxDepth    = 100   // of nested statements, shells and wrappers
	maxFrames   = 10000 // of the parser's stack
)

// Walk shows observer everything that script would run.
func Walk(script string, opts Options, observer Observer) {
	w := &walker{opts: opts, observer: observer, funcs: map[string]function{}}
	f := frame{walker: w, scope: &scope{}}
	f.scope.set("PWD", exported(opts.Dir))
	for _, command := range opts.Skip {
		if call := plainCall(command); call != nil {
			w.skip = append(w.skip, f.exactWords(call, f.fields(call.Args)))
		}
	}
	f.script(script)
	if w.work > maxWork {
		observer.Doubt(TooComplex, script)
	}
}

// IsPlain reports whether command is one simple command with no redirect or substitution.
func IsPlain(command string) bool { return plainCall(command) != nil }

func plainCall(command string) *syntax.CallExpr {
	file, err := syntax.NewParser().Parse(shallowReader{strings.NewReader(command)}, "")
	if err != nil || len(file.Stmts) != 1 || len(file.Stmts[0].Redirs) > 0 {
		return nil
	}
	call, _ := file.Stmts[0].Cmd.(*syntax.CallExpr)
	if call == nil || len(call.Args) == 0 || len(substitutions(call)) > 0 {
		return nil
	}
	return call
}

// A walker holds what lasts for a whole walk.
type walker struct {
	opts     Options
	observer Observer
	skip     [][]string
	funcs    map[string]function
	streams  []string // the output of each process substitution
	named    []string // the arguments of the commands so far
	work     int
}

type function struct {
	body *syntax.Stmt
	text string
}

// A frame is the context of one statement. It is passed by value, so a callee
// changes its own copy.
type frame struct {
	*walker
	scope    *scope
	choice   *choice
	host     Host
	stdin    string
	text     string // the script that the current nodes were parsed from
	source   string
	traps    *[]string
	calls    []string // the functions that are running
	forked   bool     // in a pipeline or the background, since the last function call
	captured bool
	checked  bool // something reacts if a command fails: an "if", a loop's condition or "||"
	depth    int
}

// spend counts work, and reports whether the walk may go on.
func (w *walker) spend(n int) bool {
	w.work += n
	return w.work <= maxWork
}

// descend counts one more level of nesting, and reports whether the walk may go on.
func (f *frame) descend() bool {
	if f.depth++; f.depth > maxDepth {
		f.work = maxWork
	}
	return f.spend(commandCost)
}

// script runs text in the current shell, and returns its output.
func (f frame) script(text string) string {
	if !f.spend(len(text)) {
		return ""
	}
	stmts, err := f.parse(text)
	f.text = text
	return f.trapping(func(f frame) string {
		out := f.stmts(stmts)
		if err != nil {
			f.observer.Doubt(Unreadable, text)
			f.salvage(text, stmts)
		}
		return out
	})
}

// trapping runs body, and then the traps that it set.
func (f frame) trapping(body func(frame) string) string {
	var traps []string
	f.traps = &traps
	out := body(f)
	for _, trap := range traps {
		f.script(trap)
	}
	return out
}

// salvage runs whatever can be read of the lines after a syntax error. Bash
// may accept what the parser did not, and a confirmation must not hide them.
func (f frame) salvage(text string, read []*syntax.Stmt) {
	if len(read) > 0 {
		text = text[min(int(read[len(read)-1].End().Offset()), len(text)):]
	}
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("\n;&|", r) }) {
		if !f.spend(len(line) + commandCost) {
			return
		}
		stmts, _ := f.parse(line)
		f.text = line
		f.stmts(stmts)
	}
}

// parse returns the statements before any error: bash runs those too.
func (w *walker) parse(text string) (stmts []*syntax.Stmt, err error) {
	for stmt, stmtErr := range syntax.NewParser().StmtsSeq(shallowReader{strings.NewReader(text)}) {
		if stmtErr != nil {
			err = stmtErr
		} else if err == nil {
			stmts = append(stmts, stmt)
		}
	}
	if errors.Is(err, errTooDeep) {
		w.spend(maxWork)
	}
	return stmts, err
}

var errTooDeep = errors.New("nested too deeply")

// shallowReader fails once its caller's stack is deep. The parser recurses
// with no limit of its own, and a stack overflow cannot be recovered from.
type shallowReader struct{ *strings.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	var pc [1]uintptr
	if r.Size() > int64(len(p)) && runtime.Callers(maxFrames, pc[:]) > 0 {
		return 0, errTooDeep
	}
	return r.Reader.Read(p)
}

// skipped reports whether a call is exactly one of [Options.Skip].
func (f frame) skipped(call *syntax.CallExpr, args []string) bool {
	if len(f.skip) == 0 || f.host.Kind != Local {
		return false
	}
	words := f.exactWords(call, args)
	return slices.ContainsFunc(f.skip, func(s []string) bool { return slices.Equal(s, words) })
}

func (f frame) exactWords(call *syntax.CallExpr, args []string) []string {
	var words []string
	for _, a := range call.Assigns {
		words = append(words, a.Name.Value+"="+f.literal(a.Value))
	}
	return append(words, args...)
}
