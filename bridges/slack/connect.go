package slack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gorilla/websocket"
	"github.com/slack-go/slack/socketmode"
	"golang.org/x/sync/errgroup"

	"paws/bridges"
	"paws/bridges/catchup"
)

const (
	// maxBatch bounds the events that gather during one commit.
	maxBatch = 1024
	// maxAcks covers a full batch and all that catching up can hold.
	maxAcks  = 4096
	maxFrame = 4 << 20
	// maxRedial bounds the pause between attempts to connect.
	maxRedial = 30 * time.Second
	// The first and the longest pause before connecting anew, while there are other connections.
	firstRecount, lastRecount = 5 * time.Second, 10 * time.Minute
)

// link is one Run: the socket, and the state of the goroutine that reads its events.
type link struct {
	*Bridge
	intake bridges.Intake
	socket *socketmode.Client
	reader *catchup.Reader
	acks   chan receipt
	redial chan struct{}

	batch        []catchup.Item
	status       bridges.Status
	scopeWarning string
	crowded      int // how many connections in a row were not the only one
	recount      *time.Timer
}

// receipt acknowledges an envelope. The payload is nil, or what its sender alone is shown.
type receipt struct {
	envelope string
	payload  any
}

// Run receives messages until ctx ends. It returns an error if Slack rejects a token,
// or if the stored cursors cannot be read.
func (b *Bridge) Run(ctx context.Context, intake bridges.Intake) error {
	b.uploads.Store(&uploadNotes{intake: intake})
	l := &link{Bridge: b, intake: intake, acks: make(chan receipt, maxAcks), redial: make(chan struct{}, 1)}
	err := l.run(ctx)
	b.http.client.CloseIdleConnections()
	if ctx.Err() != nil {
		return nil //nolint:nilerr // being told to stop is no failure
	}
	l.report(bridges.Broken, err.Error())
	return err
}

func (l *link) run(ctx context.Context) error {
	if err := l.options.checkTokens(); err != nil {
		return err
	}
	l.report(bridges.Connecting, "")
	l.socket = socketmode.New(l.api, socketmode.OptionPingInterval(l.pingTimeout), socketmode.OptionReadLimit(maxFrame),
		socketmode.OptionDialer(&websocket.Dialer{Proxy: http.ProxyFromEnvironment, HandshakeTimeout: 2 * dialTimeout}))
	l.socket.Events = make(chan socketmode.Event, maxBatch)

	// The socket, the bot's identity and the cursors are fetched side by side.
	group, ctx := errgroup.WithContext(ctx)
	identified := make(chan struct{})
	group.Go(func() error { return l.dial(ctx) })
	group.Go(func() error {
		if err := l.identify(ctx); err != nil {
			return err
		}
		close(identified)
		return l.acknowledge(ctx)
	})
	group.Go(func() (err error) {
		if l.reader, err = catchup.Open(ctx, l.intake, archive{l.Bridge}, l.options.Log); err != nil {
			return fmt.Errorf("read how far Slack was read: %w", err)
		}
		defer l.reader.Close()
		select {
		case <-identified:
			return l.receive(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return group.Wait()
}

// dial keeps a socket open. slack-go reconnects by itself, and closes a socket on which
// Slack has stopped pinging, but its pauses grow to minutes unless it is started afresh.
func (l *link) dial(ctx context.Context) error {
	for ctx.Err() == nil {
		attempt, cancel := context.WithCancel(ctx)
		ended := make(chan error, 1)
		go func() { ended <- l.socket.RunContext(attempt) }()
		var err error
		var pause time.Duration
		select {
		case <-l.redial:
			cancel()
			err = <-ended
		case err = <-ended:
			cancel()
			pause = maxRedial
		}
		if fatal := appTokenError(err); fatal != nil {
			return fatal
		}
		catchup.Sleep(ctx, pause)
	}
	return ctx.Err()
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
		l.unreachable(err)
		catchup.Sleep(ctx, max(rateLimit(err), min(catchup.Backoff(failures), maxRedial)))
	}
}

// acknowledge passes acknowledgements on, and ends the link if the bot token is revoked.
// It has a goroutine of its own because slack-go blocks them while it has no socket.
func (l *link) acknowledge(ctx context.Context) error {
	for {
		select {
		case r := <-l.acks:
			_ = l.socket.AckCtx(ctx, r.envelope, r.payload) // an event that goes unacknowledged comes again
		case err := <-l.revoked:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *link) unreachable(err error) {
	l.report(bridges.Connecting, fmt.Sprintf("Cannot reach Slack (%v). Trying again; if this lasts, check the network and HTTPS_PROXY.", err))
}

func (l *link) report(state bridges.State, detail string) {
	if status := (bridges.Status{State: state, Detail: detail}); status != l.status {
		l.status = status
		l.intake.Report(status)
	}
}
