package tools

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"pcop/internal/text"
)

// TempPrefix starts the name of the temporary file that a write makes beside
// its target. One is left behind only if pcop is killed in that moment.
const TempPrefix = ".pcop-write-"

// locks serialise changes to one file among all conversations of the process.
var locks [256]sync.Mutex

// A file is the state of one that is about to change.
type file struct {
	path    string      // real
	info    fs.FileInfo // nil if it does not exist
	content string
}

// change replaces the content of the file that the model calls name with what
// compute returns. No other change to that file runs meanwhile.
func (s *Set) change(ctx context.Context, name string, compute func(old file) (string, error)) (old file, content string, err error) {
	if name == "" || strings.HasSuffix(name, "/") {
		return old, "", fmt.Errorf("path %q does not name a file", name)
	}
	old.path = s.resolve(name)
	if err := s.opts.Runner.Sandbox().CheckWrite(s.opts.Runner.Task().Limits, old.path); err != nil {
		if s.opts.OnConfined != nil {
			s.opts.OnConfined(old.path)
		}
		return old, "", fmt.Errorf("%w. A file in the project takes a relative path, such as %q", err, filepath.Base(old.path))
	}
	lock := &locks[crc32.ChecksumIEEE([]byte(old.path))%uint32(len(locks))]
	lock.Lock()
	defer lock.Unlock()

	if err = old.load(); err == nil {
		content, err = compute(old)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return old, "", notChanged(name, err)
	}
	if old.info != nil && content == old.content {
		return old, content, nil
	}
	var after func() error
	if s.opts.BeforeWrite != nil {
		if after, err = s.opts.BeforeWrite(old.path); err != nil {
			return old, "", fmt.Errorf("%s was not changed: %w", name, err)
		}
	}
	if err = old.replace(content); err != nil {
		err = notChanged(name, err)
	}
	if after != nil {
		err = errors.Join(err, after())
	}
	return old, content, err
}

func notChanged(name string, err error) error { return about(name+" was not changed", err) }

func (f *file) load() error {
	handle, info, err := openFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer handle.Close()
	if info.Size() > maxFile {
		return fmt.Errorf("it is over the limit of %s; use a command", text.Size(maxFile))
	}
	// Renaming over a file needs no right to the file itself, so ask.
	if err := unix.Access(f.path, unix.W_OK); err != nil {
		return fmt.Errorf("it is read-only (%w)", err)
	}
	var content strings.Builder
	content.Grow(int(info.Size()))
	_, err = io.Copy(&content, handle)
	f.info, f.content = info, content.String()
	return err
}

// replace puts content in the file's place in one step, with its mode and owner.
func (f *file) replace(content string) error {
	dir, mode := filepath.Dir(f.path), fs.FileMode(0o600)
	if f.info == nil {
		mode = 0o666 // less the umask
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
	}
	temp, err := os.OpenFile(filepath.Join(dir, TempPrefix+rand.Text()[:10]), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = temp.WriteString(content)
	if err == nil && f.info != nil {
		if stat, ok := f.info.Sys().(*syscall.Stat_t); ok {
			_ = temp.Chown(int(stat.Uid), int(stat.Gid)) // only root may give a file away
		}
		err = temp.Chmod(f.info.Mode())
	}
	if err = cmp.Or(err, temp.Close()); err == nil {
		err = os.Rename(temp.Name(), f.path)
	}
	if err != nil {
		os.Remove(temp.Name())
	}
	return err
}
