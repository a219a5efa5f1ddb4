//go:build crashpoints

package database

import (
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
)

var boundaries atomic.Int64

// crashPoint lets tests kill the process at a commit boundary. PAWS_CRASH_AT=N names
// the Nth: 1 is just before the first commit, 2 just after it, and so on.
func crashPoint() {
	if strconv.FormatInt(boundaries.Add(1), 10) == os.Getenv("PAWS_CRASH_AT") {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}
