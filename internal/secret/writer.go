package secret

import (
	"bytes"
	"io"
)

// A Writer masks a stream, however it is split. It holds back an ending that
// could be the start of a key, so call [Writer.Flush] after the last write.
type Writer struct {
	masker *Masker
	to     io.Writer
	held   []byte
}

// Writer returns a Writer that passes masked text on to w.
func (m *Masker) Writer(w io.Writer) *Writer { return &Writer{masker: m, to: w} }

func (w *Writer) Write(p []byte) (int, error) {
	data := p
	if len(w.held) > 0 {
		data = append(w.held, p...) //nolint:gocritic // held is replaced below
	}
	cut := safeCut(data, w.masker.list())
	w.held = bytes.Clone(data[cut:])
	if cut == 0 {
		return len(p), nil
	}
	if _, err := w.to.Write(w.masker.MaskBytes(data[:cut])); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Flush writes what was held back.
func (w *Writer) Flush() error {
	held := w.held
	w.held = nil
	if len(held) == 0 {
		return nil
	}
	_, err := w.to.Write(w.masker.MaskBytes(held))
	return err
}

// safeCut returns the last position in data that no key can lie across,
// whatever follows data.
func safeCut(data []byte, keys []key) int {
	cut := len(data)
	for moved := true; moved; {
		moved = false
		for _, k := range keys {
			for start := max(cut-len(k.value)+1, 0); start < cut; start++ {
				n := min(len(k.value), len(data)-start)
				if data[start] == k.value[0] && string(data[start:start+n]) == k.value[:n] {
					cut, moved = start, true
				}
			}
		}
	}
	return cut
}
