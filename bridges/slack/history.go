package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"

	"paws/bridges"
	"paws/bridges/catchup"
	"paws/bridges/uplink"
)

const (
	pageSize = "200"
	// maxRead bounds the messages that one read of a gap keeps in memory.
	maxRead = 5000
	// readDistance keeps background reads under Slack's 50 a minute, leaving some for waiting messages.
	readDistance = 1500 * time.Millisecond
)

// query selects the messages of a channel's top level, or of one thread.
type query struct {
	channel, thread string
	after           catchup.Position
	before          string
	metadata        bool
	// patient waits for a rate limit instead of failing.
	patient bool
}

func (q query) method() string {
	if q.thread != "" {
		return "conversations.replies"
	}
	return "conversations.history"
}

func (q query) values() url.Values {
	values := url.Values{"channel": {q.channel}, "limit": {pageSize}}
	if q.thread != "" {
		values.Set("ts", q.thread)
	}
	if q.after > 0 {
		values.Set("oldest", formatTS(q.after))
	}
	if q.before != "" {
		values.Set("latest", q.before)
	}
	if q.metadata {
		values.Set("include_all_metadata", "1")
	}
	return values
}

type page struct {
	OK       bool      `json:"ok"`
	Error    string    `json:"error"`
	Needed   string    `json:"needed"`
	Messages []message `json:"messages"`
	Channels []struct {
		ID string `json:"id"`
	} `json:"channels"`
	Metadata struct {
		Next string `json:"next_cursor"`
	} `json:"response_metadata"`
}

// scan visits the selected messages, across pages and in no promised order, until visit
// returns false. A thread's first message comes whatever the bounds.
func (b *Bridge) scan(ctx context.Context, q query, visit func(*message) bool) error {
	return b.pages(ctx, q.method(), q.values(), q.patient, func(p *page) bool {
		for i := range p.Messages {
			if !visit(&p.Messages[i]) {
				return false
			}
		}
		return true
	})
}

// pages visits the pages of a list until visit returns false.
func (b *Bridge) pages(ctx context.Context, method string, values url.Values, patient bool, visit func(*page) bool) error {
	for {
		var p page
		// Giving up after the first page would repeat it, and might never reach the last.
		err := b.withinLimit(ctx, method, patient || values.Has("cursor"), func() (err error) {
			p, err = b.fetch(ctx, method, values)
			return err
		})
		if err != nil || !visit(&p) || p.Metadata.Next == "" {
			return err
		}
		values.Set("cursor", p.Metadata.Next)
	}
}

// withinLimit makes a call that is safe to repeat, when the method's rate limit allows it.
func (b *Bridge) withinLimit(ctx context.Context, method string, patient bool, call func() error) error {
	for {
		wait := b.reads.take(method, 0)
		if wait == 0 {
			err := call()
			if wait = rateLimit(err); wait == 0 {
				return err
			}
			b.reads.limit(method, wait)
		}
		if !patient {
			return &slackapi.RateLimitedError{RetryAfter: wait}
		}
		if !uplink.Sleep(ctx, wait) {
			return ctx.Err()
		}
	}
}

// fetch reads one page. slack-go's own calls fail a whole page for one block that they cannot decode.
func (b *Bridge) fetch(ctx context.Context, method string, values url.Values) (p page, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, b.options.APIURL+method, strings.NewReader(values.Encode()))
	if err != nil {
		return p, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Authorization", "Bearer "+b.options.BotToken)
	response, err := b.http.Do(request)
	if err != nil {
		return p, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusTooManyRequests {
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return p, &slackapi.RateLimitedError{RetryAfter: time.Duration(seconds) * time.Second}
	}
	if response.StatusCode != http.StatusOK {
		return p, slackapi.StatusCodeError{Code: response.StatusCode, Status: response.Status}
	}
	body, err := io.ReadAll(response.Body)
	if err := cmp.Or(err, uplink.Decode(body, &p)); err != nil {
		return p, err
	}
	if !p.OK {
		return p, slackapi.SlackErrorResponse{Err: cmp.Or(p.Error, "internal_error"), Needed: p.Needed}
	}
	return p, nil
}

// Earlier returns the last messages before m in its thread, oldest first, with those of bots.
func (b *Bridge) Earlier(ctx context.Context, m bridges.Message, limit int) ([]bridges.Message, error) {
	if m.Chat.Thread == "" || m.Chat.Thread == m.ID || limit <= 0 {
		return nil, nil
	}
	var self string
	if known := b.self.Load(); known != nil {
		self = *known
	}
	var earlier []bridges.Message
	before := cmp.Or(parseTS(m.ID), positionAt(m.Sent)) // a click has no ts
	err := b.scan(ctx, query{channel: m.Chat.ID, thread: m.Chat.Thread, before: formatTS(before)}, func(raw *message) bool {
		said := raw.isSpeech() || raw.Subtype == "bot_message"
		// Every page may start with the thread's first message again.
		fresh := len(earlier) == 0 || raw.TS != m.Chat.Thread
		if said && fresh && parseTS(raw.TS) < before {
			one := raw.translate(m.Chat.ID, self)
			one.Chat = m.Chat
			earlier = append(earlier[max(0, len(earlier)+1-limit):], one)
		}
		return true
	})
	if err != nil {
		return nil, fmt.Errorf("read the thread: %w", b.classify(err))
	}
	return earlier, nil
}

// archive is Slack's history as a catchup.Source.
type archive struct{ *Bridge }

func (a archive) At(t time.Time) catchup.Position { return positionAt(t) }

func (a archive) Rooms(ctx context.Context, found func(room string)) error {
	values := url.Values{"types": {"im,mpim,private_channel,public_channel"}, "limit": {pageSize}, "exclude_archived": {"true"}}
	if err := a.pages(ctx, "users.conversations", values, true, func(p *page) bool {
		for _, channel := range p.Channels {
			found(channel.ID)
		}
		return true
	}); err != nil {
		return a.classify(err)
	}
	return nil
}

func (a archive) Read(ctx context.Context, s catchup.Stream, after catchup.Position, urgent bool) (items []catchup.Item, more bool, err error) {
	q := query{channel: s.Room, thread: s.Thread, after: after, patient: true}
	if !urgent && a.reads.paced(q.method()) && !uplink.Sleep(ctx, readDistance) {
		return nil, false, ctx.Err()
	}
	self := *a.self.Load()
	var last catchup.Position // of the items kept
	err = a.scan(ctx, q, func(m *message) bool {
		item := m.item(s.Room, self)
		if item.Position <= after {
			return true
		}
		if m.ReplyCount > 0 {
			item.Follow = m.TS // the replies were missed too, and may mention paws
		}
		// A channel's pages come newest first, so all are read and the oldest messages kept.
		if items = append(items, item); len(items) == maxRead {
			slices.SortFunc(items, func(x, y catchup.Item) int { return cmp.Compare(x.Position, y.Position) })
			items, more = items[:maxRead/2], true
			last = items[len(items)-1].Position
		}
		return true
	})
	if err != nil {
		return nil, false, a.readError(err)
	}
	if more {
		items = slices.DeleteFunc(items, func(item catchup.Item) bool { return item.Position > last })
	}
	return items, more, nil
}

func (a archive) readError(err error) error {
	switch errorCode(err) {
	case "channel_not_found", "not_in_channel", "thread_not_found":
		return catchup.ErrGone
	}
	failure := a.classify(err)
	if failure.Outcome == bridges.Refused {
		return errors.Join(catchup.ErrForbidden, failure)
	}
	return failure
}
