package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"

	"paws/bridges"
	"paws/bridges/uplink"
)

const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10
	opHeartbeatAck   = 11

	intents = discordgo.IntentGuilds | discordgo.IntentGuildMessages | discordgo.IntentDirectMessages | discordgo.IntentMessageContent

	// maxResumes is how many attempts in a row may fail before the session is given up.
	maxResumes = 4
	// spareIdentifies are never used, because Discord resets the token of a bot that uses all.
	spareIdentifies = 10
)

// frame is one message from the gateway.
type frame struct {
	Op       int             `json:"op"`
	Sequence int64           `json:"s"`
	Event    string          `json:"t"`
	Data     json.RawMessage `json:"d"`
}

// gateway keeps a session open, and resumes it where it can.
type gateway struct {
	*Bridge
	line *uplink.Line
	// dispatch takes each event in order. An event that it has taken is never asked for again.
	dispatch func(context.Context, frame) error

	session, resumeURL string
	sequence           atomic.Int64
	identified         time.Time
	resumes            int // attempts since a connection last opened
}

// connect serves one socket until it fails, and says when its session opened, if it did.
func (g *gateway) connect(ctx context.Context) (opened time.Time, err error) {
	opened, err = g.dial(ctx)
	if refusal(err).Status == http.StatusUnauthorized {
		return opened, uplink.FatalError{Err: errToken}
	}
	if closed, ok := errors.AsType[*websocket.CloseError](err); ok {
		if fatal := fatalClose(closed.Code); fatal != nil {
			return opened, uplink.FatalError{Err: fatal}
		}
		if closed.Code == 4003 || closed.Code == 4007 || closed.Code == 4009 {
			g.session = ""
		}
	}
	return opened, err
}

func (g *gateway) dial(ctx context.Context) (opened time.Time, err error) {
	if g.resumes++; g.resumes > maxResumes {
		g.session = ""
	}
	address := g.resumeURL
	if g.session == "" {
		if address, err = g.awaitAllowance(ctx); err != nil {
			return opened, err
		}
	}
	conn, err := uplink.Dial(ctx, strings.TrimRight(address, "/")+"/?v=10&encoding=json", maxResponse)
	if err != nil {
		return opened, err
	}
	s := &socket{gateway: g, conn: conn, beat: make(chan struct{}, 1)}
	err = s.serve(ctx)
	return s.opened, err
}

// awaitAllowance waits until a new session may start, and returns the gateway's address.
// Discord does the counting, so the wait also slows a process that keeps being restarted.
func (g *gateway) awaitAllowance(ctx context.Context) (string, error) {
	var answer discordgo.GatewayBotResponse
	if err := g.api.get(ctx, patient, "/gateway/bot", &answer); err != nil {
		return "", err
	}
	wait := identifyWait(answer.SessionStartLimit)
	if wait > g.identifyDistance {
		g.line.Report(bridges.Connecting, fmt.Sprintf("Discord allows this bot only %d more connections today, so paws waits %v. Look for a program that keeps restarting with this token.",
			answer.SessionStartLimit.Remaining, wait.Round(time.Second)))
	}
	uplink.Sleep(ctx, max(wait, g.identifyDistance-time.Since(g.identified)))
	return answer.URL, ctx.Err()
}

// identifyWait is nothing while half the day's allowance is left. From there it grows
// towards an even spread of the rest over the time until the allowance is renewed.
func identifyWait(limit discordgo.SessionInformation) time.Duration {
	half, renewal := limit.Total/2, time.Duration(limit.ResetAfter)*time.Millisecond
	switch {
	case limit.Remaining >= half:
		return 0
	case limit.Remaining <= spareIdentifies:
		return renewal
	}
	return renewal / time.Duration(limit.Remaining-spareIdentifies) * time.Duration(half-limit.Remaining) / time.Duration(half)
}

// socket is one connection to the gateway.
type socket struct {
	*gateway
	conn    *websocket.Conn
	opened  time.Time
	beat    chan struct{} // Discord asks for a heartbeat
	unacked atomic.Bool
}

func (s *socket) serve(ctx context.Context) error {
	var heart sync.WaitGroup
	defer heart.Wait()
	alive, cancel := context.WithCancel(ctx)
	defer cancel()
	heart.Go(func() {
		<-alive.Done()
		if ctx.Err() != nil { // any other end leaves the session open, to be resumed
			_ = s.conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""), time.Now().Add(time.Second))
		}
		_ = s.conn.Close()
	})

	_ = s.conn.SetReadDeadline(time.Now().Add(requestTimeout)) // until the session is open
	for greeted := false; ; {
		f, err := s.read()
		if err == nil && f.Op == opHello && !greeted {
			var interval time.Duration
			if interval, err = s.greet(f); err == nil {
				greeted = true
				heart.Go(func() { s.pulse(alive, interval); cancel() })
			}
		} else if err == nil {
			err = s.handle(ctx, f)
		}
		if err != nil {
			return err
		}
	}
}

func (s *socket) read() (f frame, err error) {
	_, data, err := s.conn.ReadMessage()
	if err != nil {
		return f, err
	}
	return f, uplink.Decode(data, &f)
}

func (s *socket) write(op int, data any) error {
	return uplink.Write(s.conn, map[string]any{"op": op, "d": data})
}

// greet answers Discord's hello, and returns the interval of heartbeats.
func (s *socket) greet(hello frame) (time.Duration, error) {
	var data struct {
		Interval float64 `json:"heartbeat_interval"`
	}
	if uplink.Decode(hello.Data, &data) != nil || data.Interval < 1 || data.Interval > 3600_000 {
		return 0, errors.New("the gateway's hello names no heartbeat interval")
	}
	interval := time.Duration(data.Interval) * time.Millisecond
	if s.session != "" {
		return interval, s.write(opResume, map[string]any{"token": s.options.Token, "session_id": s.session, "seq": s.sequence.Load()})
	}
	s.identified = time.Now()
	s.sequence.Store(0)
	return interval, s.write(opIdentify, map[string]any{
		"token": s.options.Token, "intents": intents,
		"properties": map[string]string{"os": runtime.GOOS, "browser": "paws", "device": "paws"},
	})
}

// pulse sends heartbeats, and returns when one has gone unanswered until the next is due.
func (s *socket) pulse(ctx context.Context, interval time.Duration) {
	timer := time.NewTimer(rand.N(interval)) //nolint:gosec // jitter, which Discord asks for
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.beat:
		case <-timer.C:
			if s.unacked.Swap(true) {
				return
			}
			timer.Reset(interval)
		}
		var sequence *int64
		if n := s.sequence.Load(); n > 0 {
			sequence = &n
		}
		if s.write(opHeartbeat, sequence) != nil {
			// The reader fails too, and may still find the close code.
			uplink.Sleep(ctx, time.Second)
			return
		}
	}
}

func (s *socket) handle(ctx context.Context, f frame) error {
	switch f.Op {
	case opHeartbeat:
		uplink.Offer(s.beat, struct{}{})
	case opHeartbeatAck:
		s.unacked.Store(false)
	case opReconnect:
		return errors.New("the gateway asks for a new connection")
	case opInvalidSession:
		if string(f.Data) != "true" {
			s.session = ""
		}
		return errors.New("the gateway ended the session")
	case opDispatch:
		if err := s.dispatch(ctx, f); err != nil {
			return err
		}
		s.sequence.Store(f.Sequence)
		if f.Event == "READY" {
			var ready readyEvent
			_ = uplink.Decode(f.Data, &ready) // the frame was valid JSON
			s.session, s.resumeURL = ready.Session, ready.ResumeURL
			s.self.Store(int64(ready.User.ID))
		}
		if f.Event == "READY" || f.Event == "RESUMED" {
			_ = s.conn.SetReadDeadline(time.Time{})
			s.opened, s.resumes = time.Now(), 0
			s.line.Report(bridges.Connected, "")
		}
	}
	return nil
}
