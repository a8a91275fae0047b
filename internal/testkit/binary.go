// Package testkit runs the real pcop binary, and the programs that it is tested
// against, as a user with a fresh account would.
//
//	user := testkit.NewUser(t)
//	user.Use(modelserver.Play(t, `{"text": "Hello."}`), modelserver.Anthropic)
//	out := user.Run("pcop", "-p", "Say hello")
//
// Such a user has an empty home folder, a project beside it, and none of the
// caller's environment but PATH and Go's build cache. Requests to other hosts
// go to a proxy that refuses them.
package testkit

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

type toolchain struct{ root, cache string }

var goEnv = sync.OnceValues(func() (toolchain, error) {
	out, err := exec.CommandContext(context.Background(), "go", "env", "GOMOD", "GOCACHE").Output()
	if err != nil {
		return toolchain{}, fmt.Errorf("go env: %w", err)
	}
	mod, cache, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	return toolchain{root: filepath.Dir(mod), cache: cache}, nil
})

// Root returns the folder that holds go.mod.
func Root() (string, error) {
	env, err := goEnv()
	return env.root, err
}

// Binary builds cmd/pcop, once in a process, and returns its path. The file
// stays in the user's cache folder, so unchanged code is not linked again.
func Binary() (string, error) { return build() }

var build = sync.OnceValues(func() (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "pcop-test", fmt.Sprintf("%.6x", sha256.Sum256([]byte(root))))
	if err := errors.Join(os.MkdirAll(dir, 0o755), touchSources(root)); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock") // go test runs packages in parallel
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	binary := filepath.Join(dir, "pcop")
	cmd := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, "./cmd/pcop")
	cmd.Dir = root // and the caller's settings, or everything that go test built is compiled again
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building pcop: %w\n%s", err, out)
	}
	return binary, nil
})

// touchSources lists the source folders. That makes go test, which watches what
// a test opens, drop its cached result when the binary's code changes.
func touchSources(root string) error {
	pass := func(_ string, _ fs.DirEntry, err error) error { return err }
	_, err := os.Stat(filepath.Join(root, "go.mod"))
	return errors.Join(err, filepath.WalkDir(filepath.Join(root, "cmd"), pass), filepath.WalkDir(filepath.Join(root, "internal"), pass))
}
