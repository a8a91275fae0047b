package highlight

import (
	"strings"
	"sync"

	"pcop/internal/style"
)

// A syntax is the little that is needed to colour a family of languages.
type syntax struct {
	names     []string
	keywords  map[string]bool
	spans     []span // the first that opens wins
	afterName string // what follows a function's name or a key
	anyCase   bool
	diff      bool
}

// A span is a kind of comment or string. With no close, it runs to the end of the line.
type span struct {
	open, close        string
	style              style.Style
	escapes, multiline bool
	longest            int // if set, the most bytes before close
}

func comment(open, end string) span {
	return span{open: open, close: end, style: style.Dim, multiline: true}
}

func quote(mark string) span {
	return span{open: mark, close: mark, style: style.Green, escapes: true, multiline: mark == "`" || len(mark) == 3}
}

func language(names, afterName, keywords string, spans ...span) *syntax {
	s := &syntax{names: strings.Fields(names), afterName: afterName, keywords: map[string]bool{}, spans: spans}
	for word := range strings.FieldsSeq(keywords) {
		s.keywords[word] = true
	}
	return s
}

var syntaxes = sync.OnceValue(func() []*syntax {
	var (
		slashes, stars, hash = comment("//", ""), comment("/*", "*/"), comment("#", "")
		double, single       = quote(`"`), quote("'")
		raw                  = span{open: "`", close: "`", style: style.Green, multiline: true}
		char                 = span{open: "'", close: "'", style: style.Green, escapes: true, longest: 4}
	)
	const flow = "if else for while do switch case default break continue return true false "
	const classes = flow + "class new this super try catch finally throw import static public private protected extends implements " +
		"interface enum const void null abstract "
	sql := language("sql psql mysql sqlite", "(", "select from where and or not in is null as on join left right inner outer group order by "+
		"having limit offset insert into values update set delete create alter drop table index view primary key references unique "+
		"with union all distinct case when then else end begin commit rollback exists default like between desc asc",
		comment("--", ""), stars, single)
	sql.anyCase = true
	return []*syntax{
		language("go golang", "(", "if else for switch case default break continue return true false nil func var const type struct "+
			"interface map chan range go defer select package import fallthrough goto iota", slashes, stars, double, single, raw),
		language("js jsx mjs cjs javascript ts tsx typescript", "(", classes+"function let var async await yield export from of in "+
			"typeof instanceof undefined delete type as readonly declare namespace", slashes, stars, double, single, quote("`")),
		language("py python python3", "(", "if elif else for while break continue return True False None def class import from as with try "+
			"except finally raise lambda yield async await pass in is not and or global nonlocal assert del match case",
			hash, quote(`"""`), quote("'''"), double, single),
		language("rs rust", "(", "if else for while loop match break continue return true false fn let mut const static struct enum trait "+
			"impl pub use mod crate self Self super as in ref move async await dyn where unsafe type", slashes, stars, double, char),
		language("c h cc cpp c++ cxx hpp objc proto", "(", classes+"struct union typedef sizeof extern inline unsigned signed int long short "+
			"char float double bool auto namespace using template typename virtual delete nullptr NULL include define goto message",
			slashes, stars, double, single),
		language("java kt kotlin cs csharp c# swift scala dart php groovy", "(", classes+"package final throws var val let fun func function "+
			"def override when in is as nil struct namespace using async await int long double boolean bool foreach guard",
			slashes, stars, quote(`"""`), double, single),
		language("rb ruby ex exs elixir", "(", "if elsif else unless for while until do end case when break next return true false nil def "+
			"defp defmodule fn class module begin rescue ensure yield self require then and or not", hash, double, single),
		language("sh bash zsh shell console make makefile dockerfile", "(", "if then elif else fi for while until do done case esac in function "+
			"return export local set exit FROM RUN COPY CMD ENV WORKDIR ENTRYPOINT ARG", hash, double,
			span{open: "'", close: "'", style: style.Green}),
		language("lua", "(", "if then elseif else for while repeat until do end break return true false nil function local in and or not",
			comment("--[[", "]]"), comment("--", ""), double, single),
		language("json jsonc jsonl json5", ":", "true false null", slashes, double),
		language("yaml yml", ":", "true false null", hash, double, single),
		language("toml ini tf hcl terraform", " =", "true false null", hash, double, single),
		language("css scss less", ":", "", stars, double, single),
		language("html xml svg vue", "=", "", comment("<!--", "-->"), double),
		sql,
		{names: []string{"diff", "patch"}, diff: true},
	}
})
