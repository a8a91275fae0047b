package tui

import (
	"strings"
	"testing"

	"pcop/internal/style"
)

func TestMarkChanges(t *testing.T) {
	brackets := strings.NewReplacer(string(style.Reverse), "[", "\x1b[m", "]")
	for diff, want := range map[string]string{
		"- 9 if a > limit {\n+10 if a >= limit {":     "- 9 if a [>] limit {\n+10 if a [>=] limit {",
		"-1 name = 日本 + rest\n+1 name = 日付 + rest":    "-1 name = [日本] + rest\n+1 name = [日付] + rest",
		"-1 f(a, a)\n+1 f(a, a, a)":                   "-1 f(a, a)\n+1 f(a, a[, a])",
		"-1 one thing;\n+1 quite another;":            "-1 one thing;\n+1 quite another;",
		"-1 return a\n+1 return b\n+2 return c\n-\n+": "-1 return a\n+1 return b\n+2 return c\n-\n+",
	} {
		lines := strings.Split(diff, "\n")
		markChanges(lines)
		if got := brackets.Replace(strings.Join(lines, "\n")); got != want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	}
}
