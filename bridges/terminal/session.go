package terminal

import (
	"net"
	"strings"
	"sync"

	"paws/bridges"
)

// maxQueued bounds what waits for a client that has stopped reading. Drafts are dropped
// at half of it, and the session ends when it is full.
const maxQueued = 64

// session is the bridge's end of one client's connection.
type session struct {
	chat string
	live bool // a person is watching, and wants drafts
	wake chan struct{}
	gone chan struct{}

	mu      sync.Mutex
	queue   []frame
	lastKey string        // of the last message shown; sends to a chat come one at a time
	printed chan struct{} // closed once the client confirms that message
	waiting bool          // printed is still open
	overrun bool
}

func newSession(chat string, live bool) *session {
	return &session{chat: chat, live: live, wake: make(chan struct{}, 1), gone: make(chan struct{})}
}

// show queues a message, unless it is a repeat. The channel closes once it is printed.
func (s *session) show(out bridges.Outgoing) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.printed == nil || out.Key != s.lastKey {
		s.lastKey, s.printed, s.waiting = out.Key, make(chan struct{}), true
		s.pushLocked(frame{Kind: kindShow, Out: &out})
	}
	return s.printed
}

func (s *session) confirm(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting && key == s.lastKey {
		s.waiting = false
		close(s.printed)
	}
}

// draft queues the answer so far, in place of a shorter one that has not gone out yet.
func (s *session) draft(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.queue); n > 0 && s.queue[n-1].Kind == kindDraft && strings.HasPrefix(text, s.queue[n-1].Text) {
		s.queue[n-1].Text = text
	} else if n < maxQueued/2 {
		s.pushLocked(frame{Kind: kindDraft, Text: text})
	}
}

func (s *session) push(f frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pushLocked(f)
}

func (s *session) pushLocked(f frame) {
	if s.overrun = s.overrun || len(s.queue) == maxQueued; !s.overrun {
		s.queue = append(s.queue, f)
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// write sends what is queued until the session ends. Closing conn ends the reader too.
func (s *session) write(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	draft := ""
	for overrun := false; !overrun; {
		select {
		case <-s.wake:
		case <-s.gone:
			return
		}
		s.mu.Lock()
		queue := s.queue
		s.queue, overrun = nil, s.overrun
		s.mu.Unlock()
		for _, f := range queue {
			if f.Kind == kindDraft {
				text := printable(strings.ToValidUTF8(f.Text, "")) // a character may be half there
				if more, ok := strings.CutPrefix(text, draft); ok {
					f = frame{Kind: kindDraftMore, Text: more}
				} else {
					f.Text = text
				}
				draft = text
			}
			if writeFrame(conn, f) != nil {
				return
			}
		}
	}
}
