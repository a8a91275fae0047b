package workspace

import (
	"crypto/sha1"
	"fmt"
	"hash"
	"io/fs"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A Version is what stood at a path. The zero Version is nothing at all.
type Version struct {
	Mode uint32 `json:"mode"` // as in stat(2)
	Size int64  `json:"size,omitempty"`
	// Sum is git's id for the content of a file or the target of a link, so a
	// file that git calls clean needs no reading. For content that was never
	// read it is a mark made from the file's stamp.
	Sum string `json:"sum,omitempty"`
}

const unreadMark = "~"

// Exists reports whether anything stood at the path.
func (v Version) Exists() bool { return v.Mode != 0 }

func (v Version) isDir() bool  { return v.Mode&unix.S_IFMT == unix.S_IFDIR }
func (v Version) isLink() bool { return v.Mode&unix.S_IFMT == unix.S_IFLNK }
func (v Version) isFile() bool { return v.Exists() && !v.isDir() }
func (v Version) unread() bool { return strings.HasPrefix(v.Sum, unreadMark) }
func (v Version) perm() uint32 { return v.Mode &^ unix.S_IFMT }

// newSum returns the hash that git names content of this size by.
func newSum(size int64) hash.Hash {
	h := sha1.New()
	fmt.Fprintf(h, "blob %d\x00", size)
	return h
}

// A stamp is the part of a path's status that changes when the path does.
type stamp struct {
	Mode         uint32
	Size         int64
	Inode        uint64
	Mtime, Ctime int64
}

// stampAt returns the stamp of a name in an open folder, or of an absolute
// path. It is zero if nothing is there, or only a pipe, socket or device.
func stampAt(dirfd int, name string) (stamp, error) {
	var st unix.Stat_t
	switch err := unix.Fstatat(dirfd, name, &st, unix.AT_SYMLINK_NOFOLLOW); err {
	case nil:
	case unix.ENOENT, unix.ENOTDIR:
		return stamp{}, nil
	default:
		return stamp{}, &fs.PathError{Op: "lstat", Path: name, Err: err}
	}
	mode := uint32(st.Mode) //nolint:unconvert // it is narrower on macOS
	switch mode & unix.S_IFMT {
	case unix.S_IFDIR:
		return stamp{Mode: mode}, nil
	case unix.S_IFREG, unix.S_IFLNK:
		return stamp{mode, st.Size, st.Ino, st.Mtim.Nano(), st.Ctim.Nano()}, nil
	}
	return stamp{}, nil
}

func (s stamp) isDir() bool  { return Version{Mode: s.Mode}.isDir() }
func (s stamp) isFile() bool { return Version{Mode: s.Mode}.isFile() }

func (s stamp) differsInTimeOnly(now stamp) bool {
	now.Mtime, now.Ctime = s.Mtime, s.Ctime
	return now == s
}

// racy reports whether the file could change again within the same tick of the
// file system's clock, which its stamp would not show.
func (s stamp) racy(now time.Time) bool {
	tick := 20 * time.Millisecond
	if s.Ctime%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return now.UnixNano()-s.Ctime < int64(tick)
}

// An entry is what was last seen at a path.
type entry struct {
	Stamp stamp
	Sum   string // empty until the content has been read
	Racy  bool   // it was read too soon after a change for its stamp to vouch for it
	seen  uint32 // the number of the last scan that met it
}

func (e entry) version() Version {
	v := Version{Mode: e.Stamp.Mode, Size: e.Stamp.Size, Sum: e.Sum}
	if v.isFile() && v.Sum == "" {
		v.Sum = fmt.Sprintf("%s%x-%x", unreadMark, e.Stamp.Inode, e.Stamp.Mtime)
	}
	return v
}
