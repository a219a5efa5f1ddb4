package sandbox

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// filter is a seccomp program. Between its rules, the register holds the call's number.
type filter []unix.SockFilter

// Offsets in struct seccomp_data. An argument's offset is that of its low half, on the processors we know.
const (
	numberOffset   = 0
	archOffset     = 4
	argumentOffset = 16
)

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func jump(test uint16, value uint32, ifSo, ifNot int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: uint8(ifSo), Jf: uint8(ifNot)}
}

func answer(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

func refusal(errno unix.Errno) unix.SockFilter { return answer(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

func (f *filter) refuse(errno unix.Errno, calls ...uint32) {
	for i, call := range calls {
		last := 0
		if i == len(calls)-1 {
			last = 1
		}
		*f = append(*f, jump(unix.BPF_JEQ, call, len(calls)-1-i, last))
	}
	*f = append(*f, refusal(errno))
}

// refuseBits refuses a call if its argument has any of the bits.
func (f *filter) refuseBits(call, argument, bits uint32) {
	*f = append(*f, jump(unix.BPF_JEQ, call, 0, 4),
		load(argumentOffset+8*argument), jump(unix.BPF_JSET, bits, 0, 1), refusal(unix.EPERM), load(numberOffset))
}

// allowOnly refuses a call unless its first argument is one of the values.
func (f *filter) allowOnly(call uint32, values ...uint32) {
	*f = append(*f, jump(unix.BPF_JEQ, call, 0, len(values)+3), load(argumentOffset))
	for i, value := range values {
		*f = append(*f, jump(unix.BPF_JEQ, value, len(values)-i, 0))
	}
	*f = append(*f, refusal(unix.EPERM), load(numberOffset))
}

func (p *plan) filter(arch uint32) filter {
	const x32 = 1 << 30 // the same calls under other numbers
	f := filter{
		load(archOffset), jump(unix.BPF_JEQ, arch, 1, 0), refusal(unix.ENOSYS),
		load(numberOffset), jump(unix.BPF_JGE, x32, 0, 1), refusal(unix.ENOSYS),
	}
	// Programs do without these. Some hide their arguments from the filter, and a memfd's memory escapes the count.
	f.refuse(unix.ENOSYS, unix.SYS_CLONE3, unix.SYS_OPENAT2, unix.SYS_MEMFD_CREATE,
		unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER)
	// The rest of the kernel's dangerous calls need a capability, which only a new user namespace could bring.
	f.refuse(unix.EPERM, unix.SYS_SETNS, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG,
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
		unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD)
	f.refuseBits(unix.SYS_CLONE, 0, unix.CLONE_NEWUSER)
	f.refuseBits(unix.SYS_UNSHARE, 0, unix.CLONE_NEWUSER)
	f.allowOnly(unix.SYS_PRLIMIT64, 0) // or it could cripple the helper
	if p.Root {                        // a set-id file would make anyone on the host root
		modes := append(oldModeCalls(), [][2]uint32{
			{unix.SYS_FCHMOD, 1}, {unix.SYS_FCHMODAT, 2}, {unix.SYS_FCHMODAT2, 2}, {unix.SYS_OPENAT, 3}, {unix.SYS_MKNODAT, 2},
		}...)
		for _, mode := range modes {
			f.refuseBits(mode[0], mode[1], unix.S_ISUID|unix.S_ISGID)
		}
	}
	if p.Tier == Namespaces { // other families, such as vsock, reach past a network namespace
		f.allowOnly(unix.SYS_SOCKET, unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK)
	} else {
		f.refuse(unix.EPERM, unix.SYS_SOCKET, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
			unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
			unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL)
		f.refuseBits(unix.SYS_SOCKETPAIR, 1, unix.SOCK_DGRAM) // a datagram can be sent to any socket's name
	}
	f.allowOnly(unix.SYS_SOCKETPAIR, unix.AF_UNIX)
	return append(f, answer(unix.SECCOMP_RET_ALLOW))
}

func (p *plan) seccomp() error {
	arch, known := map[string]uint32{
		"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "arm": unix.AUDIT_ARCH_ARM, "riscv64": unix.AUDIT_ARCH_RISCV64,
	}[runtime.GOARCH]
	if !known {
		return errors.New("there is no seccomp filter for " + runtime.GOARCH)
	}
	f := p.filter(arch)
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return fmt.Errorf("apply seccomp: %w", errno)
	}
	return nil
}
