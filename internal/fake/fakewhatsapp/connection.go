package fakewhatsapp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/coder/websocket"
	waBinary "go.mau.fi/whatsmeow/binary"
	"go.mau.fi/whatsmeow/proto/waWa6"
	"go.mau.fi/whatsmeow/types"
)

var errGone = errors.New("the connection has ended")

type connection struct {
	socket   *websocket.Conn
	in, out  cipherState
	noiseKey []byte
	claim    waWa6.ClientPayload
	outgoing chan node
	cut      func()
	offer    offer
}

func (c *connection) send(n node) { c.outgoing <- n }

// stanza is kept until it is acknowledged.
type stanza struct {
	node
	again func() // sends a new copy, when the device cannot decrypt this one
}

func (s *Server) enqueue(n node, again func()) {
	n.Attrs["t"] = time.Now().Unix()
	s.queue = append(s.queue, &stanza{n, again})
	if s.online != nil {
		s.online.send(n)
	}
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	s.handlers.Add(1)
	defer s.handlers.Done()
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	defer cancel()
	c := &connection{outgoing: make(chan node, 1<<13), cut: cancel}
	unlock := s.lock()
	down := s.down
	s.connections[c] = true
	unlock()
	defer func() {
		defer s.lock()()
		if delete(s.connections, c); s.online == c {
			s.online = nil
		}
	}()
	if down {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	var err error
	if c.socket, err = websocket.Accept(w, r, &websocket.AcceptOptions{OriginPatterns: []string{"web.whatsapp.com"}}); err != nil {
		return
	}
	defer func() { _ = c.socket.CloseNow() }()
	c.socket.SetReadLimit(1 << 24)
	if err := s.converse(ctx, c); !errors.Is(err, errGone) {
		s.t.Errorf("fake WhatsApp: %v", err)
	}
}

func (s *Server) converse(ctx context.Context, c *connection) error {
	if err := c.greet(ctx); err != nil {
		return err
	}
	s.handlers.Go(func() { c.write(ctx) })
	s.welcome(c)
	for {
		frame, err := c.readFrame(ctx, nil)
		if err != nil {
			return err
		}
		if frame, err = c.in.Open(nil, c.in.nonce(), frame, nil); err != nil {
			return fmt.Errorf("decrypt a frame: %w", err)
		}
		n, err := waBinary.Unmarshal(must(waBinary.Unpack(frame)))
		if err != nil {
			return err
		}
		if err := s.handle(ctx, c, *n); err != nil {
			return fmt.Errorf("%w, in %s", err, n)
		}
	}
}

func (c *connection) write(ctx context.Context) {
	for {
		select {
		case n := <-c.outgoing:
			if c.writeFrame(ctx, c.out.Seal(nil, c.out.nonce(), must(waBinary.Marshal(n)), nil)) != nil {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

func (s *Server) welcome(c *connection) {
	defer s.lock()()
	switch {
	case c.claim.GetUserAgent().GetAppVersion().GetTertiary() < s.minRevision:
		c.send(node{Tag: "failure", Attrs: attrs{"reason": 405}})
	case c.claim.DevicePairingData != nil:
		s.offerPairing(c)
	case s.refusal != nil:
		c.send(node{Tag: "failure", Attrs: s.refusal})
		s.refusal = nil
	case s.linked == nil || !bytes.Equal(s.linked.noiseKey, c.noiseKey) || c.claim.GetDevice() != uint32(s.linked.lid.Device):
		c.send(node{Tag: "failure", Attrs: attrs{"reason": 401}})
	default:
		c.send(node{Tag: "success", Attrs: attrs{"lid": s.linked.lid, "t": time.Now().Unix()}})
	}
}

func (s *Server) handle(ctx context.Context, c *connection, n node) error {
	defer s.lock()()
	if ctx.Err() != nil {
		return errGone
	}
	switch n.Tag {
	case "iq":
		return s.answer(c, n)
	case "message":
		return s.deliver(ctx, c, n)
	case "receipt", "ack":
		return s.acknowledge(n)
	case "presence":
		s.states = append(s.states, fmt.Sprint(n.Attrs["type"]))
	case "chatstate":
		s.states = append(s.states, n.GetChildren()[0].Tag)
	case "ib":
	default:
		return errors.New("an unknown stanza")
	}
	return nil
}

func (s *Server) acknowledge(n node) error {
	if n.Attrs["error"] != nil {
		return errors.New("the device could not read a stanza")
	}
	at := slices.IndexFunc(s.queue, func(queued *stanza) bool {
		return queued.Attrs["id"] == n.Attrs["id"] && queued.Attrs["from"] == n.Attrs["to"] && queued.Attrs["participant"] == n.Attrs["participant"]
	})
	switch kind := n.Attrs["type"]; {
	case n.Tag == "receipt" && kind == "server-error":
		s.uploadAgain(n)
	case at < 0, kind == "hist_sync":
	case n.Tag == "receipt" && kind == "retry":
		s.queue[at].again()
	default:
		s.queue = slices.Delete(s.queue, at, at+1)
	}
	return nil
}

// activate starts the delivery, with all that is still unacknowledged.
func (s *Server) activate(c *connection) {
	s.online = c
	s.logins++
	for _, queued := range s.queue {
		c.send(queued.node)
	}
	c.send(parent("ib", attrs{"from": types.ServerJID}, node{Tag: "offline", Attrs: attrs{"count": len(s.queue)}}))
}
