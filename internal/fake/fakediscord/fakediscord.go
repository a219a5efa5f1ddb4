// Package fakediscord is a strict Discord on loopback: the gateway, the REST routes that
// paws uses, and the file host. It has one server.
//
// It fails the test on an unknown route, on a post that could ping, and on a token sent to
// the file host. Like Discord, it keeps no events for a bot without a session, leaves the
// server, roles and nonce out of history, and shows an empty history without the permission.
package fakediscord

import (
	"cmp"
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"paws/internal/fake/monitor"
)

// The fixed ids and the token.
const (
	Token       = "fake.discord.token"
	Bot         = "900"
	BotRole     = "901"
	Application = "902"
	Guild       = "800"
)

// The types of a channel.
const (
	Text          = 0
	direct        = 1
	PublicThread  = 11
	PrivateThread = 12
)

// Object is a JSON object.
type Object = map[string]any

// Channel is a channel, thread or direct chat.
type Channel struct {
	ID, Parent string
	Type       int
	// Hidden refuses all access, and NoHistory withholds Read Message History.
	Hidden, NoHistory bool
	Archived          time.Time

	messages []*Message
}

// Message is one message.
type Message struct {
	ID, Channel, Author, Text string
	ReplyTo                   string
	FileName, FileType        string
	File                      []byte
	// Buttons maps labels to custom ids.
	Buttons map[string]string
	// Extra is added to the message's JSON.
	Extra Object
	// Dropped keeps the message's event from the bot.
	Dropped bool
}

// Receipt is the answer to an interaction.
type Receipt struct {
	Type int
	Data struct {
		Content string
		Flags   int
	}
}

// Server is a running fake. Its methods may be called side by side.
type Server struct {
	t    testing.TB
	http *httptest.Server

	mu       monitor.Monitor
	lastID   int64
	channels map[string]*Channel
	roles    map[string][]string
	nonces   map[string]*Message
	receipts map[string]*Receipt // by interaction; nil until it is answered
	commands []byte
	calls    []string
	faults   []Fault
	fileEra  int
	revoked  bool
	gateway
}

// New starts a server, which stops with the test.
func New(t testing.TB) *Server {
	s := &Server{
		t: t, channels: map[string]*Channel{}, roles: map[string][]string{},
		nonces: map[string]*Message{}, receipts: map[string]*Receipt{}, commands: []byte("[]"),
		gateway: gateway{heartbeat: time.Minute, identifiesLeft: 1000},
	}
	s.http = httptest.NewServer(s.routes())
	t.Cleanup(func() { s.Disconnect(0); s.http.Close() })
	return s
}

// URL is the address of the REST API.
func (s *Server) URL() string { return s.http.URL + "/api/v10" }

// DirectChat is the id of a user's direct chat with the bot.
func DirectChat(user string) string { return "7000" + user }

// Await checks done after every change, and fails the test if it stays false.
func (s *Server) Await(what string, done func() bool) {
	s.t.Helper()
	if !s.mu.Await(done) {
		s.t.Fatalf("fakediscord: waited in vain for %s", what)
	}
}

func (s *Server) newID() string {
	s.lastID = max(s.lastID+1, (time.Now().UnixMilli()-1420070400000)<<22)
	return strconv.FormatInt(s.lastID, 10)
}

// Add makes a channel or thread, or replaces its settings.
func (s *Server) Add(c Channel) {
	s.mu.Change(func() {
		if old := s.channels[c.ID]; old != nil {
			c.messages = old.messages
		}
		s.channels[c.ID] = &c
		if c.Parent == "" {
			s.dispatch("CHANNEL_CREATE", c.json())
		} else {
			s.dispatch("THREAD_CREATE", c.json())
		}
	})
}

// Grant sets a user's roles.
func (s *Server) Grant(user string, roles ...string) { s.mu.Change(func() { s.roles[user] = roles }) }

func (s *Server) directChat(user string) *Channel {
	id := DirectChat(user)
	s.channels[id] = cmp.Or(s.channels[id], &Channel{ID: id, Type: direct})
	return s.channels[id]
}

// Say writes in a user's direct chat, and returns the message's id.
func (s *Server) Say(user, text string) string { return s.Post(Message{Author: user, Text: text}) }

// Post adds a message, to its author's direct chat if it names no channel, and returns its id.
func (s *Server) Post(m Message) string {
	s.mu.Change(func() {
		if m.Channel == "" {
			m.Channel = s.directChat(m.Author).ID
		}
		s.add(&m)
	})
	return m.ID
}

func (s *Server) add(m *Message) {
	c := s.channels[m.Channel]
	m.ID, c.messages = s.newID(), append(c.messages, m)
	s.announce(m)
}

// Repeat sends a message's event once more.
func (s *Server) Repeat(channel, id string) {
	s.mu.Change(func() { s.announce(s.channels[channel].find(id)) })
}

func (s *Server) announce(m *Message) {
	event := s.json(m)
	if s.channels[m.Channel].Type != direct {
		event["guild_id"], event["member"] = Guild, Object{"roles": s.roles[m.Author]}
	}
	if !m.Dropped {
		s.dispatch("MESSAGE_CREATE", event)
	}
}

// Delete removes a message.
func (s *Server) Delete(channel, id string) {
	s.mu.Change(func() {
		c := s.channels[channel]
		c.messages = slices.DeleteFunc(c.messages, func(m *Message) bool { return m.ID == id })
	})
}

func (c *Channel) find(id string) *Message {
	if i := slices.IndexFunc(c.messages, func(m *Message) bool { return m.ID == id }); i >= 0 {
		return c.messages[i]
	}
	return nil
}

// Replies lists the bot's messages in a channel, oldest first.
func (s *Server) Replies(channel string) (replies []Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range cmp.Or(s.channels[channel], &Channel{}).messages {
		if m.Author == Bot {
			replies = append(replies, *m)
		}
	}
	return replies
}

// Slash uses a slash command, and returns the interaction's id.
func (s *Server) Slash(channel, user, name, text string) string {
	data := Object{"name": name, "type": 1}
	if text != "" {
		data["options"] = []Object{{"name": "text", "type": 3, "value": text}}
	}
	return s.interact(channel, user, 2, data)
}

// Click presses a button, and returns the interaction's id.
func (s *Server) Click(channel, user, message, label string) string {
	button := monitor.Read(&s.mu, func() string { return s.channels[channel].find(message).Buttons[label] })
	return s.interact(channel, user, 3, Object{"custom_id": button, "component_type": 2})
}

func (s *Server) interact(channel, user string, kind int, data Object) (id string) {
	s.mu.Change(func() {
		c := s.channels[channel]
		if channel == DirectChat(user) {
			c = s.directChat(user)
		}
		id = s.newID()
		event := Object{"id": id, "type": kind, "token": "token-" + id, "channel_id": channel, "channel": c.json(), "data": data}
		if c.Type == direct {
			event["user"] = userJSON(user)
		} else {
			event["guild_id"], event["member"] = Guild, Object{"user": userJSON(user), "roles": s.roles[user]}
		}
		s.receipts[id] = nil
		s.dispatch("INTERACTION_CREATE", event)
	})
	return id
}

// AwaitReceipt waits for the answer to an interaction.
func (s *Server) AwaitReceipt(id string) Receipt {
	s.t.Helper()
	receipt := func() *Receipt { return s.receipts[id] }
	s.Await("an interaction's answer", func() bool { return monitor.Read(&s.mu, receipt) != nil })
	return *monitor.Read(&s.mu, receipt)
}

// Calls counts the requests so far whose "METHOD /path" starts with the prefix, and the
// gateway's IDENTIFY, RESUME and HEARTBEAT.
func (s *Server) Calls(prefix string) (n int) {
	for _, call := range monitor.Read(&s.mu, func() []string { return s.calls }) {
		if strings.HasPrefix(call, prefix) {
			n++
		}
	}
	return n
}

// Commands returns the registered slash commands, as JSON.
func (s *Server) Commands() string {
	return monitor.Read(&s.mu, func() string { return string(s.commands) })
}

// ExpireFiles makes the address of every file so far stop working.
func (s *Server) ExpireFiles() { s.mu.Change(func() { s.fileEra++ }) }

// ExpireNonces forgets the nonces, as Discord does after some minutes.
func (s *Server) ExpireNonces() { s.mu.Change(func() { clear(s.nonces) }) }

// Revoke makes the REST API reject the token.
func (s *Server) Revoke() { s.mu.Change(func() { s.revoked = true }) }

func userJSON(id string) Object { return Object{"id": id, "username": "user" + id, "bot": id == Bot} }

func (c *Channel) json() Object {
	out := Object{"id": c.ID, "type": c.Type, "last_message_id": nil}
	if len(c.messages) > 0 {
		out["last_message_id"] = c.messages[len(c.messages)-1].ID
	}
	if c.Type != direct {
		out["guild_id"], out["parent_id"] = Guild, cmp.Or(c.Parent, "555") // a channel's parent is its category
	}
	if c.Parent != "" {
		out["thread_metadata"] = Object{"archived": !c.Archived.IsZero(), "archive_timestamp": c.Archived}
	}
	return out
}

func (s *Server) list(keep func(*Channel) bool) []Object {
	list := []Object{}
	for _, c := range s.channels {
		if c.Type != direct && keep(c) {
			list = append(list, c.json())
		}
	}
	return list
}

func isTopLevel(c *Channel) bool     { return c.Parent == "" }
func isActiveThread(c *Channel) bool { return c.Parent != "" && c.Archived.IsZero() }

// json is a message as history shows it.
func (s *Server) json(m *Message) Object {
	users, roles := []Object{}, []string{}
	for _, rest := range strings.Split(m.Text, "<@")[1:] {
		id, _, _ := strings.Cut(strings.TrimPrefix(rest, "!"), ">")
		if role, ok := strings.CutPrefix(id, "&"); ok {
			roles = append(roles, role)
		} else {
			users = append(users, userJSON(id))
		}
	}
	out := Object{
		"id": m.ID, "type": 0, "channel_id": m.Channel, "author": userJSON(m.Author), "content": m.Text,
		"mentions": users, "mention_roles": roles, "mention_everyone": strings.Contains(m.Text, "@everyone"),
		"components": []Object{{"type": 999}}, // a kind that no library knows
	}
	if to := s.channels[m.Channel].find(m.ReplyTo); to != nil {
		out["type"], out["message_reference"], out["referenced_message"] = 19, Object{"message_id": to.ID}, s.json(to)
	}
	if m.FileName != "" {
		address := fmt.Sprintf("%s/attachments/%s/%s?era=%d", s.http.URL, m.Channel, m.ID, s.fileEra)
		out["attachments"] = []Object{{"id": m.ID, "filename": m.FileName, "content_type": m.FileType, "size": len(m.File), "url": address}}
	}
	maps.Copy(out, m.Extra)
	return out
}
