package sandbox

import (
	"runtime"
	"sync"
)

// A thread is an operating-system thread that runs nothing but its calls, and
// ends instead of returning to the Go scheduler with its restrictions.
type thread struct {
	calls chan func()
	users sync.WaitGroup
}

func newThread(prepare func() error) (*thread, error) {
	t := &thread{calls: make(chan func())}
	ready := make(chan error, 1)
	go t.serve(prepare, ready)
	return t, <-ready
}

func (t *thread) serve(prepare func() error, ready chan<- error) {
	runtime.LockOSThread()
	if onMainThread() {
		// It stands for the whole process and cannot end. Occupy it until another has the job.
		defer runtime.UnlockOSThread()
		other := make(chan error, 1)
		go t.serve(prepare, other)
		ready <- <-other
		return
	}
	err := prepare()
	ready <- err
	if err != nil {
		return
	}
	for call := range t.calls {
		call()
	}
}

func (t *thread) call(f func()) {
	done := make(chan struct{})
	t.calls <- func() {
		defer close(done)
		f()
	}
	<-done
}

// retire ends the thread once its last user has gone.
func (t *thread) retire() {
	go func() {
		t.users.Wait()
		close(t.calls)
	}()
}
