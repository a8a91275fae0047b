package shell

import (
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func processAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// A tether has the kernel kill a process group when pcop ends, however it ends.
//
// It is a pipe that only pcop holds, each end set to send SIGKILL to the group
// when the other closes. The kernel remembers the group itself and not its
// number, so a later group with that number is safe.
type tether struct {
	group    int
	finished bool // the command has returned
	ends     []int
}

func newTether(group int) *tether {
	t := &tether{group: group}
	ends := make([]int, 2)
	if unix.Pipe2(ends, unix.O_CLOEXEC) != nil {
		return t // the mark still finds the group
	}
	t.ends = ends
	for _, fd := range ends {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETOWN, -group)
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETSIG, int(unix.SIGKILL))
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_ASYNC)
	}
	return t
}

// cut kills the group.
func (t *tether) cut() {
	for _, fd := range t.ends {
		unix.Close(fd)
	}
	t.ends = nil
}

func allProcesses() (pids []int) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(0)
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// environOf appends a process's environment to buf, if it can be read. It runs
// for every process of the machine, so it spares the system calls of os.ReadFile.
func environOf(pid int, buf []byte) []byte {
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/environ", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return buf
	}
	defer unix.Close(fd)
	for {
		buf = slices.Grow(buf, 16<<10)
		n, _ := unix.Read(fd, buf[len(buf):cap(buf)])
		if buf = buf[:len(buf)+max(n, 0)]; len(buf) < cap(buf) {
			return buf
		}
	}
}
