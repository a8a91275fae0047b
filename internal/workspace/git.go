package workspace

import (
	"bufio"
	"bytes"
	"cmp"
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

	"golang.org/x/sys/unix"

	"pcop/internal/paths"
)

// A repo reads the git repository around the root. It only saves work: where
// git is missing or refuses, files are copied instead. A nil repo knows nothing.
type repo struct {
	root, top         string
	gitDir, commonDir string
	hooks             string
	firstIndex        func() index
	firstStatus       func() status
}

// An index is git's list of files, in order of path.
type index struct {
	stamp stamp
	files []indexed
}

// A status lists the files that were clean at a time. It holds for any that has not changed since.
type status struct {
	time       time.Time
	clean      []indexed
	mayConvert bool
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
	r.gitDir = follow(top, ".git", "gitdir: ", filepath.Join(top, ".git"))
	r.commonDir = follow(r.gitDir, "commondir", "", r.gitDir)
	r.hooks = paths.Real(r.hooksLink())
	r.firstIndex, r.firstStatus = sync.OnceValue(r.readIndex), sync.OnceValue(r.readStatus)
	return r
}

// follow returns the folder that one of git's pointer files names.
func follow(dir, file, prefix, fallback string) string {
	data, err := os.ReadFile(filepath.Join(dir, file))
	if err != nil {
		return paths.Real(fallback)
	}
	target := strings.TrimPrefix(strings.TrimSpace(string(data)), prefix)
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return paths.Real(target)
}

// command returns a git command that takes no lock and runs nothing that the config names.
func (r *repo) command(args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"--no-optional-locks", "--no-replace-objects", "-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir = r.root
	cmd.Env = append(os.Environ(), "GIT_NO_LAZY_FETCH=1")
	return cmd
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
	return strings.HasPrefix(r.nextTracked(dir+"/"), dir+"/")
}

func (r *repo) tracks(file string) bool { return r.nextTracked(file) == file }

// nextTracked returns the first tracked path that does not sort before p, or "".
func (r *repo) nextTracked(p string) string {
	if r == nil {
		return ""
	}
	list := r.firstIndex().files
	if i, _ := slices.BinarySearchFunc(list, p, func(f indexed, p string) int { return strings.Compare(f.path, p) }); i < len(list) {
		return list[i].path
	}
	return ""
}

// readStatus asks git which files it holds as they stand, but for its conversions.
func (r *repo) readStatus() status {
	now, list := time.Now(), r.firstIndex()
	if list.stamp != r.indexStamp() {
		list = r.readIndex()
	}
	out, err := r.command("diff-files", "-z", "--name-only", "--relative", "--ignore-submodules").Output()
	if err != nil || list.stamp != r.indexStamp() {
		return status{}
	}
	dirty := map[string]bool{}
	for _, path := range fields(out) {
		dirty[path] = true
	}
	clean := slices.DeleteFunc(slices.Clone(list.files), func(f indexed) bool { return !f.compared || dirty[f.path] })
	return status{now, clean, r.mayConvert()}
}

// mayConvert reports whether settings outside the root can make a clean file
// differ from its blob, as line-end conversion and LFS do.
func (r *repo) mayConvert() bool {
	home, _ := os.UserHomeDir()
	files := []string{
		filepath.Join(r.commonDir, "info", "attributes"),
		filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "attributes"),
	}
	for dir := r.root; dir != r.top; {
		dir = filepath.Dir(dir)
		files = append(files, filepath.Join(dir, ".gitattributes"))
	}
	exists := func(file string) bool { _, err := os.Stat(file); return err == nil }
	return slices.ContainsFunc(files, exists) || r.command("config", "--get-regexp", `^core\.(autocrlf|attributesfile)$`).Run() == nil
}

// blobSizes returns the size of each blob that git has.
func (r *repo) blobSizes(files []indexed) map[string]int64 {
	var sums strings.Builder
	for _, f := range files {
		sums.WriteString(f.sum + "\n")
	}
	cmd := r.command("cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)")
	cmd.Stdin = strings.NewReader(sums.String())
	out, _ := cmd.Output()
	sizes := make(map[string]int64, len(files))
	for line := range strings.Lines(string(out)) {
		sum, size, _ := strings.Cut(strings.TrimSpace(line), " ")
		if n, err := strconv.ParseInt(size, 10, 64); err == nil {
			sizes[sum] = n
		}
	}
	return sizes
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
