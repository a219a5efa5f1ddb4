package server

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/google/uuid"

	"paws/coordinator"
	"paws/coordinator/chats"
)

const (
	maxStreams   = 256
	maxAuthFrame = 4 << 10
	authTimeout  = 10 * time.Second
	writeTimeout = 30 * time.Second

	closeBadKey   websocket.StatusCode = 4001
	closeNotFound websocket.StatusCode = 4004
)

// stream sends one conversation's events to one socket. It reads them from the log,
// from its own place, so that it can neither miss nor repeat one however slow it is.
type stream struct {
	*api
	conn   *websocket.Conn
	remote coordinator.Remote

	next  eventID
	since time.Time
	shown info
	typed string // the part of the growing answer that has been sent
}

func (a *api) socket(w http.ResponseWriter, r *http.Request) {
	a.port.sockets.Add(1)
	defer a.port.sockets.Done()
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // the port has checked the origin
	if err != nil {
		return // Accept has answered
	}
	defer conn.CloseNow() //nolint:errcheck // it may be closed already
	s := &stream{api: a, conn: conn}
	if !s.authenticate(r) {
		_ = conn.Close(closeBadKey, "the key is wrong or missing")
		return
	}
	defer a.streams.Add(-1)
	if a.streams.Add(1) > maxStreams {
		_ = conn.Close(websocket.StatusTryAgainLater, "too many sockets are open")
		return
	}
	if s.remote, err = a.conversation(r); err == nil {
		err = s.follow(r)
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		_ = conn.Close(websocket.StatusPolicyViolation, refused.Detail)
	} else if errors.Is(err, coordinator.ErrNoConversation) {
		_ = conn.Close(closeNotFound, err.Error())
	} else if err != nil {
		a.port.options.Log.Debug("an event socket has ended", "error", err)
	}
}

func (s *stream) authenticate(r *http.Request) bool {
	if key := presentedKey(r); key != "" {
		return s.port.IsKey(key)
	}
	// A read whose context ends would drop the connection without a code.
	late := time.AfterFunc(authTimeout, func() { _ = s.conn.Close(closeBadKey, "no key came in time") })
	defer late.Stop()
	s.conn.SetReadLimit(maxAuthFrame)
	_, data, err := s.conn.Read(r.Context())
	var frame struct {
		Type string `json:"type"`
		Key  string `json:"session_api_key"`
	}
	return err == nil && json.Unmarshal(data, &frame) == nil && frame.Type == "auth" && s.port.IsKey(frame.Key)
}

// start sets where the stream begins: at the log's end, unless a replay is asked for.
func (s *stream) start(r *http.Request) (err error) {
	switch query := r.URL.Query(); query.Get("resend_mode") {
	case "all":
	case "since":
		if s.since, err = parseTime(query, "after_timestamp"); err == nil && s.since.IsZero() {
			err = invalid("resend_mode=since needs after_timestamp.")
		}
	case "":
		_, s.next.seq, err = chats.TurnStart(s.Coordinator.DB, s.remote.Conversation, newest().seq)
		s.next.seq++
	default:
		err = invalid("resend_mode must be all or since.")
	}
	return err
}

func (s *stream) follow(r *http.Request) error {
	follower := s.remote.Follow()
	defer follower.Close()
	if err := s.start(r); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(r.Context())
	var listening sync.WaitGroup
	defer listening.Wait()
	defer cancel()
	listening.Go(func() {
		defer cancel()
		s.listen(ctx)
	})
	now, err := s.info(s.remote)
	if err == nil {
		err = s.show(ctx, now)
	}
	if err == nil {
		err = s.catchUp(ctx)
	}
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-follower.Changed:
			err = s.catchUp(ctx)
		case <-follower.Typed:
			err = s.grow(ctx, follower)
		}
	}
	return err
}

// catchUp sends the new events and then the state, so that no status comes before the events that led to it.
func (s *stream) catchUp(ctx context.Context) error {
	now, err := s.info(s.remote)
	for more := true; more && err == nil; {
		var batch []event // a database connection must not wait for a socket
		err = s.forwards(s.remote, s.next, func(e event) bool {
			batch = append(batch, e)
			return len(batch) < maxPage
		})
		more = len(batch) == maxPage
		for _, e := range batch {
			if s.next = (eventID{e.place.seq, e.place.index + 1}); e.Source == "agent" {
				s.typed = ""
			}
			if err == nil && !e.time.Before(s.since) {
				err = s.write(ctx, e)
			}
		}
	}
	if err != nil || reflect.DeepEqual(now, s.shown) {
		return err
	}
	return s.show(ctx, now)
}

// show sends the whole state with each change, since the TypeScript client ignores single keys once it has had one.
func (s *stream) show(ctx context.Context, now info) error {
	before := s.shown.Status
	s.shown = now
	if err := s.notify(ctx, event{Kind: "ConversationStateUpdateEvent", Source: "environment", Key: "full_state", Value: now}); err != nil {
		return err
	}
	if before == "" || before == now.Status {
		return nil
	}
	return s.notify(ctx, event{Kind: "ConversationStateUpdateEvent", Source: "environment", Key: "execution_status", Value: now.Status})
}

// grow sends what the model has written since the last time. A call that is tried again starts over.
func (s *stream) grow(ctx context.Context, follower *coordinator.Follower) error {
	select {
	case <-follower.Changed: // what was committed before this call began comes first
		if err := s.catchUp(ctx); err != nil {
			return err
		}
	default:
	}
	text := follower.Text()
	if strings.HasPrefix(s.typed, text) {
		return nil
	}
	delta := strings.TrimPrefix(text, s.typed)
	s.typed = text
	return s.notify(ctx, event{Kind: "StreamingDeltaEvent", Source: "agent", Delta: delta})
}

// listen takes messages from the socket until it closes. Each starts a run.
func (s *stream) listen(ctx context.Context) {
	s.conn.SetReadLimit(MaxBody)
	for {
		_, data, err := s.conn.Read(ctx)
		if err != nil {
			return
		}
		if err := explain(s.receive(ctx, data)); err != nil {
			refused, shown := errors.AsType[*refusal](err)
			if !shown {
				s.port.options.Log.Error("cannot take a socket's message", "error", err)
				refused = &refusal{Detail: "The message was not taken. The log of paws has the cause."}
			}
			if s.notify(ctx, event{Kind: "ServerErrorEvent", Source: "environment", Code: "MessageRefused", Detail: refused.Detail}) != nil {
				return
			}
		}
	}
}

func (s *stream) receive(ctx context.Context, data []byte) error {
	var frame struct {
		message
		Type string `json:"type"`
	}
	if err := parseJSON(data, &frame); err != nil || frame.Type == "auth" { // a client may send its key both ways
		return err
	}
	m, err := s.take(frame.message)
	if err != nil {
		return err
	}
	m.Run = true
	return s.remote.Send(ctx, m)
}

// notify sends an event that is not in the log.
func (s *stream) notify(ctx context.Context, e event) error {
	e.ID, e.Timestamp = uuid.NewString(), timestamp(time.Now())
	return s.write(ctx, e)
}

func (s *stream) write(ctx context.Context, e event) error {
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return s.conn.Write(ctx, websocket.MessageText, data)
}
