package uplink

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"paws/bridges"
)

// MaxRedial bounds the pause between attempts to connect.
const MaxRedial = 30 * time.Second

// FatalError is a failure that connecting again cannot cure. Err names the remedy.
type FatalError struct{ Err error }

func (e FatalError) Error() string { return e.Err.Error() }

// Line keeps one Run of a bridge connected, and tells its intake of each change.
// Its methods may be called side by side.
type Line struct {
	Platform string // as people write it
	Intake   bridges.Intake
	// Steady is how long a connection must last for the pauses to start small again.
	Steady time.Duration

	mu     sync.Mutex
	status bridges.Status
}

// Keep calls connect until ctx ends or it returns a FatalError. connect serves one
// connection until that fails, and says when it came into use, if it did.
func (l *Line) Keep(ctx context.Context, connect func(context.Context) (opened time.Time, err error)) error {
	for failures := 0; ; failures++ {
		opened, err := connect(ctx)
		switch fatal, stop := errors.AsType[FatalError](err); {
		case ctx.Err() != nil:
			return ctx.Err()
		case stop:
			return fatal.Err
		case opened.IsZero():
			l.Unreachable(err)
		default:
			l.Report(bridges.Connecting, "The connection to "+l.Platform+" ended. Reconnecting.")
			if time.Since(opened) >= l.Steady {
				failures = 0
			}
		}
		if !Sleep(ctx, min(Backoff(failures), MaxRedial)) {
			return ctx.Err()
		}
	}
}

// End turns the error that ended a Run into Run's result. Being told to stop is no failure.
func (l *Line) End(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		l.Report(bridges.Broken, err.Error())
		return err
	}
	return nil
}

// Unreachable reports a failed attempt that will be repeated.
func (l *Line) Unreachable(err error) {
	l.Report(bridges.Connecting, fmt.Sprintf("Cannot reach %s (%v). Trying again; if this lasts, check the network and HTTPS_PROXY.", l.Platform, err))
}

// Report passes a status on, unless it repeats the last.
func (l *Line) Report(state bridges.State, detail string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if status := (bridges.Status{State: state, Detail: detail}); status != l.status {
		l.status = status
		l.Intake.Report(status)
	}
}

// Connected reports whether that is the last state reported.
func (l *Line) Connected() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.status.State == bridges.Connected
}
