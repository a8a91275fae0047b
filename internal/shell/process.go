package shell

import (
	"bytes"
	"os"
	"strings"
	"syscall"
	"time"
)

// markPrefix starts the name of a variable that all of a command's descendants
// inherit. The name is the Runner's, so that a pcop within pcop keeps both marks.
const markPrefix = "PCOP_RUN_"

// A Process identifies a command and its descendants, also to a later pcop.
type Process struct {
	Group int    `json:"group"`
	Mark  string `json:"mark"`
}

// EndLeftovers kills what remains of the commands of a pcop that has died, and
// returns the number of processes. It goes by a random mark in their
// environment and never by number, so a reused process id is safe.
func EndLeftovers(commands ...Process) int {
	var marks []string
	for _, p := range commands {
		if strings.HasPrefix(p.Mark, markPrefix) && strings.Contains(p.Mark, "=") {
			marks = append(marks, p.Mark)
		}
	}
	return killMarked(marks...)
}

// stop asks the command's group to end, and then leaves it no choice.
func (p Process) stop() {
	_ = syscall.Kill(-p.Group, syscall.SIGTERM) // it may just have ended
	for deadline := time.Now().Add(graceTime); groupAlive(p.Group); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			_ = syscall.Kill(-p.Group, syscall.SIGKILL)
			break
		}
	}
	killMarked(p.Mark)
}

func groupAlive(group int) bool { return syscall.Kill(-group, 0) == nil }

// killMarked kills the processes that have a variable starting with one of
// marks, also those that left their group, and looks again until there is none.
func killMarked(marks ...string) int {
	const mostRounds = 100
	killed := map[int]bool{}
	var env []byte
	marked := func(pid int) bool {
		env = environOf(pid, env[:0])
		for _, mark := range marks {
			if bytes.Contains(env, []byte(mark)) {
				return true
			}
		}
		return false
	}
	for round, found := 0, len(marks) > 0; found && round < mostRounds; round++ {
		time.Sleep(time.Duration(min(round, 1)) * time.Millisecond)
		found = false
		for _, pid := range allProcesses() {
			if pid == os.Getpid() || !marked(pid) {
				continue
			}
			// The handle pins the process, so what is checked again is what is killed.
			p, err := os.FindProcess(pid)
			if err != nil {
				continue
			}
			if marked(pid) && p.Kill() == nil {
				killed[pid], found = true, true
			}
			_ = p.Release()
		}
	}
	return len(killed)
}
