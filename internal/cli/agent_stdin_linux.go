package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// inPipeline reports whether stdin comes from another command, and not from a
// caller that left it open. Going up from pcop, the first process with another
// stdin is the one that set the pipe up. A shell has let go of the writing end.
func (*app) inPipeline(stdin fs.FileInfo) bool {
	if stdin.Mode()&fs.ModeNamedPipe == 0 {
		return false
	}
	isStdin := func(link string) bool {
		info, err := os.Stat(link)
		return err == nil && os.SameFile(info, stdin)
	}
	for pid := os.Getpid(); ; pid = parentOf(pid) {
		files := fmt.Sprintf("/proc/%d/fd", pid)
		links, err := os.ReadDir(files)
		if err != nil {
			return false // it is another user's or outside the container, as sshd and Docker are
		}
		for _, link := range links {
			// A link's own mode says how the file was opened.
			if info, err := link.Info(); err == nil && info.Mode()&0o200 != 0 && isStdin(filepath.Join(files, link.Name())) {
				return false
			}
		}
		if !isStdin(filepath.Join(files, "0")) {
			return true
		}
	}
}

// parentOf returns the id of a process's parent, or 0.
func parentOf(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
	digits, _, _ := strings.Cut(rest, "\n")
	parent, _ := strconv.Atoi(digits)
	return parent
}
