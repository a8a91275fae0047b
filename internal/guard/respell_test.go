package guard

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"pcop/internal/guard/argv"
)

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// framings run a whole command line in another way. %[1]s is the line, and %[2]s is the line quoted.
var framings = []string{
	"bash -c %[2]s", "sudo -E sh -ec %[2]s", "env A=1 timeout -k 1 5 nohup /bin/bash -lc %[2]s", "eval %[2]s",
	"line=%[2]s; eval \"$line\"", "echo %[2]s | sh", "bash <<< %[2]s", "xargs -0 -I@@ sh -c %[2]s", "trap %[2]s EXIT",
	"(\n%[1]s\n)", "{\n%[1]s\n} 2>/dev/null", "true && {\n%[1]s\n}", "false || (\n%[1]s\n) &", "if true; then\n%[1]s\nfi",
	"for once in 1; do\n%[1]s\ndone", "while true; do\n%[1]s\nbreak; done", "case x in x)\n%[1]s\n;; esac",
	"# a comment\nset -euo pipefail\n%[1]s\necho done", "cd /usr; cd - >/dev/null\n%[1]s", "pushd / && popd\n%[1]s", "(cd /)\n%[1]s",
}

var prefixes = []string{"sudo", "sudo -u root --", "env", "env -i A=b", "timeout 5", "nice -n 10", "nohup", "command", "time", "A=1", "stdbuf -oL"}

// respellWords rewrites the programs and plain words of a line, each in a way that the shell undoes.
func respellWords(command string, random *rand.Rand) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return command
	}
	syntax.Walk(file, func(n syntax.Node) bool {
		call, ok := n.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 {
			return true
		}
		program := call.Args[0].Lit()
		for _, word := range call.Args {
			if lit := word.Lit(); lit != "" {
				word.Parts = []syntax.WordPart{&syntax.Lit{ValuePos: word.Pos(), ValueEnd: word.End(), Value: respellWord(lit, random)}}
			}
		}
		external := argv.In(program, "rm git find psql mysql curl chmod kubectl aws systemctl cat python3")
		if external && len(call.Assigns) == 0 {
			lit := call.Args[0].Parts[0].(*syntax.Lit)
			lit.Value = prefixes[random.IntN(len(prefixes))] + " " + []string{"", "/usr/bin/"}[random.IntN(2)] + lit.Value
		}
		return true
	})
	var out strings.Builder
	if err := syntax.NewPrinter().Print(&out, file); err != nil {
		return command
	}
	return out.String()
}

func respellWord(word string, random *rand.Rand) string {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	switch {
	case word == "~" || strings.HasPrefix(word, "~/"):
		return pick("~", "$HOME", `"${HOME}"`, testHome, testHome+"/project/..") + word[1:]
	case word == "-rf":
		return pick("-rf", "-fr", "-r -f", "-Rf", "--recursive --force")
	case strings.Trim(word, "abcdefghijklmnopqrstuvwxyz-./") != "" || strings.ContainsAny(word, `*?[{\~=`):
		return word
	}
	cut := random.IntN(len(word))
	return pick(word, `"`+word+`"`, quote(word), word[:cut]+`''`+word[cut:], word[:cut]+`\`+word[cut:], `"$(printf %s `+word+`)"`)
}

func TestRespellingKeepsTheVerdict(t *testing.T) {
	g := New(testOptions(testHome))
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range loadCases(t) {
		if g.Command(c.Command, Caller{}).Rule == "shell.unreadable" || strings.Contains(c.Command, `"unclosed`) {
			continue
		}
		for range 4 {
			command := respellWords(c.Command, random)
			for range random.IntN(3) {
				command = fmt.Sprintf(framings[random.IntN(len(framings))], command, quote(command))
			}
			if v := g.Command(command, Caller{}); v.Level.String() != c.Expect {
				t.Errorf("%q gets %s, but %q gets %s %s", c.Command, c.Expect, command, v.Level, v.Rule)
			}
		}
	}
}
