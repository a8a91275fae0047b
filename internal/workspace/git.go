package workspace

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"pcop/internal/paths"
)

// A repo reads the git repository around the root. It only saves work: where
// git is missing or refuses, files are copied instead. A nil repo knows nothing.
type repo struct {
	root, top         string
	gitDir, commonDir string
	control
	firstIndex  func() index
	firstStatus func() status
}

// An index is git's list of files, in order of path.
type index struct {
	stamp stamp
	files []indexed
}

// A status lists the files that were clean at a time. It holds for any that has not changed since.
type status struct {
	time  time.Time
	clean []blob
}

// A blob is a file as git holds it.
type blob struct {
	indexed
	size int64
}

// An indexed is a file in git's index.
type indexed struct {
	path, sum string
	compared  bool // git checks it for changes: no conflict, assume-unchanged or skip-worktree
}

func findRepo(root string) *repo {
	top := paths.GitRoot(root)
	if top == "" {
		return nil
	}
	r := &repo{root: root, top: top}
	r.gitDir, r.commonDir = paths.GitDirs(top)
	r.control = findControl(r.gitDir, r.commonDir)
	r.firstIndex, r.firstStatus = sync.OnceValue(r.readIndex), sync.OnceValue(r.readStatus)
	return r
}

// command returns a git command that takes no lock and fetches nothing. It finds
// the repository by itself, though a git hook that runs pcop is told of another.
func (r *repo) command(args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{
		"--no-optional-locks", "--no-replace-objects", "-c", "core.fsmonitor=false", "-c", "core.trustctime=true", "-c", "core.checkStat=default",
	}, args...)...)
	cmd.Dir = r.root
	cmd.Env = slices.DeleteFunc(append(os.Environ(), "GIT_NO_LAZY_FETCH=1"), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}, name)
	})
	return cmd
}

// ask runs a command that answers for each of the files, and reads a line of each.
func (r *repo) ask(files []indexed, line func(indexed) string, args ...string) ([]byte, error) {
	var lines bytes.Buffer
	for _, f := range files {
		lines.WriteString(line(f))
	}
	cmd := r.command(args...)
	cmd.Stdin = &lines
	return cmd.Output()
}

// fields splits the output of a command run with -z.
func fields(out []byte) []string {
	return strings.FieldsFunc(string(out), func(c rune) bool { return c == 0 })
}

// indexStamp changes whenever git writes its index.
func (r *repo) indexStamp() stamp {
	st, _ := stampAt(unix.AT_FDCWD, filepath.Join(r.gitDir, "index")) // a new repository has none
	return st
}

// WatchHead returns a func that reports whether git's HEAD has moved since this call.
func (t *Tree) WatchHead() (moved func() bool) {
	look := func() (stamps [2]stamp) {
		for i, file := range []string{"HEAD", "logs/HEAD"} {
			if t.repo != nil {
				stamps[i], _ = stampAt(unix.AT_FDCWD, filepath.Join(t.repo.gitDir, file)) // a new repository has no log
			}
		}
		return stamps
	}
	before := look()
	return func() bool { return look() != before }
}

// roughSize guesses the number of tracked files from the size of the index.
func (r *repo) roughSize() int {
	const bytesPerFile = 100
	if r == nil {
		return 0
	}
	return int(r.indexStamp().Size / bytesPerFile)
}

// readIndex lists the tracked files below the root.
func (r *repo) readIndex() index {
	list := index{stamp: r.indexStamp()}
	out, _ := r.command("ls-files", "-z", "--stage", "-v").Output()
	list.files = make([]indexed, 0, bytes.Count(out, []byte{0}))
	for line := range strings.SplitSeq(string(out), "\x00") {
		// "H 100644 SUM 0\tPATH"
		const sumAt = len("H 100644 ")
		if head, path, ok := strings.Cut(line, "\t"); ok {
			sum, stage, _ := strings.Cut(head[sumAt:], " ")
			list.files = append(list.files, indexed{path, sum, head[0] == 'H' && stage == "0" && len(sum) == 2*sha1.Size})
		}
	}
	return list
}

// tracksBelow reports whether a folder holds a tracked file.
func (r *repo) tracksBelow(dir string) bool {
	return strings.HasPrefix(r.nextTracked(dir+"/").path, dir+"/")
}

func (r *repo) tracks(file string) bool { return r.nextTracked(file).path == file }

// nextTracked returns the first tracked file that does not sort before p, if there is one.
func (r *repo) nextTracked(p string) indexed {
	if r == nil {
		return indexed{}
	}
	list := r.firstIndex().files
	if i, _ := slices.BinarySearchFunc(list, p, func(f indexed, p string) int { return strings.Compare(f.path, p) }); i < len(list) {
		return list[i]
	}
	return indexed{}
}

// readStatus asks git which files it holds as they stand. A clean file may
// still differ from its blob: by its line ends, which shows in the size even if
// the setting has gone since, or by a filter or an encoding, which need not.
func (r *repo) readStatus() status {
	now, list := time.Now(), r.firstIndex()
	if list.stamp != r.indexStamp() {
		list = r.readIndex()
	}
	var dirty, attributes, sizes []byte
	var group errgroup.Group
	group.Go(func() (err error) {
		dirty, err = r.command("diff-files", "-z", "--name-only", "--relative", "--ignore-submodules").Output()
		return err
	})
	group.Go(func() (err error) {
		attributes, err = r.ask(list.files, func(f indexed) string { return f.path + "\x00" }, "check-attr", "-z", "--stdin", "--all")
		return err
	})
	group.Go(func() (err error) {
		sizes, err = r.ask(list.files, func(f indexed) string { return f.sum + "\n" }, "cat-file", "--buffer", "--batch-check=%(objectsize)")
		return err
	})
	if group.Wait() != nil || list.stamp != r.indexStamp() {
		return status{}
	}
	differs := map[string]bool{}
	for _, path := range fields(dirty) {
		differs[path] = true
	}
	for found := range slices.Chunk(strings.Split(string(attributes), "\x00"), 3) { // path, attribute, value
		if len(found) == 3 && (found[1] == "filter" || found[1] == "working-tree-encoding") {
			differs[found[0]] = true
		}
	}
	clean := make([]blob, 0, len(list.files))
	for _, f := range list.files {
		var line []byte // "SUM missing" for a submodule
		line, sizes, _ = bytes.Cut(sizes, []byte("\n"))
		if size, err := strconv.ParseInt(string(line), 10, 64); err == nil && f.compared && !differs[f.path] {
			clean = append(clean, blob{f, size})
		}
	}
	return status{now, clean}
}

// fetch copies the blobs that git has to a pack.
func (r *repo) fetch(sums []string, to *pack) error {
	if r == nil || len(sums) == 0 {
		return nil
	}
	cmd := r.command("cat-file", "--buffer", "--batch")
	cmd.Stdin = strings.NewReader(strings.Join(sums, "\n") + "\n")
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("reading old content from git: %w", err)
	}
	defer cmd.Wait() //nolint:errcheck // what it failed to give stays unsaved, and is reported as such
	defer pipe.Close()
	for out := bufio.NewReader(pipe); ; {
		line, err := out.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var sum string
		var size int64
		if n, _ := fmt.Sscanf(line, "%s blob %d", &sum, &size); n == 2 {
			if _, err := to.put(out, size); err != nil {
				return err
			}
		}
	}
}
