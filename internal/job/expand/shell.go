package expand

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"pcop/internal/fault"
	"pcop/internal/shell"
	"pcop/internal/text"
)

// quoting is what surrounds a placeholder in a command.
type quoting int

const (
	inCode quoting = iota // text that is parsed again, where no quoting is known to hold
	bare
	inDoubleQuotes
	inSingleQuotes
)

// Shell expands a command so that the shell takes each value as text within one
// word, whether or not its placeholder stands in quotes. It refuses a value with
// special characters where no quoting would hold, as in the script of "sh -c".
func (v Values) Shell(command string) (_ string, err error) {
	places := v.find(command)
	if !slices.ContainsFunc(places, func(p place) bool { return !isPlain(v[p.key]) }) {
		return v.Text(command), nil
	}
	quotings, err := quotingsOf(command, places)
	if err != nil {
		return "", fault.New(fault.Usage, "the command %q does not parse: %w", text.Line(command, 200), err)
	}
	expanded := replace(command, places, func(i int, key string) string {
		switch value := v[key]; {
		case isPlain(value):
			return value
		case quotings[i] == bare:
			return shell.Quote(value)
		case quotings[i] == inDoubleQuotes:
			return `"` + shell.Quote(value) + `"`
		case quotings[i] == inSingleQuotes:
			return `'` + shell.Quote(value) + `'`
		}
		err = fault.New(fault.Usage, "%s is %q, which would run as code in %q", key, text.Line(v[key], 200), text.Line(command, 200)).
			WithHint(`pass it as an argument, as in: sh -c 'cat "$1"' sh %s`, key)
		return ""
	})
	return expanded, err
}

// isPlain reports whether a value means the same to a shell with and without quotes.
func isPlain(value string) bool {
	return value != "" && !strings.ContainsFunc(value, func(c rune) bool {
		return c < 0x80 && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && !strings.ContainsRune("_./-+@:", c)
	})
}

func quotingsOf(command string, places []place) ([]quoting, error) {
	// Letters of the same length stand in, so that offsets stay as they are.
	masked := replace(command, places, func(_ int, key string) string { return strings.Repeat("x", len(key)) })
	file, err := syntax.NewParser().Parse(strings.NewReader(masked), "")
	if err != nil {
		return nil, err
	}
	quotings := make([]quoting, len(places))
	var stack []syntax.Node
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			stack = stack[:len(stack)-1]
			return true
		}
		stack = append(stack, node)
		if q := quotingAt(stack, masked); q != inCode {
			for i, p := range places {
				if int(node.Pos().Offset()) <= p.at && p.at < int(node.End().Offset()) && (p.at == 0 || command[p.at-1] != '\\' && command[p.at-1] != '$') {
					quotings[i] = q
				}
			}
		}
		return true
	})
	return quotings, nil
}

// quotingAt returns the quoting of the last node of a path from the root.
func quotingAt(stack []syntax.Node, source string) quoting {
	for i := range len(stack) - 1 {
		if makesCode(stack[i], stack[i+1], source) {
			return inCode
		}
	}
	switch node := stack[len(stack)-1].(type) {
	case *syntax.SglQuoted:
		if !node.Dollar {
			return inSingleQuotes
		}
	case *syntax.Lit:
		switch stack[len(stack)-2].(type) {
		case *syntax.Word:
			return bare
		case *syntax.DblQuoted:
			return inDoubleQuotes
		}
	}
	return inCode
}

// makesCode reports whether a node has its child read by other rules than those of a word.
func makesCode(node, child syntax.Node, source string) bool {
	switch node := node.(type) {
	case *syntax.ParamExp, *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause:
		return true
	case *syntax.CmdSubst:
		return node.Backquotes
	case *syntax.Redirect:
		return node.Hdoc == child
	case *syntax.CallExpr:
		i := slices.IndexFunc(node.Args, func(w *syntax.Word) bool { return w == child })
		if i < 1 {
			return false
		}
		flag := node.Args[i-1].Lit()
		takesScript := len(flag) > 1 && flag[0] == '-' && flag[1] != '-' && strings.ContainsAny(flag[len(flag)-1:], "ce")
		isShell := i > 1 && strings.HasSuffix(path.Base(node.Args[i-2].Lit()), "sh")
		hasWords := strings.ContainsAny(source[child.Pos().Offset():child.End().Offset()], " \t\n(;")
		return takesScript && (isShell || hasWords) || node.Args[0].Lit() == "eval"
	}
	return false
}

// Strict makes a script of several lines stop at the first that fails, as in a
// CI file. A line feed in a quoted value does not start a line.
func Strict(script string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return script // the shell will say why
	}
	for node := range syntax.Preorder(file) {
		if _, ok := node.(*syntax.Stmt); ok && strings.HasSuffix(strings.TrimRight(script[:node.Pos().Offset()], " \t"), "\n") {
			return "set -e; " + script
		}
	}
	return script
}
