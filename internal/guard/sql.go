package guard

import (
	"slices"
	"strings"
	"unicode"

	"pcop/internal/guard/argv"
)

// A statement is SQL as lower-case words and marks, with no comments. Each
// string is reduced to "'", so that nothing in it is taken for a keyword.
type statement []string

func (s statement) word(i int) string { return argv.Args{Operands: s}.Operand(i) }

// lastingStatements returns the statements of a script, less those that are
// rolled back or that only act on a table that the script made.
func lastingStatements(sql string, backslashes bool) (lasting []statement) {
	made := map[string]bool{}
	begun := -1
	for _, s := range splitSQL(sql, backslashes) {
		switch first := s[0]; {
		case argv.In(first, "begin start") && len(s) <= 2:
			begun = len(lasting)
		case first == "commit":
			begun = -1
		case first == "rollback" && len(s) == 1 && begun >= 0:
			lasting = append(lasting[:begun], slices.DeleteFunc(slices.Clone(lasting[begun:]), func(s statement) bool {
				return !backslashes || s[0] != "drop" && s[0] != "truncate" // MySQL commits these at once
			})...)
			begun = -1
		case first == "create" && argv.In(s.word(1), "temp temporary"):
			made[s.word(3)] = true
		case !made[argv.Last(s)] || len(s) > 5:
			lasting = append(lasting, s)
		}
	}
	return lasting
}

func splitSQL(sql string, backslashes bool) (statements []statement) {
	var s statement
	end := func() {
		if len(s) > 0 {
			statements = append(statements, s)
		}
		s = nil
	}
	for sql != "" {
		token, rest := nextSQLToken(sql, backslashes, len(s) == 0)
		switch {
		case token == ";", token == "go", token == "$$" && (len(s) == 0 || s[0] == "do"):
			end()
		case token == "$$": // a string, or the body of a function that is only being defined
			_, rest, _ = strings.Cut(rest, "$$")
		case len(s) > 0 && s[0] == "begin" && argv.In(token, "drop delete update truncate"):
			s = statement{token}
		case token != "":
			s = append(s, token)
		}
		sql = rest
	}
	end()
	return statements
}

// nextSQLToken returns "" for space, comments and a client's own commands.
func nextSQLToken(sql string, backslashes, atStart bool) (token, rest string) {
	inWord := func(r rune) bool {
		return r == '_' || r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r)
	}
	switch c := sql[0]; {
	case strings.HasPrefix(sql, "--"), c == '#' && backslashes, atStart && (c == '.' || c == '\\'):
		_, rest, _ = strings.Cut(sql, "\n")
		return "", rest
	case strings.HasPrefix(sql, "/*"):
		_, rest, _ = strings.Cut(sql, "*/")
		return "", rest
	case strings.HasPrefix(sql, "$$"):
		return "$$", sql[2:]
	case c == '\'' || c == '"' || c == '`':
		i := 1
		for ; i < len(sql) && sql[i] != c; i++ {
			if backslashes && sql[i] == '\\' {
				i++
			}
		}
		return "'", sql[min(i+1, len(sql)):]
	case c <= ' ':
		return "", sql[1:]
	}
	rest = strings.TrimLeftFunc(sql, inWord)
	if rest == sql {
		rest = sql[1:]
	}
	return strings.ToLower(sql[:len(sql)-len(rest)]), rest
}

func dropsData(s statement) bool {
	return s[0] == "drop" && len(s) > 2 && argv.In(s[1], "table tables schema database keyspace owned measurement")
}

func changesAllRows(s statement) bool {
	if s[0] == "truncate" && len(s) > 1 {
		return true
	}
	if !argv.In(s[0], "delete update with") && (s[0] != "explain" || !slices.Contains(s, "analyze")) {
		return false
	}
	// open holds, for each level of brackets, whether a DELETE or UPDATE there still lacks a condition.
	open := []bool{false}
	for i, word := range s {
		top := len(open) - 1
		switch {
		case word == "(":
			open = append(open, false)
		case word == ")" && top > 0:
			if open[top] {
				return true
			}
			open = open[:top]
		case word == "delete" && i+1 < len(s), word == "update" && i+3 < len(s) && (i == 0 || !argv.In(s[i-1], "for do key")):
			open[top] = true
		case word == "where" && !alwaysTrue(s[i+1:]):
			open[top] = false
		}
	}
	return open[0]
}

func alwaysTrue(condition statement) bool {
	return len(condition) <= 3 && argv.In(strings.Join(condition, ""), "1=1 1 true 0=0")
}
