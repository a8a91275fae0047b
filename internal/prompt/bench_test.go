package prompt_test

import (
	"fmt"
	"strings"
	"testing"

	"pcop/internal/prompt"
)

func BenchmarkSkills200(b *testing.B) {
	files := map[string]string{}
	for i := range 200 {
		description := []string{"Do a thing when asked.", `"Do a thing: when asked."`, ">\n  Do a thing\n  when asked."}[i%3]
		files[fmt.Sprintf("project/.claude/skills/s%d/SKILL.md", i)] = "---\ndescription: " + description + "\n---\n" + strings.Repeat("A step.\n", 1000)
	}
	opts := tree(b, files)
	b.ReportAllocs()
	for b.Loop() {
		_ = load(b, opts).Compose(prompt.Frame{Tools: []string{"read"}}).String()
	}
}
