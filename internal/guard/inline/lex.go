package inline

import (
	"strings"

	"pcop/internal/guard/argv"
)

type tokenKind int

const (
	punctuation tokenKind = iota
	name
	text     // a string
	template // a string with {expressions} in it
	ticks    // a command in backticks
)

type token struct {
	kind tokenKind
	text string
}

func (t token) isString() bool { return t.kind == text || t.kind == template }

func isNameByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func lex(code string, l language) (tokens []token) {
	for code != "" {
		n := 1
		switch c := code[0]; {
		case c == ' ' || c == '\t' || c == '\r' || c == '\\':
		case c == '#' && !l.slashes, l.slashes && strings.HasPrefix(code, "//"):
			line, _, _ := strings.Cut(code, "\n")
			n = len(line)
		case l.slashes && strings.HasPrefix(code, "/*"):
			_, rest, _ := strings.Cut(code, "*/")
			n = len(code) - len(rest)
		case c == '"' || c == '\'' || c == '`':
			var t token
			t, n = lexString(code, l)
			if last := len(tokens) - 1; last >= 0 && isStringPrefix(tokens[last]) {
				if strings.Contains(tokens[last].text, "f") {
					t.kind = template
				}
				tokens = tokens[:last]
			}
			tokens = append(tokens, t)
		case isNameByte(c):
			for n < len(code) && isNameByte(code[n]) {
				n++
			}
			tokens = append(tokens, token{name, code[:n]})
		case strings.HasPrefix(code, "::"), strings.HasPrefix(code, "->"), strings.HasPrefix(code, "?."):
			n = 2
			tokens = append(tokens, token{punctuation, "."})
		case strings.HasPrefix(code, "=="), strings.HasPrefix(code, "=>"):
			n = 2
			fallthrough
		default:
			tokens = append(tokens, token{punctuation, code[:n]})
		}
		code = code[n:]
	}
	return joinStrings(joinLines(tokens))
}

// joinLines drops the line breaks that fall inside an expression: beside an
// operator, or between two strings.
func joinLines(tokens []token) []token {
	joined := tokens[:0]
	isOperator := func(t token) bool { return t.kind == punctuation && argv.In(t.text, "+ / % . =") }
	for i, t := range tokens {
		if t == (token{punctuation, "\n"}) && len(joined) > 0 && i+1 < len(tokens) {
			before, after := joined[len(joined)-1], tokens[i+1]
			if after == t || isOperator(before) || isOperator(after) || before.isString() && after.isString() {
				continue
			}
		}
		joined = append(joined, t)
	}
	return joined
}

// joinStrings makes one of strings that stand side by side or have "+" between them.
func joinStrings(tokens []token) []token {
	joined := tokens[:0]
	isString := func(i int) bool { return i < len(tokens) && tokens[i].isString() }
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		if isString(i) {
			parts := []string{t.text}
			for isString(i+1) || isString(i+2) && tokens[i+1] == (token{punctuation, "+"}) {
				if i++; isString(i) {
					parts, t.kind = append(parts, tokens[i].text), max(t.kind, tokens[i].kind)
				}
			}
			t.text = strings.Join(parts, "")
		}
		joined = append(joined, t)
	}
	return joined
}

func isStringPrefix(t token) bool {
	return t.kind == name && len(t.text) <= 2 && strings.Trim(t.text, "rbf") == ""
}

// lexString returns the string that code starts with, and its length in code.
func lexString(code string, l language) (token, int) {
	quote := code[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(code, triple) {
		quote = triple
	}
	var body strings.Builder
	i := len(quote)
	for ; i < len(code) && !strings.HasPrefix(code[i:], quote); i++ {
		c := code[i]
		if c == '\\' && i+1 < len(code) {
			i++
			if c = code[i]; c == 'n' {
				c = '\n'
			}
		}
		body.WriteByte(c)
	}
	t := token{text, body.String()}
	switch {
	case quote == "`" && l.ticksRun:
		t.kind = ticks
	case quote == "`":
		t = token{template, strings.ReplaceAll(t.text, "${", "{")}
	case quote == `"` && l.sigils && strings.Contains(t.text, "$ENV{"):
		t = token{template, strings.ReplaceAll(t.text, "$ENV{", "{ENV.")}
	case quote == `"` && l.ticksRun && strings.Contains(t.text, "#{"):
		t = token{template, strings.ReplaceAll(t.text, "#{", "{")}
	}
	return t, min(i+len(quote), len(code))
}
