package schedule

import (
	"context"
	"errors"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// WatchClock wakes the scheduler when the clock is set or the machine resumes, until ctx ends.
func (s *Scheduler) WatchClock(ctx context.Context) {
	if err := watchClock(ctx, s.clockJumped); ctx.Err() == nil {
		s.Log.Warn("cannot watch the clock; tasks may run late after a suspend", "error", err)
	}
}

// watchClock waits on a timer that never expires, which the kernel cancels on either event.
func watchClock(ctx context.Context, jumped func()) error {
	fd, err := unix.TimerfdCreate(unix.CLOCK_REALTIME, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return err
	}
	never := unix.ItimerSpec{Value: unix.Timespec{Sec: math.MaxInt}}
	err = unix.TimerfdSettime(fd, unix.TFD_TIMER_ABSTIME|unix.TFD_TIMER_CANCEL_ON_SET, &never, nil)
	timer := os.NewFile(uintptr(fd), "clock")
	defer timer.Close()
	defer context.AfterFunc(ctx, func() { _ = timer.Close() })()
	for err == nil {
		if _, err = timer.Read(make([]byte, 8)); errors.Is(err, unix.ECANCELED) {
			err = nil
			jumped()
		}
	}
	return err
}
