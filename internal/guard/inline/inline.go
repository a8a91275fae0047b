// Package inline reads short scripts in Python, JavaScript, Ruby, Perl, PHP
// and awk, and says what they do in terms of commands: shutil.rmtree(p) becomes
// "rm -r p". One set of rules can then judge every language.
//
// It is a heuristic. One forgiving grammar of strings, names, calls and lists
// serves all the languages, and what it does not recognise has no effect.
package inline

import (
	"strings"

	"pcop/internal/guard/argv"
)

// Markers for text that is not known. Package walk explains them.
const (
	Unknown = "\uFDD0"
	Some    = "\uFDD1"
)

// Scratch stands for a temporary file or folder that is made at run time.
const Scratch = "/tmp/tmp.scratch"

// Effects that no real program stands for reach the [Shell] under these names.
const (
	SQL   = "(sql)"   // its argument is the statements
	Store = "(store)" // its argument is a method that empties a database or a bucket
)

// A Program is a script that stands in a command line.
type Program struct {
	Code     string
	language language
	args     []string
}

// A Shell is where a program's effects go.
type Shell struct {
	Run    func(words []string) (output string)
	Getenv func(name string) string
	Spend  func(bytes int) bool // reports whether there is time for more work
}

type language struct {
	names    string // of its interpreters
	code     string // flags whose value is the script
	valued   string // other flags that take a value
	slashes  bool   // "//" and "/*" start comments
	ticksRun bool   // backticks run a command
	sigils   bool   // double quotes expand $name
}

var languages = []language{
	{names: "python pypy ipython", code: "-c", valued: "-m -W -X"},
	{names: "node nodejs bun tsx ts-node deno", code: "-e --eval -p --print -pe", valued: "-r --require --import", slashes: true},
	{names: "mongo mongosh", code: "--eval", valued: "-f --file", slashes: true},
	{names: "ruby irb", code: "-e", valued: "-r -I", ticksRun: true},
	{names: "perl", code: "-e -E", valued: "-M -I", ticksRun: true, sigils: true},
	{names: "php", code: "-r", valued: "-d", slashes: true, ticksRun: true, sigils: true},
	{names: "awk gawk mawk", valued: "-F -v -f"},
}

// Parse returns the script that a command gives to an interpreter, if it does.
func Parse(name string, args []string, stdin string) (Program, bool) {
	name = strings.TrimRight(name, "0123456789.")
	for _, l := range languages {
		if argv.In(name, l.names) {
			code, rest := l.script(name, args, stdin)
			return Program{Code: code, language: l, args: rest}, code != ""
		}
	}
	return Program{}, false
}

func (l language) script(name string, args []string, stdin string) (code string, rest []string) {
	a := argv.Parse(args, l.code+" "+l.valued)
	switch first := a.Operand(0); {
	case l.code == "":
		return first, nil
	case l.ticksRun && a.Has("-p -n"): // a substitution, whose text only looks like code
		return "", nil
	case a.Has(l.code):
		return strings.Join(a.Values(l.code), "\n"), a.Operands
	case name == "deno" && first == "eval":
		return a.Operand(1), nil
	case argv.In(first, "- /dev/stdin") || first == "" && !a.Has("-m") || strings.HasPrefix(name, "mongo"):
		return stdin, a.From(1)
	}
	return "", nil
}

// Follow shows sh the program's effects.
func (p Program) Follow(sh Shell) {
	tokens := lex(p.Code, p.language)
	r := reader{Program: p, sh: sh, vars: map[string]value{}}
	for _, t := range tokens {
		r.filtered = r.filtered || t.kind == name && argv.In(t.text, "if filter select unless")
		r.scratchDB = r.scratchDB || t.kind == text && strings.Contains(t.text, ":memory:")
	}
	// The first pass only learns names: a comprehension uses one before it binds it.
	for _, r.live = range []bool{false, true} {
		for r.tokens = tokens; len(r.tokens) > 0; {
			r.sequence()
		}
	}
}
