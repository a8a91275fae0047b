package walk

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Each method here runs a piece of syntax and returns what it prints.

func (f frame) subshell() frame {
	f.scope = f.scope.child()
	return f
}

func (f frame) capturing() frame {
	f.captured = true
	return f.subshell()
}

func (f frame) checking() frame {
	f.checked = true
	return f
}

func (f frame) stmts(stmts []*syntax.Stmt) string {
	var out strings.Builder
	for _, s := range stmts {
		if text := f.stmt(s); f.spend(len(text)) {
			out.WriteString(text)
		}
		f.carryOn()
	}
	return out.String()
}

func (f frame) stmt(s *syntax.Stmt) string {
	if s == nil || !f.descend() {
		return ""
	}
	if s.Background {
		f.forked = true
		f = f.subshell()
	}
	switch s.Cmd.(type) {
	case nil, *syntax.CallExpr, *syntax.DeclClause:
	default:
		if len(s.Redirs) == 0 {
			return f.command(s.Cmd)
		}
	}
	f.source = f.sourceOf(s)
	return f.eachChoice(func(f frame) string { return f.redirected(s) })
}

func (f frame) sourceOf(n syntax.Node) string {
	end := min(int(n.End().Offset()), len(f.text))
	return strings.TrimRight(f.text[min(int(n.Pos().Offset()), end):end], "; \n")
}

func (f frame) redirected(s *syntax.Stmt) string {
	var files []string
	diverted := false
	for _, r := range s.Redirs {
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			f.stdin = f.heredoc(r)
		case syntax.WordHdoc:
			f.stdin = f.literal(r.Word) + "\n"
		case syntax.RdrIn:
			f.stdin = f.read(f.literal(r.Word))
		case syntax.DplIn:
			f.opaque(r.Word)
		default:
			for _, file := range f.fields([]*syntax.Word{r.Word}) {
				if _, err := strconv.Atoi(file); r.Op != syntax.DplOut || err != nil && file != "-" {
					files = append(files, file)
					diverted = diverted || r.N == nil || r.N.Value == "1"
				}
			}
		}
	}
	writer := f
	writer.scope = &scope{parent: f.scope}
	writer.scope.set("PWD", exported(f.dir())) // files are opened before the command can change folder
	out := f.stdin                             // as in $(<file)
	if s.Cmd != nil {
		out = f.command(s.Cmd)
	}
	for _, file := range files {
		writer.observe(WriteFile, []string{file}, out)
	}
	if diverted {
		return ""
	}
	return out
}

func (f frame) heredoc(r *syntax.Redirect) string {
	if delimiter := r.Word.Lit(); r.Hdoc != nil && (delimiter == "" || strings.Contains(delimiter, `\`)) {
		return r.Hdoc.Lit() // a quoted delimiter turns expansion off
	}
	return f.expand(r.Hdoc, expand.Document)
}

// read returns the content of a file.
func (f frame) read(file string) string {
	if out, ok := f.stream(file); ok {
		return out
	}
	if file == "/dev/null" {
		return ""
	}
	return Unknown + f.observe(ReadFile, []string{file}, "")
}

func (f frame) command(cmd syntax.Command) string {
	switch c := cmd.(type) {
	case *syntax.CallExpr:
		return f.call(c)
	case *syntax.DeclClause:
		return f.declare(c)
	case *syntax.BinaryCmd:
		if isPipe(c.Op) {
			return f.pipeline(c)
		}
		return f.list(c)
	case *syntax.Block:
		return f.stmts(c.Stmts)
	case *syntax.Subshell:
		return f.subshell().trapping(func(f frame) string { return f.stmts(c.Stmts) })
	case *syntax.IfClause:
		var arms [][]*syntax.Stmt
		var last *syntax.IfClause
		for ; c != nil; last, c = c, c.Else {
			f.checking().stmts(c.Cond)
			arms = append(arms, c.Then)
		}
		if len(last.Cond) > 0 {
			arms = append(arms, nil)
		}
		return f.branch(arms...)
	case *syntax.CaseClause:
		f.opaque(c.Word)
		arms := [][]*syntax.Stmt{nil}
		for _, item := range c.Items {
			arms = append(arms, item.Stmts)
		}
		return f.branch(arms...)
	case *syntax.WhileClause:
		return f.checking().stmts(c.Cond) + f.stmts(c.Do)
	case *syntax.ForClause:
		return f.eachChoice(func(f frame) string { return f.loop(c) })
	case *syntax.FuncDecl:
		if c.Name != nil {
			f.funcs[c.Name.Value] = function{c.Body, f.text}
		}
	case *syntax.TimeClause:
		return f.stmt(c.Stmt)
	case *syntax.CoprocClause:
		return f.subshell().stmt(c.Stmt)
	default: // tests and arithmetic
		f.opaque(cmd)
	}
	return ""
}

// branch runs arms of which the shell would take one.
func (f frame) branch(arms ...[]*syntax.Stmt) string {
	var out strings.Builder
	scopes := make([]*scope, len(arms))
	for i, arm := range arms {
		sub := f.subshell()
		scopes[i] = sub.scope
		out.WriteString(sub.stmts(arm))
	}
	f.scope.merge(scopes)
	return out.String()
}

func isPipe(op syntax.BinCmdOperator) bool { return op == syntax.Pipe || op == syntax.PipeAll }

// chain unfolds a run of operators of one family, which the parser nests to the left.
func chain(c *syntax.BinaryCmd) (links []*syntax.BinaryCmd) {
	for {
		links = append(links, c)
		left, ok := c.X.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(left.Op) != isPipe(c.Op) || len(c.X.Redirs) > 0 {
			slices.Reverse(links)
			return links
		}
		c = left
	}
}

func (f frame) pipeline(c *syntax.BinaryCmd) string {
	links := chain(c)
	f.forked = true
	f.stdin = f.capturing().stmt(links[0].X)
	for _, link := range links[:len(links)-1] {
		f.stdin = f.capturing().stmt(link.Y)
	}
	return f.subshell().stmt(c.Y)
}

// list takes it that commands succeed, so only what follows "||" is a branch.
func (f frame) list(c *syntax.BinaryCmd) string {
	links := chain(c)
	if slices.ContainsFunc(links, func(link *syntax.BinaryCmd) bool { return link.Op == syntax.OrStmt }) {
		f = f.checking()
	}
	var out strings.Builder
	out.WriteString(f.stmt(links[0].X))
	for _, link := range links {
		if link.Op == syntax.AndStmt {
			out.WriteString(f.stmt(link.Y))
		} else {
			out.WriteString(f.branch(nil, []*syntax.Stmt{link.Y}))
		}
	}
	return out.String()
}

func (f frame) loop(c *syntax.ForClause) string {
	iter, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		f.opaque(c.Loop)
		return f.stmts(c.Do)
	}
	items := f.fields(iter.Items)
	if !iter.InPos.IsValid() {
		items = environ{frame: f}.Get("@").List
	}
	if len(items) == 0 {
		items = []string{Unknown}
	}
	const enough = 3 // turns of a loop that only counts
	var out strings.Builder
	for i, item := range items {
		if _, err := strconv.Atoi(item); err != nil || i < enough {
			f.scope.set(iter.Name.Value, scalar(item))
			out.WriteString(f.stmts(c.Do))
		}
	}
	return out.String()
}

func (f frame) call(c *syntax.CallExpr) string {
	args := f.fields(c.Args)
	if len(args) == 0 {
		for _, a := range c.Assigns {
			f.scope.set(a.Name.Value, f.assigned(a))
		}
		return ""
	}
	if f.skipped(c, args) {
		return Unknown
	}
	if len(c.Assigns) > 0 {
		f.scope = &scope{parent: f.scope, function: true}
		for _, a := range c.Assigns {
			v := f.assigned(a)
			v.Exported = true
			f.scope.setLocal(a.Name.Value, v)
		}
	}
	if fn, ok := f.funcs[args[0]]; ok {
		return f.function(args, fn)
	}
	return f.run(args)
}

func (f frame) function(args []string, fn function) string {
	if slices.Contains(f.calls, args[0]) {
		if f.forked && len(args) == 1 {
			f.observer.Doubt(ForkBomb, f.text)
		}
		return Unknown
	}
	f.calls = append(slices.Clip(f.calls), args[0])
	f.text, f.forked = fn.text, false
	f.scope = &scope{parent: f.scope, function: true}
	f.scope.setLocal("@", array(args[1:]))
	for _, name := range locals(fn.body) {
		f.scope.setLocal(name, scalar(""))
	}
	f.spend(len(f.sourceOf(fn.body)))
	return f.stmt(fn.body)
}

// locals returns the variables that a function's body declares as its own.
func locals(body *syntax.Stmt) (names []string) {
	syntax.Walk(body, func(n syntax.Node) bool {
		if d, ok := n.(*syntax.DeclClause); ok && d.Variant.Value == "local" {
			for _, a := range d.Args {
				if a.Name != nil {
					names = append(names, a.Name.Value)
				}
			}
		}
		return true
	})
	return names
}
