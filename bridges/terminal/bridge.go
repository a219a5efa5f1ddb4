// Package terminal is the bridge behind "paws chat", and its client.
//
// The two ends talk over any connection, so a chat works the same inside the process
// and through the control socket. Whoever holds a connection is the owner. An answer
// counts as sent only once a client has printed it; until then it waits, and the next
// session of that chat gets it. A client that dies between printing and confirming
// leaves the answer to be shown again. No text can send an escape to the terminal.
package terminal

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"paws/bridges"
)

const (
	// Platform names this bridge.
	Platform = "terminal"
	// Owner is the id of every message's sender.
	Owner = "owner"

	// detachedPause can be long, because attaching makes the coordinator retry at once.
	detachedPause = 24 * time.Hour
	// maxUnsettled bounds the messages whose session is remembered, in each chat.
	maxUnsettled = 1024
)

// Bridge serves the terminal's chats. It implements bridges.Bridge and bridges.Live.
type Bridge struct {
	started     chan struct{}
	markStarted func()

	mu     sync.Mutex
	intake bridges.Intake // nil unless Run is running
	rooms  map[string]*room
}

// room is a chat that has sessions attached.
type room struct {
	sessions  []*session
	unsettled []question // oldest first
}

type question struct {
	id   string
	from *session
}

// New returns a bridge with no sessions.
func New() *Bridge {
	started := make(chan struct{})
	return &Bridge{started: started, markStarted: sync.OnceFunc(func() { close(started) }), rooms: map[string]*room{}}
}

// Run passes the sessions' messages to intake until ctx ends. Sessions outlast it, so
// that they still get their answers while the process drains.
func (b *Bridge) Run(ctx context.Context, intake bridges.Intake) error {
	b.setIntake(intake)
	defer b.setIntake(nil)
	b.markStarted()
	intake.Report(bridges.Status{State: bridges.Connected})
	<-ctx.Done()
	return nil
}

func (b *Bridge) setIntake(intake bridges.Intake) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.intake = intake
}

// Render returns the Markdown as one chunk, with control characters made harmless.
func (b *Bridge) Render(markdown string) []string {
	if text := printable(markdown); text != "" {
		return []string{text}
	}
	return nil
}

// Send returns once a session has printed the message.
func (b *Bridge) Send(ctx context.Context, out bridges.Outgoing) (string, error) {
	if len(out.Text) > maxMessage {
		return "", &bridges.SendError{Outcome: bridges.Refused, Err: fmt.Errorf("the answer is larger than %d MiB", maxMessage>>20)}
	}
	sessions := b.audience(out)
	if len(sessions) == 0 {
		return "", &bridges.SendError{Outcome: bridges.Unavailable, RetryAfter: detachedPause,
			Err: errors.New(`no terminal is attached to this chat; "paws chat" shows what waits`)}
	}
	printed := make([]<-chan struct{}, len(sessions))
	for i, s := range sessions {
		printed[i] = s.show(out)
	}
	sent := false
	for i, s := range sessions {
		select {
		case <-printed[i]:
		case <-s.gone:
		case <-ctx.Done():
		}
		select {
		case <-printed[i]:
			sent = true
		default:
		}
	}
	if !sent {
		return "", &bridges.SendError{Outcome: bridges.MaybeSent, Err: errors.New("the terminal did not confirm that it printed the message")}
	}
	b.forget(out.Chat.ID, func(q question) bool { return slices.Contains(out.Settles, q.id) })
	return out.Key, nil
}

// Find always allows another attempt: a session that has printed the message only
// confirms it, and one that has ended took its copy with it.
func (b *Bridge) Find(context.Context, bridges.Outgoing, time.Time) (string, error) { return "", nil }

// Stream shows the answer so far to the session that is due to get it.
func (b *Bridge) Stream(chat bridges.Chat, text string) {
	for _, s := range b.audience(bridges.Outgoing{Chat: chat}) {
		if s.live && len(text) <= maxMessage {
			s.draft(text)
		}
	}
}

// Attends implements bridges.Attended.
func (b *Bridge) Attends(chatID string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.rooms[chatID] != nil
}

// audience is the sessions that asked for out. Failing that it is the one that has
// waited longest, or else the newest, preferably with a person at it.
func (b *Bridge) audience(out bridges.Outgoing) (sessions []*session) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.rooms[out.Chat.ID]
	if r == nil {
		return nil
	}
	for _, q := range r.unsettled {
		if (q.id == out.ReplyTo || slices.Contains(out.Settles, q.id)) && !slices.Contains(sessions, q.from) {
			sessions = append(sessions, q.from)
		}
	}
	if sessions != nil {
		return sessions
	}
	if len(r.unsettled) > 0 && out.ReplyTo == "" && len(out.Settles) == 0 {
		return []*session{r.unsettled[0].from}
	}
	for _, s := range slices.Backward(r.sessions) {
		if s.live {
			return []*session{s}
		}
	}
	return []*session{r.sessions[len(r.sessions)-1]}
}

// Serve serves one session until the client leaves or ctx ends, and closes conn.
func (b *Bridge) Serve(ctx context.Context, conn net.Conn) {
	var writer sync.WaitGroup
	defer writer.Wait()
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	next := frameReader(conn)
	hello, err := next()
	if err != nil || hello.Kind != kindAttach || checkName(hello.ID) != nil {
		return
	}
	select {
	case <-b.started:
	case <-ctx.Done():
		return
	}
	s := newSession(hello.ID, hello.Live)
	writer.Go(func() { s.write(conn) })
	defer b.detach(s)
	if intake := b.attach(s); intake != nil {
		intake.Report(bridges.Status{State: bridges.Connected})
	}
	for f, err := next(); err == nil; f, err = next() {
		switch f.Kind {
		case kindPrinted:
			s.confirm(f.ID)
		case kindSay:
			if err := b.admit(ctx, s, f); err != nil {
				b.forget(s.chat, func(q question) bool { return q.id == f.ID })
				s.push(frame{Kind: kindRefused, ID: f.ID, Text: err.Error()})
			}
		default:
		}
	}
}

func (b *Bridge) admit(ctx context.Context, s *session, f frame) error {
	b.mu.Lock()
	intake, r := b.intake, b.rooms[s.chat]
	r.unsettled = append(r.unsettled[max(len(r.unsettled)+1-maxUnsettled, 0):], question{f.ID, s})
	b.mu.Unlock()
	if intake == nil {
		return errors.New("paws is shutting down")
	}
	return intake.Admit(ctx, []bridges.Message{{
		Chat: bridges.Chat{Platform: Platform, ID: s.chat}, ID: f.ID, Sender: bridges.Sender{ID: Owner},
		Sent: time.Now(), Direct: true, Addressed: true, Text: f.Text,
	}}, nil)
}

func (b *Bridge) attach(s *session) bridges.Intake {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.rooms[s.chat] == nil {
		b.rooms[s.chat] = new(room)
	}
	b.rooms[s.chat].sessions = append(b.rooms[s.chat].sessions, s)
	return b.intake
}

func (b *Bridge) detach(s *session) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.rooms[s.chat]
	r.unsettled = slices.DeleteFunc(r.unsettled, func(q question) bool { return q.from == s })
	r.sessions = slices.DeleteFunc(r.sessions, func(other *session) bool { return other == s })
	if len(r.sessions) == 0 {
		delete(b.rooms, s.chat)
	}
	close(s.gone)
}

func (b *Bridge) forget(chat string, settled func(question) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r := b.rooms[chat]; r != nil {
		r.unsettled = slices.DeleteFunc(r.unsettled, settled)
	}
}
