package test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"pcop/internal/extension"
	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

// probeRuntime runs testdata/extension-runtime/probe.ts in a program, which must do as real Node does.
func probeRuntime(t *testing.T, user *testkit.User, program string) {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Word", r.Header.Get("X-Word"))
		_, _ = io.Copy(w, r.Body)
	})
	mux.HandleFunc("/stall", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	site := httptest.NewServer(mux)
	defer site.Close()
	user.Env = append(user.Env, "PROBE_URL="+site.URL)
	user.Use(modelserver.Play(t, `{"text": "Unused."}`), modelserver.Anthropic)

	dir, _ := filepath.Abs("testdata/extension-runtime")
	out := user.Run(program, "--model", modelserver.Anthropic.Model(), "-e", dir+"/probe.ts", "-p", "/probe")
	got := user.Read("probe.out")
	if os.Getenv("PCOP_UPDATE") != "" && program == "pi" {
		if err := os.WriteFile(dir+"/probe.out", []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(dir + "/probe.out")
	if err != nil {
		t.Fatal(err)
	}
	if diff := udiff.Unified("node", program, string(want), got); diff != "" {
		t.Errorf("%s%s", diff, out.Stderr)
	}
}

func TestExtensionRuntime(t *testing.T) {
	t.Parallel()
	probeRuntime(t, testkit.NewUser(t), "pcop")
}

func TestOurExampleExtensions(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	dir, _ := filepath.Abs("../examples/extensions")
	examples, _ := filepath.Glob(dir + "/*/index.ts")
	if len(examples) == 0 {
		t.Fatal("there are no examples in", dir)
	}
	for _, example := range examples {
		if out := user.Run("pcop", "ext", "test", example); out.JSON("steps_passed").Int() == 0 {
			t.Errorf("no step of %s was played: %s", example, out.Stdout)
		}
	}
}

// The guide is all that a model knows when it writes an extension, so its example must be right.
func TestExtensionGuide(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	for language, file := range map[string]string{"ts": "index.ts", "yaml": "scenario.yaml"} {
		_, code, _ := strings.Cut(extension.Guide, "```"+language+"\n")
		code, _, _ = strings.Cut(code, "```")
		user.Write("guided/"+file, code)
	}
	if out := user.Run("pcop", "ext", "test", "./guided"); out.JSON("steps_passed").Int() != 3 {
		t.Error(out.Stdout)
	}
}
