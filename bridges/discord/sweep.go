package discord

import (
	"context"
	"slices"
	"sync"
	"time"

	"paws/bridges/catchup"
	"paws/bridges/uplink"
)

const (
	// sweepOverlap covers uncertain clocks, and messages that reach history late.
	sweepOverlap = time.Minute
	// maxSweep bounds how far back a sweep looks after others have failed.
	maxSweep = 6 * time.Hour
	// sweptDirects is how many quiet direct chats a sweep reads, each with one request.
	sweptDirects = 10
)

// recent is a ring of the latest live messages, which a sweep need not offer again.
type recent struct {
	mu   sync.Mutex
	ids  [1024]snowflake
	next int
}

func (r *recent) add(id snowflake) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ids[r.next], r.next = id, (r.next+1)%len(r.ids)
}

func (r *recent) has(id snowflake) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Contains(r.ids[:], id)
}

// keepSweeping looks for messages whose events never came, which Discord allows to happen:
// at intervals, and after each resumed session.
func (l *link) keepSweeping(ctx context.Context) error {
	since := idAt(time.Now())
	for {
		select {
		case <-time.After(l.sweepInterval):
		case <-l.resumed:
		case <-ctx.Done():
			return ctx.Err()
		}
		if !l.line.Connected() {
			continue
		}
		began := l.api.now()
		since = max(since, idAt(began.Add(-maxSweep)))
		if err := l.sweep(ctx, since); err == nil {
			since = max(since, idAt(began.Add(-sweepOverlap)))
		} else if ctx.Err() == nil {
			l.options.Log.Warn("cannot look for dropped messages; trying again later", "error", err)
		}
	}
}

func (l *link) sweep(ctx context.Context, since snowflake) error {
	channels, err := l.changed(ctx, since)
	if err != nil {
		return err
	}
	for _, id := range channels {
		for after, more := since, true; more; {
			var items []catchup.Item
			if items, more, err = l.read(ctx, background, id, after, &l.seen); isRefused(err) {
				uplink.Sleep(ctx, refusalPause)
			} else if err != nil {
				return err
			}
			if more {
				after = snowflake(items[len(items)-1].Position)
			}
			if items = slices.DeleteFunc(items, func(item catchup.Item) bool { return item.Message == nil }); len(items) > 0 {
				l.reader.Live(items)
			}
		}
	}
	return nil
}

// changed lists the channels with messages after an id, and the direct chats that may have some.
func (l *link) changed(ctx context.Context, since snowflake) (ids []snowflake, err error) {
	for _, id := range slices.Backward(l.directs.chats.Keys()) {
		if chat, _ := l.directs.chats.Peek(id); chat.last > since || len(ids) < sweptDirects {
			ids = append(ids, id)
		}
	}
	for _, guild := range l.servers.ids() {
		var channels []channel
		var active struct {
			Threads []channel `json:"threads"`
		}
		path := "/guilds/" + guild.String()
		if err = l.api.get(ctx, background, path+"/channels", &channels); err == nil {
			err = l.api.get(ctx, background, path+"/threads/active", &active)
		}
		if err != nil && !isRefused(err) {
			return nil, err
		}
		for _, c := range append(channels, active.Threads...) {
			if c.holdsMessages() && c.Last > since {
				ids = append(ids, l.learn(c, guild).id)
			}
		}
	}
	return ids, nil
}
