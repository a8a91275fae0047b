package tree

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestListAgreesInAndOutsideGit(t *testing.T) {
	const files = `
		mkdir -p src/gen out nested; touch a.go 'b c.go' x.log keep.log src/d.go src/gen/e.go out/f out/back nested/g t1 t2 gone
		printf '*.log\r\n!keep.log\nout/\n!out/back\nt[!1]\n' >.gitignore; echo /gen >src/.gitignore
		ln -s a.go link; ln -s src dirlink; ln -s missing broken
	`
	for _, then := range []string{"", "git init -q; git add a.go gone; git -C nested init -q"} {
		dir := t.TempDir()
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", files+then+"\nrm gone")
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		for sub, want := range map[string]string{
			"":    ".gitignore|a.go|b c.go|keep.log|link|nested/g|src/.gitignore|src/d.go|t1",
			"src": ".gitignore|d.go",
			"out": "back|f",
		} {
			if got, err := List(t.Context(), filepath.Join(dir, sub), nil); strings.Join(got, "|") != want {
				t.Errorf("after %q, in %q: %q, %v", then, sub, got, err)
			}
		}
		if _, err := List(t.Context(), filepath.Join(dir, "missing"), nil); err == nil {
			t.Error("a missing folder was listed")
		}
	}
}
