// Package fakeslack is a strict Slack on loopback, for tests: Socket Mode and the Web
// API methods that paws uses. It checks tokens, arguments and limits, pages its lists,
// and sends unacknowledged events again on the next connection.
//
// A channel exists once something is said in it. Ids that start with D are direct chats.
package fakeslack

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"paws/internal/fake/monitor"
)

// The credentials that the server accepts, and the bot that they belong to.
const (
	BotToken = "xoxb-fake-bot-token"
	AppToken = "xapp-fake-app-token"
	BotUser  = "UPAWS"
	botID    = "BPAWS"
)

// Mention is how a message's text mentions the bot.
const Mention = "<@" + BotUser + ">"

// Message is a message in a channel.
type Message struct {
	// Channel defaults to the user's direct chat.
	Channel string
	Thread  string
	User    string
	// Text is as Slack carries it, with its escapes.
	Text string
	// Extra is a JSON object whose fields are added to the message.
	Extra string
	// File gets its ID from the server.
	File *File
	// TS is set by the server, and so are the names of the bot's Reactions.
	TS        string
	Reactions []string

	metadata json.RawMessage
	buttons  []button
}

// Server is the fake. Its methods may be called side by side.
type Server struct {
	t       testing.TB
	http    *httptest.Server
	sockets sync.WaitGroup

	mu       monitor.Monitor
	channels map[string][]Message
	files    map[string]*File
	hints    []string
	lastTS   int64
	pageSize int
	scopes   string
	calls    map[string]int
	faults   map[string][]Fault
	outages  map[string]Fault
	tickets  map[string]bool
	open     []*socket
	opened   int
	unacked  map[int]object
	serial   int
	closed   bool
}

type object = map[string]any

// New starts a server that stops with the test.
func New(t testing.TB) *Server {
	s := &Server{
		t: t, pageSize: 1000,
		channels: map[string][]Message{}, calls: map[string]int{}, faults: map[string][]Fault{},
		outages: map[string]Fault{}, tickets: map[string]bool{}, unacked: map[int]object{}, files: map[string]*File{},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/api/{method}", s.serveAPI)
	mux.HandleFunc("GET /socket", s.serveSocket)
	mux.HandleFunc("GET /files/{id}", s.serveDownload)
	mux.HandleFunc("POST /files/{id}", s.serveUpload)
	s.http = httptest.NewServer(mux)
	t.Cleanup(func() {
		s.mu.Change(func() { s.closed = true })
		s.Disconnect()
		s.http.Close()
		s.sockets.Wait()
	})
	return s
}

// URL is the base of the Web API.
func (s *Server) URL() string { return s.http.URL + "/api/" }

// DirectChat returns the id of a user's direct chat with the bot.
func DirectChat(user string) string { return "D" + user }

// Say writes in a user's direct chat, and returns the message's ts.
func (s *Server) Say(user, text string) string { return s.Post(Message{User: user, Text: text}) }

// Post writes a message anywhere, and returns its ts.
func (s *Server) Post(m Message) (ts string) {
	if m.Channel == "" {
		m.Channel = DirectChat(m.User)
	}
	s.mu.Change(func() { ts = s.add(m).TS })
	return ts
}

// Repeat announces a message once more, as a new event.
func (s *Server) Repeat(channel, ts string) {
	s.mu.Change(func() {
		if m, ok := s.find(channel, ts); ok {
			s.announce(m)
		}
	})
}

// Forget empties a channel.
func (s *Server) Forget(channel string) { s.mu.Change(func() { s.channels[channel] = []Message{} }) }

// Messages lists a channel with its threads, oldest first.
func (s *Server) Messages(channel string) []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.channels[channel])
}

// Replies lists the bot's messages in a channel and its threads, oldest first.
func (s *Server) Replies(channel string) []Message {
	return slices.DeleteFunc(s.Messages(channel), func(m Message) bool { return m.User != BotUser })
}

// AwaitReplies waits until the bot has written at least n messages in a channel, and returns all.
func (s *Server) AwaitReplies(channel string, n int) []Message {
	s.t.Helper()
	s.Await(fmt.Sprintf("%d replies in %s", n, channel), func() bool { return len(s.Replies(channel)) >= n })
	return s.Replies(channel)
}

// Await checks done after every change in the server, and fails the test if it stays false.
func (s *Server) Await(what string, done func() bool) {
	s.t.Helper()
	if !s.mu.Await(done) {
		s.t.Fatalf("fakeslack: waited in vain for %s", what)
	}
}

// Calls counts the requests for a Web API method, or for all if it is "".
func (s *Server) Calls(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[method]
}

// SetPageSize makes pages shorter than was asked for, as Slack may.
func (s *Server) SetPageSize(n int) { s.mu.Change(func() { s.pageSize = n }) }

// SetScopes makes responses state the bot token's scopes, separated by commas.
func (s *Server) SetScopes(scopes string) { s.mu.Change(func() { s.scopes = scopes }) }

// add stores a message and announces it, even if it is the bot's own.
func (s *Server) add(m Message) Message {
	m.TS = s.nextTS()
	if m.File != nil {
		if m.File.ID == "" {
			s.store(m.File)
		}
		m.File.channel = m.Channel
	}
	s.channels[m.Channel] = append(s.channels[m.Channel], m)
	s.announce(m)
	return m
}

func (s *Server) announce(m Message) {
	event := s.encode(m, true)
	event["channel"], event["event_ts"], event["channel_type"] = m.Channel, m.TS, "channel"
	if isDirect(m.Channel) {
		event["channel_type"] = "im"
	}
	s.emit(event)
	if !isDirect(m.Channel) && strings.Contains(m.Text, Mention) {
		mention := maps.Clone(event)
		mention["type"] = "app_mention"
		s.emit(mention)
	}
}

func isDirect(channel string) bool { return strings.HasPrefix(channel, "D") }

func (s *Server) find(channel, ts string) (Message, bool) {
	i, ok := slices.BinarySearchFunc(s.channels[channel], ts, func(m Message, ts string) int { return strings.Compare(m.TS, ts) })
	if !ok {
		return Message{}, false
	}
	return s.channels[channel][i], true
}

func (s *Server) encode(m Message, withMetadata bool) object {
	out := object{"type": "message", "user": m.User, "text": m.Text, "ts": m.TS}
	if m.User == BotUser {
		out["bot_id"] = botID
	}
	if parent, ok := s.find(m.Channel, m.Thread); ok {
		out["thread_ts"], out["parent_user_id"] = m.Thread, parent.User
	}
	if m.File != nil {
		out["subtype"], out["files"] = "file_share", []object{s.encodeFile(m.File)}
	}
	if withMetadata && m.metadata != nil {
		out["metadata"] = m.metadata
	}
	if m.Extra != "" {
		if err := json.Unmarshal([]byte(m.Extra), &out); err != nil {
			s.t.Errorf("fakeslack: Extra: %v", err)
		}
	}
	return out
}
