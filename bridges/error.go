package bridges

import (
	"errors"
	"time"
)

// Outcome is what is known about a send that failed.
type Outcome int

// The outcomes of a failed send.
const (
	// MaybeSent means that the platform may have taken the message.
	MaybeSent Outcome = iota
	// Unavailable means that nothing was sent, because the platform is out of reach
	// or asks for a pause. Waiting for it spends no attempts.
	Unavailable
	// Refused means that nothing was sent, and that repeating it cannot help.
	Refused
)

// SendError is a failed Send, Find or Edit.
type SendError struct {
	Outcome Outcome
	// RetryAfter is the pause that the platform asked for, if any.
	RetryAfter time.Duration
	// Err gives the cause, in words fit for the owner.
	Err error
}

func (e *SendError) Error() string { return e.Err.Error() }
func (e *SendError) Unwrap() error { return e.Err }

// Failure returns what err says about a send. An error that says nothing is MaybeSent.
func Failure(err error) *SendError {
	if known, ok := errors.AsType[*SendError](err); ok {
		return known
	}
	return &SendError{Outcome: MaybeSent, Err: err}
}
