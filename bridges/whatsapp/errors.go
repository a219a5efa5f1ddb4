package whatsapp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/types/events"

	"paws/bridges"
)

// stopError is a reason to stay away from WhatsApp and tell the owner.
type stopError struct {
	text       string // the cause and the remedy
	retryAfter time.Duration
}

func (e *stopError) Error() string { return e.text }

const (
	never     = time.Duration(math.MaxInt64)
	throttled = 5 * time.Second // WhatsApp does not say how long to wait
)

var (
	errUnlinked  = &stopError{"no WhatsApp account is linked; run `paws login whatsapp`", never}
	errLoggedOut = &stopError{"WhatsApp has unlinked paws; run `paws login whatsapp` to link it again", never}
	errLocked    = &stopError{"WhatsApp has unlinked paws, because the number is banned, locked or on a new phone; " +
		"see what WhatsApp says on the phone, then run `paws login whatsapp`", never}
	errReplaced = &stopError{"another process has taken over this WhatsApp link, probably with a copy of whatsapp.db; " +
		"stop it, then run `paws login whatsapp` or restart paws", never}
	errOutdated = &stopError{"WhatsApp refuses this version of its client as outdated; update paws", 6 * time.Hour}

	errOffline = errors.New("WhatsApp is not connected")
	errUpdated = errors.New("WhatsApp asked for a newer client version")
	errNobody  = errors.New("not a person's address")
)

// stopFor explains an event after which whatsmeow gives up.
func stopFor(event events.PermanentDisconnect) *stopError {
	switch event := event.(type) {
	case *events.LoggedOut:
		if event.Reason != events.ConnectFailureLoggedOut {
			return errLocked
		}
		return errLoggedOut
	case *events.StreamReplaced:
		return errReplaced
	case *events.ClientOutdated:
		return errOutdated
	case *events.TemporaryBan:
		wait := cmp.Or(max(event.Expire, 0), time.Hour)
		return &stopError{fmt.Sprintf("WhatsApp has banned the number for a time (%v); paws tries again in %v, and a further ban may be for good", event.Code, wait), wait}
	}
	return &stopError{fmt.Sprintf("WhatsApp refuses the connection (%s); paws tries again every ten minutes, and an update of paws may help",
		event.PermanentDisconnectDescription()), 10 * time.Minute}
}

func unavailable(err error) error { return &bridges.SendError{Outcome: bridges.Unavailable, Err: err} }
func refused(err error) error     { return &bridges.SendError{Outcome: bridges.Refused, Err: err} }

// sendFailure says what an error from whatsmeow means for the message.
func sendFailure(err error) error {
	code := 0
	if errors.Is(err, whatsmeow.ErrServerReturnedError) { // the code is only in the text
		code, _ = strconv.Atoi(strings.TrimPrefix(err.Error(), whatsmeow.ErrServerReturnedError.Error()+" "))
	}
	switch {
	case errors.Is(err, whatsmeow.ErrNotConnected), errors.Is(err, whatsmeow.ErrNotLoggedIn):
		return unavailable(errOffline)
	case code == 429, errors.Is(err, whatsmeow.ErrIQRateOverLimit):
		return &bridges.SendError{Outcome: bridges.Unavailable, RetryAfter: throttled, Err: errors.New("WhatsApp asks for a pause")}
	case code == 463:
		return refused(errors.New("WhatsApp does not let this number start new chats for now (error 463); have the other side write first"))
	case code >= 400 && code < 500 && code != 408:
		return refused(fmt.Errorf("WhatsApp refused the message with error %d", code))
	case errors.Is(err, whatsmeow.ErrNotInGroup), errors.Is(err, whatsmeow.ErrGroupNotFound):
		return refused(errors.New("the linked number is not in that group; add it again"))
	case strings.HasPrefix(err.Error(), "no LID found"):
		return refused(errors.New("that number is not on WhatsApp"))
	}
	return &bridges.SendError{Outcome: bridges.MaybeSent, Err: err}
}
