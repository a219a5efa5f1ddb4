package slack

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"paws/bridges"
	"paws/bridges/uplink"
)

const (
	maxFrame = 4 << 20
	// The first and the longest pause before connecting anew, while there are other connections.
	firstRecount, lastRecount = 5 * time.Second, 10 * time.Minute
	// lastAcks is how long Slack leaves a socket open after its warning.
	lastAcks = 10 * time.Second
)

// envelope is one message on the socket. Its type says which part of the payload is set.
type envelope struct {
	Type        string `json:"type"`
	ID          string `json:"envelope_id"`
	Retries     int    `json:"retry_attempt"`
	Connections int    `json:"num_connections"`
	Reason      string `json:"reason"` // of a disconnect
	Payload     struct {
		Event message `json:"event"`
		click
		slash
	} `json:"payload"`
}

// receipt acknowledges an envelope.
type receipt struct {
	Envelope string `json:"envelope_id"`
	// Reply is shown to the user of a slash command alone.
	Reply struct {
		Text string `json:"text"`
	} `json:"payload,omitzero"`
}

// socket is one Socket Mode connection.
type socket struct {
	*websocket.Conn
	writing sync.Mutex
}

// connect serves one socket until it fails, and says when Slack greeted it, if it did.
func (l *link) connect(ctx context.Context) (opened time.Time, err error) {
	uplink.Sleep(ctx, time.Until(l.nextDial))
	_, address, err := l.api.StartSocketModeContext(ctx)
	if fatal := appTokenError(err); fatal != nil {
		return opened, uplink.FatalError{Err: fatal}
	} else if err != nil {
		l.nextDial = time.Now().Add(rateLimit(err))
		return opened, err
	}
	conn, err := uplink.Dial(ctx, address, maxFrame)
	if err != nil {
		return opened, err
	}
	hangUp := func() { _ = conn.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	select {
	case <-l.ready:
	case <-ctx.Done():
		return opened, ctx.Err()
	}
	l.socket.Store(&socket{Conn: conn})
	defer func() { _ = l.feed.Do(ctx, func() { l.feed.Flush(); l.reader.Disconnected() }) }()
	return l.serve(ctx, conn)
}

func (l *link) serve(ctx context.Context, conn *websocket.Conn) (opened time.Time, err error) {
	expectPing := func() { _ = conn.SetReadDeadline(time.Now().Add(l.pingTimeout)) }
	pong := conn.PingHandler()
	conn.SetPingHandler(func(data string) error { expectPing(); return pong(data) })
	expectPing()
	for {
		_, data, err := conn.ReadMessage()
		if err != nil {
			return opened, err
		}
		e := new(envelope)
		switch {
		case uplink.Decode(data, e) != nil:
		case e.Type == "disconnect":
			l.awaitAcks(ctx)
			if refusal := turnedAway(e.Reason); refusal != nil {
				return time.Time{}, refusal // as a failed attempt, so that the pauses grow
			}
			err = errors.New("slack asks for a new connection")
		case e.Type == "hello" && opened.IsZero():
			opened = time.Now()
			err = l.hello(ctx, e.Connections)
			if l.crowded > 0 {
				// A frozen process keeps its connection, and Slack goes on giving it messages. Only
				// a new connection is told whether the other is gone, and it catches up on them.
				defer time.AfterFunc(min(firstRecount<<min(l.crowded-1, 10), lastRecount), func() { _ = conn.Close() }).Stop()
			}
		default:
			err = l.open(ctx, e)
		}
		if err != nil {
			return opened, err
		}
	}
}

// awaitAcks keeps the socket until what it brought is stored and acknowledged. Without that,
// Slack would tell a user that a command failed which paws carries out.
func (l *link) awaitAcks(ctx context.Context) {
	ctx, done := context.WithTimeout(ctx, lastAcks)
	defer done()
	_ = l.feed.Do(ctx, func() { l.feed.Flush(); done() }) // it fails only if ctx has ended
	<-ctx.Done()
}

// turnedAway explains a disconnect that a new connection would meet too. It returns nil for a routine one.
func turnedAway(reason string) error {
	switch reason {
	case "link_disabled":
		return errors.New("the app has Socket Mode turned off; turn it on at https://api.slack.com/apps")
	case "too_many_websockets":
		return errors.New("the app has too many connections; stop the other programs that use it")
	}
	return nil
}

func (l *link) hello(ctx context.Context, connections int) error {
	warning := l.scopeWarning
	if connections <= 1 {
		l.crowded = 0
	} else {
		l.crowded++
		warning += fmt.Sprintf(" %d connections share this Slack app, and each gets only some of its messages: stop the other programs, or give each its own app. Just after a restart, this may be the old connection.", connections)
	}
	l.line.Report(bridges.Connected, strings.TrimSpace(warning))
	return l.feed.Do(ctx, l.reader.Connected)
}

// open queues what an envelope asks for. One that asks for nothing is acknowledged at once.
func (l *link) open(ctx context.Context, e *envelope) error {
	id := e.ID
	// A mention also arrives as a message, so app_mention is ignored with all other events.
	switch p := &e.Payload; {
	case e.Type == "events_api" && p.Event.Type == "message" && p.Event.Channel != "":
		if item := p.Event.item(p.Event.Channel, *l.self.Load()); item.Message != nil || item.Follow != "" {
			item.Gap = l.crowded > 0 // what came before it may have gone to another connection
			item.Late, item.Ack = e.Retries > 0, func() { l.ack(id, "") }
			return l.feed.Do(ctx, func() { l.feed.Add(item) })
		}
	case e.Type == "interactive" && p.isOurs():
		return l.feed.Do(ctx, func() { l.admit(ctx, id, p.message()) })
	case e.Type == "slash_commands" && p.isWhole():
		return l.feed.Do(ctx, func() { l.command(ctx, id, p.slash) })
	}
	l.ack(id, "")
	return nil
}

// ack acknowledges an envelope, with a reply unless that is empty. If it fails, the socket is
// replaced, and the event comes again.
func (l *link) ack(envelope, reply string) {
	if envelope == "" {
		return
	}
	r := receipt{Envelope: envelope}
	r.Reply.Text = reply
	s := l.socket.Load()
	s.writing.Lock()
	defer s.writing.Unlock()
	if uplink.Write(s.Conn, &r) != nil {
		_ = s.Close()
	}
}
