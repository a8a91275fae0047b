// Leakcheck is pcop for the soak: as it exits, it reports the goroutines and
// descriptors that the command left behind.
package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"pcop/internal/cli"
)

func main() {
	time.Sleep(time.Nanosecond) // starts the runtime's poller, which has descriptors of its own
	inherited := descriptors()
	code := cli.Main(os.Args)
	var leaks []string
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		leaks = slices.DeleteFunc(descriptors(), func(d string) bool { return slices.Contains(inherited, d) })
		if leaks = append(leaks, goroutines()...); len(leaks) == 0 {
			break
		}
	}
	for _, leak := range leaks {
		fmt.Fprintln(os.Stderr, "LEAK:", leak)
	}
	os.Exit(code)
}

// descriptors lists those that are open, apart from the connections that HTTP keeps for reuse.
func descriptors() (open []string) {
	const most = 4096
	for fd := range most {
		var st unix.Stat_t
		if unix.Fstat(fd, &st) == nil && st.Mode&unix.S_IFMT != unix.S_IFSOCK {
			target, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", fd)) // only Linux says
			open = append(open, fmt.Sprint("descriptor ", fd, " ", target))
		}
	}
	return open
}

// goroutines returns the stacks of those that pcop started, apart from the one that waits for signals.
func goroutines() []string {
	stacks := make([]byte, 4<<20)
	return slices.DeleteFunc(strings.Split(string(stacks[:runtime.Stack(stacks, true)]), "\n\n"), func(stack string) bool {
		return !strings.Contains(stack, "pcop/internal/") || strings.Contains(stack, "cli.interruptible")
	})
}
