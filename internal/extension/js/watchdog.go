package js

import (
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// ticks is how often the watchdog looks within the spin limit.
	ticks = 20
	// maxStretch is how many times longer than its limit code may take because others have the processor.
	maxStretch = 12
	// abortTicks is how many ticks are left to code that keeps an abort from being heard.
	abortTicks = 2
)

// computing counts the VMs of this process that are running JavaScript.
var computing atomic.Int64

// A watchdog interrupts JavaScript that keeps computing. It charges a VM its
// share of the process's CPU time, so that waiting for Go, for a busy machine
// or for the other workers of a burst does not count against it.
type watchdog struct {
	tick      time.Duration
	interrupt func()
	timer     *time.Timer
	aborts    *atomic.Int64 // that wait for the code to pause

	mu       sync.Mutex
	watching bool
	blocked  bool
	left     time.Duration
	lastCPU  time.Duration // zero until the first tick, which few steps last for
}

func newWatchdog(limit time.Duration, aborts *atomic.Int64, interrupt func()) *watchdog {
	w := &watchdog{tick: limit / ticks, aborts: aborts, interrupt: interrupt}
	w.timer = time.AfterFunc(time.Hour, w.check)
	w.timer.Stop()
	return w
}

func (w *watchdog) start(limit time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.set(true, false)
	w.left, w.lastCPU = limit, 0
	w.timer.Reset(w.tick)
}

// set changes the state, and keeps computing true to it.
func (w *watchdog) set(watching, blocked bool) {
	if w.watching && !w.blocked {
		computing.Add(-1)
	}
	if w.watching, w.blocked = watching, blocked; watching && !blocked {
		computing.Add(1)
	}
}

func (w *watchdog) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.watching {
		return
	}
	now, aborted := processCPU(), w.aborts.Load() > 0
	if aborted {
		w.left = min(w.left, abortTicks*w.tick)
	}
	if !w.blocked && w.lastCPU != 0 {
		share := (now - w.lastCPU) / time.Duration(computing.Load())
		w.left -= min(max(share, w.tick/maxStretch), w.tick)
	} else if aborted { // waiting counts now, or a loop of commands would never end
		w.left -= w.tick / maxStretch
	}
	if w.lastCPU = now; w.left <= 0 {
		w.interrupt()
	}
	w.timer.Reset(w.tick)
}

func processCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (w *watchdog) block(blocked bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.set(w.watching, blocked)
}

func (w *watchdog) barked() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.left <= 0
}

// stop ends the watch and reports whether it interrupted.
func (w *watchdog) stop() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.set(false, false)
	w.timer.Stop()
	return w.left <= 0
}
