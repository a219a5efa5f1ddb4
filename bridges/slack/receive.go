package slack

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"paws/bridges"
)

// receive handles the socket's events in order. Those that queued up during one
// commit share the next.
func (l *link) receive(ctx context.Context) error {
	l.recount = time.AfterFunc(lastRecount, l.askRedial)
	l.recount.Stop()
	defer l.recount.Stop()
	for {
		select {
		case event := <-l.socket.Events:
			if err := l.handle(ctx, event); err != nil {
				return err
			}
			if len(l.socket.Events) == 0 || len(l.batch) >= maxBatch {
				l.flush()
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *link) askRedial() {
	select {
	case l.redial <- struct{}{}:
	default:
	}
}

func (l *link) flush() {
	if len(l.batch) > 0 {
		l.reader.Live(l.batch)
		clear(l.batch)
		l.batch = l.batch[:0]
	}
}

func (l *link) handle(ctx context.Context, event socketmode.Event) error {
	switch data := event.Data.(type) {
	case *slackapi.ConnectingEvent:
		l.flush()
		l.reader.Disconnected()
		if l.status.State == bridges.Connected {
			l.report(bridges.Connecting, "The connection to Slack ended. Reconnecting.")
		}
	case *slackapi.ConnectionErrorEvent:
		if fatal := appTokenError(data.ErrorObj); fatal != nil {
			return fatal
		}
		l.unreachable(data.ErrorObj)
		if data.Backoff > maxRedial && rateLimit(data.ErrorObj) == 0 {
			l.askRedial()
		}
	case *socketmode.ErrorBadMessage:
		// One block that slack-go cannot decode is enough to end up here.
		var request socketmode.Request
		if lenient(json.Unmarshal(data.Message, &request)) == nil {
			l.open(ctx, &request)
		}
	default:
		if event.Request != nil {
			l.open(ctx, event.Request)
		}
	}
	return nil
}

// open handles one envelope.
func (l *link) open(ctx context.Context, request *socketmode.Request) {
	switch request.Type {
	case socketmode.RequestTypeHello:
		l.hello(request.NumConnections)
	case socketmode.RequestTypeEventsAPI:
		l.event(request)
	case socketmode.RequestTypeInteractive:
		l.click(ctx, request)
	case socketmode.RequestTypeSlashCommands:
		l.slash(ctx, request)
	default:
		l.ack(request.EnvelopeID)
	}
}

func (l *link) event(request *socketmode.Request) {
	envelope := request.EnvelopeID
	var payload struct {
		Event message `json:"event"`
	}
	m := &payload.Event
	// A mention also arrives as a message, so app_mention is ignored with all other events.
	if lenient(json.Unmarshal(request.Payload, &payload)) != nil || m.Type != "message" || m.Channel == "" {
		l.ack(envelope)
		return
	}
	item := m.item(m.Channel, *l.self.Load())
	if item.Message == nil && item.Follow == "" {
		l.ack(envelope)
		return
	}
	item.Gap = l.crowded > 0 // what came before it may have gone to another connection
	item.Late, item.Ack = request.RetryAttempt > 0, func() { l.ack(envelope) }
	l.batch = append(l.batch, item)
}

func (l *link) hello(connections int) {
	warning := l.scopeWarning
	l.recount.Stop()
	if connections <= 1 {
		l.crowded = 0
	} else {
		// A frozen process keeps its connection, and Slack goes on giving it messages. Only
		// a new connection is told whether the other is gone, and it catches up on them.
		l.recount.Reset(min(firstRecount<<min(l.crowded, 10), lastRecount))
		l.crowded++
		warning += fmt.Sprintf(" %d connections share this Slack app, and each gets only some of its messages: stop the other programs, or give each its own app. Just after a restart, this may be the old connection.", connections)
	}
	l.report(bridges.Connected, strings.TrimSpace(warning))
	l.reader.Connected()
}

func (l *link) ack(envelope string) { l.queue(receipt{envelope: envelope}) }

// reply acknowledges a slash command with a text that only its user sees.
func (l *link) reply(envelope, text string) {
	l.queue(receipt{envelope, map[string]string{"text": text}})
}

// queue never blocks. If the queue is full the socket is gone, and Slack will send the event again.
func (l *link) queue(r receipt) {
	if r.envelope == "" {
		return
	}
	select {
	case l.acks <- r:
	default:
	}
}
