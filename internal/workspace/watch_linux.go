package workspace

import (
	"bytes"
	"encoding/binary"
	"errors"
	"path"

	"golang.org/x/sys/unix"
)

// A watcher has the kernel name the paths that changed, so that a scan costs
// what changed and not what exists. Whenever it cannot vouch for its list, the
// scanner looks at everything.
type watcher struct {
	fd     int
	dirs   map[int32]string // nil unless it is running
	gaveUp bool
}

const watchedEvents = unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE | unix.IN_CREATE | unix.IN_DELETE |
	unix.IN_MOVE | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW

func (w *watcher) start() {
	if w.dirs != nil || w.gaveUp {
		return
	}
	if fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err == nil {
		w.fd, w.dirs = fd, map[int32]string{}
	}
}

// add watches a folder. Call it before reading the folder, so that nothing falls between.
func (w *watcher) add(abs, key string) {
	if w.dirs == nil {
		return
	}
	id, err := unix.InotifyAddWatch(w.fd, abs, watchedEvents)
	switch {
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.EACCES):
		// Its parent reports when that changes.
	case err != nil || !onLocalDisk(abs):
		w.close()
	default:
		w.dirs[int32(id)] = key
	}
}

// onLocalDisk rules out network and shared folders, which can change without this kernel's knowledge.
func onLocalDisk(dir string) bool {
	const zfsMagic = 0x2fc12fc1
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil {
		return false
	}
	switch uint32(fs.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic:
		return true
	}
	return false
}

// drain returns the paths reported since the last call, and whether those are all.
func (w *watcher) drain() (dirty []string, complete bool) {
	if w.dirs == nil {
		return nil, false
	}
	complete = true
	var buf [16 << 10]byte
	for {
		n, err := unix.Read(w.fd, buf[:])
		if err != nil {
			return dirty, complete && errors.Is(err, unix.EAGAIN)
		}
		for rest := buf[:n]; len(rest) > 0; {
			var event unix.InotifyEvent
			head, _ := binary.Decode(rest, binary.NativeEndian, &event) // the kernel sends whole events
			name := bytes.TrimRight(rest[head:head+int(event.Len)], "\x00")
			rest = rest[head+int(event.Len):]
			if event.Mask&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) != 0 {
				complete = false
			} else if dir, ok := w.dirs[event.Wd]; ok && len(name) > 0 {
				dirty = append(dirty, path.Join(dir, string(name)))
			}
		}
	}
}

func (w *watcher) close() {
	if w.dirs != nil {
		go unix.Close(w.fd) // the kernel takes milliseconds over it, and nothing was written
	}
	w.dirs, w.gaveUp = nil, true
}
