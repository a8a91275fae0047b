package journal

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestALogCutAtAnyByteKeepsItsWholeRecords(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	written := []string{"one", "a much longer second record\nwith a line break", "three"}
	appendAll(t, path, written...)
	whole, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for cut := range whole {
		if err := os.WriteFile(path, whole[:cut], 0o600); err != nil {
			t.Fatal(err)
		}
		appendAll(t, path, "x")
		kept := max(0, strings.Count(string(whole[:cut]), "\n")-1)
		want := append(slices.Clone(written[:kept]), "x")
		if got, err := Read[string](path, 1); err != nil || !slices.Equal(got, want) {
			t.Fatalf("cut at %d: got %q, %v; want %q", cut, got, err, want)
		}
	}
}

func TestUnreadableLogsAreRefusedWithTheCause(t *testing.T) {
	for content, want := range map[string]string{
		"{\"version\":2}\n":             "upgrade pcop",
		"{\"version\":1}\n\"a\"\nnot\n": "log:3: damaged record",
	} {
		path := filepath.Join(t.TempDir(), "log")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, _, err := Open[string](path, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func appendAll(t *testing.T, path string, records ...string) {
	t.Helper()
	log, _, err := Open[string](path, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	for _, r := range records {
		if err := log.Append(r); err != nil {
			t.Fatal(err)
		}
	}
}
