package doctor

import (
	"strings"
	"testing"

	"pcop/internal/gate"
)

// FuzzPage checks that whatever is found in a page is on one of its lines.
func FuzzPage(f *testing.F) {
	f.Add("# Hooks\n- `tool_call`, `a_b` and `input`\n<!-- x\n-->\n```sh\n$ make a && ./scripts/b.sh\n```\nRun `npm run \"\"`.")
	project := gate.In(f.TempDir(), f.TempDir())
	f.Fuzz(func(t *testing.T, content string) {
		p := parsePage(content)
		for _, m := range append(p.commands(), p.strangers(func(name string) bool { return len(name)%2 == 0 })...) {
			if m.line.number < 1 || m.line.number > strings.Count(content, "\n")+1 || m.line.section >= len(p.sections) {
				t.Errorf("%+v is outside the page", m)
			}
			project.Missing(m.text)
		}
	})
}
