package slack

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"paws/bridges"
	"paws/bridges/catchup"
	"paws/bridges/uplink"
)

// link is one Run.
type link struct {
	*Bridge
	line *uplink.Line
	// ready is closed once events can be understood and stored, which sets the next three fields.
	ready        chan struct{}
	reader       *catchup.Reader
	feed         *catchup.Feed
	scopeWarning string

	socket atomic.Pointer[socket] // the latest

	// These belong to the goroutine that reads the socket.
	crowded  int // how many connections in a row were not the only one
	nextDial time.Time
}

// Run receives messages until ctx ends. It returns an error if Slack rejects a token,
// or if the stored cursors cannot be read.
func (b *Bridge) Run(ctx context.Context, intake bridges.Intake) error {
	defer b.http.client.CloseIdleConnections()
	b.uploads.Store(&uploadNotes{intake: intake})
	l := &link{Bridge: b, line: &uplink.Line{Platform: "Slack", Intake: intake}, ready: make(chan struct{})}
	return l.line.End(ctx, l.run(ctx))
}

func (l *link) run(ctx context.Context) error {
	if err := l.options.checkTokens(); err != nil {
		return err
	}
	l.line.Report(bridges.Connecting, "")

	// The socket, the bot's identity and the cursors are fetched side by side.
	group, ctx := errgroup.WithContext(ctx)
	identified := make(chan struct{})
	group.Go(func() error { return l.line.Keep(ctx, l.connect) })
	group.Go(func() error {
		if err := l.identify(ctx); err != nil {
			return err
		}
		close(identified)
		select {
		case err := <-l.revoked:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	group.Go(func() (err error) {
		if l.reader, err = catchup.Open(ctx, l.line.Intake, archive{l.Bridge}, l.options.Log); err != nil {
			return fmt.Errorf("read how far Slack was read: %w", err)
		}
		defer l.reader.Close()
		l.feed = catchup.NewFeed(l.reader)
		select {
		case <-identified:
			close(l.ready)
			return l.feed.Run(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return group.Wait()
}

// identify learns the bot's user id, without which no event can be understood.
func (l *link) identify(ctx context.Context) error {
	for failures := 0; ; failures++ {
		who, err := l.api.AuthTestContext(ctx)
		switch fatal := identityError(who, err); {
		case fatal != nil:
			return fatal
		case err == nil && who.UserID != "":
			l.self.Store(&who.UserID)
			l.scopeWarning = checkScopes(who)
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			err = errors.New("the response names no user")
		}
		l.line.Unreachable(err)
		uplink.Sleep(ctx, max(rateLimit(err), min(uplink.Backoff(failures), uplink.MaxRedial)))
	}
}
