package prompt

import (
	"regexp"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"pcop/internal/shell"
)

const quotedText = `\\.|'[^']*'|"(?:\\.|[^"\\])*"`

var (
	shellWord  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:` + quotedText + `|\S)+`) })
	quotedPart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(quotedText) })
)

// shellWords splits s and removes its quotes as a shell would, but expands
// nothing, and takes a quote that is never closed as an ordinary character.
func shellWords(s string) []string {
	words := shellWord().FindAllString(s, -1)
	for i, word := range words {
		words[i] = quotedPart().ReplaceAllStringFunc(word, func(part string) string {
			switch part[0] {
			case '\\':
				return part[1:]
			case '"':
				part = strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(part)
			}
			return part[1 : len(part)-1]
		})
	}
	return words
}

// quoteAt returns what keeps a value plain text at an offset of a script. Where
// quotes do not do that, it reports false unless the value needs none.
func quoteAt(script *syntax.File, offset int, whole string, words []string) (string, bool) {
	const special = "$`\\\n\"';&|<>()[]{}*?#!~"
	var around, unsafe string
	holds := func(node syntax.Node) bool {
		return int(node.Pos().Offset()) <= offset && offset < int(node.End().Offset())
	}
	for node := range syntax.Preorder(script) {
		if r, ok := node.(*syntax.Redirect); ok && r.Hdoc != nil && holds(r.Hdoc) && unsafe == "" {
			unsafe = "$`\\\n" // in a here-document, the rest is text
		}
		if !holds(node) || int(node.Pos().Offset()) == offset { // that is the placeholder itself
			continue
		}
		switch node := node.(type) {
		case *syntax.DblQuoted:
			around = `"`
		case *syntax.SglQuoted:
			if around = "'"; node.Dollar {
				unsafe = special
			}
		case *syntax.CmdSubst:
			if around = ""; node.Backquotes || unsafe != "" {
				unsafe = special
			}
		case *syntax.ParamExp, *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop, *syntax.Comment:
			unsafe = special
		}
	}
	switch {
	case unsafe != "":
		return whole, !strings.ContainsAny(whole, unsafe)
	case around == "":
		return join(words, " ", shell.Quote), true
	}
	return around + shell.Quote(whole) + around, true
}
