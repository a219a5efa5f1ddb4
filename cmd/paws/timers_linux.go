package main

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// relaxTimers lets the kernel fire this process's timers a little late. While any goroutine
// runs or syncs, Go's monitor thread naps for 20 µs at a time, and waking it that often
// is a tenth of a lone message's processor time. No message waits for a timer.
func relaxTimers() {
	const slack = 500 * time.Microsecond
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(slack), 0) // it only saves work
}
