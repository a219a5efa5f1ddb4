package fakediscord

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

// neededIntents are guilds, their messages, direct messages and message content.
const neededIntents = 1 | 1<<9 | 1<<12 | 1<<15

// gateway is the state of the bot's one session.
type gateway struct {
	conn           *websocket.Conn
	session        string
	log            []Object // the session's events
	heartbeat      time.Duration
	deaf           bool
	rejection      int
	identifiesLeft int
	opening        []int
}

// SetHeartbeat sets the interval for later connections.
func (s *Server) SetHeartbeat(d time.Duration) { s.mu.Change(func() { s.heartbeat = d }) }

// Deafen makes the open connection carry nothing more, without closing it.
func (s *Server) Deafen() { s.mu.Change(func() { s.deaf = true }) }

// Reject answers every identify with a close code.
func (s *Server) Reject(code int) { s.mu.Change(func() { s.rejection = code }) }

// SetIdentifiesLeft sets what is left of the day's allowance.
func (s *Server) SetIdentifiesLeft(n int) { s.mu.Change(func() { s.identifiesLeft = n }) }

// OpenWith makes the next connection send these opcodes right after its hello.
func (s *Server) OpenWith(ops ...int) { s.mu.Change(func() { s.opening = ops }) }

// ForgetSession drops the session's events, and makes resuming it fail.
func (s *Server) ForgetSession() { s.mu.Change(func() { s.session = "" }) }

// Disconnect closes the connection with a code, or cuts it if the code is 0.
func (s *Server) Disconnect(code int) {
	s.mu.Change(func() {
		if s.conn != nil {
			hangUp(s.conn, code)
			s.conn = nil
		}
	})
}

func hangUp(conn *websocket.Conn, code int) {
	if code != 0 {
		_ = conn.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""))
	}
	_ = conn.Close()
}

func (s *Server) dispatch(name string, data Object) {
	if s.session == "" {
		return
	}
	frame := Object{"op": 0, "t": name, "s": len(s.log) + 1, "d": data}
	if s.log = append(s.log, frame); s.conn != nil && !s.deaf {
		_ = s.conn.WriteJSON(frame)
	}
}

// greeting is the data of an identify or a resume.
type greeting struct {
	Token   string
	Intents int
	Session string `json:"session_id"`
	Seq     int
}

func (s *Server) serveGateway(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("v") != "10" || r.FormValue("encoding") != "json" {
		s.t.Errorf("the gateway was opened as %s", r.URL)
	}
	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer hangUp(conn, 0)
	s.mu.Change(func() {
		_ = conn.WriteJSON(Object{"op": 10, "d": Object{"heartbeat_interval": s.heartbeat.Milliseconds()}})
		for _, op := range s.opening {
			_ = conn.WriteJSON(Object{"op": op, "d": nil})
		}
		s.opening = nil
	})
	for err == nil {
		var frame struct {
			Op   int
			Data lenient[greeting] `json:"d"`
		}
		err = conn.ReadJSON(&frame)
		s.mu.Change(func() {
			if err == nil {
				s.handle(conn, frame.Op, frame.Data.value, r.PathValue("kind") == "resume")
			} else if s.conn == conn {
				if s.conn = nil; websocket.IsCloseError(err, websocket.CloseNormalClosure, websocket.CloseGoingAway) {
					s.session = ""
				}
			}
		})
	}
}

func (s *Server) handle(conn *websocket.Conn, op int, g greeting, atResumeURL bool) {
	switch {
	case op == 1:
		if s.calls = append(s.calls, "HEARTBEAT"); !s.deaf || s.conn != conn {
			_ = conn.WriteJSON(Object{"op": 11})
		}
	case g.Token != Token:
		hangUp(conn, 4004)
	case op == 2:
		s.identify(conn, g)
	case op != 6:
		hangUp(conn, 4001)
	case g.Session != s.session || !atResumeURL || g.Seq > len(s.log):
		_ = conn.WriteJSON(Object{"op": 9, "d": false})
	default:
		s.calls, s.conn, s.deaf = append(s.calls, "RESUME"), conn, false
		for _, frame := range s.log[g.Seq:] {
			_ = conn.WriteJSON(frame)
		}
		s.dispatch("RESUMED", nil)
	}
}

func (s *Server) identify(conn *websocket.Conn, g greeting) {
	s.calls = append(s.calls, "IDENTIFY")
	if s.identifiesLeft--; s.identifiesLeft < 0 || g.Intents != neededIntents {
		s.t.Errorf("an identify with the intents %b, and %d left", g.Intents, s.identifiesLeft)
	}
	if s.rejection != 0 {
		hangUp(conn, s.rejection)
		return
	}
	s.conn, s.deaf, s.session, s.log = conn, false, "session"+strconv.Itoa(len(s.calls)), nil
	s.dispatch("READY", Object{
		"session_id": s.session, "resume_gateway_url": s.gatewayURL("resume"), "user": userJSON(Bot),
		"application": Object{"id": Application}, "guilds": []Object{{"id": Guild, "unavailable": true}},
	})
	s.dispatch("GUILD_CREATE", Object{
		"id": Guild, "joined_at": "2020-01-01T00:00:00.000000+00:00", "channels": s.list(isTopLevel), "threads": s.list(isActiveThread),
		"roles": []Object{{"id": Guild}, {"id": "903", "tags": Object{"bot_id": "904"}}, {"id": BotRole, "tags": Object{"bot_id": Bot}}},
	})
}

func (s *Server) gatewayURL(kind string) string {
	return "ws" + strings.TrimPrefix(s.http.URL, "http") + "/gateway/" + kind
}
