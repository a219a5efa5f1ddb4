package fakewhatsapp

import (
	"fmt"
	"net/http"
)

// Fault is what happens to one message that the linked device sends.
type Fault struct {
	Lose      bool // the message reaches nobody
	Cut       bool // the connection is cut instead of an acknowledgement
	Hold      bool // no acknowledgement comes
	NoReceipt bool // the recipient's phone sends no receipt
	Code      int  // the message is refused with this error
}

// Fail applies the faults to the next messages, one each.
func (s *Server) Fail(faults ...Fault) {
	defer s.lock()()
	s.faults = append(s.faults, faults...)
}

// FailKeys makes the next request for recipients' keys fail.
func (s *Server) FailKeys() {
	defer s.lock()()
	s.keyFailures++
}

// Cut drops every connection.
func (s *Server) Cut() {
	defer s.lock()()
	s.cut()
}

func (s *Server) cut() {
	for c := range s.connections {
		c.cut()
	}
}

// SetDown drops every connection and refuses new ones, or takes them again.
func (s *Server) SetDown(down bool) {
	defer s.lock()()
	if s.down = down; down {
		s.cut()
	}
}

// RefuseLogin answers the next login with a failure. A ban, reason 402, lasts the given seconds.
func (s *Server) RefuseLogin(reason, seconds int) {
	defer s.lock()()
	s.refusal = attrs{"reason": reason, "code": 101, "expire": seconds}
}

// RequireRevision refuses older clients, and sets the revision that WhatsApp Web's page gives.
func (s *Server) RequireRevision(least, onPage uint32) {
	defer s.lock()()
	s.minRevision, s.webRevision = least, onPage
}

func (s *Server) servePage(w http.ResponseWriter, _ *http.Request) {
	defer s.lock()()
	_, _ = fmt.Fprintf(w, `{"client_revision":%d,}`, s.webRevision)
}

// Unlink removes the linked device, as its owner can on the phone.
func (s *Server) Unlink() {
	defer s.lock()()
	s.linked, s.queue = nil, nil
	s.conflict(attrs{"code": "401"}, "device_removed")
}

// Replace tells the linked device that another process has logged in with its keys.
func (s *Server) Replace() {
	defer s.lock()()
	s.conflict(nil, "replaced")
}

func (s *Server) conflict(attributes attrs, kind string) {
	if s.online != nil {
		s.online.send(parent("stream:error", attributes, node{Tag: "conflict", Attrs: attrs{"type": kind}}))
		s.online = nil
	}
}

// Flood sends n stanzas that need no acknowledgement, and are not sent again.
func (s *Server) Flood(n int) {
	defer s.lock()()
	for range n {
		s.online.send(node{Tag: "presence", Attrs: attrs{"from": s.Account.lid}})
	}
}
