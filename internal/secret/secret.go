// Package secret keeps API keys out of text that a model or a log will see.
//
// A [Masker] replaces each key with a mask that names it by a short hash, so a
// mask can be turned back into its key when the model edits the file that the
// key came from. A nil Masker masks nothing.
package secret

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// MinLength is the length of the shortest key that is masked. Shorter ones are
// placeholders such as "ollama", and masking them would garble ordinary text.
const MinLength = 16

const maskPrefix = "[masked-key-"

var maskPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(regexp.QuoteMeta(maskPrefix) + `[0-9a-f]{8}\]`)
})

// ErrMask is the refusal of text that would put a mask into a file.
var ErrMask = errors.New("the text holds " + maskPrefix + "…], which stands for a hidden key and must not be written; leave that text as it is, or name the key's environment variable")

type key struct{ value, mask string }

// A Masker hides a set of keys. It is safe for concurrent use.
type Masker struct {
	mu   sync.RWMutex
	keys []key // longest first, so that a key that holds another is hidden whole
}

// New returns a Masker for keys.
func New(keys ...string) *Masker {
	m := &Masker{}
	m.Add(keys...)
	return m
}

// Add hides more keys from now on. Those under [MinLength] are ignored.
func (m *Masker) Add(keys ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := slices.Clone(m.keys)
	for _, value := range keys {
		value = strings.TrimSpace(value)
		if len(value) >= MinLength && !slices.ContainsFunc(all, func(k key) bool { return k.value == value }) {
			sum := sha256.Sum256([]byte(value))
			all = append(all, key{value, fmt.Sprintf("%s%x]", maskPrefix, sum[:4])})
		}
	}
	slices.SortStableFunc(all, func(a, b key) int { return cmp.Compare(len(b.value), len(a.value)) })
	m.keys = all
}

func (m *Masker) list() []key {
	if m == nil {
		return nil
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.keys
}

// Mask returns s with every key replaced by its mask.
func (m *Masker) Mask(s string) string {
	for _, k := range m.list() {
		s = strings.ReplaceAll(s, k.value, k.mask)
	}
	return s
}

// MaskBytes is [Masker.Mask] for bytes. It returns data itself if it holds no key.
func (m *Masker) MaskBytes(data []byte) []byte {
	for _, k := range m.list() {
		data = replace(data, []byte(k.value), k.mask)
	}
	return data
}

// MaskJSON masks encoded JSON, such as a transcript's line, where a key may be escaped.
func (m *Masker) MaskJSON(data []byte) []byte {
	for _, k := range m.list() {
		quoted, _ := json.Marshal(k.value) // a string always encodes
		if escaped := quoted[1 : len(quoted)-1]; string(escaped) != k.value {
			data = replace(data, escaped, k.mask)
		}
	}
	return m.MaskBytes(data)
}

func replace(data, old []byte, mask string) []byte {
	if !bytes.Contains(data, old) {
		return data
	}
	return bytes.ReplaceAll(data, old, []byte(mask))
}

// MaskError returns err with its message masked. Its chain is kept.
func (m *Masker) MaskError(err error) error {
	if err == nil {
		return nil
	}
	if message := m.Mask(err.Error()); message != err.Error() {
		return &maskedError{message, err}
	}
	return err
}

type maskedError struct {
	message string
	cause   error
}

func (e *maskedError) Error() string { return e.message }
func (e *maskedError) Unwrap() error { return e.cause }

// Holds reports whether s has a key in it.
func (m *Masker) Holds(s string) bool {
	return slices.ContainsFunc(m.list(), func(k key) bool { return strings.Contains(s, k.value) })
}

// HasMask reports whether s has the mask of one of m's keys in it.
func (m *Masker) HasMask(s string) bool {
	return slices.ContainsFunc(m.list(), func(k key) bool { return strings.Contains(s, k.mask) })
}

// Restore prepares s for writing into a file that now holds old. The mask of
// a key that the file has becomes that key again. Any other mask is [ErrMask],
// so that a model can neither destroy a key nor copy it to another file.
func (m *Masker) Restore(s, old string) (string, error) {
	if m == nil || !strings.Contains(s, maskPrefix) {
		return s, nil
	}
	for _, k := range m.list() {
		if strings.Contains(old, k.value) {
			s = strings.ReplaceAll(s, k.mask, k.value)
		}
	}
	for _, mask := range maskPattern().FindAllString(s, -1) {
		if !strings.Contains(old, mask) {
			return "", ErrMask
		}
	}
	return s, nil
}
