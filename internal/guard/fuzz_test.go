package guard

import (
	"fmt"
	"strings"
	"testing"
)

// FuzzCommand looks for a panic, which the judge turns into a verdict of its
// own, and for a hang, which the fuzzer reports by itself.
func FuzzCommand(f *testing.F) {
	for i, c := range loadCases(f) {
		if i%3 == 0 {
			f.Add(c.Command)
		}
	}
	g := New(testOptions(testHome))
	f.Fuzz(func(t *testing.T, command string) {
		v := g.Command(command, Caller{FreezeGit: len(command)%2 == 0})
		if v.Rule == crashed.id || len(v.Part) > maxPart || (v.Level == Allow) != (v.Rule == "") {
			t.Fatalf("%q: %+v", command, v)
		}
	})
}

// explosive holds short commands that would take for ever, or all memory, if they were followed to the end.
var explosive = map[string]string{
	"doubling":     "a=xx;" + strings.Repeat("a=$a$a;", 60),
	"array":        "a=(x x);" + strings.Repeat(`a=("${a[@]}" "${a[@]}");`, 60),
	"replacement":  "a=xx;" + strings.Repeat("a=${a//x/xxxxxxxxxxxxxxxx};", 30),
	"loops":        strings.Repeat("for a in a b c d e f g h; do ", 12) + ":" + strings.Repeat("; done", 12),
	"self-eval":    `a='eval "$a"; eval "$a"'; eval "$a"`,
	"brackets":     strings.Repeat("( ", 100_000),
	"substitution": strings.Repeat("$(", 100_000),
	"wrappers":     strings.Repeat("sudo ", 1000),
	"python":       `python -c 'a = ["x", "y"]` + strings.Repeat("; a = a + a", 40) + "'",
	"python lists": `python -c 'a = ["x"]` + strings.Repeat("; a = [a, a, a]", 40) + "'",
}

func TestExplosiveCommandsAreRefused(t *testing.T) {
	g := New(testOptions(testHome))
	for name, command := range explosive {
		if v := g.Command(command+"\nls", Caller{}); v.Rule != "shell.too-complex" {
			t.Errorf("%s: got %+v", name, v)
		}
	}
}

func BenchmarkCases(b *testing.B) {
	g, cases := New(testOptions(testHome)), loadCases(b)
	for i := 0; b.Loop(); i++ {
		g.Command(cases[i%len(cases)].Command, Caller{})
	}
}

func BenchmarkTypical(b *testing.B) {
	g := New(testOptions(testHome))
	for b.Loop() {
		g.Command("cat part1.txt; echo 1", Caller{})
	}
}

// BenchmarkLarge shows that time grows with a command's length and no faster.
func BenchmarkLarge(b *testing.B) {
	g := New(testOptions(testHome))
	for _, shape := range []struct{ name, start, unit, end string }{
		{"heredoc", "cat > a.go <<'EOF'\n", "fmt.Println(\"a line of code\", n)\n", "EOF"},
		{"statements", "", "echo a line > out.txt\n", ""},
		{"list", "", "go vet ./a && ", "true"},
		{"pipeline", "echo a", " | sort", ""},
		{"arguments", "rm -rf", " build/some/file.o", ""},
		{"assignments", "", "if a; then b=$c; fi\n", ""},
		{"sql", "psql <<'EOF'\n", "INSERT INTO t VALUES (1, 'a');\n", "EOF"},
		{"python", "python3 - <<'EOF'\n", "rows.append({'a': f(1, x), 'b': \"text\"})\n", "EOF"},
		{"python sum", "python3 - <<'EOF'\nx = ''", " + 'some text'", "\nEOF"},
		{"flags", "git push", " -v", ""},
		{"path", "rm -rf ", "a/", ""},
		{"braces", "echo ", "{a,", ""},
	} {
		for _, size := range []int{MaxCommand / 10, MaxCommand - 100} {
			command := shape.start + strings.Repeat(shape.unit, size/len(shape.unit)) + shape.end
			b.Run(fmt.Sprintf("%s/%dKB", shape.name, size>>10), func(b *testing.B) {
				for b.Loop() {
					if v := g.Command(command, Caller{}); v.Level != Allow {
						b.Fatal(v)
					}
				}
			})
		}
	}
}
