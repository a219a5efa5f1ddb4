package whatsapp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"paws/bridges"
	"paws/bridges/uplink"
)

const (
	firstPause = 100 * time.Millisecond
	maxPause   = time.Minute
	// steady is how long a connection must last to count as having worked.
	steady = 30 * time.Second
)

// Run implements bridges.Bridge. It returns only when ctx ends: what needs the owner is
// reported as Broken, and a Login, which may cure it, starts it afresh.
func (b *Bridge) Run(ctx context.Context, intake bridges.Intake) error {
	for ctx.Err() == nil {
		unlock, err := b.lockDevice(ctx)
		if err != nil {
			return nil //nolint:nilerr // ctx has ended
		}
		held, release := context.WithCancel(ctx)
		released := make(chan struct{})
		b.evict = func() { release(); <-released }
		unlock()

		b.stayConnected(held, intake)
		release()
		if ctx.Err() == nil {
			intake.Report(bridges.Status{State: bridges.Connecting, Detail: "`paws login whatsapp` is running"})
		}
		close(released)
	}
	return nil
}

// Reconnect has Run start afresh, as after a Login in another process.
func (b *Bridge) Reconnect(ctx context.Context) {
	if unlock, err := b.lockDevice(ctx); err == nil {
		b.evict()
		unlock()
	}
}

// stayConnected makes a new client for each connection. whatsmeow's own reconnection would
// replay a send behind the coordinator's back, and gives up after some failed dials.
func (b *Bridge) stayConnected(ctx context.Context, intake bridges.Intake) {
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		worked, err := b.connect(ctx, intake)
		if ctx.Err() != nil {
			return
		}
		if worked {
			pause = firstPause
		}
		wait := pause
		if stop, ok := errors.AsType[*stopError](err); ok {
			intake.Report(bridges.Status{State: bridges.Broken, Detail: stop.Error()})
			wait = stop.retryAfter
		} else {
			intake.Report(bridges.Status{State: bridges.Connecting, Detail: err.Error()})
		}
		if !uplink.Sleep(ctx, wait) {
			return
		}
	}
}

// connect holds one connection, and returns why it ended.
func (b *Bridge) connect(ctx context.Context, intake bridges.Intake) (worked bool, err error) {
	if _, err := os.Stat(b.Path); b.Postgres == nil && errors.Is(err, os.ErrNotExist) {
		return false, errUnlinked
	}
	s, err := b.newSession(ctx, intake)
	if err != nil && (b.Postgres != nil || diskFailed(err)) { // it may pass, and deleting the file would unlink the account
		return false, err
	}
	if err != nil {
		return false, &stopError{fmt.Sprintf("%v; if the file is damaged, delete it and run `paws login whatsapp`", err), maxPause}
	}
	if err := s.logIn(); err != nil {
		return false, s.close(ctx, err)
	}
	began := time.Now()
	b.setLive(s)
	intake.Report(bridges.Status{State: bridges.Connected})
	s.showOnline()
	<-s.ctx.Done()
	b.setLive(nil)
	err = s.close(ctx, nil)
	return s.carried.Load() || time.Since(began) > steady, err
}
