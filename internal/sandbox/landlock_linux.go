package sandbox

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	readRights = unix.LANDLOCK_ACCESS_FS_READ_FILE
	// fileRights are the rights that a rule may give to something other than a folder.
	fileRights  = readRights | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	writeRights = fileRights | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK |
		unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_REFER
	neverGranted = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK

	abiRefer    = 2 // before it, no file can move between folders, which every build tool needs
	abiTruncate = 3
)

func landlockABI() (int, error) {
	abi, err := checked(unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION))
	switch {
	case errors.Is(err, unix.EOPNOTSUPP):
		return 0, errors.New("this kernel has Landlock, but its lsm= boot option leaves it off")
	case err != nil:
		return 0, fmt.Errorf("this kernel or container has no Landlock (%w)", err)
	case abi < abiRefer:
		return 0, errors.New("this kernel's Landlock is too old")
	}
	return abi, nil
}

func confinedThread(abi int, rules []rule) (*thread, error) {
	handled := uint64(writeRights | neverGranted)
	if abi < abiTruncate {
		handled &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: handled}
	ruleset, err := checked(unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0))
	if err != nil {
		return nil, err
	}
	defer unix.Close(ruleset)
	for _, r := range rules {
		if err := addRule(ruleset, r, handled); err != nil {
			return nil, fmt.Errorf("granting %s: %w", r.path, err)
		}
	}
	return newThread(func() error {
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return err
		}
		if err := dropCapabilities(); err != nil {
			return err
		}
		_, err := checked(unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0, 0))
		return err
	})
}

func addRule(ruleset int, r rule, handled uint64) error {
	fd, err := unix.Open(r.path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil //nolint:nilerr // what is missing or out of our own reach needs no grant
	}
	defer unix.Close(fd)
	rights := uint64(readRights)
	if r.write {
		rights = writeRights & handled
	}
	err = allowBeneath(ruleset, fd, rights)
	if errors.Is(err, unix.EINVAL) { // not a folder
		err = allowBeneath(ruleset, fd, rights&fileRights)
	}
	if errors.Is(err, unix.EBADFD) { // a kernel-internal file, which Landlock does not govern
		return nil
	}
	return err
}

func allowBeneath(ruleset, fd int, rights uint64) error {
	attr := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	_, err := checked(unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(ruleset), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&attr)), 0, 0, 0))
	return err
}

func checked(result, _ uintptr, errno unix.Errno) (int, error) {
	if errno != 0 {
		return 0, errno
	}
	return int(result), nil
}

// dropCapabilities takes from this thread the powers with which root reads
// other processes' memory and environment in spite of Landlock.
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	for _, c := range []uint{unix.CAP_SYS_ADMIN, unix.CAP_SYS_PTRACE, unix.CAP_PERFMON, unix.CAP_BPF, unix.CAP_SYS_RAWIO, unix.CAP_SYS_MODULE} {
		set, bit := &sets[c/32], uint32(1)<<(c%32)
		set.Effective &^= bit
		set.Permitted &^= bit
		set.Inheritable &^= bit
	}
	return unix.Capset(&header, &sets[0])
}

// hideProcess closes pcop's memory and environment, where the keys are, to
// its commands. Landlock alone would not: one of our threads shares their domain.
func hideProcess() {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // fails only for an invalid value
}

func onMainThread() bool { return unix.Gettid() == unix.Getpid() }
