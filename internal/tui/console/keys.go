package console

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
)

// A Key is a key press, typed text or a paste.
type Key struct {
	Name string // such as "enter" or "ctrl+a"; or else [Typed] or [Pasted]
	Text string
}

// The names of the keys that have text.
const (
	Typed  = "typed"
	Pasted = "pasted"
)

const (
	// escapeWait is how long the rest of a sequence may take, before its start counts as keys.
	escapeWait = 25 * time.Millisecond
	// pasteWait ends a paste whose closing mark was lost.
	pasteWait = 5 * time.Second
)

type reader struct {
	fd            int
	stopped, stop *os.File // a pipe, whose closing ends a wait
	decoder
}

func (r *reader) open(in *os.File) (err error) {
	r.fd = int(in.Fd())
	r.stopped, r.stop, err = os.Pipe()
	return err
}

// Read waits for keys. It reads nothing between calls, so another program may use the terminal then.
func (r *reader) Read() ([]Key, error) {
	var chunk [4096]byte
	for {
		ready, err := r.wait()
		if errors.Is(err, unix.EINTR) {
			continue
		}
		n := 0
		if ready {
			if n, err = unix.Read(r.fd, chunk[:]); n == 0 {
				err = io.EOF
			}
		}
		if err != nil {
			return nil, errors.Join(err, r.stopped.Close())
		}
		if keys := r.decode(chunk[:n], !ready); len(keys) > 0 {
			return keys, nil
		}
	}
}

// wait reports whether input came in time. It uses select, as poll does not take terminals on macOS.
func (r *reader) wait() (bool, error) {
	var timeout *unix.Timeval
	if r.pasting {
		timeout = new(unix.NsecToTimeval(int64(pasteWait)))
	} else if len(r.pending) > 0 {
		timeout = new(unix.NsecToTimeval(int64(escapeWait)))
	}
	var fds unix.FdSet
	stopped := int(r.stopped.Fd())
	fds.Set(r.fd)
	fds.Set(stopped)
	if _, err := unix.Select(max(r.fd, stopped)+1, &fds, nil, nil, timeout); err != nil {
		return false, err
	}
	if fds.IsSet(stopped) {
		return false, os.ErrClosed
	}
	return fds.IsSet(r.fd), nil
}

// A decoder turns bytes into keys. It cuts out pastes itself, to keep every byte of them.
type decoder struct {
	events  uv.EventDecoder
	pending []byte
	pasting bool
}

// decode takes more bytes. idle says that no more are on their way.
func (d *decoder) decode(data []byte, idle bool) (keys []Key) {
	searched := max(len(d.pending)-len(ansi.BracketedPasteEnd), 0)
	d.pending = append(d.pending, data...)
	for ; len(d.pending) > 0 || d.pasting; searched = 0 {
		if d.pasting {
			before, rest, closed := bytes.Cut(d.pending[searched:], []byte(ansi.BracketedPasteEnd))
			if !closed && !idle {
				break
			}
			// Terminals send a pasted line break as the Enter key.
			pasted := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(d.pending[:searched+len(before)]))
			keys, d.pending, d.pasting = append(keys, Key{Pasted, pasted}), rest, false
			continue
		}
		// The library takes the stray end of a character for an 8-bit control code, and may swallow what follows or panic.
		if at := slices.IndexFunc(d.pending, func(b byte) bool { return b != ansi.ESC }); at >= 0 && !utf8.RuneStart(d.pending[at]) {
			d.pending = slices.Delete(d.pending, at, at+1)
			continue
		}
		n, event := d.events.Decode(d.pending)
		_, unknown := event.(uv.UnknownEvent)
		mayGoOn := d.pending[0] == ansi.ESC && n == len(d.pending) && (unknown || n <= 2) || !utf8.FullRune(d.pending)
		if mayGoOn && !idle {
			break
		}
		d.pending = d.pending[max(n, 1):]
		switch event := event.(type) {
		case uv.PasteStartEvent:
			d.pasting = true
		case uv.KeyPressEvent:
			keys = appendKey(keys, uv.Key(event))
		}
	}
	return keys
}

func appendKey(keys []Key, key uv.Key) []Key {
	key.Mod &^= uv.ModCapsLock | uv.ModNumLock
	switch last := len(keys) - 1; {
	case key.Code == uv.KeyEscape && key.Mod == uv.ModAlt: // pressed twice, quickly
		return append(keys, Key{Name: "esc"}, Key{Name: "esc"})
	case key.Code == uv.KeyKpEnter:
		key.Code = uv.KeyEnter
	case key.Text == "" || key.Mod&^uv.ModShift != 0:
	case last >= 0 && keys[last].Name == Typed:
		keys[last].Text += key.Text
		return keys
	default:
		return append(keys, Key{Typed, key.Text})
	}
	return append(keys, Key{Name: key.Keystroke()})
}
