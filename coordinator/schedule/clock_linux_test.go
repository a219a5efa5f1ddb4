package schedule

import (
	"context"
	"errors"
	"os"
	"testing"
)

func TestTheKernelTakesTheClockWatchAndItEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if err := watchClock(ctx, func() {}); !errors.Is(err, os.ErrClosed) {
		t.Error(err)
	}
}
