package js

import (
	"sync/atomic"
	"testing"
	"time"
)

// With 1,000 VMs at work, a process gives each so little of a tick that only the least charge applies.
func TestWatchdogChargesAShareOfTheCPU(t *testing.T) {
	looksUntilInterrupt := func(others int64) (looks int) {
		computing.Add(others)
		defer computing.Add(-others)
		interrupted := false
		w := newWatchdog(time.Hour, new(atomic.Int64), func() { interrupted = true })
		w.start(time.Hour)
		defer w.stop()
		for ; !interrupted; looks++ {
			w.lastCPU = processCPU() - 2*w.tick // as if two cores had been busy
			w.check()
		}
		return looks
	}
	for others, want := range map[int64]int{0: ticks, 1000: ticks * maxStretch} {
		if got := looksUntilInterrupt(others); got != want {
			t.Errorf("beside %d others, it was interrupted after %d ticks, want %d", others, got, want)
		}
	}
}
