package discord

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/bwmarrin/discordgo"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"paws/bridges"
	"paws/bridges/catchup"
)

// maxBatch bounds the events that gather during one commit.
const maxBatch = 256

// link is one Run: it turns the gateway's events and Discord's history into admitted messages.
type link struct {
	*Bridge
	intake  bridges.Intake
	reader  *catchup.Reader
	events  chan event
	servers servers
	members *lru.Cache[membership, knownMember]
	seen    recent
	// answers runs the answers to interactions.
	answers errgroup.Group
	// application is sent the bot's application id when the first session opens.
	application chan snowflake
	resumed     chan struct{}
	online      atomic.Bool
	// missed is set once there has been a time in which messages could go unseen.
	missed atomic.Bool

	batch    []catchup.Item
	sessions int

	reporting sync.Mutex
	status    bridges.Status
}

// event is a frame on its way from the socket.
type event struct {
	frame
	interaction *interaction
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
		Bridge: b, intake: intake, events: make(chan event, maxBatch), members: newCache[membership, knownMember](1024),
		application: make(chan snowflake, 1), resumed: make(chan struct{}, 1),
	}
	l.answers.SetLimit(maxAnswers)
	err := l.run(ctx)
	_ = l.answers.Wait()
	b.api.http.CloseIdleConnections()
	if ctx.Err() != nil {
		return nil //nolint:nilerr // being told to stop is no failure
	}
	l.report(bridges.Broken, err.Error())
	return err
}

func (l *link) run(ctx context.Context) error {
	l.report(bridges.Connecting, "")
	group, ctx := errgroup.WithContext(ctx)
	// The cursors come first: a first run starts at now, and must not start after its session.
	ranBefore, err := l.directs.load(ctx, l.intake)
	if err == nil {
		l.reader, err = catchup.Open(ctx, l.intake, l, l.options.Log)
	}
	if err != nil {
		return fmt.Errorf("read how far Discord was read: %w", err)
	}
	defer l.reader.Close()
	l.missed.Store(ranBefore)

	group.Go(func() error { return (&gateway{Bridge: l.Bridge, report: l.report, dispatch: l.enqueue}).run(ctx) })
	group.Go(func() error { return l.receive(ctx) })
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

func (l *link) report(state bridges.State, detail string) {
	l.reporting.Lock()
	defer l.reporting.Unlock()
	l.online.Store(state == bridges.Connected)
	if status := (bridges.Status{State: state, Detail: detail}); status != l.status {
		l.status = status
		l.intake.Report(status)
	}
}

// enqueue runs beside the socket, so that a slow commit holds up neither heartbeats nor
// the answer to an interaction.
func (l *link) enqueue(ctx context.Context, f frame) error {
	e := event{frame: f}
	if f.Event == "INTERACTION_CREATE" {
		e.interaction = l.beginInteraction(ctx, f.Data)
	}
	select {
	case l.events <- e:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// receive handles the events in order. Those that queued up during one commit share the next.
func (l *link) receive(ctx context.Context) error {
	for ctx.Err() == nil {
		select {
		case e := <-l.events:
			l.handle(ctx, e)
			if len(l.events) == 0 || len(l.batch) >= maxBatch {
				l.flush()
			}
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (l *link) flush() {
	if len(l.batch) > 0 {
		l.reader.Live(l.batch)
		clear(l.batch)
		l.batch = l.batch[:0]
	}
}

// parse reads an event's data, which is valid JSON because its frame was.
func parse[T any](e event) *T {
	data := new(T)
	_ = decode(e.Data, data)
	return data
}

func (l *link) handle(ctx context.Context, e event) {
	switch e.Event {
	case "MESSAGE_CREATE":
		if m := parse[message](e); m.isFromPerson() {
			l.seen.add(m.ID)
			l.hear(ctx, m, nil)
		}
	case "INTERACTION_CREATE":
		if i := e.interaction; i != nil {
			l.learn(i.Channel, i.Guild)
			l.hear(ctx, i.message(l.me()), func() { close(i.stored) })
		}
	case "READY":
		l.begin(parse[readyEvent](e))
	case "RESUMED":
		signal(l.resumed)
	case "GUILD_CREATE":
		l.meet(parse[guild](e))
	case "GUILD_DELETE":
		l.servers.leave(parse[guild](e))
	case "GUILD_ROLE_CREATE":
		created := parse[struct {
			Guild snowflake `json:"guild_id"`
			Role  role      `json:"role"`
		}](e)
		if created.Role.Tags.Bot == l.me() {
			l.servers.setRole(created.Guild, created.Role.ID)
		}
	case "CHANNEL_CREATE", "THREAD_CREATE", "THREAD_UPDATE":
		c := parse[channel](e)
		l.learn(*c, c.Guild)
	}
}

// begin starts catching up for a new session.
func (l *link) begin(ready *readyEvent) {
	l.flush()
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
			l.batch = append(l.batch, catchup.Item{Stream: streamOf(c.ID), Gap: true})
		}
	}
	l.flush()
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
			l.batch = append(l.batch, catchup.Item{Stream: item.Stream, Notes: notes, Gap: l.missed.Load()})
		}
	}
	item.Message = m.translate(p, l.me(), l.servers.get(p.guild).role)
	l.batch = append(l.batch, item)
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
		l.flush()
		if !catchup.Sleep(ctx, min(catchup.Backoff(failures), maxRedial)) {
			return p, ctx.Err()
		}
	}
}

func (b *Bridge) me() snowflake { return snowflake(b.self.Load()) }
