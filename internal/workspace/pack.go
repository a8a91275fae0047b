package workspace

import (
	"bufio"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
)

// A pack holds file contents in one append-only file, which costs far fewer
// system calls than a file each. A content is stored as its size, its bytes
// and its sum.
type pack struct {
	path  string
	file  *os.File // nil until there is something in it
	out   *bufio.Writer
	end   int64
	torn  bool // the file goes on past end
	index map[string]extent
}

type extent struct{ offset, size int64 }

const sizeBytes = 8

// errSource marks a failure to read what was to be stored, as against a failure to store it.
var errSource = errors.New("its content cannot be read")

// load indexes the pack's file, if there is one, up to the first torn content.
func (p *pack) load() error {
	file, err := os.OpenFile(p.path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	p.use(file)
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var head [sizeBytes]byte
	var sum [sha1.Size]byte
	for room := info.Size() - sizeBytes - sha1.Size; p.end <= room; {
		if _, err = file.ReadAt(head[:], p.end); err != nil {
			break
		}
		size := int64(binary.BigEndian.Uint64(head[:]))
		if size < 0 || size > room-p.end {
			break
		}
		if _, err = file.ReadAt(sum[:], p.end+sizeBytes+size); err != nil {
			break
		}
		p.add(hex.EncodeToString(sum[:]), size)
	}
	if p.torn = p.end < info.Size(); errors.Is(err, io.EOF) { // its writer has just cut it back
		return nil
	}
	return err
}

func (p *pack) use(file *os.File) {
	p.file, p.index, p.out = file, map[string]extent{}, bufio.NewWriterSize(nil, 64<<10)
}

func (p *pack) add(sum string, size int64) {
	p.index[sum] = extent{p.end + sizeBytes, size}
	p.end += sizeBytes + size + sha1.Size
}

// put stores the next size bytes of r and returns their sum.
func (p *pack) put(r io.Reader, size int64) (string, error) {
	if p.file == nil {
		file, err := os.OpenFile(p.path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return "", err
		}
		p.use(file)
	}
	if p.torn { // or the rest of it would follow a shorter content, and be read as one
		if err := p.file.Truncate(p.end); err != nil {
			return "", err
		}
		p.torn = false
	}
	hash := newSum(size)
	p.out.Reset(io.NewOffsetWriter(p.file, p.end))
	_, _ = p.out.Write(binary.BigEndian.AppendUint64(nil, uint64(size))) // Flush reports the error
	_, readErr := io.CopyN(p.out, io.TeeReader(r, hash), size)
	sum := hex.EncodeToString(hash.Sum(nil))
	keep := readErr == nil && !p.has(sum)
	if keep {
		_, _ = p.out.Write(hash.Sum(nil))
	}
	err := p.out.Flush()
	if err == nil && keep {
		p.add(sum, size)
		return sum, nil
	}
	if err == nil && readErr != nil {
		err = errors.Join(errSource, readErr)
	}
	return sum, errors.Join(err, p.file.Truncate(p.end))
}

func (p *pack) has(sum string) bool {
	_, ok := p.index[sum]
	return ok
}

// open returns a content that the pack has.
func (p *pack) open(sum string) io.Reader {
	at := p.index[sum]
	return io.NewSectionReader(p.file, at.offset, at.size)
}

func (p *pack) read(sum string) ([]byte, error) {
	data := make([]byte, p.index[sum].size)
	_, err := io.ReadFull(p.open(sum), data)
	return data, err
}

func (p *pack) close() error {
	if p.file == nil {
		return nil
	}
	return p.file.Close()
}
