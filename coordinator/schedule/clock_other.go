//go:build !linux

package schedule

import (
	"context"
	"time"
)

// WatchClock wakes the scheduler when the clock is set or the machine resumes, until ctx ends.
// Only Linux reports those, so here it compares the two clocks twice a minute.
func (s *Scheduler) WatchClock(ctx context.Context) {
	ticker := time.NewTicker(30 * time.Second)
	defer ticker.Stop()
	for before := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if now := time.Now(); (now.Round(0).Sub(before.Round(0)) - now.Sub(before)).Abs() > time.Second {
			before = now
			s.clockJumped()
		}
	}
}
