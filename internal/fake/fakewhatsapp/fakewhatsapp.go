// Package fakewhatsapp is WhatsApp on loopback, beneath the real whatsmeow client.
//
// It speaks the Noise handshake and the binary stanzas, and plays every phone with real Signal
// sessions. It keeps a stanza until the linked device acknowledges it, and delivers the same
// ciphertext again on each connection. What it does not understand fails the test.
//
// It follows what the client expects, and has not been compared with the live service. It
// assumes that a phone shows a repeated message id once, and counts the repeats.
package fakewhatsapp

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"go.mau.fi/whatsmeow"
	waBinary "go.mau.fi/whatsmeow/binary"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/util/keys"
)

// Number is the number of the account that paws links to.
const Number = "+15550100000"

// patience bounds every wait. Only a failing test reaches it.
const patience = time.Minute

type (
	node  = waBinary.Node
	attrs = waBinary.Attrs
)

// root signs the certificates. The client in this process trusts it from the first call on.
var root = sync.OnceValue(func() *keys.KeyPair {
	key := keys.NewKeyPair()
	whatsmeow.WACertPubKey = *key.Pub
	return key
})

// Server is WhatsApp, with one account that a device can link to.
type Server struct {
	// Account is the person whose number is linked.
	Account *Person

	t        testing.TB
	web      *httptest.Server
	handlers sync.WaitGroup

	mu      sync.Mutex
	changed *sync.Cond
	people  []*Person
	groups  map[types.JID][]*Person
	files   map[string]*file // by path
	serial  int

	pairing     *connection
	linked      *companion
	online      *connection
	connections map[*connection]bool
	logins      int
	queue       []*stanza // not yet acknowledged

	shown  map[string][]*Shown // by chat
	states []string

	faults                   []Fault
	refusal                  attrs
	minRevision, webRevision uint32
	keyFailures              int
	down                     bool
}

// New starts a server, which ends with the test.
func New(t testing.TB) *Server {
	root()
	s := &Server{t: t, groups: map[types.JID][]*Person{}, files: map[string]*file{}, shown: map[string][]*Shown{}, connections: map[*connection]bool{}}
	s.changed = sync.NewCond(&s.mu)
	s.Account = s.Person(Number, "Account")
	mux := http.NewServeMux()
	mux.HandleFunc("GET /ws/chat", s.serveSocket)
	mux.HandleFunc("GET /{$}", s.servePage)
	mux.HandleFunc("GET /files/", s.serveFile)
	mux.HandleFunc("POST /mms/{kind}/{token}", s.takeFile)
	s.web = httptest.NewServer(mux)
	t.Cleanup(func() {
		s.SetDown(true)
		s.web.Close()
		s.handlers.Wait()
	})
	return s
}

// Env is the setting that points a paws built with the tag crashpoints at this server.
func (s *Server) Env() string {
	return fmt.Sprintf("PAWS_TEST_WHATSAPP=%s,%x", s.web.Listener.Addr(), *root().Pub)
}

// RoundTrip brings a request for any of WhatsApp's hosts to this server.
func (s *Server) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host = "http", s.web.Listener.Addr().String()
	return s.web.Client().Transport.RoundTrip(r)
}

// lock locks the server until its result is called, which also wakes those who wait.
func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return func() { s.changed.Broadcast(); s.mu.Unlock() }
}

// await is called with the lock held.
func (s *Server) await(what string, done func() bool) {
	s.t.Helper()
	expired := false
	defer time.AfterFunc(patience, func() { defer s.lock()(); expired = true }).Stop()
	for !done() {
		if expired {
			s.t.Fatalf("waited in vain for %s", what)
		}
		s.changed.Wait()
	}
}

// AwaitAcks waits until the linked device has acknowledged everything.
func (s *Server) AwaitAcks() {
	s.t.Helper()
	defer s.lock()()
	s.await("acknowledgements", func() bool { return len(s.queue) == 0 })
}

// Unacked counts the stanzas that would be delivered again.
func (s *Server) Unacked() int {
	defer s.lock()()
	return len(s.queue)
}

// Logins counts the linked device's connections that got as far as receiving.
func (s *Server) Logins() int {
	defer s.lock()()
	return s.logins
}

// AwaitStates waits for at least n changes of presence or typing, and returns all.
func (s *Server) AwaitStates(n int) []string {
	s.t.Helper()
	defer s.lock()()
	s.await("a change of presence", func() bool { return len(s.states) >= n })
	return slices.Clone(s.states)
}

func (s *Server) nextID() string {
	s.serial++
	return fmt.Sprintf("3A%018X", s.serial)
}

// must is for what fails only if the fake itself is wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func bytesOf(n node, path ...string) []byte {
	content, _ := n.GetChildByTag(path...).Content.([]byte)
	return content
}

func parent(tag string, attributes attrs, children ...node) node {
	return node{Tag: tag, Attrs: attributes, Content: children}
}
