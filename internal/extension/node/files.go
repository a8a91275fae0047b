package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"pcop/internal/extension/js"
	"pcop/internal/text"
)

// watchEvery is how often a watched path is looked at.
const watchEvery = 100 * time.Millisecond

// files is the file system, with relative paths starting at the Env's folder.
type files struct{ Env }

// fileArgs has the arguments of every file operation.
type fileArgs struct {
	Data
	Path, To       string
	Flag           string // as Node's: "w", "a", "wx"
	Mode           uint32
	Offset, Length int64
	UTF8           bool
	Recursive      bool
}

type fileInfo struct {
	Name    string  `json:"name"`
	Mode    uint32  `json:"mode"`
	Size    int64   `json:"size"`
	MtimeMS float64 `json:"mtimeMs"`
}

func (f files) funcs() js.Funcs {
	funcs := js.Funcs{}
	add := func(name string, fn func(context.Context, fileArgs) (any, error)) {
		funcs["fs."+name] = js.Typed(func(ctx context.Context, a fileArgs) (any, error) {
			given := a.Path
			a.Path = abs(f.Dir, a.Path)
			if name != "symlink" { // a link's target is kept as it is written
				a.To = abs(f.Dir, a.To)
			}
			result, err := fn(ctx, a)
			return result, systemError(err, name, given)
		})
	}
	get := func(name string, fn func(fileArgs) (any, error)) {
		add(name, func(_ context.Context, a fileArgs) (any, error) { return fn(a) })
	}
	do := func(name string, fn func(fileArgs) error) {
		get(name, func(a fileArgs) (any, error) { return nil, fn(a) })
	}
	get("read", readFile)
	get("readdir", func(a fileArgs) (any, error) { return readDir(a.Path) })
	get("stat", func(a fileArgs) (any, error) { return describe(os.Stat(a.Path)) })
	get("lstat", func(a fileArgs) (any, error) { return describe(os.Lstat(a.Path)) })
	get("realpath", func(a fileArgs) (any, error) { return filepath.EvalSymlinks(a.Path) })
	get("readlink", func(a fileArgs) (any, error) { return os.Readlink(a.Path) })
	get("mkdtemp", func(a fileArgs) (any, error) { return os.MkdirTemp(filepath.Split(a.Path)) })
	change := func(name string, fn func(fileArgs) error, targets func(fileArgs) []string) {
		add(name, func(ctx context.Context, a fileArgs) (any, error) {
			return nil, f.announce(ctx, targets(a), func() error { return fn(a) })
		})
	}
	path := func(a fileArgs) []string { return []string{a.Path} }
	change("write", writeFile, path)
	change("copyfile", copyFile, func(a fileArgs) []string { return []string{a.To} })
	change("chmod", func(a fileArgs) error { return syscall.Chmod(a.Path, a.Mode) }, path)
	change("symlink", func(a fileArgs) error { return os.Symlink(a.To, a.Path) }, path)
	change("unlink", func(a fileArgs) error { return syscall.Unlink(a.Path) }, path)
	change("rm", remove, func(a fileArgs) []string { return below(a.Path, a.Path) })
	change("rename", func(a fileArgs) error { return os.Rename(a.Path, a.To) }, func(a fileArgs) []string {
		return append(below(a.Path, a.Path), below(a.Path, a.To)...)
	})
	do("mkdir", makeDir)
	do("access", func(a fileArgs) error { return syscall.Access(a.Path, a.Mode) })
	do("rmdir", func(a fileArgs) error { return syscall.Rmdir(a.Path) })
	add("watch", watch)
	return funcs
}

// announce makes a change to targets, if BeforeWrite allows it for each.
func (f files) announce(ctx context.Context, targets []string, change func() error) (err error) {
	for _, target := range targets {
		if f.BeforeWrite == nil {
			break
		}
		after, refused := f.BeforeWrite(ctx, target)
		if refused != nil {
			return &js.Error{Code: "EACCES", Message: refused.Error()}
		}
		if after != nil {
			defer func() { err = errors.Join(err, after()) }()
		}
	}
	return change()
}

// below returns the files at or below root, as they would be named if root were at as.
func below(root, as string) (found []string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error { // the change itself reports what is wrong
		if name, _ := filepath.Rel(root, path); err == nil && !entry.IsDir() {
			found = append(found, filepath.Join(as, name))
		}
		return nil
	})
	return found
}

// abs leaves an empty path empty: it names nothing, not the working directory.
func abs(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

// systemError words a failed system call as Node does, since extensions test its code.
func systemError(err error, call, path string) error {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return err
	}
	if call == "read" || call == "write" {
		call = "open"
	}
	code := unix.ErrnoName(errno)
	return &js.Error{Code: code, Message: fmt.Sprintf("%s: %v, %s '%s'", code, errno, call, path)}
}

func readFile(a fileArgs) (any, error) {
	file, err := os.Open(a.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	from := io.LimitReader(file, maxData+1)
	if a.Length > 0 {
		from = io.NewSectionReader(file, a.Offset, min(a.Length, maxData))
	}
	content, err := io.ReadAll(from)
	switch {
	case len(content) > maxData:
		return nil, fmt.Errorf("%s is larger than %s; read it with createReadStream", a.Path, text.Size(maxData))
	case a.UTF8:
		return string(content), err
	}
	return content, err
}

func writeFile(a fileArgs) error {
	flags := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	if strings.Contains(a.Flag, "a") {
		flags = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	} else if strings.Contains(a.Flag, "r") {
		flags = os.O_WRONLY
	}
	if strings.Contains(a.Flag, "x") {
		flags |= os.O_EXCL
	}
	file, err := os.OpenFile(a.Path, flags, fs.FileMode(a.Mode))
	if err != nil {
		return err
	}
	_, err = file.Write(a.bytes())
	return errors.Join(err, file.Close())
}

func copyFile(a fileArgs) error {
	info, err := os.Stat(a.Path)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(a.Path)
	if err != nil {
		return err
	}
	return writeFile(fileArgs{Data: Data{Bytes: content}, Path: a.To, Flag: a.Flag, Mode: uint32(info.Mode().Perm())})
}

func makeDir(a fileArgs) error {
	if a.Recursive {
		return os.MkdirAll(a.Path, fs.FileMode(a.Mode))
	}
	return os.Mkdir(a.Path, fs.FileMode(a.Mode))
}

func remove(a fileArgs) error {
	if _, err := os.Lstat(a.Path); err != nil {
		return err
	}
	if a.Recursive {
		return os.RemoveAll(a.Path)
	}
	return syscall.Unlink(a.Path)
}

func describe(info fs.FileInfo, err error) (fileInfo, error) {
	if err != nil {
		return fileInfo{}, err
	}
	mode := uint32(info.Sys().(*syscall.Stat_t).Mode) //nolint:unconvert // it has 16 bits on macOS
	return fileInfo{info.Name(), mode, info.Size(), float64(info.ModTime().UnixMicro()) / 1000}, nil
}

func readDir(path string) ([]fileInfo, error) {
	entries, err := os.ReadDir(path)
	infos := make([]fileInfo, 0, len(entries))
	for _, entry := range entries {
		if info, err := describe(entry.Info()); err == nil { // else it has just been removed
			infos = append(infos, info)
		}
	}
	return infos, err
}

// watch reports the changes to a file, or to the entries of a folder, until ctx
// ends. It starts from the state in a.Text, which fs.stat or fs.readdir gave
// when the watch was asked for, so that no change falls in between.
func watch(ctx context.Context, a fileArgs) (any, error) {
	var start []fileInfo
	if err := json.Unmarshal([]byte(a.Text), &start); err != nil {
		return nil, err
	}
	before := byName(start)
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil, nil
		case <-ticker.C:
		}
		now := byName(look(a.Path))
		for name, info := range now {
			if old, existed := before[name]; !existed {
				js.Progress(ctx, []string{"rename", name})
			} else if old != info {
				js.Progress(ctx, []string{"change", name})
			}
			delete(before, name)
		}
		for name := range before {
			js.Progress(ctx, []string{"rename", name})
		}
		before = now
	}
}

func look(path string) []fileInfo {
	if infos, err := readDir(path); err == nil {
		return infos
	}
	if info, err := describe(os.Stat(path)); err == nil {
		return []fileInfo{info}
	}
	return nil
}

func byName(infos []fileInfo) map[string]fileInfo {
	named := make(map[string]fileInfo, len(infos))
	for _, info := range infos {
		named[info.Name] = info
	}
	return named
}
