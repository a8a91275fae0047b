//go:build peers

package test

import (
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
)

func TestPeerExtensionRuntime(t *testing.T) {
	probeRuntime(t, testkit.NewPeerUser(t), "pi")
}

// A piExample is one of the examples in Pi's package, and how it fares.
type piExample struct {
	Trial    extensionTrial `yaml:",inline"`
	Replace  []string       // pairs of old and new text, for a fixed path or a long wait in its code
	Terminal []string       // in place of Steps: lines to type in pcop's terminal, and "wait TEXT"

	Does    string // what the trial shows
	Lacks   string // a side feature that has no effect
	Needs   string // what keeps it from doing its job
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
			case example.Needs != "":
				testkit.NewUser(t).Run("pcop", "ext", "test", path)
			case example.Terminal != nil:
				example.playOnTerminal(t, path)
			default:
				sameInPiAndPcop(t, example.Trial, path)
			}
		})
	}
}

func (e piExample) playOnTerminal(t *testing.T, path string) { t.Skip(path) }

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

	var same, terminal, others []string
	for _, name := range installed {
		switch e := examples[name]; {
		case e.Refused != "":
			others = append(others, fmt.Sprintf("| `%s` | no | %s |\n", name, e.Needs))
		case e.Needs != "":
			others = append(others, fmt.Sprintf("| `%s` | yes | %s |\n", name, e.Needs))
		case e.Terminal != nil:
			terminal = append(terminal, fmt.Sprintf("| `%s` | %s |\n", name, e.Does))
		default:
			same = append(same, fmt.Sprintf("| `%s` | %s | %s |\n", name, e.Does, e.Lacks))
		}
	}
	tables := fmt.Sprintf("## %d do the same as in Pi\n\n| Example | What is tried | No effect in pcop |\n|---|---|---|\n%s\n", len(same), strings.Join(same, "")) +
		fmt.Sprintf("## %d work in pcop's terminal\n\n| Example | What is tried |\n|---|---|\n%s\n", len(terminal), strings.Join(terminal, "")) +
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
