package sandbox

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that added something we use.
const (
	landlockRefer    = 2
	landlockTruncate = 3
	landlockScopes   = 6
)

const (
	// helperData and helperThreads are what the helper needs itself, as it shares the program's resource limits.
	helperData    = 512 << 20
	helperThreads = 16
)

// prepare does all that concerns the helper as a whole.
func (p *plan) prepare(ends chan<- outcome) (listener int, err error) {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // if memory runs out, better this than paws
	if err := errors.Join(
		unix.CloseRange(lineFD, math.MaxInt32, unix.CLOSE_RANGE_CLOEXEC),
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
	); err != nil {
		return 0, fmt.Errorf("Linux 5.14 or newer is needed: %w", err) //nolint:staticcheck // a name
	}
	if p.Tier == Docker {
		return 0, nil
	}
	if p.Tier == Namespaces {
		if err := p.buildRoot(); err != nil {
			return 0, err
		}
		if listener, err = p.openLoopback(); err == nil && len(p.Protect) > 0 {
			err = watchMounts(p.Protect, ends)
		}
	}
	processes, data := int64(p.Limits.Processes), max(p.Limits.Memory, helperData)
	if p.Tier != Namespaces { // the kernel then counts all that the user runs
		processes += threadsOnSystem() + helperThreads
	}
	return listener, errors.Join(err, p.Limits.limitFiles(),
		lowerLimit(unix.RLIMIT_DATA, data, data),
		lowerLimit(unix.RLIMIT_NPROC, processes, processes+helperThreads),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)) // closes the helper's memory and descriptors to the program
}

// keepRoomForThreads lets the helper go on when the program has used up its processes.
func keepRoomForThreads() { _ = lowerLimit(unix.RLIMIT_NPROC, math.MaxInt64, math.MaxInt64) }

// confineThread gives up, for the calling thread and its children, all that the program must not have.
func (p *plan) confineThread() error {
	if p.Tier != Namespaces && p.Tier != Landlock {
		return nil
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("give up new privileges: %w", err)
	}
	switch abi := landlockABI(); {
	case p.Tier == Landlock && abi < landlockTruncate:
		return errors.New("this kernel lacks Landlock version 3 (Linux 6.2)")
	case abi >= landlockRefer: // the first version forbids moving a file to another folder
		if err := p.landlock(abi); err != nil {
			return fmt.Errorf("apply Landlock: %w", err)
		}
	}
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("drop the capabilities: %w", err)
	}
	return p.seccomp()
}

func landlockABI() int {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || abi < landlockRefer {
		return 0
	}
	return int(abi)
}

// landlock makes the calls itself, because the library confines every thread of a process.
func (p *plan) landlock(abi int) error {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_REFER<<1 - 1}
	if abi >= landlockTruncate {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if abi >= landlockScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(ruleset))
	for _, m := range p.reachable() {
		access := attr.Handled_access_fs
		if !m.Writable {
			access = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
		}
		if err := allowBeneath(ruleset, m.Path, access); err != nil {
			return fmt.Errorf("%s: %w", m.Path, err)
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// reachable lists what Landlock allows, by the names that the helper now sees.
func (p *plan) reachable() (list []Mount) {
	add := func(writable bool, paths ...string) {
		for _, path := range paths {
			list = append(list, Mount{Path: path, Writable: writable})
		}
	}
	if p.Terminal {
		add(true, "/proc/self/fd/0")
	}
	if p.Tier == Namespaces {
		add(false, "/")
		add(true, "/tmp", "/dev")
		for _, m := range p.Mounts {
			add(m.Writable, m.At)
		}
		return list
	}
	add(true, devices()...)
	add(false, "/etc/passwd", "/etc/group", "/proc/cpuinfo", "/proc/meminfo")
	for _, m := range slices.Concat(p.System, p.Mounts) {
		if m.Link == "" {
			add(m.Writable, m.Path)
		}
	}
	return list
}

func allowBeneath(ruleset uintptr, path string, access uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EACCES) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(fd)
	var info unix.Stat_t
	if err := unix.Fstat(fd, &info); err != nil {
		return err
	}
	if info.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	if _, _, errno := syscall.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
