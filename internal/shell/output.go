package shell

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode"
	"unicode/utf8"

	"pcop/internal/secret"
	"pcop/internal/text"
)

// maxSpill keeps a command that prints without end from filling the disk.
const maxSpill = 64 << 20

// Output is the end of what a command printed, with keys masked.
type Output struct {
	Text      string // valid UTF-8
	Truncated bool
	Lines     int    // in the whole output
	Bytes     int    // in the whole output
	Spill     string // the file that holds the whole, if it was truncated
	SpillErr  error  // why that file is missing or incomplete
}

func (o *Output) note() string {
	if !o.Truncated {
		return ""
	}
	note := fmt.Sprintf("Showing the last %s of %s in %s.", text.Size(len(o.Text)), text.Size(o.Bytes), text.Count(o.Lines, "line"))
	if o.Spill != "" {
		note += " Full output: " + o.Spill
	}
	if o.SpillErr != nil {
		note += fmt.Sprintf(" (not all was saved: %v)", o.SpillErr)
	}
	return note
}

// Plain removes colours and control codes from output. It goes line by line,
// so that an escape sequence with no end cannot swallow the lines after it.
func Plain(output string) string {
	if !strings.ContainsFunc(output, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		return output
	}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(output), "\n")
	for i, line := range lines {
		lines[i] = text.Plain(line)
	}
	return strings.Join(lines, "\n")
}

// A stream carries one of a command's outputs from its pipe to its tail.
type stream struct {
	pipe   *os.File
	masked *secret.Writer
	tail   *tail
}

type chunk [64 << 10]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// collect reads until the pipe's end or its deadline.
func (s *stream) collect() Output {
	buf := chunks.Get().(*chunk) //nolint:forcetypeassert // the pool holds nothing else
	defer chunks.Put(buf)
	var err error
	for err == nil {
		var n int
		n, err = s.pipe.Read(buf[:])
		_, _ = s.masked.Write(buf[:n]) // a failing writer must not block the command
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		s.detach(buf)
	} else {
		s.pipe.Close()
	}
	_ = s.masked.Flush()
	return s.tail.output()
}

// detach takes what is in the pipe already, which on a busy machine can be the
// shell's own last words. It then discards the rest, since closing the pipe
// would kill a server in the background when it next logs a line.
func (s *stream) detach(buf *chunk) {
	_ = s.pipe.SetReadDeadline(time.Time{})
	if raw, err := s.pipe.SyscallConn(); err == nil {
		_ = raw.Read(func(fd uintptr) bool {
			n, _ := syscall.Read(int(fd), buf[:])
			_, _ = s.masked.Write(buf[:max(n, 0)])
			return true
		})
	}
	go func() {
		_, _ = io.Copy(io.Discard, s.pipe)
		s.pipe.Close()
	}()
}

// A tail keeps the end of a stream in memory and, once that is not all, the whole in a file.
type tail struct {
	maxBytes, maxLines int
	spillDir           string
	onOutput           func(string)

	kept     []byte
	partial  []byte // the start of a character that onOutput has yet to get
	bytes    int
	newlines int
	spill    *os.File
	spillErr error
}

func (t *tail) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	t.announce(p)
	t.bytes += len(p)
	t.newlines += bytes.Count(p, []byte{'\n'})
	t.kept = append(t.kept, p...)
	if t.bytes > t.maxBytes || t.lines() > t.maxLines {
		t.save(p)
	}
	// One byte more than can be shown tells whether the first line is whole.
	if keep := t.maxBytes + 1; len(t.kept) > 2*keep {
		t.kept = t.kept[:copy(t.kept, t.kept[len(t.kept)-keep:])]
	}
	return len(p), nil
}

func (t *tail) lines() int {
	if len(t.kept) > 0 && t.kept[len(t.kept)-1] != '\n' {
		return t.newlines + 1
	}
	return t.newlines
}

func (t *tail) announce(p []byte) {
	if t.onOutput == nil {
		return
	}
	if len(t.partial) > 0 {
		p = append(t.partial, p...)
	}
	end := len(p)
	for i := end - 1; i >= max(end-utf8.UTFMax, 0); i-- {
		if utf8.RuneStart(p[i]) {
			if !utf8.FullRune(p[i:]) {
				end = i
			}
			break
		}
	}
	t.partial = bytes.Clone(p[end:])
	if end > 0 {
		t.onOutput(valid(p[:end]))
	}
}

func (t *tail) save(p []byte) {
	if t.spill == nil && t.spillErr == nil {
		t.spill, t.spillErr = os.CreateTemp(t.spillDir, "pcop-bash-*.log")
		p = t.kept
	}
	if t.spillErr != nil {
		return
	}
	if _, t.spillErr = t.spill.Write(p); t.spillErr == nil && t.bytes > max(maxSpill, t.maxBytes) {
		t.spillErr = fmt.Errorf("the file stops after %s", text.Size(t.bytes))
	}
}

func (t *tail) output() Output {
	out := Output{Lines: t.lines(), Bytes: t.bytes, Truncated: t.spill != nil || t.spillErr != nil, SpillErr: t.spillErr}
	if t.spill != nil {
		out.Spill = t.spill.Name()
		t.spill.Close()
	}
	shown := t.kept
	if out.Truncated {
		shown = lastLines(shown, t.maxBytes, t.maxLines)
	}
	out.Text = valid(shown)
	return out
}

func valid(data []byte) string {
	if utf8.Valid(data) { // many times quicker than the repair
		return string(data)
	}
	return strings.ToValidUTF8(string(data), "\uFFFD")
}

// lastLines returns the whole lines at the end of data that fit the limits or,
// if that would waste most of the room, the last whole characters.
func lastLines(data []byte, maxBytes, maxLines int) []byte {
	if start := len(data) - maxBytes; start > 0 {
		if i := bytes.IndexByte(data[start-1:start+maxBytes/2], '\n'); i >= 0 {
			start += i
		}
		for start < len(data) && !utf8.RuneStart(data[start]) {
			start++
		}
		data = data[start:]
	}
	end := len(data) - 1
	for range maxLines {
		if end = bytes.LastIndexByte(data[:max(end, 0)], '\n'); end < 0 {
			break
		}
	}
	return data[end+1:]
}
