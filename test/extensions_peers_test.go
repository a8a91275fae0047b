//go:build peers

package test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/goccy/go-yaml"

	"pcop/internal/testkit"
	"pcop/internal/testkit/terminal"
)

func TestPeerExtensionRuntime(t *testing.T) {
	probeRuntime(t, testkit.NewPeerUser(t), "pi")
}

// Whatever Pi's objects have, pcop's have too, if only to fail by name.
func TestPeerExtensionAPIHasPisMembers(t *testing.T) {
	t.Parallel()
	trial := extensionTrial{
		With: `export default (pi) => {
			const list = (ctx, objects) => {
				for (const [name, object] of Object.entries(objects)) for (const key of Object.getOwnPropertyNames(object)) ctx.ui.notify("has " + name + "." + key);
			};
			pi.on("agent_start", (_e, ctx) => list(ctx, { pi, ctx, ui: ctx.ui }));
			pi.registerCommand("list", { handler: async (_args, ctx) => list(ctx, { command: ctx }) });
			pi.registerTool({ name: "list", label: "", description: "Lists", parameters: { type: "object", properties: {} },
				execute: async (_id, _args, _signal, _update, ctx) => (list(ctx, { tool: ctx }), { content: [] }) });
		}`,
		Model: replies{{"tool": "list", "args": map[string]any{}}, {"text": "Done"}}, Steps: []string{"/list", "Go"},
		Only: []string{"ui notify has"}, Want: []string{"pi.exec\n", "ctx.cwd\n", "ui.confirm\n", "command.fork\n", "tool.cwd\n"},
	}
	ours := trial.play(t, "pcop")
	for line := range strings.Lines(trial.play(t, "pi")) {
		if !strings.Contains(ours, line) {
			t.Errorf("only Pi %s", strings.TrimPrefix(line, "ui notify "))
		}
	}
}

// A piExample is one of the examples in Pi's package, and how it fares.
type piExample struct {
	Trial    extensionTrial `yaml:",inline"`
	Replace  []string       // pairs of old and new text, for a fixed path or a long wait in its code
	Terminal []string       // in place of Steps: lines to type in pcop's terminal, and "wait TEXT"

	Does    string // what the trial shows
	Lacks   string // a side feature that has no effect
	Needs   string // what keeps it from doing its job; the trial then shows that pcop says so
	Refused string // in the error, if it does not load
}

func piExamples(t *testing.T) (examples map[string]piExample, dir string) {
	t.Helper()
	data, err := os.ReadFile("testdata/extension-runtime/examples.yaml")
	if err == nil {
		err = yaml.UnmarshalWithOptions(data, &examples, yaml.Strict())
	}
	if err == nil {
		dir, err = testkit.Peers()
	}
	if err != nil {
		t.Fatal(err)
	}
	return examples, filepath.Join(dir, "node_modules/@earendil-works/pi-coding-agent/examples/extensions")
}

// path returns the example's entry point, as installed or else with its replacements made.
func (e piExample) path(t *testing.T, dir, name string) string {
	t.Helper()
	path := filepath.Join(dir, name, "index.ts")
	if _, err := os.Stat(path); err != nil {
		path = filepath.Join(dir, name+".ts")
	}
	if e.Replace == nil {
		return path
	}
	code, err := os.ReadFile(path)
	if path = filepath.Join(t.TempDir(), name+".ts"); err == nil {
		err = os.WriteFile(path, []byte(strings.NewReplacer(e.Replace...).Replace(string(code))), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func sameInPiAndPcop(t *testing.T, trial extensionTrial, extensions ...string) {
	t.Helper()
	if len(trial.Want)+len(trial.System)+len(trial.Stderr) == 0 {
		t.Fatal("the trial wants nothing")
	}
	if diff := udiff.Unified("pi", "pcop", trial.play(t, "pi", extensions...), trial.play(t, "pcop", extensions...)); diff != "" {
		t.Error(diff)
	}
}

func TestPeerPiExamples(t *testing.T) {
	examples, dir := piExamples(t)
	for name, example := range examples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := example.path(t, dir, name)
			switch {
			case example.Refused != "":
				if why := testkit.NewUser(t).Exits(1, "pcop", "ext", "test", path).JSON("error").Str; !strings.Contains(why, example.Refused) {
					t.Errorf("it is refused with %q, which does not name %q", why, example.Refused)
				}
			case example.Terminal != nil:
				example.playOnTerminal(t, path)
			default:
				sameInPiAndPcop(t, example.Trial, path)
			}
		})
	}
}

// playOnTerminal ends with a wait for what only the example can have shown.
func (e piExample) playOnTerminal(t *testing.T, path string) {
	user, _ := e.Trial.prepare(t)
	screen, err := terminal.Start(user.Cmd("pcop", "--model", "test/small", "-e", path), 240, 50)
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	proof, waits := strings.CutPrefix(e.Terminal[len(e.Terminal)-1], "wait ")
	if !waits {
		t.Fatal("the trial wants nothing")
	}
	for i, step := range e.Terminal {
		text, waits := strings.CutPrefix(step, "wait ")
		switch {
		case waits:
			err = screen.See(text)
		case i == 0:
			err = cmp.Or(screen.See("/help", "❯"), screen.Type(step+"\r"))
		case strings.Contains(screen.Screen(), proof):
			err = fmt.Errorf("%q was there before %q:\n%s", proof, step, screen.Screen())
		default:
			err = screen.Type(step + "\r")
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if e.Needs == "" && strings.Contains(screen.Screen(), " failed") {
		t.Error(screen.Screen())
	}
}

// The published table has every example of the installed Pi, as the trials describe it.
func TestPeerPiExamplesTable(t *testing.T) {
	examples, dir := piExamples(t)
	files, _ := os.ReadDir(dir)
	var installed []string
	for _, file := range files {
		if file.Name() != "README.md" {
			installed = append(installed, strings.TrimSuffix(file.Name(), ".ts"))
		}
	}
	slices.Sort(installed)
	if listed := slices.Sorted(maps.Keys(examples)); !slices.Equal(listed, installed) {
		t.Fatalf("Pi has the examples\n%v\nbut the trials are for\n%v", installed, listed)
	}

	var same, drawn, others []string
	for _, name := range installed {
		switch e := examples[name]; {
		case e.Refused != "":
			others = append(others, fmt.Sprintf("| `%s` | no | %s |\n", name, e.Needs))
		case e.Needs != "":
			others = append(others, fmt.Sprintf("| `%s` | yes | %s |\n", name, e.Needs))
		case e.Terminal != nil:
			drawn = append(drawn, fmt.Sprintf("| `%s` | %s | %s |\n", name, e.Does, e.Lacks))
		default:
			same = append(same, fmt.Sprintf("| `%s` | %s | %s |\n", name, e.Does, e.Lacks))
		}
	}
	tables := fmt.Sprintf("## %d do the same as in Pi\n\n| Example | What is tried | No effect in pcop |\n|---|---|---|\n%s\n", len(same), strings.Join(same, "")) +
		fmt.Sprintf("## %d work in pcop's terminal\n\n| Example | What is tried | No effect in pcop |\n|---|---|---|\n%s\n", len(drawn), strings.Join(drawn, "")) +
		fmt.Sprintf("## %d do not do their job\n\n| Example | Loads | It needs |\n|---|---|---|\n%s", len(others), strings.Join(others, ""))

	const page = "../docs/extension-compatibility.md"
	published, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	intro, _, _ := strings.Cut(string(published), "\n## ")
	want := intro + "\n" + tables
	if os.Getenv("PCOP_UPDATE") != "" {
		err = os.WriteFile(page, []byte(want), 0o644)
	} else if diff := udiff.Unified(page, "the trials", string(published), want); diff != "" {
		t.Errorf("run this test with PCOP_UPDATE=1:\n%s", diff)
	}
	if err != nil {
		t.Fatal(err)
	}
}
