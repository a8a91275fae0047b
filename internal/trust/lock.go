package trust

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"pcop/internal/fault"
	"pcop/internal/paths"
	"pcop/internal/text"
)

const (
	// Pi touches a lock while it holds it. The longest that it lets one go untouched is 30 s.
	lockStale = 30 * time.Second
	lockWait  = lockStale + time.Second
	lockPoll  = 20 * time.Millisecond
)

// Lock takes the lock that Pi takes before it writes one of its files: the
// folder path+".lock". It waits for another holder, and takes over from a dead
// one. Hold it for a moment only, as Pi takes over a lock that is 10 s old.
func Lock(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := path + ".lock"
	for deadline := time.Now().Add(lockWait); time.Now().Before(deadline); time.Sleep(lockPoll) {
		err := os.Mkdir(lock, 0o755)
		if err == nil {
			return func() { _ = os.Remove(lock) }, nil // one that stays goes stale
		}
		if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		if info, err := os.Stat(lock); err == nil && time.Since(info.ModTime()) > lockStale {
			_ = os.Remove(lock) // the next round shows whether that worked
		}
	}
	return nil, fault.New(fault.Conflict, "%s is locked by another process", path).
		WithHint("if neither Pi nor pcop is running, remove %s", lock)
}

// Update replaces one of Pi's files, whole and under its [Lock], with what
// change makes of its content. A missing file has the content "" and is
// created with perm; another keeps its mode, and a link to it stays a link.
func Update(path string, perm fs.FileMode, change func(old string) (string, error)) error {
	unlock, err := Lock(path)
	if err != nil {
		return err
	}
	defer unlock()
	old, err := text.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	content, err := change(old)
	if err != nil {
		return err
	}
	return renameio.WriteFile(paths.Real(path), []byte(content), perm)
}
