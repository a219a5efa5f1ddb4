package fakewhatsapp

import (
	"context"
	"time"

	"go.mau.fi/whatsmeow/store"
	"go.mau.fi/whatsmeow/store/sqlstore"
	_ "modernc.org/sqlite" // the driver
)

// Acquaint notes in the linked device's database, which must not be in use, that it has
// swapped privacy tokens with the person, as after any earlier talk.
//
// A test that cuts a send needs this. The first send to someone also asks for a token, and
// when both wait on a dead connection whatsmeow sets one flag to true from two goroutines,
// which is harmless but trips the race detector.
func (p *Person) Acquaint(database string) {
	ctx, now := context.Background(), time.Now()
	container := must(sqlstore.New(ctx, "sqlite", database+"?_pragma=foreign_keys(1)&_pragma=busy_timeout(10000)", nil))
	token := store.PrivacyToken{User: p.lid, Token: []byte("token"), Timestamp: now, SenderTimestamp: now}
	must(0, must(container.GetFirstDevice(ctx)).PrivacyTokens.PutPrivacyTokens(ctx, token))
	must(0, container.Close())
}
