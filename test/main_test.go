package test

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"pcop/internal/sandbox"
	"pcop/internal/testkit"
)

// A command is what a line of a script calls; neg is set after "!".
type command = func(ts *testscript.TestScript, neg bool, args []string)

// commands holds the scripts' own commands. A file adds its area's in an init function.
var commands = map[string]command{}

// TestMain runs more tests at once than there are cores, since most of a test is
// waiting for another process. The -parallel flag, which is parsed later, still wins.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", strconv.Itoa(3*runtime.GOMAXPROCS(0))); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// TestScripts runs testdata/AREA/NAME.txtar as the subtest AREA/NAME.
func TestScripts(t *testing.T) { runScripts(t, false) }

func runScripts(t *testing.T, peers bool) {
	t.Parallel()
	if _, err := testkit.Binary(); err != nil {
		t.Fatal(err)
	}
	areas, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, area := range areas {
		files, _ := filepath.Glob(filepath.Join("testdata", area.Name(), "*.txtar"))
		if len(files) == 0 || strings.HasPrefix(area.Name(), "peers-") != peers {
			continue
		}
		t.Run(area.Name(), func(t *testing.T) {
			t.Parallel()
			params := testscript.Params{
				Files: files, Cmds: commands, RequireUniqueNames: true,
				Setup:         func(env *testscript.Env) error { return setup(env, t.TempDir(), peers) },
				UpdateScripts: os.Getenv("PCOP_UPDATE") != "",
				Condition:     condition,
			}
			if deadline, ok := t.Deadline(); ok {
				params.Deadline = deadline.Add(-5 * time.Second) // a script that hangs shows its log
			}
			testscript.Run(t, params)
		})
	}
}

// setup makes $WORK the project of a new account, and the archive's home/ its home folder.
func setup(env *testscript.Env, dir string, peers bool) error {
	if err := os.Rename(filepath.Join(env.WorkDir, "home"), filepath.Join(dir, "home")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	account, err := testkit.NewAccount(dir)
	if err != nil {
		return err
	}
	if peers {
		if err := account.AddPeers(); err != nil {
			return err
		}
	}
	account.Project = env.WorkDir
	env.Vars = append(env.Vars, account.Env...)
	env.Values[stateKey{}] = &scriptState{account: account}
	return os.RemoveAll(filepath.Join(env.WorkDir, ".tmp"))
}

func condition(name string) (bool, error) {
	switch name {
	case "root":
		return os.Geteuid() == 0, nil
	case "landlock":
		_, err := sandbox.New(sandbox.Options{Mode: sandbox.Require})
		return err == nil, nil
	}
	return false, fmt.Errorf("unknown condition %q", name)
}
