package test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pcop/internal/testkit"
)

// Every package's init runs in every process, whichever command it serves.
// Allocations measure that work without depending on the machine's load.
func TestStartUpStaysLight(t *testing.T) {
	t.Parallel()
	const maxBytes, maxAllocations = 800 << 10, 4500
	user := testkit.NewUser(t)
	user.Env = append(user.Env, "GODEBUG=inittrace=1")
	trace := user.Run("pcop", "--version").Stderr
	var bytes, allocations int
	for _, m := range regexp.MustCompile(`(\d+) bytes, (\d+) allocs`).FindAllStringSubmatch(trace, -1) {
		b, _ := strconv.Atoi(m[1])
		n, _ := strconv.Atoi(m[2])
		bytes, allocations = bytes+b, allocations+n
	}
	if allocations == 0 || bytes > maxBytes || allocations > maxAllocations {
		t.Errorf("init takes %d bytes in %d allocations; the limits are %d and %d:\n%s", bytes, allocations, maxBytes, maxAllocations, trace)
	}
	for _, slow := range []string{"alecthomas/chroma", "/glamour", "dlclark/regexp2", "yuin/goldmark/parser", "charmbracelet/x/vt"} {
		if strings.Contains(trace, slow) {
			t.Errorf("%s is linked in, and slows every start", slow)
		}
	}
}
