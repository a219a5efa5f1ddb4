package discord

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"

	"paws/bridges"
	"paws/bridges/catchup"
	"paws/bridges/uplink"
)

const (
	pageSize = 100
	// minArchive is the shortest idleness after which Discord archives a thread.
	minArchive = time.Hour
	memberAge  = time.Minute
	// refusalPause keeps reads of hidden channels under the 10,000 refusals in ten minutes that get an address blocked.
	refusalPause = 100 * time.Millisecond
)

// Every channel, thread and direct chat is a stream of its own.
func streamOf(id snowflake) catchup.Stream { return catchup.Stream{Room: id.String()} }

// page returns the messages next to an id, oldest first. The side is "after" or "before".
func (b *Bridge) page(ctx context.Context, p priority, channel snowflake, side string, id snowflake) (page []message, err error) {
	err = b.api.get(ctx, p, fmt.Sprintf("%s/messages?limit=%d&%s=%d", channelPath(channel), pageSize, side, id), &page)
	slices.SortFunc(page, func(x, y message) int { return cmp.Compare(x.ID, y.ID) })
	return page, err
}

// Earlier returns the last messages before m in its thread, oldest first, with those of bots.
func (b *Bridge) Earlier(ctx context.Context, m bridges.Message, limit int) (earlier []bridges.Message, err error) {
	thread, before := parseID(m.Chat.Thread), parseID(m.ID)
	for thread != 0 && len(earlier) < limit {
		page, err := b.page(ctx, prompt, thread, "before", before)
		if err != nil {
			return nil, fmt.Errorf("read the thread: %w", classifyRead(err))
		}
		for i := len(page) - 1; i >= 0 && len(earlier) < limit; i-- {
			said := &page[i]
			if said.Type == discordgo.MessageTypeThreadStarterMessage && said.Referenced != nil {
				said = said.Referenced
			}
			if said.isSpeech() {
				one := said.translate(place{}, b.me(), 0)
				one.Chat, one.Direct = m.Chat, false
				earlier = append(earlier, *one)
			}
		}
		if len(page) < pageSize || page[0].ID >= before {
			break
		}
		before = page[0].ID
	}
	slices.Reverse(earlier)
	return earlier, nil
}

// At implements catchup.Source.
func (l *link) At(t time.Time) catchup.Position { return catchup.Position(idAt(t)) }

// Rooms lists the direct chats and archived threads. A server's open channels come with its description.
func (l *link) Rooms(ctx context.Context, found func(room string)) error {
	notes, err := l.openDirects(ctx)
	if len(notes) > 0 {
		// Unstored, they are only opened again by the next start.
		_ = l.line.Intake.Admit(ctx, nil, notes)
	}
	if err != nil {
		return classifyRead(err)
	}
	for _, id := range slices.Backward(l.directs.chats.Keys()) {
		found(id.String())
	}
	l.servers.await(ctx)
	parents, done := l.servers.threadParents()
	if floor := snowflake(l.reader.Floor()); time.Since(floor.time()) > minArchive {
		for _, parent := range parents {
			if err := l.archivedThreads(ctx, parent, floor, found); err != nil {
				return classifyRead(err)
			}
		}
	}
	done()
	return ctx.Err()
}

// archivedThreads lists a channel's archived public threads that have messages after the floor.
func (l *link) archivedThreads(ctx context.Context, parent, floor snowflake, found func(room string)) error {
	for before := ""; ; {
		var page struct {
			Threads []channel `json:"threads"`
			More    bool      `json:"has_more"`
		}
		if err := l.api.get(ctx, background, channelPath(parent)+"/threads/archived/public?limit=100"+before, &page); isRefused(err) {
			uplink.Sleep(ctx, refusalPause)
		} else if err != nil {
			return err
		}
		var archived time.Time // they come by this time, the latest first
		for _, c := range page.Threads {
			if archived = c.Thread.Archived; c.Last > floor {
				l.learn(c, c.Guild)
				found(c.ID.String())
			}
		}
		if !page.More || archived.Before(floor.time()) {
			return nil
		}
		before = "&before=" + url.QueryEscape(archived.Format(time.RFC3339Nano))
	}
}

// Read implements catchup.Source.
func (l *link) Read(ctx context.Context, s catchup.Stream, after catchup.Position, urgent bool) (items []catchup.Item, more bool, err error) {
	p := background
	if urgent {
		p = patient
	}
	items, more, err = l.read(ctx, p, parseID(s.Room), snowflake(after), nil)
	switch {
	case isRefused(err):
		uplink.Sleep(ctx, refusalPause)
		return nil, false, catchup.ErrGone
	case err != nil:
		return nil, false, classifyRead(err)
	case urgent && len(items) == 0 && l.places.Contains(parseID(s.Room)):
		l.options.Log.Warn("a channel's history looks empty; without Read Message History there, what is said during downtime is lost", "channel", s.Room)
	}
	return items, more, nil
}

// read returns one page of a channel as items. Those that skip holds carry no message.
func (l *link) read(ctx context.Context, p priority, id, after snowflake, skip *recent) (items []catchup.Item, more bool, err error) {
	where, err := l.place(ctx, p, id)
	if err != nil {
		return nil, false, err
	}
	if where.guild != 0 {
		l.servers.await(ctx)
	}
	server := l.servers.get(where.guild)
	page, err := l.page(ctx, p, id, "after", max(after, server.joined))
	if err != nil {
		return nil, false, err
	}
	for i := range page {
		m := &page[i]
		item := catchup.Item{Stream: streamOf(id), Position: catchup.Position(m.ID)}
		if m.isFromPerson() && (skip == nil || !skip.has(m.ID)) {
			if m.Member, err = l.member(ctx, p, membership{where.guild, m.Author.ID}); err != nil {
				return nil, false, err
			}
			item.Message = m.translate(where, l.me(), server.role)
		}
		items = append(items, item)
	}
	return items, len(page) == pageSize, nil
}

type membership struct{ guild, user snowflake }

type knownMember struct {
	member
	expires time.Time
}

// member fetches a sender's roles, which history leaves out. Someone who has left has none.
func (l *link) member(ctx context.Context, p priority, of membership) (member, error) {
	known, _ := l.members.Get(of)
	if of.guild == 0 || time.Now().Before(known.expires) {
		return known.member, nil
	}
	var fresh member
	route := "/guilds/" + of.guild.String() + "/members/"
	if err := l.api.call(ctx, request{priority: p, method: http.MethodGet, path: route + of.user.String(), route: route}, &fresh); err != nil && !isRefused(err) {
		return fresh, err
	}
	l.members.Add(of, knownMember{fresh, time.Now().Add(memberAge)})
	return fresh, nil
}
