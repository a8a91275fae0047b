package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pcop/internal/fault"
	"pcop/internal/paths"
)

func write(t *testing.T, name, source string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestWhatIsLeftOutKeepsItsDefault(t *testing.T) {
	for source, want := range map[string]Budget{
		"": {5, 25}, Starter: {5, 25}, "---\nbudget:\n": {5, 25}, "budget: {day: 3}": {5, 3}, "budget:\n  job:\n  day: 3": {5, 3},
		"\ufeffbudget:\r\n\r\n  job: 0.5\r\n": {0.5, 25},
	} {
		if c, err := Load(write(t, "config.yaml", source)); err != nil || c.Budget != want {
			t.Errorf("%q gives %+v, %v", source, c, err)
		}
	}
}

func TestAMistakeIsNamed(t *testing.T) {
	bomb := []byte("pass_env: &a0 [x, x]\nrouting:\n")
	for i := range 30 {
		bomb = fmt.Appendf(bomb, "  r%d: &a%d [*a%d, *a%[3]d]\n", i, i+1, i)
	}
	for source, want := range map[string]string{
		"model: a\nbudgets: 1":                `:2:1: unknown field "budgets"`,
		"budget:\n  job: $5":                  ":2:8: this value must be a plain number",
		"budget: {job: 0}":                    "above zero",
		"budget: {day: .inf}":                 "above zero",
		"prices: {a/b: {input: 1}}":           "needs input and output",
		"routing: {brust: fast}":              `"brust" is not one of`,
		"model: a\n---\nbudget: {job: 1}":     ":2:1: a second document",
		"pass_env: !!str x":                   "is a YAML tag",
		"version: 2\nlater: true":             "needs a newer pcop",
		"model: " + strings.Repeat("[", 9999): "nested too deeply",
		strings.Repeat("a: b\n", 20_000):      "too many values",
		strings.Repeat("#", 1<<20+1):          "over the limit of 1 MB",
		string(bomb):                          "aliases give the file too many values",
	} {
		if _, err := Load(write(t, "config.yaml", source)); fault.ReasonOf(err) != fault.Usage || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q gives %v, want %s", source, err, want)
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(strings.ReplaceAll(strings.ReplaceAll(Starter, "\n# ", "\n"), "fast", "&a fast") + "prices: {a/b: {input: 1, output: 2}}\npass_env: [*a]\n")
	f.Fuzz(func(t *testing.T, source string) {
		if c, err := Load(write(t, "config.yaml", source)); err == nil {
			if c.Catalog(); !(c.Budget.Job > 0) {
				t.Errorf("the budget is %v", c.Budget)
			}
		} else if fault.ReasonOf(err) != fault.Usage {
			t.Error(err)
		}
	})
}

func FuzzSettings(f *testing.F) {
	f.Add(`{"httpIdleTimeoutMs": "disabled", "retry": {"maxRetrys": 1}, "compaction": {"modelOverrides": {"a": {}}}, "skills": ["a"],} // end`)
	f.Fuzz(func(t *testing.T, source string) {
		if s, err := LoadSettings(paths.Dirs{Pi: filepath.Dir(write(t, "settings.json", source))}); err == nil {
			if _, err := s.WithProject(t.TempDir()); err != nil {
				t.Error(err)
			}
		} else if fault.ReasonOf(err) != fault.Usage {
			t.Error(err)
		}
	})
}
