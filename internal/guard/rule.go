package guard

import (
	"path"
	"slices"
	"strings"
	"sync"

	"pcop/internal/guard/argv"
)

// A rule is one row of the policy. It judges commands, or else the paths that
// commands and file tools touch.
type rule struct {
	id      string // kind.name
	level   Level
	why     string // completes a sentence that starts with the offending part
	instead string // a test checks that each `command` in it is allowed

	commands []string           // patterns, of which one must match; see [matches]
	unless   string             // flags that make the command harmless
	when     func(c *call) bool // a further condition

	touches func(t *target) bool
}

// builtinRules returns every rule. Of two that are equally strict, the first is reported.
var builtinRules = sync.OnceValue(func() []rule {
	return slices.Concat(filesystemRules, gitRules, protectedRules, secretRules, databaseRules, systemRules, infraRules)
})

// matches reports whether a command's arguments fit the rest of a pattern.
//
// A pattern is a program, then its operands in order and its flags in any
// order. Each word is one or more globs with "|" between them. Operands match
// in either case, and "..." skips any number of them. An operand that follows
// a flag may be its value and is skipped too, so "kubectl delete ns" matches
// "kubectl --context prod delete ns shop" with no list of kubectl's flags.
func matches(pattern string, args []string) bool {
	i := 0
	skipping := false
	for word := range strings.FieldsSeq(pattern) {
		switch {
		case word == "...":
			skipping = true
		case argv.IsFlag(word):
			if !slices.ContainsFunc(args, func(arg string) bool { return matchesFlag(word, arg) }) {
				return false
			}
		default:
			word = strings.ToLower(word)
			for ; i < len(args) && (argv.IsFlag(args[i]) || !matchesWord(word, strings.ToLower(args[i]))); i++ {
				mayBeValue := i > 0 && argv.IsFlag(args[i-1]) && !strings.Contains(args[i-1], "=")
				if !skipping && !mayBeValue && !argv.IsFlag(args[i]) {
					return false
				}
			}
			if i == len(args) {
				return false
			}
			i, skipping = i+1, false
		}
	}
	return true
}

// matchesWord reports whether s fits one of the globs in "a|b*", where "*" also matches a slash.
func matchesWord(globs, s string) bool {
	for glob := range strings.SplitSeq(globs, "|") {
		if glob == s || isGlob(glob) && matchesGlob(glob, s) {
			return true
		}
	}
	return false
}

func matchesGlob(glob, s string) bool {
	if prefix, suffix, _ := strings.Cut(glob, "*"); !isGlob(prefix) && !isGlob(suffix) { // the usual kind, and far quicker
		return strings.HasPrefix(s, prefix) && strings.HasSuffix(s[len(prefix):], suffix)
	}
	ok, _ := path.Match(strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(s, "/", "\x00"))
	return ok
}

// matchesFlag reports whether arg turns on one of the flags in "-f|--force".
func matchesFlag(flags, arg string) bool {
	name, value, _ := strings.Cut(arg, "=")
	if !argv.IsFlag(arg) || argv.In(value, "false none") {
		return false
	}
	for flag := range strings.SplitSeq(flags, "|") {
		const longestCluster = 5 // a longer word is a flag with one dash, such as -auto-approve
		inCluster := len(flag) == 2 && arg[1] != '-' && len(name) <= longestCluster && strings.Contains(name[1:], flag[1:])
		if inCluster || matchesWord(flag, name) || matchesWord(flag, arg) {
			return true
		}
	}
	return false
}

// rehearsal lists the flags with which, by common custom, a program changes nothing.
const rehearsal = "--help|-help|--dry-run|--dryrun|--generate-cli-skeleton|--preview-only|--what-if"

func (r *rule) applies(c *call, pattern string) bool {
	harmless := func(arg string) bool {
		return matchesFlag(rehearsal, arg) || r.unless != "" && matchesFlag(r.unless, arg)
	}
	return matches(pattern, c.Args) && !slices.ContainsFunc(c.Args, harmless) && !asksForHelp(c) && (r.when == nil || r.when(c))
}

func asksForHelp(c *call) bool {
	last := argv.Last(c.Args)
	return len(c.Args) == 1 && argv.In(last, "--version -V") || last == "help" && c.Name == "aws" || last == "-h" && !argv.In(c.Name, "shutdown halt")
}

func userRules(id string, level Level, rules []UserRule) (all []rule) {
	for _, r := range rules {
		whose, _, _ := strings.Cut(id, ".")
		why := "is ruled out by the " + whose + "'s config"
		if level == Confirm {
			why = "is questioned by the " + whose + "'s config"
		}
		if r.Reason != "" {
			why += ": " + strings.TrimSuffix(r.Reason, ".")
		}
		instead := strings.TrimSuffix(r.Instead, ".")
		if instead == "" {
			instead = askTheUser
		}
		program, rest, _ := strings.Cut(strings.Join(strings.Fields(r.Command), " "), " ")
		pattern := path.Base(program) + " " + rest
		all = append(all, rule{id: id, level: level, why: why, instead: instead, commands: []string{pattern}})
	}
	return all
}

const askTheUser = "ask the user to run it themselves"
