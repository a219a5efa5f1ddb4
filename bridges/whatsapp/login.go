package whatsapp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/types/events"

	"paws/bridges/uplink"
)

// WhatsApp hands out a few QR codes at once, and takes each for this long.
const (
	firstCodeLife = time.Minute
	codeLife      = 20 * time.Second
)

// dismissalWait is how long WhatsApp may take to end the connection on which a device was paired.
const dismissalWait = 5 * time.Second

var (
	errPaired   = errors.New("paired")
	errTooSlow  = errors.New("the code ran out before the phone took it; run `paws login whatsapp` again")
	errPasskey  = errors.New("WhatsApp wants a passkey to link a device to this account, which paws cannot give; use another number")
	errOldPhone = errors.New("the phone's WhatsApp is too old to link a device; update it")
)

// Prompt is what the person has to give the phone. One of its fields is set.
type Prompt struct {
	QR   string `json:"qr,omitempty"`   // the content of a QR code, which replaces any earlier one
	Code string `json:"code,omitempty"` // a code to type
}

// Account is a linked account.
type Account struct {
	Number string `json:"number"`
	// Shared says that the number is among Options.People.
	Shared bool `json:"shared,omitempty"`
	// Existing says that it was linked before, and that the link still works.
	Existing bool `json:"existing,omitempty"`
}

// Login links an account, unless one is linked and WhatsApp still accepts it. With a phone
// number it asks for a code to type, and else for QR codes. Run, if it is running, pauses
// meanwhile and then connects. Messages that arrive are left with WhatsApp for Run.
func (b *Bridge) Login(ctx context.Context, phone string, show func(Prompt)) (Account, error) {
	unlock, err := b.lockDevice(ctx)
	if err != nil {
		return Account{}, err
	}
	defer unlock()
	b.evict()

	account, err := b.verify(ctx)
	if !slices.Contains([]error{errUnlinked, errLoggedOut, errLocked}, err) {
		account.Existing = true
		return account, err
	}
	if err = b.pair(ctx, phone, show); errors.Is(err, errUpdated) {
		err = b.pair(ctx, phone, show)
	}
	if !errors.Is(err, errPaired) {
		return Account{}, err
	}
	return b.verify(ctx) // the phone finishes linking only once the device has logged in
}

// verify logs in and leaves again.
func (b *Bridge) verify(ctx context.Context) (Account, error) {
	s, err := b.newSession(ctx, nil)
	if err != nil {
		return Account{}, err
	}
	failed := s.logIn()
	switch cause := s.close(ctx, failed); {
	case failed == nil:
		return Account{Number: s.self.ids()[0], Shared: s.shared}, nil
	case errors.Is(cause, errUpdated):
		return b.verify(ctx)
	default:
		return Account{}, cause
	}
}

// pair returns errPaired if the phone has linked the device.
func (b *Bridge) pair(ctx context.Context, phone string, show func(Prompt)) error {
	s, err := b.newSession(ctx, nil)
	if err != nil {
		return err
	}
	var codes []string
	var paired, dismissed atomic.Bool // the two come in either order
	offered := make(chan struct{}, 1)
	s.client.RemoveEventHandlers()
	s.client.AddEventHandler(func(event any) {
		switch event := event.(type) {
		case *events.QR:
			if codes == nil {
				codes = event.Codes
				uplink.Offer(offered, struct{}{})
			}
		case *events.PairSuccess:
			paired.Store(true)
			time.AfterFunc(dismissalWait, func() { s.end(errPaired) })
		case *events.ManualLoginReconnect:
			dismissed.Store(true)
		case *events.PairError:
			s.end(fmt.Errorf("the phone's answer was not accepted: %w", event.Error))
		case *events.PairPasskeyRequest:
			s.end(errPasskey)
		case *events.QRScannedWithoutMultidevice:
			s.end(errOldPhone)
		default:
			s.handle(event)
		}
		if paired.Load() && dismissed.Load() {
			s.end(errPaired)
		}
	})
	if err = s.dial(offered); err == nil {
		err = s.prompt(codes, phone, show)
	}
	switch err = s.close(ctx, err); {
	case paired.Load():
		return errPaired
	case errors.Is(err, errOffline):
		return errTooSlow
	}
	return err
}

// prompt shows codes until the session ends, or they run out.
func (s *session) prompt(codes []string, phone string, show func(Prompt)) error {
	if phone != "" {
		// WhatsApp takes only the names of browsers.
		code, err := s.client.PairPhone(s.ctx, phone, true, whatsmeow.PairClientChrome, "Chrome (Linux)")
		if err != nil {
			return fmt.Errorf("WhatsApp gave no code for %s: %w", phone, err)
		}
		show(Prompt{Code: code})
	}
	life := firstCodeLife
	for _, code := range codes {
		if phone == "" {
			show(Prompt{QR: code})
		}
		if !uplink.Sleep(s.ctx, life) {
			break
		}
		life = codeLife
	}
	return errTooSlow
}
