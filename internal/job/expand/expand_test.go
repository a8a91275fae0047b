package expand

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

var awkward = []string{
	"plain", "", "a b", "it's", `"q"`, "$(touch ran)", "`touch ran`", "'; touch ran; '", `"; touch ran; "`, `back\`, "*", "~", "{v}",
	"line\nbreak", "$HOME", "#", "é 日本",
}

// The real shell says what each word came to.
func TestAValueIsTextWhereverItStands(t *testing.T) {
	templates := map[string]string{
		`{v}`: "@", `a{v}b`: "a@b", `"{v}"`: "@", `'{v}'`: "@", `"x {v} y"`: "x @ y", `'x {v}'"{v}"`: "x @@", `"$(printf %s. {v})"`: "@.",
	}
	for _, value := range awkward {
		var script, want string
		for word, result := range templates {
			script, want = script+"printf '<%s>' "+word+"\n", want+"<"+strings.ReplaceAll(result, "@", value)+">"
		}
		command, err := Values{"{v}": value}.Shell(script)
		if err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command("sh", "-c", command)
		cmd.Dir = t.TempDir()
		got, err := cmd.Output()
		if made, _ := os.ReadDir(cmd.Dir); err != nil || string(got) != want || len(made) > 0 {
			t.Errorf("%s printed %q (%v) and made %v; want %q", command, got, err, made, want)
		}
	}
}

func TestAnAwkwardValueIsRefusedWhereItWouldBeCode(t *testing.T) {
	for _, command := range []string{
		`sh -c 'cat {v}'`, `bash -ec {v}`, `python3 -c "import {v}"`, `node -e 'require("{v}")'`, `eval cat {v}`, "echo `cat {v}`",
		"cat <<END\n{v}\nEND", `echo $(({v}))`, `echo "${x:-{v}}"`, `echo $'{v}'`, `echo \{v}`, `true # {v}`,
	} {
		if got, err := (Values{"{v}": "a;b"}).Shell(command); err == nil {
			t.Errorf("%s became %s", command, got)
		}
		if _, err := (Values{"{v}": "./a.go"}).Shell(command); err != nil {
			t.Errorf("%s: a plain name was refused: %v", command, err)
		}
	}
}

func TestExpansionIsOnePass(t *testing.T) {
	values := Values{"{a}": "{b}", "{b}": "2", "{{a}}": "long"}
	if got := values.Text("{a} {b} {{a}} ${b} {c}"); got != "{b} 2 long ${b} {c}" {
		t.Errorf("got %q", got)
	}
}

// In any command that takes it, a value leaves the command's structure as a plain word would.
func FuzzShell(f *testing.F) {
	for _, value := range awkward {
		f.Add(`a {v} "b {v}" 'c {v}' | d "$(e {v})" >{v}`, value)
	}
	shape := func(command string) (nodes []string, err error) {
		file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
		if err != nil {
			return nil, err
		}
		syntax.Walk(file, func(node syntax.Node) bool {
			switch node.(type) {
			case *syntax.Stmt, *syntax.Redirect, *syntax.CmdSubst, *syntax.ParamExp, *syntax.ArithmExp, *syntax.ProcSubst:
				nodes = append(nodes, fmt.Sprintf("%T", node))
			}
			return true
		})
		return nodes, nil
	}
	f.Fuzz(func(t *testing.T, command, value string) {
		value += ";"
		got, err := Values{"{v}": value}.Shell(command)
		want, plainErr := shape(Values{"{v}": "xxx"}.Text(command))
		if err != nil || plainErr != nil || !utf8.ValidString(value) || strings.ContainsAny(value+command, "\x00\r") {
			return
		}
		if nodes, err := shape(got); err == nil && !slices.Equal(nodes, want) {
			t.Errorf("%q became %q", command, got)
		}
	})
}
