package slack

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	slackapi "github.com/slack-go/slack"

	"paws/bridges"
	"paws/bridges/markup"
	"paws/bridges/uplink"
)

const (
	// chunkBytes stays clear of the 4,000 at which Slack splits a message by itself.
	chunkBytes = 3500
	// postDistance is the steady rate that Slack allows in one channel.
	postDistance = time.Second
	// metadataType marks the metadata that carries an Outgoing's key.
	metadataType = "paws_message"
	// clockSkew is how far this machine's clock may be ahead of Slack's.
	clockSkew = 10 * time.Minute
)

// Render turns Markdown into chunks of mrkdwn.
func (b *Bridge) Render(markdown string) []string {
	return markup.Render(markup.Slack, markdown, chunkBytes)
}

// Send posts one chunk and returns its ts, or shares a file and returns its id.
func (b *Bridge) Send(ctx context.Context, out bridges.Outgoing) (string, error) {
	if out.File != nil {
		return b.sendFile(ctx, out)
	}
	if wait := b.posts.take(out.Chat.ID, postDistance); wait > 0 {
		return "", &bridges.SendError{Outcome: bridges.Unavailable, RetryAfter: wait, Err: errors.New("slack asked for a pause in this channel")}
	}
	began := time.Now()
	ts, connected, err := b.post(ctx, out)
	if err == nil {
		return ts, nil
	}
	if pause := rateLimit(err); pause > 0 {
		b.posts.limit(out.Chat.ID, pause)
	}
	failure := b.classify(err)
	if !connected {
		failure.Outcome = bridges.Unavailable
	}
	// A 503 may hide a post, but an outage must not use up the message's attempts.
	outage := httpStatus(err) == http.StatusServiceUnavailable || errorCode(err) == "service_unavailable"
	if outage && uplink.Sleep(ctx, b.readLag) {
		switch ts, err := b.Find(ctx, out, began); {
		case ts != "":
			return ts, nil
		case err == nil:
			failure.Outcome = bridges.Unavailable
		}
	}
	return "", failure
}

// content is what a post and an edit have in common.
func content(out bridges.Outgoing) []slackapi.MsgOption {
	return []slackapi.MsgOption{
		slackapi.MsgOptionText(out.Text, false),
		slackapi.MsgOptionMetadata(slackapi.SlackMetadata{EventType: metadataType, EventPayload: map[string]any{"key": out.Key}}),
		// A preview makes Slack fetch a link that the model wrote, which can carry data out.
		slackapi.MsgOptionDisableLinkUnfurl(),
		slackapi.MsgOptionDisableMediaUnfurl(),
	}
}

// post also reports whether the request got a connection; without one, nothing was sent.
func (b *Bridge) post(ctx context.Context, out bridges.Outgoing) (ts string, connected bool, err error) {
	options := content(out)
	if len(out.Buttons) > 0 {
		options = append(options, slackapi.MsgOptionAttachments(buttons(out)...))
	}
	if out.Chat.Thread != "" {
		options = append(options, slackapi.MsgOptionTS(out.Chat.Thread))
	}
	var got atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { got.Store(true) }})
	_, ts, err = b.api.PostMessageContext(ctx, out.Chat.ID, options...)
	if err == nil && ts == "" {
		err = errors.New("the response names no message")
	}
	return ts, got.Load(), err
}

// Find looks in the chat's history for the message that carries out's key.
func (b *Bridge) Find(ctx context.Context, out bridges.Outgoing, since time.Time) (string, error) {
	if out.File != nil {
		return b.findFile(ctx, out, since)
	}
	var ts string
	look := func(m *message) bool {
		if m.Metadata.Type == metadataType && m.Metadata.Payload.Key == out.Key {
			ts = m.TS
		}
		return ts == ""
	}
	q := query{channel: out.Chat.ID, thread: out.Chat.Thread, after: positionAt(since.Add(-clockSkew)), metadata: true}
	err := b.scan(ctx, q, look)
	if errorCode(err) == "thread_not_found" {
		// A reply to a deleted message can only have landed in the channel.
		q.thread = ""
		err = b.scan(ctx, q, look)
	}
	if err == nil {
		return ts, nil
	}
	return "", b.classifyUnsent(err)
}
