//go:build amd64 || arm

package sandbox

import "golang.org/x/sys/unix"

// oldModeCalls lists the calls that newer processors lack, each with the place of its mode argument.
func oldModeCalls() [][2]uint32 {
	return [][2]uint32{{unix.SYS_CHMOD, 1}, {unix.SYS_CREAT, 1}, {unix.SYS_OPEN, 2}, {unix.SYS_MKNOD, 1}}
}
