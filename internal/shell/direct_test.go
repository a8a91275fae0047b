package shell

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pcop/internal/testkit/property"
)

func TestACommandGivesTheSameResultWithAndWithoutAShell(t *testing.T) {
	dir := t.TempDir()
	for name, script := range map[string]string{
		"show": "#!/bin/sh\nprintf '[%s]' \"$@\"\nexit 3\n", "headless": "echo no first line\n", "echo": "#!/bin/sh\nexit 9\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	path := "PATH=" + dir + ":/usr/bin:/bin"
	if program, _ := direct("show a", []string{path}); program == "" {
		t.Fatal("a plain command needs a shell")
	}
	r := New(Options{Dir: dir, Env: []string{path}})
	defer r.Close()
	property.Check(t, func(rt *rapid.T) {
		first := rapid.SampledFrom([]string{"show", "show", "headless", "echo", "missing", "A=1 show", " show", "./show"}).Draw(rt, "program")
		args := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "-x=1", "./...", "a,b:c@d%", " ", "~", "s*", "'a b'", "$A", "{a,b}"}), 0, 3).Draw(rt, "args")
		script := first + " " + strings.Join(args, " ")
		got, err := r.Run(t.Context(), Command{Script: script})
		if err != nil {
			rt.Fatal(err)
		}
		want, err := r.Run(t.Context(), Command{Script: script + " # needs a shell"})
		if err != nil || got.Report() != want.Report() {
			rt.Fatalf("got %q, want %q (%v)", got.Report(), want.Report(), err)
		}
	})
}

func TestAProgramHasTheSameEnvironmentWithAndWithoutAShell(t *testing.T) {
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, ".bashrc"), []byte("echo from bashrc\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SHLVL", "0")
	r := New(Options{Dir: home, Env: []string{"HOME=" + home, "SSH_CLIENT=::1 1 22", "_=pcop"}})
	defer r.Close()
	var reports []string
	for _, script := range []string{"printenv _", "printenv '_'"} {
		res, err := r.Run(t.Context(), Command{Script: script})
		if err != nil {
			t.Fatal(err)
		}
		reports = append(reports, res.Report())
	}
	if reports[0] != reports[1] {
		t.Errorf("got %q", reports)
	}
}
