// Package whatsapp connects paws to WhatsApp as a linked device, through whatsmeow.
//
// A message is acknowledged only once it is committed. Until then WhatsApp keeps it, and
// its plaintext waits in the bridge's own database, since a ciphertext opens only once.
// Every attempt to send a message carries the same id, which is how recipients tell a repeat.
// A phone number and its LID are one person.
//
// On a number that paws shares with a person, it takes that person's notes to self and what
// is plainly said to paws, and never the rest of what that person writes.
package whatsapp

import (
	"cmp"
	"context"
	"database/sql"
	"log/slog"
	"net/http"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"paws/bridges"
	"paws/bridges/markup"
)

// Platform is the bridge's name in accounts and chats.
const Platform = "whatsapp"

const (
	chunkRunes = 4000
	remembered = 512 // entries in each cache
)

// Options configures a Bridge.
type Options struct {
	// Path is the SQLite file for the device's keys. Whoever can read it can use the account.
	Path string
	// Postgres, if set, takes the place of the file. The bridge closes each pool that it is given.
	Postgres func() (*sql.DB, error)
	// People lists the ids of the owners and members. If the linked number is among
	// them, paws shares it with that person.
	People []string
	Log    *slog.Logger
}

// Bridge is the WhatsApp bridge.
type Bridge struct {
	Options
	transport http.RoundTripper

	delivered *lru.Cache[string, struct{}] // the ids of sent messages that have a receipt
	excerpts  *lru.Cache[string, string]   // the start of recent messages, to quote them

	device chan struct{} // a lock, held by Login throughout and by Run to set evict
	evict  func()        // ends Run's use of the device, and waits for that

	admitting sync.Mutex // keeps order when a handler outlives its connection

	mu      sync.Mutex
	live    *session      // nil unless Run is connected
	changed chan struct{} // closed when live changes
}

var _ interface {
	bridges.Bridge
	bridges.Opener
	bridges.Tethered
	bridges.Typist
} = (*Bridge)(nil)

// New returns a bridge. It does no I/O.
func New(options Options) *Bridge {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	b := &Bridge{Options: options, transport: network(), device: make(chan struct{}, 1), evict: func() {}, changed: make(chan struct{})}
	b.delivered, _ = lru.New[string, struct{}](remembered) // only a size below one fails
	b.excerpts, _ = lru.New[string, string](remembered)
	return b
}

// Render implements bridges.Bridge.
func (*Bridge) Render(markdown string) []string {
	return markup.Render(markup.WhatsApp, markdown, chunkRunes)
}

func (b *Bridge) setLive(s *session) {
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.changed)
	b.live, b.changed = s, make(chan struct{})
}

func (b *Bridge) current() (_ *session, changed <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.live, b.changed
}

// awaitLive waits for a connection.
func (b *Bridge) awaitLive(ctx context.Context) (*session, error) {
	for {
		s, changed := b.current()
		if s != nil && s.ctx.Err() == nil {
			return s, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, errOffline
		}
	}
}

func (b *Bridge) lockDevice(ctx context.Context) (unlock func(), err error) {
	select {
	case b.device <- struct{}{}:
		return func() { <-b.device }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
