package secret

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"strings"
	"testing"
)

const testKey = "sk-test-0123456789abcdef"

func TestStreamIsMaskedHoweverItIsSplit(t *testing.T) {
	keys := []string{testKey, testKey + "-longer", "abababababababab"}
	m := New(keys...)
	pieces := append([]string{"sk-", "sk-test-01", "ab", "\n", "é"}, keys...)
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var in, out strings.Builder
		for range random.IntN(8) {
			in.WriteString(pieces[random.IntN(len(pieces))])
		}
		w := m.Writer(&out)
		for rest := in.String(); rest != ""; {
			n := 1 + random.IntN(min(len(rest), 30))
			fmt.Fprint(w, rest[:n])
			rest = rest[n:]
		}
		if err := w.Flush(); err != nil || out.String() != m.Mask(in.String()) || m.Holds(out.String()) {
			t.Fatalf("%q became %q (%v)", in.String(), out.String(), err)
		}
	}
}

func TestShortKeysAndNilMaskNothing(t *testing.T) {
	const line = "ollama 123456789012345"
	for _, m := range []*Masker{nil, New("ollama", "123456789012345", "")} {
		if got := m.Mask(line); got != line {
			t.Errorf("got %q", got)
		}
	}
}

func TestMaskJSONFindsEscapedKeys(t *testing.T) {
	const key = `pass"word<with>\odd-characters`
	data, _ := json.Marshal("a " + key)
	var got string
	if err := json.Unmarshal(New(key).MaskJSON(data), &got); err != nil || got != New(key).Mask("a "+key) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestMaskErrorKeepsTheCause(t *testing.T) {
	err := New(testKey).MaskError(fmt.Errorf("%s: %w", testKey, fs.ErrPermission))
	if strings.Contains(err.Error(), testKey) || !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
}

func TestRestoreOnlyWhereTheKeyWas(t *testing.T) {
	m := New(testKey)
	mask, stranger := m.Mask(testKey), New(testKey+"x").Mask(testKey+"x")
	for _, c := range []struct{ text, old, want string }{
		{"A=" + mask, "B=" + testKey, "A=" + testKey},
		{"A=" + mask, "", ""},
		{"A=" + stranger, testKey, ""},
		{"see " + stranger + "!", "see " + stranger, "see " + stranger + "!"},
	} {
		if got, err := m.Restore(c.text, c.old); got != c.want || errors.Is(err, ErrMask) != (c.want == "") {
			t.Errorf("Restore(%q, %q) = %q, %v", c.text, c.old, got, err)
		}
	}
}
