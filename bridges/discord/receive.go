package discord

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"paws/bridges"
	"paws/bridges/catchup"
	"paws/bridges/uplink"
)

// link is one Run: it turns the gateway's events and Discord's history into admitted messages.
type link struct {
	*Bridge
	line    *uplink.Line
	reader  *catchup.Reader
	feed    *catchup.Feed
	servers servers
	members *lru.Cache[membership, knownMember]
	seen    recent
	// answers runs the answers to interactions.
	answers errgroup.Group
	// application is sent the bot's application id when the first session opens.
	application chan snowflake
	resumed     chan struct{}
	// missed is set once there has been a time in which messages could go unseen.
	missed atomic.Bool

	sessions int
}

type readyEvent struct {
	Session     string `json:"session_id"`
	ResumeURL   string `json:"resume_gateway_url"`
	User        user   `json:"user"`
	Application struct {
		ID snowflake `json:"id"`
	} `json:"application"`
	Guilds []guild `json:"guilds"`
}

// Run receives messages until ctx ends. It returns an error if Discord rejects the token
// or the intents, or if the stored cursors cannot be read.
func (b *Bridge) Run(ctx context.Context, intake bridges.Intake) error {
	l := &link{
		Bridge: b, line: &uplink.Line{Platform: "Discord", Intake: intake, Steady: time.Minute}, members: newCache[membership, knownMember](1024),
		application: make(chan snowflake, 1), resumed: make(chan struct{}, 1),
	}
	l.answers.SetLimit(maxAnswers)
	defer b.api.http.CloseIdleConnections()
	defer func() { _ = l.answers.Wait() }()
	return l.line.End(ctx, l.run(ctx))
}

func (l *link) run(ctx context.Context) error {
	l.line.Report(bridges.Connecting, "")
	group, ctx := errgroup.WithContext(ctx)
	// The cursors come first: a first run starts at now, and must not start after its session.
	ranBefore, err := l.directs.load(ctx, l.line.Intake)
	if err == nil {
		l.reader, err = catchup.Open(ctx, l.line.Intake, l, l.options.Log)
	}
	if err != nil {
		return fmt.Errorf("read how far Discord was read: %w", err)
	}
	defer l.reader.Close()
	l.feed = catchup.NewFeed(l.reader)
	l.missed.Store(ranBefore)

	group.Go(func() error {
		return l.line.Keep(ctx, (&gateway{Bridge: l.Bridge, line: l.line, dispatch: l.dispatch}).connect)
	})
	group.Go(func() error { return l.feed.Run(ctx) })
	group.Go(func() error { return l.keepSweeping(ctx) })
	group.Go(func() error { return l.keepCommands(ctx) })
	group.Go(func() error {
		select {
		case <-l.api.revoked:
			return errToken
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return group.Wait()
}

// parse reads an event's data, which is valid JSON because its frame was.
func parse[T any](f frame) *T {
	data := new(T)
	_ = uplink.Decode(f.Data, data)
	return data
}

// dispatch runs beside the socket, and queues what an event asks for. So a slow commit
// holds up neither heartbeats nor the answer to an interaction.
func (l *link) dispatch(ctx context.Context, f frame) error {
	var step func()
	switch f.Event {
	case "MESSAGE_CREATE":
		if m := parse[message](f); m.isFromPerson() {
			l.seen.add(m.ID)
			step = func() { l.hear(ctx, m, nil) }
		}
	case "INTERACTION_CREATE":
		if i := l.beginInteraction(ctx, f.Data); i != nil {
			step = func() {
				l.learn(i.Channel, i.Guild)
				l.hear(ctx, i.message(l.me()), func() { close(i.stored) })
			}
		}
	case "READY":
		step = func() { l.begin(parse[readyEvent](f)) }
	case "RESUMED":
		step = func() { uplink.Offer(l.resumed, struct{}{}) }
	case "GUILD_CREATE":
		step = func() { l.meet(parse[guild](f)) }
	case "GUILD_DELETE":
		step = func() { l.servers.leave(parse[guild](f)) }
	case "GUILD_ROLE_CREATE":
		if created := parse[struct {
			Guild snowflake `json:"guild_id"`
			Role  role      `json:"role"`
		}](f); created.Role.Tags.Bot == l.me() {
			step = func() { l.servers.setRole(created.Guild, created.Role.ID) }
		}
	case "CHANNEL_CREATE", "THREAD_CREATE", "THREAD_UPDATE":
		c := parse[channel](f)
		step = func() { l.learn(*c, c.Guild) }
	}
	if step == nil {
		return nil
	}
	return l.feed.Do(ctx, step)
}

// begin starts catching up for a new session.
func (l *link) begin(ready *readyEvent) {
	l.feed.Flush()
	l.reader.Disconnected()
	l.self.Store(int64(ready.User.ID))
	l.servers.expect(ready.Guilds)
	if l.sessions++; l.sessions == 1 {
		l.application <- ready.Application.ID
	}
	if l.sessions > 1 || l.api.now().Sub(snowflake(l.reader.Floor()).time()) > requestTimeout {
		l.missed.Store(true)
	}
	l.reader.Connected()
}

// meet takes in a server, and opens a gap in each of its channels that has news.
func (l *link) meet(g *guild) {
	if g.Unavailable {
		return
	}
	floor := max(snowflake(l.reader.Floor()), idAt(g.Joined))
	l.servers.add(g, l.me())
	for _, c := range append(g.Channels, g.Threads...) {
		l.learn(c, g.ID)
		if c.holdsMessages() && c.Last > floor {
			l.feed.Add(catchup.Item{Stream: streamOf(c.ID), Gap: true})
		}
	}
	l.feed.Flush()
	l.servers.arrived(g.ID)
}

// hear queues a live message for the next commit.
func (l *link) hear(ctx context.Context, m *message, ack func()) {
	item := catchup.Item{Stream: streamOf(m.Channel), Position: catchup.Position(m.ID), Ack: ack}
	p, err := l.placeOfLive(ctx, m)
	if err != nil {
		if ctx.Err() == nil {
			l.options.Log.Warn("ignored a message in a channel that is closed to paws", "channel", m.Channel, "error", err)
		}
		return
	}
	if p.guild == 0 {
		if notes := l.directs.note(m.Channel, m.Author.ID, m.ID); notes != nil {
			// No catching up has covered an unknown chat. It is stored even if its message has to wait.
			l.feed.Add(catchup.Item{Stream: item.Stream, Notes: notes, Gap: l.missed.Load()})
		}
	}
	item.Message = m.translate(p, l.me(), l.servers.get(p.guild).role)
	l.feed.Add(item)
}

// placeOfLive asks Discord only about a channel that no event has described of late.
// It insists, because going on would let later messages overtake.
func (l *link) placeOfLive(ctx context.Context, m *message) (place, error) {
	if m.Guild == 0 {
		return place{id: m.Channel}, nil
	}
	if t := m.ChannelType; t != nil && (*t == discordgo.ChannelTypeGuildText || *t == discordgo.ChannelTypeGuildNews) {
		return place{id: m.Channel, guild: m.Guild}, nil
	}
	for failures := 0; ; failures++ {
		p, err := l.place(ctx, patient, m.Channel)
		if err == nil || isRefused(err) {
			return p, err
		}
		l.feed.Flush()
		if !uplink.Sleep(ctx, min(uplink.Backoff(failures), uplink.MaxRedial)) {
			return p, ctx.Err()
		}
	}
}

func (b *Bridge) me() snowflake { return snowflake(b.self.Load()) }
