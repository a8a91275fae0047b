package job

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"pcop/internal/fault"
)

// A lock is held by the one process that runs or undoes a job. The kernel drops
// it when that process dies, so a job is alive exactly while it is held.
type lock struct{ file *os.File }

// handedLock is the descriptor on which a detached job gets its lock, so that it
// never looks dead between the two processes. handedVariable then holds its id.
const (
	handedLock     = 3
	handedVariable = "PCOP_DETACHED"
)

func (r *Record) take() (*lock, error) {
	if os.Getenv(handedVariable) == r.ID {
		unix.CloseOnExec(handedLock)
		return &lock{os.NewFile(handedLock, lockFile)}, os.Unsetenv(handedVariable)
	}
	file, err := os.OpenFile(r.path(lockFile), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	// Whoever asks whether the job is running holds the lock for an instant.
	const tries, pause = 20, 10 * time.Millisecond
	for range tries {
		if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			break
		}
		time.Sleep(pause)
	}
	if err == nil {
		return &lock{file}, nil
	}
	file.Close()
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, fault.New(fault.Conflict, "job %s is still running", r.ID).
			WithHint("`pcop jobs wait %[1]s` waits for it, and `pcop jobs cancel %[1]s` stops it", r.ID)
	}
	return nil, err
}

func (l *lock) release() {
	if l != nil {
		l.file.Close()
	}
}

// Running reports whether a process holds the job.
func (r *Record) Running() bool {
	file, err := os.Open(r.path(lockFile))
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}
