package workspace

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"pcop/internal/paths"
)

const noSum = "0000000000000000000000000000000000000000"

// A FileStat counts the lines that a change adds and removes.
type FileStat struct {
	Path    string `json:"file"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"` // or too large to compare
}

// Stat returns the size of each change.
func (h *History) Stat(changes []Change) ([]FileStat, error) {
	stats := make([]FileStat, len(changes))
	for i, c := range changes {
		before, after, ok, err := h.sides(c)
		if err != nil {
			return nil, err
		}
		stats[i] = FileStat{Path: c.Path, Binary: !ok || isBinary(before) || isBinary(after)}
		if stats[i].Binary {
			continue
		}
		for line := range strings.Lines(hunks(before, after)) {
			switch line[0] {
			case '+':
				stats[i].Added++
			case '-':
				stats[i].Removed++
			}
		}
	}
	return stats, nil
}

// Patch writes changes in the form that "git apply" takes. It returns the paths
// that a patch cannot carry: those outside the root or in git's own folder, and
// those whose content was not saved.
func (h *History) Patch(w io.Writer, changes []Change) (omitted []string, err error) {
	prefix := ""
	if top := paths.GitRoot(h.dir); top != "" {
		prefix = strings.TrimPrefix(h.dir, top)
	}
	for _, c := range changes {
		before, after, ok, err := h.sides(c)
		if err != nil {
			return omitted, err
		}
		if !ok || filepath.IsAbs(c.Path) || slices.Contains(strings.Split(c.Path, "/"), ".git") {
			omitted = append(omitted, c.Path)
			continue
		}
		var out bytes.Buffer
		name, old, now := path.Join("/", prefix, c.Path), fileOnly(c.Before), fileOnly(c.After)
		if old.Exists() && now.Exists() && old.isLink() != now.isLink() {
			writeDiff(&out, name, old, Version{}, before, nil)
			old, before = Version{}, nil
		}
		writeDiff(&out, name, old, now, before, after)
		if _, err := out.WriteTo(w); err != nil {
			return omitted, err
		}
	}
	return omitted, nil
}

func fileOnly(v Version) Version {
	if v.isDir() {
		return Version{}
	}
	return v
}

// sides returns a change's old and new content, if both were saved.
func (h *History) sides(c Change) (before, after []byte, ok bool, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var data [2][]byte
	for i, v := range []Version{c.Before, c.After} {
		if !v.isFile() {
			continue
		}
		if !h.saved.has(v.Sum) {
			return nil, nil, false, nil
		}
		if data[i], err = h.saved.read(v.Sum); err != nil {
			return nil, nil, false, err
		}
	}
	return data[0], data[1], true, nil
}

// writeDiff writes one file's part of a patch. The name starts with a slash.
func writeDiff(out *bytes.Buffer, name string, old, now Version, before, after []byte) {
	if gitMode(old) == gitMode(now) && old.Sum == now.Sum {
		return // only permissions that git does not keep
	}
	from, to := quote("a"+name), quote("b"+name)
	fmt.Fprintf(out, "diff --git %s %s\n", from, to)
	switch {
	case !old.Exists():
		from, old.Sum = os.DevNull, noSum
		fmt.Fprintf(out, "new file mode %s\n", gitMode(now))
	case !now.Exists():
		to, now.Sum = os.DevNull, noSum
		fmt.Fprintf(out, "deleted file mode %s\n", gitMode(old))
	case gitMode(old) != gitMode(now):
		fmt.Fprintf(out, "old mode %s\nnew mode %s\n", gitMode(old), gitMode(now))
	}
	if old.Sum == now.Sum {
		return
	}
	fmt.Fprintf(out, "index %s..%s", old.Sum, now.Sum)
	if gitMode(old) == gitMode(now) {
		out.WriteString(" " + gitMode(now))
	}
	out.WriteByte('\n')
	switch {
	case isBinary(before) || isBinary(after):
		out.WriteString("GIT binary patch\n")
		writeLiteral(out, after)
		writeLiteral(out, before)
	case len(before)+len(after) > 0:
		fmt.Fprintf(out, "--- %s\n+++ %s\n%s", endName(from), endName(to), hunks(before, after))
	}
}

func gitMode(v Version) string {
	switch {
	case !v.Exists():
		return ""
	case v.isLink():
		return "120000"
	case v.Mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

func isBinary(data []byte) bool { return bytes.IndexByte(data, 0) >= 0 || !utf8.Valid(data) }

// hunks returns a unified diff without its two lines of names.
func hunks(before, after []byte) string {
	return strings.TrimPrefix(udiff.Unified("a", "b", string(before), string(after)), "--- a\n+++ b\n")
}

// quote writes a name as git does: as a C string, if it holds anything unusual.
func quote(name string) string {
	var quoted strings.Builder
	for _, c := range []byte(name) {
		switch {
		case c == '"' || c == '\\':
			quoted.Write([]byte{'\\', c})
		case c < ' ' || c > '~':
			fmt.Fprintf(&quoted, "\\%03o", c)
		default:
			quoted.WriteByte(c)
		}
	}
	if quoted.Len() == len(name) && !strings.Contains(name, " /") { // git would take that for the start of the second name
		return name
	}
	return `"` + quoted.String() + `"`
}

// endName marks where a name with spaces ends.
func endName(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}

// writeLiteral writes data as git does in a binary patch: deflated, then in
// lines of base 85 that each start with their length.
func writeLiteral(out *bytes.Buffer, data []byte) {
	const (
		digits    = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
		lineBytes = 52
	)
	var packed bytes.Buffer
	deflate := zlib.NewWriter(&packed)
	_, _ = deflate.Write(data) // a buffer cannot fail
	_ = deflate.Close()
	fmt.Fprintf(out, "literal %d\n", len(data))
	for line := range slices.Chunk(packed.Bytes(), lineBytes) {
		out.WriteByte(digits[9+len(line)]) // 'A' for 1 byte, 'z' for 52
		for group := range slices.Chunk(line, 4) {
			var word [4]byte
			copy(word[:], group)
			n := binary.BigEndian.Uint32(word[:])
			for place := uint32(85 * 85 * 85 * 85); place > 0; place /= 85 {
				out.WriteByte(digits[n/place%85])
			}
		}
		out.WriteByte('\n')
	}
	out.WriteByte('\n')
}
