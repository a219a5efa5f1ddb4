package fakeslack

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/gorilla/websocket"
)

// pingEvery is far shorter than Slack's, so that a test may shorten the client's timeout.
const pingEvery = 50 * time.Millisecond

// socket is one connection. The server's lock guards queue and deaf.
type socket struct {
	conn  *websocket.Conn
	wake  chan struct{}
	queue []object
	deaf  bool
}

func (c *socket) send(frame object) {
	c.queue = append(c.queue, frame)
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// Sockets counts the connections that are open, and all that ever were.
func (s *Server) Sockets() (open, ever int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.open), s.opened
}

// AwaitSocket waits until the nth connection, or a later one, is open.
func (s *Server) AwaitSocket(n int) {
	s.t.Helper()
	s.Await("socket "+strconv.Itoa(n), func() bool { open, ever := s.Sockets(); return open > 0 && ever >= n })
}

// Unacked counts the events that await acknowledgement.
func (s *Server) Unacked() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.unacked)
}

// AwaitAcks waits until every event is acknowledged.
func (s *Server) AwaitAcks() {
	s.t.Helper()
	s.Await("acknowledgements", func() bool { return s.Unacked() == 0 })
}

// Expire gives up on the unacknowledged events, as Slack does after some minutes.
func (s *Server) Expire() { s.mu.Change(func() { clear(s.unacked) }) }

// Disconnect cuts every connection.
func (s *Server) Disconnect() {
	s.mu.Change(func() {
		for _, c := range s.open {
			_ = c.conn.Close()
		}
	})
}

// Frame sends a message of its own on every connection, such as {"type": "disconnect"}.
func (s *Server) Frame(frame map[string]any) {
	s.mu.Change(func() {
		for _, c := range s.open {
			c.send(frame)
		}
	})
}

// Deafen leaves the open connections open, but sends nothing more on them, not even pings.
func (s *Server) Deafen() {
	s.mu.Change(func() {
		for _, c := range s.open {
			c.deaf = true
		}
	})
}

// Emit sends an Events API event, given as a JSON object, that leaves no trace in history.
func (s *Server) Emit(event string) { s.mu.Change(func() { s.emit(json.RawMessage(event)) }) }

func (s *Server) emit(event any) {
	s.envelope("events_api", object{"type": "event_callback", "team_id": "TFAKE", "event_id": "Ev" + strconv.Itoa(s.serial), "event": event})
}

// envelope gives the payload to one of the connections, as Slack does.
func (s *Server) envelope(kind string, payload object) {
	s.serial++
	s.unacked[s.serial] = object{"type": kind, "envelope_id": strconv.Itoa(s.serial), "retry_attempt": 0, "payload": payload}
	if len(s.open) > 0 {
		s.open[s.serial%len(s.open)].send(s.unacked[s.serial])
	}
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	s.sockets.Add(1)
	defer s.sockets.Done()
	var valid bool
	s.mu.Change(func() {
		ticket := r.URL.Query().Get("ticket")
		valid = s.tickets[ticket]
		delete(s.tickets, ticket)
	})
	if !valid {
		http.Error(w, "a ticket opens one connection", http.StatusUnauthorized)
		return
	}
	conn, err := (&websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	c := &socket{conn: conn, wake: make(chan struct{}, 1)}
	s.mu.Change(func() { s.greet(c) })
	done := make(chan struct{})
	s.sockets.Go(func() { s.write(c, done) })
	for {
		var ack struct {
			Envelope int `json:"envelope_id,string"`
			Payload  struct{ Text string }
		}
		if conn.ReadJSON(&ack) != nil {
			break
		}
		s.mu.Change(func() {
			delete(s.unacked, ack.Envelope)
			if ack.Payload.Text != "" {
				s.hints = append(s.hints, ack.Payload.Text)
			}
		})
	}
	close(done)
	_ = conn.Close()
	s.mu.Change(func() { s.open = slices.DeleteFunc(s.open, func(other *socket) bool { return other == c }) })
}

func (s *Server) greet(c *socket) {
	if s.closed {
		_ = c.conn.Close()
		return
	}
	s.open = append(s.open, c)
	s.opened++
	c.send(object{"type": "hello", "num_connections": len(s.open)})
	for _, id := range slices.Sorted(maps.Keys(s.unacked)) {
		again := maps.Clone(s.unacked[id])
		again["retry_attempt"], again["retry_reason"] = 1, "timeout"
		c.send(again)
	}
}

// write leaves failures to the reader, which meets them too.
func (s *Server) write(c *socket, done <-chan struct{}) {
	ping := time.NewTicker(pingEvery)
	defer ping.Stop()
	for {
		var pingDue bool
		select {
		case <-c.wake:
		case <-ping.C:
			pingDue = true
		case <-done:
			return
		}
		s.mu.Lock()
		frames, deaf := c.queue, c.deaf
		c.queue = nil
		s.mu.Unlock()
		if deaf {
			continue
		}
		for _, frame := range frames {
			_ = c.conn.WriteJSON(frame)
		}
		if pingDue {
			_ = c.conn.WriteMessage(websocket.PingMessage, nil)
		}
	}
}
