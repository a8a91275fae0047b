// Package property runs property tests on the same cases every time.
package property

import (
	"flag"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

var seed = sync.OnceValue(func() error {
	if chosen := flag.Lookup("rapid.seed").Value; chosen.String() == "0" {
		return chosen.Set("1")
	}
	return nil
})

// Check is [rapid.Check] with a fixed seed, unless $RAPID_SEED gives another.
func Check(t *testing.T, holds func(*rapid.T)) {
	t.Helper()
	if err := seed(); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, holds)
}
