package tools

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"pcop/internal/agent"
	"pcop/internal/llm"
	"pcop/internal/secret"
	"pcop/internal/text"
)

// maxFile is the size of the largest file that is edited, or read to its end to count its lines.
const maxFile = 32 << 20

// ErrBinary is the error for reading a file that is not text.
var ErrBinary = errors.New("not a text file; inspect it with a command such as file or xxd")

type readArgs struct {
	Path   string  `json:"path"`
	Offset float64 `json:"offset"`
	Limit  float64 `json:"limit"`
}

func (s *Set) readTool() *agent.Tool {
	return s.onFile(define("read", "Read a text file or image. offset and limit count lines.",
		`{"type":"object","properties":{"path":{"type":"string"},"offset":{"type":"number"},"limit":{"type":"number"}},"required":["path"]}`,
		s.read))
}

func (s *Set) read(ctx context.Context, args readArgs, _ agent.Call) (agent.Result, error) {
	p, err := s.page(ctx, args.Path, count(args.Offset, 1), count(args.Limit, MaxLines))
	if errors.Is(err, ErrBinary) {
		image, imageErr := LoadImage(s.resolve(args.Path))
		if imageErr == nil {
			return agent.Result{Content: []llm.Block{llm.Text("Image " + args.Path), image}}, nil
		}
		if !errors.Is(imageErr, ErrNotImage) {
			err = about(args.Path, imageErr)
		}
	}
	if err != nil {
		return agent.Result{}, err
	}
	var d details
	if p.capped {
		d.Truncation = truncated(p.Text, p.total, p.size)
		d.Truncation.FirstLineExceedsLimit = p.cutLine
	}
	return result(p.String(), d), nil
}

// Show returns what the read tool would for a text file, and notes that the
// model has seen it. It is for files that are put into a prompt.
func (s *Set) Show(ctx context.Context, path string) (*Page, error) {
	return s.page(ctx, path, 1, MaxLines)
}

func (s *Set) page(ctx context.Context, name string, offset, limit int) (*Page, error) {
	path := s.resolve(name)
	if err := s.checkRead(path); err != nil {
		return nil, err
	}
	p, err := readPage(ctx, path, offset, limit, s.opts.Secrets)
	if err != nil {
		return nil, about(name, err)
	}
	s.saw(path, p)
	return p, nil
}

// ReadFile returns the start of a text file, up to the limits of the read tool.
// The error is [ErrBinary] for an image or other binary file. secrets may be nil.
func ReadFile(ctx context.Context, path string, secrets *secret.Masker) (*Page, error) {
	p, err := readPage(ctx, path, 1, MaxLines, secrets)
	if err != nil {
		return nil, about(path, err)
	}
	return p, nil
}

// A Page is some lines of a file, as UTF-8 with LF line ends and keys masked.
type Page struct {
	Text string

	first, last int // line numbers, from 1
	total       int // lines in the file; 0 if it is too large to count
	size        int
	more        bool // lines follow
	capped      bool // by our limits, not the caller's
	cutLine     bool // the page is the start of one long line
	lossy       bool // some bytes were not UTF-8
	sum         digest
}

// Whole reports whether the page is all of the file.
func (p *Page) Whole() bool { return p.first == 1 && !p.more && !p.cutLine }

// String returns the text as a model gets it, with a note on how to read on.
func (p *Page) String() string {
	var notes []string
	if p.cutLine {
		notes = append(notes, fmt.Sprintf("Line %d is cut at %s. For the rest use bash: sed -n %dp FILE | tail -c +%d | head -c %d",
			p.first, text.Size(MaxBytes), p.first, len(p.Text)-len("…")+1, MaxBytes))
	}
	if p.more {
		of := fmt.Sprint(p.total)
		if p.total == 0 {
			of = "a file of " + text.Size(p.size)
		}
		notes = append(notes, fmt.Sprintf("Lines %d-%d of %s. Continue with offset=%d.", p.first, p.last, of, p.last+1))
	}
	if p.lossy {
		notes = append(notes, "The file is not UTF-8; \uFFFD stands for other bytes.")
	}
	switch {
	case len(notes) > 0:
		return strings.TrimSuffix(p.Text, "\n") + "\n\n[" + strings.Join(notes, "]\n[") + "]"
	case p.Text == "":
		return "(empty file)"
	case strings.TrimSpace(p.Text) == "":
		return p.Text + "(only white space)"
	}
	return p.Text
}

// openFile opens a regular file. It never waits, as opening a named pipe would.
func openFile(path string) (*os.File, os.FileInfo, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = errors.New("is a folder")
	case !info.Mode().IsRegular():
		err = errors.New("is not a regular file")
	default:
		return f, info, nil
	}
	f.Close()
	return nil, nil, err
}

// isBinary judges a file by its first bytes, as git does.
func isBinary(head []byte) bool { return bytes.IndexByte(head[:min(len(head), 8000)], 0) >= 0 }

func readPage(ctx context.Context, path string, offset, limit int, secrets *secret.Masker) (*Page, error) {
	f, info, err := openFile(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	hash := sha256.New()
	r := bufio.NewReaderSize(transform.NewReader(io.TeeReader(f, hash), unicode.BOMOverride(transform.Nop)), 8<<10)
	if head, _ := r.Peek(8000); isBinary(head) { // an error comes again below
		return nil, ErrBinary
	}

	p := &Page{first: offset, last: offset - 1, size: int(info.Size())}
	var shown strings.Builder
	var line []byte
	lines := 0
	for !p.more || p.size <= maxFile {
		if line, err = nextLine(ctx, r, line[:0]); errors.Is(err, io.EOF) {
			p.total = lines
			break
		} else if err != nil {
			return nil, err
		}
		if lines++; lines < offset || p.more {
			continue
		}
		line = secrets.MaskBytes(line)
		taken := lines - offset
		switch fits := shown.Len()+len(line) <= MaxBytes && taken < MaxLines && !p.cutLine; {
		case taken == 0 && !fits:
			shown.WriteString(text.Head(string(line), MaxBytes))
			p.last, p.cutLine, p.capped = lines, true, true
		case fits && taken < limit:
			shown.Write(line)
			p.last = lines
		default:
			p.more, p.capped = true, !fits
		}
	}
	if offset > max(lines, 1) {
		return nil, fmt.Errorf("offset %d is past the end (%s)", offset, text.Count(lines, "line"))
	}
	hash.Sum(p.sum[:0])
	if p.Text = shown.String(); !utf8.ValidString(p.Text) {
		p.Text, p.lossy = strings.ToValidUTF8(p.Text, "\uFFFD"), true
	}
	return p, nil
}

// nextLine appends a line to buf, with LF for CRLF. Of a long line it keeps
// what can be shown, and enough more to mask a key that lies across the cut.
func nextLine(ctx context.Context, r *bufio.Reader, buf []byte) ([]byte, error) {
	for {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		part, err := r.ReadSlice('\n')
		if len(buf) < 2*MaxBytes {
			buf = append(buf, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case errors.Is(err, io.EOF) && len(buf) > 0:
			return buf, nil
		case bytes.HasSuffix(buf, []byte("\r\n")):
			return append(buf[:len(buf)-2], '\n'), nil
		default:
			return buf, err
		}
	}
}
