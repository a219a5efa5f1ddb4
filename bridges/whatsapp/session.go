package whatsapp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/store"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"

	"paws/bridges"
	"paws/bridges/uplink"
)

const (
	connectTimeout = 2 * time.Minute // the first connection makes and stores 812 keys
	// lastWord is how long a closed connection may take to say why. whatsmeow reports the two separately.
	lastWord  = 100 * time.Millisecond
	closeWait = 10 * time.Second
)

// session is one connection.
type session struct {
	*Bridge
	store  *storage
	client *whatsmeow.Client
	intake bridges.Intake // nil during Login, which leaves messages with WhatsApp
	self   person
	shared bool // with a person

	ctx context.Context //nolint:containedctx // whatsmeow gives its handlers none
	end context.CancelCauseFunc

	connected chan struct{}
	stopped   chan *stopError
	carried   atomic.Bool // a message, in either direction

	sending   sync.Map // message id → *attempt
	reuploads sync.Map // message id → chan *events.MediaRetry
}

func (b *Bridge) newSession(ctx context.Context, intake bridges.Intake) (*session, error) {
	storage, err := b.openStorage(ctx)
	if err != nil {
		return nil, err
	}
	device, err := storage.GetFirstDevice(ctx)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("read %s: %w", b.storeName(), err), storage.Close())
	}
	s := &session{
		Bridge: b, store: storage, intake: intake, self: personOf(device.GetJID(), device.GetLID()),
		connected: make(chan struct{}, 1), stopped: make(chan *stopError, 1),
	}
	s.shared = slices.ContainsFunc(s.self.ids(), func(id string) bool { return slices.Contains(b.People, id) })
	s.ctx, s.end = context.WithCancelCause(ctx)

	c := whatsmeow.NewClient(device, libraryLog{s})
	c.SynchronousAck, c.EnableDecryptedEventBuffer, c.UseRetryMessageStore = true, true, true
	c.EnableAutoReconnect, c.DisableLoginAutoReconnect, c.BackgroundEventCtx = false, true, s.ctx
	c.SetMaxParallelRetryReceiptHandling(4)
	web := &http.Client{Transport: b.transport}
	c.SetWebsocketHTTPClient(web)
	c.SetPreLoginHTTPClient(web)
	c.SetMediaHTTPClient(web)
	c.AddEventHandlerWithSuccessStatus(s.handle)
	s.client = c
	return s, nil
}

// dial connects, and waits for ready.
func (s *session) dial(ready <-chan struct{}) error {
	watchdog := time.AfterFunc(connectTimeout, func() { s.end(errors.New("WhatsApp does not answer")) })
	defer watchdog.Stop()
	if err := s.client.ConnectContext(s.ctx); err != nil {
		s.end(fmt.Errorf("cannot reach WhatsApp: %w", err))
	}
	select {
	case <-ready:
		return nil
	case <-s.ctx.Done():
		return context.Cause(s.ctx)
	}
}

// logIn connects as the linked device.
func (s *session) logIn() error {
	if s.self.phone.IsEmpty() {
		return errUnlinked
	}
	return s.dial(s.connected)
}

// close ends the session, with cause unless it has ended already. It returns the best
// account of why, having done what that calls for.
func (s *session) close(ctx context.Context, cause error) error {
	s.end(cause)
	cause = context.Cause(s.ctx)
	if errors.Is(cause, errOffline) {
		select {
		case cause = <-s.stopped:
		case <-time.After(lastWord):
		}
	}
	// The end of ctx closes the socket, unless its reader is stuck. Disconnect would race with
	// that, and can then start a nil function. Until it is due, sends must not wait for a reconnection.
	s.client.DangerousInternals().ExpectDisconnect() //nolint:staticcheck // the only way to say so
	time.AfterFunc(closeWait, s.client.Disconnect)
	s.admitting.Lock() // no Admit outlasts the session
	defer s.admitting.Unlock()

	var err error
	switch {
	case errors.Is(cause, errLoggedOut), errors.Is(cause, errLocked):
		err = s.store.forgetDevice(ctx)
	case errors.Is(cause, errOutdated) && s.adoptLatestVersion(ctx):
		cause = errUpdated
	}
	if err := errors.Join(err, s.store.Close()); err != nil {
		s.Log.Error("cannot close WhatsApp's database", "error", err)
	}
	return cause
}

// adoptLatestVersion reports whether WhatsApp Web has a newer version number to connect with.
func (s *session) adoptLatestVersion(ctx context.Context) bool {
	latest, err := whatsmeow.GetLatestVersion(ctx, &http.Client{Transport: s.transport, Timeout: time.Minute})
	if err != nil || !store.GetWAVersion().LessThan(*latest) {
		return false
	}
	store.SetWAVersion(*latest)
	return true
}

// handle reports whether the event may be acknowledged. whatsmeow carries on after a refusal,
// and later messages would overtake, so a failure ends the session: WhatsApp then delivers
// again from that message on.
func (s *session) handle(event any) (ok bool) {
	defer func() {
		if failure := recover(); failure != nil { // which whatsmeow would acknowledge
			s.end(fmt.Errorf("cannot handle a WhatsApp %T: %v", event, failure))
		}
	}()
	switch event := event.(type) {
	case *events.Connected:
		uplink.Offer(s.connected, struct{}{})
	case events.PermanentDisconnect:
		uplink.Offer(s.stopped, stopFor(event))
		s.end(stopFor(event))
	case *events.Disconnected, *events.StreamError, *events.ManualLoginReconnect:
		s.end(errOffline)
	case *events.KeepAliveTimeout:
		s.end(errors.New("WhatsApp has stopped answering"))
	case *events.PushNameSetting:
		s.showOnline()
	default:
		if s.intake == nil {
			return false
		}
		if err := s.receive(event); err != nil {
			s.end(fmt.Errorf("cannot store a WhatsApp message: %w", err))
			return false
		}
	}
	return true
}

// showOnline lets others see paws typing. On a shared number it would silence the person's phone.
func (s *session) showOnline() {
	if !s.shared && s.intake != nil {
		_ = s.client.SendPresence(s.ctx, types.PresenceAvailable) // fails until the phone has told its name
	}
}

// within returns a context that also ends with the session.
func (s *session) within(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.ctx, cancel)
	return ctx, func() { stop(); cancel() }
}
