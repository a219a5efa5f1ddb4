package subscription

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
	"unicode"
)

const (
	callbackPath = "/auth/callback"
	// statePrefix tells our callbacks from those of an app that someone is asking the agent about.
	statePrefix = "paws"
)

// Callback is what the address that a browser ends on says.
type Callback struct {
	// Code is a secret.
	Code                     string
	state, clientID, problem string
}

func callbackAt(u *url.URL) (c Callback, ok bool) {
	query := u.Query()
	c = Callback{Code: query.Get("code"), state: query.Get("state"), clientID: query.Get("client_id"), problem: query.Get("error")}
	if state, inPath := strings.CutPrefix(u.Path, callbackPath+"/"); inPath {
		c.state = state
	} else if u.Path != callbackPath {
		return Callback{}, false
	}
	return c, query.Has("code") || c.problem != "" // a code that has been masked is empty here
}

// FindCallback looks for the last address of a sign-in in text as people paste it: among
// other words, in quotes or brackets, without its scheme, or cut short.
func FindCallback(text string) (found Callback, ok bool) {
	if !strings.Contains(text, callbackPath) {
		return Callback{}, false
	}
	longest := 0 // a chat may show a shortened address beside the whole one
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("<>|()[]\"'`*“”‘’", r) }) {
		_, rest, loopback := strings.Cut(word, "127.0.0.1:")
		if !loopback || len(rest) <= longest {
			continue
		}
		u, err := url.Parse("http://127.0.0.1:" + strings.ReplaceAll(strings.TrimRight(rest, ".,;!"), "&amp;", "&"))
		if err != nil {
			continue
		}
		if c, is := callbackAt(u); is && (strings.HasPrefix(c.state, statePrefix) || strings.HasPrefix(statePrefix, c.state)) {
			found, ok, longest = c, true, len(rest)
		}
	}
	return found, ok
}

// Attempt is a sign-in that waits for a person with a browser. The browser brings the
// callback to a loopback port, or the person pastes it. Wait must be called, once.
type Attempt struct {
	// URL is the page to open.
	URL string

	state    string
	listener net.Listener
	secret   func(...string)
	finish   func(context.Context, Callback) error
	once     sync.Once
	arrived  chan Callback
}

func newAttempt(ctx context.Context, o Options) (*Attempt, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("open a port for the browser's answer: %w", err)
	}
	return &Attempt{state: statePrefix + rand.Text(), listener: listener, secret: o.Secret, arrived: make(chan Callback, 1)}, nil
}

func (a *Attempt) redirect() string { return "http://" + a.listener.Addr().String() + callbackPath }

// Accept hands a callback to Wait, and never blocks. After an error the attempt goes on waiting.
func (a *Attempt) Accept(c Callback) error {
	if subtle.ConstantTimeCompare([]byte(c.state), []byte(a.state)) != 1 {
		return errors.New("that address is cut short, or is from another sign-in; open the newest link, and copy the whole address")
	}
	a.once.Do(func() {
		a.secret(c.Code)
		a.arrived <- c
	})
	return nil
}

// Wait returns once the login is stored, or the attempt has failed or expired.
func (a *Attempt) Wait(ctx context.Context) error {
	var outcome error
	decided := make(chan struct{})
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, MaxHeaderBytes: 64 << 10, Handler: a.page(func() error {
		<-decided
		return outcome
	})}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(a.listener) }) // pasting works even if this fails
	outcome = a.await(ctx)
	close(decided)
	// The browser gets a moment to take its page, but a spare connection of its must not hold us up.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = server.Shutdown(grace)
	_ = server.Close()
	serving.Wait()
	return outcome
}

func (a *Attempt) await(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(attemptLife):
		return ErrExpired
	case c := <-a.arrived:
		if c.problem != "" {
			return errors.New(strings.TrimSuffix("the sign-in was declined: "+plainCode(c.problem), ": "))
		}
		return a.finish(ctx, c)
	}
}

// page tells the browser how the sign-in went.
func (a *Attempt) page(outcome func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		c, ok := callbackAt(r.URL)
		if !ok || r.Method != http.MethodGet {
			http.NotFound(w, r)
			return
		}
		err := a.Accept(c)
		if err == nil {
			err = outcome()
		}
		if err != nil {
			http.Error(w, "paws is not signed in: "+err.Error()+".", http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, "paws is signed in. You can close this page.\n")
	}
}
