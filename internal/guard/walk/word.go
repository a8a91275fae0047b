package walk

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// streamPrefix starts the file name that stands for a process substitution.
const streamPrefix = "/dev/fd/stream"

// fields expands words into arguments.
func (f frame) fields(words []*syntax.Word) []string {
	args := make([]string, 0, len(words))
	for _, word := range words {
		if lit := word.Lit(); lit != "" && !strings.ContainsAny(lit, `~{\`) {
			f.spend(len(lit))
			args = append(args, lit)
			continue
		}
		cfg, ok := f.expander(word)
		if !ok || braces(word) > maxBraces {
			args = append(args, f.opaque(word))
			continue
		}
		for field, err := range expand.FieldsSeq(cfg, word) {
			if err != nil || !f.spend(len(field)+fieldCost) {
				args = append(args, f.opaque(word))
				break
			}
			args = append(args, field)
		}
	}
	return args
}

// maxBraces bounds a word's braces, which take quadratic time to split.
const maxBraces = 64

func braces(word *syntax.Word) (n int) {
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			n += strings.Count(lit.Value, "{")
		}
	}
	return n
}

// literal expands a word that is not split, such as an assignment's value.
func (f frame) literal(word *syntax.Word) string {
	return f.expand(word, func(cfg *expand.Config, word *syntax.Word) (string, error) {
		return expand.Literal(cfg, unescaped(word))
	})
}

// unescaped turns backslash escapes into quotes, because [expand.Literal] would keep the backslashes.
func unescaped(word *syntax.Word) *syntax.Word {
	var parts []syntax.WordPart
	for _, part := range word.Parts {
		lit, ok := part.(*syntax.Lit)
		if !ok || !strings.Contains(lit.Value, `\`) {
			parts = append(parts, part)
			continue
		}
		for rest := lit.Value; rest != ""; {
			var plain string
			plain, rest, _ = strings.Cut(rest, `\`)
			n := min(1, len(rest))
			parts = append(parts, &syntax.Lit{Value: plain}, &syntax.SglQuoted{Value: rest[:n]})
			rest = rest[n:]
		}
	}
	return &syntax.Word{Parts: parts}
}

func (f frame) expand(word *syntax.Word, how func(*expand.Config, *syntax.Word) (string, error)) string {
	if word == nil {
		return ""
	}
	if cfg, ok := f.expander(word); ok {
		if s, err := how(cfg, word); err == nil && f.spend(len(s)) {
			return s
		}
	}
	return f.opaque(word)
}

// opaque runs the substitutions in a node whose value cannot be worked out.
func (f frame) opaque(node syntax.Node) string {
	for _, stmts := range substitutions(node) {
		f.subshell().stmts(stmts)
	}
	return Unknown
}

// substitutions returns the bodies of the outermost substitutions in node.
func substitutions(node syntax.Node) (bodies [][]*syntax.Stmt) {
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.CmdSubst:
			bodies = append(bodies, n.Stmts)
		case *syntax.ProcSubst:
			bodies = append(bodies, n.Stmts)
		default:
			return true
		}
		return false
	})
	return bodies
}

// expander returns the means to expand word, unless the result could be huge.
func (f frame) expander(word *syntax.Word) (*expand.Config, bool) {
	const maxReplacement = 64
	env := environ{frame: f, defaulted: map[string]bool{}}
	ok := f.spend(len(f.sourceOf(word)))
	syntax.Walk(word, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			return false
		case *syntax.ParamExp:
			if n.Repl != nil && n.Repl.With != nil {
				with := n.Repl.With.Lit()
				ok = ok && len(with) <= maxReplacement && (with != "" || len(n.Repl.With.Parts) == 0)
			}
			if n.Exp != nil && n.Exp.Word != nil && n.Param != nil && slices.Contains([]syntax.ParExpOperator{
				syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull,
			}, n.Exp.Op) {
				env.defaulted[n.Param.Value] = true
			}
		}
		return true
	})
	return &expand.Config{
		Env: env,
		CmdSubst: func(out io.Writer, c *syntax.CmdSubst) error {
			_, err := io.WriteString(out, f.capturing().stmts(c.Stmts))
			return err
		},
		ProcSubst: func(p *syntax.ProcSubst) (string, error) {
			out := f.capturing().stmts(p.Stmts)
			f.streams = append(f.streams, out)
			return streamPrefix + strconv.Itoa(len(f.streams)-1), nil
		},
	}, ok
}

// stream returns the output of the process substitution that name stands for.
func (w *walker) stream(name string) (string, bool) {
	_, number, found := strings.Cut(name, streamPrefix)
	i, err := strconv.Atoi(number)
	if !found || err != nil || i < 0 || i >= len(w.streams) {
		return "", false
	}
	return w.streams[i], true
}

// environ shows a frame's variables to package expand. One that is not known
// reads as a marker, never as empty, unless the word gives it a default.
type environ struct {
	frame
	defaulted map[string]bool
}

func (e environ) Get(name string) expand.Variable {
	v, known := e.lookup(name)
	size := len(v.Str)
	for _, item := range v.List {
		size += len(item) + fieldCost
	}
	switch {
	case !e.spend(size):
		return scalar(Unknown)
	case known || e.defaulted[name]:
		return v
	case name == "@" || name == "*":
		return array([]string{Inherited})
	}
	return scalar(Inherited)
}

func (e environ) Set(name string, v expand.Variable) error {
	e.scope.set(name, v)
	return nil
}

func (environ) Each(func(string, expand.Variable) bool) {}

// assigned returns the value that an assignment gives its variable.
func (f frame) assigned(a *syntax.Assign) expand.Variable {
	old, _ := f.lookup(a.Name.Value)
	var v expand.Variable
	switch {
	case a.Naked:
		if v = old; !old.IsSet() {
			v = scalar(Inherited)
		}
	case a.Array != nil:
		var list []string
		if a.Append {
			list = slices.Clone(old.List)
		}
		for _, elem := range a.Array.Elems {
			if elem.Value != nil {
				list = append(list, f.fields([]*syntax.Word{elem.Value})...)
			}
		}
		v = array(list)
	case a.Index != nil:
		v = array(append(slices.Clone(old.List), f.literal(a.Value)))
	case a.Append:
		v = scalar(old.String() + f.literal(a.Value))
	default:
		v = scalar(f.literal(a.Value))
	}
	f.spend(len(v.Str) + len(v.List))
	v.Exported = old.Exported
	return v
}

func (f frame) declare(d *syntax.DeclClause) string {
	export := d.Variant.Value == "export"
	named := false
	for _, a := range d.Args {
		if a.Name == nil {
			word := f.literal(a.Value)
			export = export || word == "-x"
			named = named || !strings.HasPrefix(word, "-")
			continue
		}
		named = true
		v := f.assigned(a)
		v.Exported = v.Exported || export
		f.scope.set(a.Name.Value, v)
	}
	if !named {
		return f.run([]string{"env"}) // with no names, these builtins print every variable
	}
	return ""
}
