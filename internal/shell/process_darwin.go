package shell

import (
	"syscall"

	"golang.org/x/sys/unix"
)

func processAttr() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// A tether ties a process group to its Runner. Here the kernel cannot do that
// for us, so after kill -9 the group lives until [EndLeftovers].
type tether struct {
	group    int
	finished bool // the command has returned
}

func newTether(group int) *tether { return &tether{group: group} }

// cut kills the group. A live process with its number shows that the number
// was reused, if the group's leader has already been waited for.
func (t *tether) cut() {
	if !t.finished || syscall.Kill(t.group, 0) != nil {
		_ = syscall.Kill(-t.group, syscall.SIGKILL)
	}
}

func allProcesses() (pids []int) {
	list, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range list {
		pids = append(pids, int(list[i].Proc.P_pid))
	}
	return pids
}

// environOf appends a process's arguments and environment to buf, if they can be read.
func environOf(pid int, buf []byte) []byte {
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	return append(buf, data...)
}
