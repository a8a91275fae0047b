package workspace

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pcop/internal/focus"
)

func TestMain(m *testing.M) {
	os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	os.Exit(m.Run())
}

// A project is a folder under test, with a store beside it.
type project struct {
	*testing.T
	root, store string
	tree        *Tree
}

// newProject makes a folder and runs a script in it.
func newProject(t *testing.T, script string) *project {
	p := &project{T: t, root: t.TempDir(), store: t.TempDir()}
	p.sh(script)
	return p
}

// commitAll also makes the tree large enough for git to be used as a store.
const commitAll = "\nhead -c 1100000 /dev/zero >padding; git init -q; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm start\n"

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) sh(script string) string {
	p.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = p.root
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// open starts a Tree, with or without the kernel's help. After commitAll, it
// waits until the files are old enough for git's word on them to count.
func (p *project) open(watch bool) *project {
	p.Helper()
	tree, err := Open(Options{Root: p.root, Store: p.store})
	p.must(err)
	p.Cleanup(func() { _ = tree.release() })
	if p.tree = tree; watch {
		tree.looked = watchAfter + 1
	}
	p.must(tree.Scan())
	for _, e := range tree.entries {
		for tree.entries["padding"].Stamp.isFile() && e.Stamp.isFile() && e.Stamp.racy(time.Now()) {
			time.Sleep(time.Millisecond)
		}
	}
	return p
}

func (p *project) actor(owner string) *Actor { return p.tree.Actor(owner, nil, nil) }

func (p *project) globs(globs ...string) *focus.Matcher {
	p.Helper()
	m, err := focus.Compile(p.root, focus.Patterns{Globs: globs})
	p.must(err)
	return m
}

func (p *project) command(a *Actor, script string) {
	p.Helper()
	end, err := a.BeginCommand()
	p.must(err)
	p.sh(script)
	p.must(end())
}

func (p *project) write(a *Actor, name, content string) {
	p.Helper()
	file := filepath.Join(p.root, name)
	end, err := a.BeginWrite(file)
	p.must(err)
	p.must(os.MkdirAll(filepath.Dir(file), 0o777))
	p.must(os.WriteFile(file, []byte(content), 0o666))
	p.must(end())
}

func (p *project) revert(owner string, policy Policy) Reverted {
	p.Helper()
	done, err := p.tree.Revert(owner, policy)
	p.must(err)
	return done
}

// state describes every path outside .git.
func (p *project) state() map[string]string {
	p.Helper()
	state := map[string]string{}
	p.must(filepath.WalkDir(p.root, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.Name() == ".git" {
			return fs.SkipDir
		}
		info, err := d.Info()
		content, _ := os.Readlink(path)
		if d.Type().IsRegular() && d.Name() != "padding" {
			data, _ := os.ReadFile(path)
			content = string(data)
		}
		state[strings.TrimPrefix(path, p.root)] = fmt.Sprintf("%v %q", info.Mode(), content)
		return err
	}))
	return state
}

func (p *project) wantState(want map[string]string) {
	p.Helper()
	got, all := p.state(), maps.Clone(want)
	maps.Copy(all, got)
	for path := range all {
		if got[path] != want[path] {
			p.Errorf("%s is %s, want %s", path, got[path], want[path])
		}
	}
}

func (p *project) wantPaths(got []string, want ...string) {
	p.Helper()
	if !slices.Equal(got, want) {
		p.Errorf("got paths %q, want %q", got, want)
	}
}

func (p *project) wantOutput(script, want string) {
	p.Helper()
	if got := strings.TrimSpace(p.sh(script)); got != want {
		p.Errorf("%s printed %q, want %q", script, got, want)
	}
}

// eachScan runs a test with full scans, and with the watcher.
func eachScan(t *testing.T, test func(t *testing.T, watch bool)) {
	for _, watch := range []bool{false, true} {
		t.Run(fmt.Sprint("watch=", watch), func(t *testing.T) { test(t, watch) })
	}
}
