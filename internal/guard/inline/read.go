package inline

import (
	"path"
	"strconv"
	"strings"

	"pcop/internal/guard/argv"
)

// A value is what an expression may come to.
type value struct {
	text   string
	items  []value // of a list or an object
	isList bool
	key    string // under which it was passed, as in data=x or {body: x}
	name   string // the dotted name that it was reached by, such as "os.path"
}

func unknown(name string) value { return value{text: Unknown, name: name} }

// texts returns a list's items, or the value alone.
func (v value) texts() []string {
	if !v.isList {
		return []string{v.text}
	}
	var all []string
	for _, item := range v.items {
		all = append(all, item.texts()...)
	}
	return all
}

// size returns how many values v is made of, and the length of their texts.
func (v value) size() (count, length int) {
	count, length = 1, len(v.text)
	for _, item := range v.items {
		c, l := item.size()
		count, length = count+c, length+l
	}
	return count, length
}

// use pays for going through a list, and reports whether there is time to.
func (r *reader) use(v value) bool {
	count, _ := v.size()
	return r.sh.Spend(count * itemCost)
}

const itemCost = 64

// combine joins two values, item by item if either may be one of several.
func (r *reader) combine(a, b value, join func(a, b string) string) value {
	countA, lengthA := a.size()
	countB, lengthB := b.size()
	if !r.sh.Spend(lengthA*countB + lengthB*countA + countA*countB*itemCost) {
		return unknown("")
	}
	if !a.isList && !b.isList {
		return value{text: join(a.text, b.text)}
	}
	all := value{isList: true}
	for _, x := range a.texts() {
		for _, y := range b.texts() {
			all.items = append(all.items, value{text: join(x, y)})
		}
	}
	return all
}

func concat(a, b string) string { return a + b }

func joinPath(a, b string) string {
	if a == "" || strings.HasPrefix(b, "/") {
		return b
	}
	return a + "/" + b
}

// A reader evaluates tokens.
type reader struct {
	Program
	sh        Shell
	tokens    []token
	vars      map[string]value
	depth     int
	live      bool // effects reach the shell
	filtered  bool // the script has a condition, so a loop may skip some items
	scratchDB bool // its database is in memory
}

func (r *reader) peek(i int) token {
	if i < len(r.tokens) {
		return r.tokens[i]
	}
	return token{}
}

func (r *reader) next() token {
	t := r.peek(0)
	r.tokens = r.tokens[min(1, len(r.tokens)):]
	return t
}

// at reports whether token i is one of the listed marks.
func (r *reader) at(i int, marks string) bool {
	t := r.peek(i)
	return t.kind == punctuation && argv.In(t.text, marks)
}

// sequence reads statements, arguments or items, up to a closing bracket.
func (r *reader) sequence() (values []value) {
	const maxDepth = 200
	if r.depth++; r.depth > maxDepth {
		r.tokens = nil
	}
	defer func() { r.depth-- }()
	for len(r.tokens) > 0 {
		t := r.peek(0)
		switch {
		case r.at(0, ") ] }"):
			r.next()
			return values
		case t.kind == punctuation && !r.at(0, "( [ {"):
			r.next()
		case t.kind == name && t.text == "for":
			r.loop()
		case t.kind == name && r.at(1, "="), t.kind != punctuation && r.at(1, ":") && r.depth > 1:
			r.tokens = r.tokens[2:]
			v := r.expression()
			r.vars[t.text], v.key = v, t.text
			values = append(values, v)
		default:
			v := r.expression()
			if r.peek(0) == (token{name, "as"}) {
				r.vars[r.peek(1).text] = v
				r.tokens = r.tokens[min(2, len(r.tokens)):]
			}
			values = append(values, v)
		}
	}
	return values
}

// loop binds the names in "for a, b in x" or "for (const a of x)".
func (r *reader) loop() {
	r.next()
	bracketed := r.at(0, "(")
	if bracketed {
		r.next()
	}
	var names []string
	for r.peek(0).kind == name || r.at(0, ",") {
		word := r.next().text
		if word == "in" || word == "of" {
			v := r.expression()
			for _, n := range names {
				r.vars[n] = v
			}
			break
		}
		names = append(names, word)
	}
	if bracketed {
		r.sequence()
	}
}

func (r *reader) expression() value {
	v := r.operand()
	for r.at(0, "+ / %") {
		switch r.next().text {
		case "+":
			v = r.combine(v, r.operand(), concat)
		case "/":
			v = r.combine(v, r.operand(), joinPath)
		default:
			v = r.combine(v, r.operand(), func(a, b string) string { return strings.Replace(a, "%s", b, 1) })
		}
	}
	return v
}

func (r *reader) operand() value {
	if r.peek(0).kind == punctuation && !r.at(0, "( [ {") {
		return unknown("")
	}
	v := r.primary()
	receiver := value{}
	for r.use(v) {
		switch {
		case r.at(0, ".") && r.peek(1).kind == name:
			r.next()
			receiver, v = v, r.member(v, r.next().text)
		case r.at(0, "("):
			r.next()
			if argv.In(lastName(v.name), "forEach map") { // bind the callback's parameter
				r.vars[r.peek(0).text], r.vars[r.peek(1).text] = receiver, receiver
			}
			v = r.call(v.name, receiver, r.sequence())
		case r.at(0, "[") && v.name != "" && !argv.In(v.name, keywords), r.at(0, "{") && v.name == "$ENV":
			r.next()
			v = r.index(v, r.sequence())
		case r.language.ticksRun && v.name != "" && r.peek(0).isString():
			v = r.call(v.name, receiver, r.bareArguments())
		default:
			if isEnvironment(v.name) {
				v.text = r.run("env")
			}
			return v
		}
	}
	r.tokens = nil
	return v
}

const keywords = "in of return await yield else and or not"

// bareArguments reads the arguments of a call with no brackets.
func (r *reader) bareArguments() []value {
	args := []value{r.primary()}
	for r.at(0, ",") && r.peek(1).kind == text {
		r.next()
		args = append(args, r.primary())
	}
	return args
}

func (r *reader) primary() value {
	t := r.next()
	for t.kind == name && argv.In(t.text, "await new") && r.peek(0).kind == name {
		t = r.next()
	}
	switch t.kind {
	case name:
		v, ok := r.vars[t.text]
		if !ok {
			v = unknown("")
		}
		if t.text == "__dirname" {
			v.text = "."
		}
		v.name, v.key = t.text, ""
		return v
	case template:
		return r.template(t.text)
	case ticks:
		return value{text: r.run("sh", "-c", t.text)}
	case punctuation:
		items := r.sequence()
		if t.text == "(" && len(items) == 1 {
			return items[0]
		}
		return value{items: items, isList: true}
	default:
		return value{text: t.text}
	}
}

func (r *reader) template(s string) value {
	rest := r.tokens
	defer func() { r.tokens = rest }()
	v := value{}
	for {
		before, after, opened := strings.Cut(s, "{")
		code, tail, closed := strings.Cut(after, "}")
		if !opened || !closed {
			return r.combine(v, value{text: s}, concat)
		}
		r.tokens = lex(code, r.language)
		v = r.combine(r.combine(v, value{text: before}, concat), r.expression(), concat)
		s = tail
	}
}

func lastName(dotted string) string { return dotted[strings.LastIndexByte(dotted, '.')+1:] }

func isEnvironment(dotted string) bool {
	return argv.In(dotted, "os.environ environ process.env Bun.env Deno.env ENV $ENV $_ENV")
}

func (r *reader) member(of value, field string) value {
	const maxName = 64
	v := unknown(of.name[max(len(of.name)-maxName, 0):] + "." + field)
	switch {
	case isEnvironment(of.name) && field == strings.ToUpper(field):
		v.text = r.sh.Getenv(field)
	case field == "parent":
		v.text = path.Join(of.text, "..")
	case v.name == "Dir.home":
		v.text = r.sh.Getenv("HOME")
	case v.name == "Dir.pwd":
		v.text = "."
	case argv.In(field, "name path"):
		v.text = of.text
	}
	return v
}

func (r *reader) index(of value, keys []value) value {
	if len(keys) != 1 {
		return unknown(of.name)
	}
	if isEnvironment(of.name) {
		if keys[0].name != "" {
			keys[0].text = keys[0].name
		}
		return value{text: r.sh.Getenv(keys[0].text)}
	}
	if i, err := strconv.Atoi(keys[0].name); err == nil && lastName(of.name) == "argv" && i > 0 && i <= len(r.args) {
		return value{text: r.args[i-1]}
	}
	return unknown(of.name)
}
