package js

import (
	"sync"
	"time"
)

// patience is the number of ticks in the spin limit.
const patience = 20

// A watchdog interrupts JavaScript that keeps computing. It counts ticks, not
// time, so that neither a blocking call into Go nor a suspended process counts.
type watchdog struct {
	tick      time.Duration
	interrupt func()
	timer     *time.Timer

	mu       sync.Mutex
	watching bool
	blocked  bool
	left     int
}

func newWatchdog(limit time.Duration, interrupt func()) *watchdog {
	w := &watchdog{tick: limit / patience, interrupt: interrupt}
	w.timer = time.AfterFunc(time.Hour, w.check)
	w.timer.Stop()
	return w
}

func (w *watchdog) start(ticks int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watching, w.left = true, ticks
	w.timer.Reset(w.tick)
}

func (w *watchdog) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.watching {
		return
	}
	if !w.blocked {
		w.left--
	}
	if w.left <= 0 {
		w.interrupt()
	}
	w.timer.Reset(w.tick)
}

func (w *watchdog) block(blocked bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.blocked = blocked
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
	w.watching = false
	w.timer.Stop()
	return w.left <= 0
}
