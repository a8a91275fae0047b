package claude

import "testing"

// FuzzSettings checks that lean takes each file that the doctor passes.
func FuzzSettings(f *testing.F) {
	f.Add(`{"permissions": {"deny": ["Read(/a)", 1, "Bash(*):"], "defaultMode": "plan"}, "env": {"A": "1"}, "hooks": {"PreToolUse": [{"hooks": []}]}}`)
	f.Add("{\n// no\n}")
	f.Fuzz(func(t *testing.T, content string) {
		file := settingsFile{"settings.json", "{" + content[min(1, len(content)):]}
		file.staleRules()
		settings, err := Lean{}.readSettings(file.content)
		if faults := file.faults(); (err == nil) != (len(faults) == 0) {
			t.Errorf("lean says %v, and the doctor %v", err, faults)
		}
		anchorRules(settings, "/a")
		merge(leanSettings(), settings)
	})
}
