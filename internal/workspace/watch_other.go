//go:build !linux

package workspace

// A watcher that vouches for nothing, so every scan looks at everything.
type watcher struct{}

func (watcher) start()                  {}
func (watcher) add(_, _ string)         {}
func (watcher) drain() ([]string, bool) { return nil, false }
func (watcher) close()                  {}
