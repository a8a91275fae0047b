package tools

import (
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func content(text string) args { return args{"path": "f", "content": text} }

func TestWriteKeepsModeAndLinks(t *testing.T) {
	b := newBench(t, "target", "old")
	b.must(os.Chmod(b.path("target"), 0o750))
	b.must(os.Symlink("target", b.path("f")))
	b.ok("write", content("new"))
	b.holds("target", "new")
	if info, err := os.Lstat(b.path("target")); err != nil || info.Mode() != 0o750 {
		t.Errorf("mode: %v, %v", info, err)
	}
	b.ok("write", args{"path": "deep/er/g", "content": "a\r\n"})
	b.holds("deep/er/g", "a\r\n")
	b.fails("write", args{"path": "deep", "content": ""}, "is a folder")
	b.fails("write", args{"path": "new/", "content": ""}, "does not name a file")
}

func TestRewriteNeedsAWholeAndFreshView(t *testing.T) {
	b := newBench(t, "f", numbered(10))
	b.ok("read", args{"path": "f", "limit": 4})
	b.ok("read", args{"path": "f", "offset": 7})
	b.fails("write", content("x"), "only part of its 10 lines", "offset=5")
	b.ok("read", args{"path": "f", "offset": 5, "limit": 2})
	b.ok("edit", edits("line 2\n", "two\n"))
	b.ok("write", content("mine\n"), "it had 10 lines")

	b.put("f", "user\n")
	b.fails("write", content("x"), "has changed")
	b.ok("edit", edits("u", "U"))
	b.fails("write", content("x"), "has changed")
	b.holds("f", "User\n")
	_, err := b.Show(t.Context(), "f")
	b.must(err)
	b.ok("write", content("x"))

	newBench(t, "f", numbered(10)).ok("write", content("x"), "10 lines, which you had not read")
}

func TestRewriteRefusesWhatWouldLoseText(t *testing.T) {
	for _, placeholder := range []string{"// ... rest of the file unchanged ...", "  # ... existing code ...", "/* remaining methods stay the same */", "<!-- Rest of file -->", "... (rest omitted)"} {
		b := newBench(t, "f", numbered(10))
		b.fails("write", content("line 1\n"+placeholder+"\n"), "stands in for")
		b.holds("f", numbered(10))
	}
	for _, honest := range []string{"// Existing rows are left unchanged by this call.", "  ...rest,", "...rest", "  ...other }", "# the rest of the line is a comment"} {
		newBench(t, "f", numbered(10)).ok("write", content(honest+"\n"))
	}
	newBench(t, "f", "caf\xe9").fails("write", content("caf\uFFFD"), "not UTF-8")
}

func TestMaskIsNeverWritten(t *testing.T) {
	b := newBench(t, "f", "KEY="+testKey+"\n")
	seen := b.ok("read", args{"path": "f"}, "KEY=[masked-key-").Text()
	b.ok("write", content(seen+"A=1\n"))
	b.ok("edit", edits(seen, "export "+seen))
	b.holds("f", "export KEY="+testKey+"\nA=1\n")
	b.fails("write", args{"path": "copy", "content": seen}, "must not be written")
}

func TestJournalGoesFirst(t *testing.T) {
	b := newBench(t, "f", "old")
	done := false
	b.opts.BeforeWrite = func(path string) (func() error, error) {
		if path != b.path("f") {
			return nil, errors.New("the journal is full")
		}
		b.holds("f", "old")
		return func() error { b.holds("f", "new"); done = true; return nil }, nil
	}
	b.ok("write", content("new"))
	b.fails("write", args{"path": "dir/g", "content": "x"}, "the journal is full")
	if _, err := os.Stat(b.path("dir")); err == nil || !done {
		t.Errorf("folder made: %v, after called: %v", err == nil, done)
	}
}

func TestWriteThatRunsOutOfRoomLosesNothing(t *testing.T) {
	b := newBench(t, "f", "old")
	var limit syscall.Rlimit
	b.must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	signal.Ignore(syscall.SIGXFSZ)
	b.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	b.fails("write", content(strings.Repeat("x", 2<<20)), "f was not changed: file too large")
	b.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	b.holds("f", "old")
	if left, _ := filepath.Glob(b.path(TempPrefix + "*")); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}
