//go:build !race

package documents

import "syscall"

// limitMemory stops one huge allocation, which watch would see too late. The race
// detector needs more than the limit for itself.
func limitMemory(size uint64) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &limit); err != nil {
		return err
	}
	limit.Cur = min(limit.Cur, size)
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &limit)
}
