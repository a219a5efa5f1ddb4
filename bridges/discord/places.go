package discord

import (
	"context"

	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/bwmarrin/discordgo"

	"paws/bridges"
)

// channel is what paws reads of a channel, thread or direct chat.
type channel struct {
	ID     snowflake             `json:"id"`
	Type   discordgo.ChannelType `json:"type"`
	Guild  snowflake             `json:"guild_id"`
	Parent snowflake             `json:"parent_id"`
	Last   snowflake             `json:"last_message_id"`
	Thread struct {
		Archived time.Time `json:"archive_timestamp"`
	} `json:"thread_metadata"`
}

// isForum reports whether the channel holds threads only.
func (c channel) isForum() bool {
	return c.Type == discordgo.ChannelTypeGuildForum || c.Type == discordgo.ChannelTypeGuildMedia
}

func (c channel) holdsMessages() bool {
	return !c.isForum() && c.Type != discordgo.ChannelTypeGuildCategory
}

func (c channel) holdsThreads() bool {
	return c.isForum() || c.Type == discordgo.ChannelTypeGuildText || c.Type == discordgo.ChannelTypeGuildNews
}

// place says where a channel lies.
type place struct {
	id    snowflake
	guild snowflake // 0 for a direct chat
	// room is set for a thread: its parent, or the thread itself if fewer people can read it.
	room snowflake
}

func (p place) chat() bridges.Chat {
	if p.room != 0 {
		return bridges.Chat{Platform: Platform, ID: p.room.String(), Thread: p.id.String()}
	}
	return bridges.Chat{Platform: Platform, ID: p.id.String()}
}

// target returns the channel that holds a chat's messages.
func target(chat bridges.Chat) (snowflake, error) {
	id := parseID(chat.ID)
	if chat.Thread != "" {
		id = parseID(chat.Thread)
	}
	if id == 0 {
		return 0, refuse("%q is no Discord chat", chat.Key())
	}
	return id, nil
}

// learn remembers a server's channel.
func (b *Bridge) learn(c channel, guild snowflake) place {
	p := place{id: c.ID, guild: guild}
	switch c.Type { //nolint:exhaustive // all others are no threads
	case discordgo.ChannelTypeGuildPublicThread, discordgo.ChannelTypeGuildNewsThread:
		p.room = c.Parent
	case discordgo.ChannelTypeGuildPrivateThread:
		p.room = c.ID
	}
	if guild != 0 && c.ID != 0 {
		b.places.Add(c.ID, p)
	}
	return p
}

// place looks a channel up. A message from history does not say whether it lies in a server.
func (b *Bridge) place(ctx context.Context, priority priority, id snowflake) (place, error) {
	if p, ok := b.places.Get(id); ok {
		return p, nil
	}
	if b.directs.chats.Contains(id) {
		return place{id: id}, nil
	}
	var c channel
	if err := b.api.get(ctx, priority, channelPath(id), &c); err != nil {
		return place{}, err
	}
	if c.ID != id || (c.Guild == 0) != (c.Type == discordgo.ChannelTypeDM) {
		return place{}, &refusalError{Status: http.StatusNotFound, Message: "neither a direct chat nor in a server"}
	}
	return b.learn(c, c.Guild), nil
}

type role struct {
	ID   snowflake `json:"id"`
	Tags struct {
		Bot snowflake `json:"bot_id"`
	} `json:"tags"`
}

// guild is what paws reads of a server. Discord calls servers guilds.
type guild struct {
	ID          snowflake `json:"id"`
	Unavailable bool      `json:"unavailable"`
	Joined      time.Time `json:"joined_at"`
	Roles       []role    `json:"roles"`
	Channels    []channel `json:"channels"`
	Threads     []channel `json:"threads"`
}

// server is all that paws keeps about one.
type server struct {
	role   snowflake // the role that Discord made for the bot
	joined snowflake
}

// servers holds the servers that the bot is in.
type servers struct {
	mu    sync.Mutex
	known map[snowflake]server
	// awaited holds those that the session has named but not yet described. Their arrival closes complete.
	awaited  map[snowflake]bool
	complete chan struct{}
	deadline time.Time
	// parents holds the channels whose archived threads have not been listed in this session.
	parents []snowflake
}

func (s *servers) expect(guilds []guild) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.known, s.awaited, s.parents = map[snowflake]server{}, map[snowflake]bool{}, nil
	s.complete, s.deadline = make(chan struct{}), time.Now().Add(15*time.Second)
	for _, g := range guilds {
		s.awaited[g.ID] = true
	}
	if len(guilds) == 0 {
		close(s.complete)
	}
}

func (s *servers) add(g *guild, self snowflake) {
	s.mu.Lock()
	defer s.mu.Unlock()
	one := server{joined: idAt(g.Joined)}
	if i := slices.IndexFunc(g.Roles, func(r role) bool { return r.Tags.Bot == self }); i >= 0 {
		one.role = g.Roles[i].ID
	}
	s.known[g.ID] = one
	for _, c := range g.Channels {
		if s.awaited[g.ID] && c.holdsThreads() {
			s.parents = append(s.parents, c.ID)
		}
	}
}

func (s *servers) arrived(id snowflake) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.awaited[id] {
		if delete(s.awaited, id); len(s.awaited) == 0 {
			close(s.complete)
		}
	}
}

func (s *servers) leave(g *guild) {
	s.arrived(g.ID)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !g.Unavailable {
		delete(s.known, g.ID)
	}
}

func (s *servers) setRole(guild, role snowflake) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if one, ok := s.known[guild]; ok {
		s.known[guild] = server{role, one.joined}
	}
}

func (s *servers) get(id snowflake) server {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.known[id]
}

func (s *servers) ids() []snowflake {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.known))
}

// await waits until the session's servers are described. One that has an outage never is.
func (s *servers) await(ctx context.Context) {
	s.mu.Lock()
	complete, deadline := s.complete, s.deadline
	s.mu.Unlock()
	select {
	case <-complete:
	case <-time.After(time.Until(deadline)):
	case <-ctx.Done():
	}
}

// threadParents returns the channels that may hold archived threads, and a function that forgets them.
func (s *servers) threadParents() (parents []snowflake, done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	session := s.complete
	return s.parents, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.complete == session {
			s.parents = nil
		}
	}
}
