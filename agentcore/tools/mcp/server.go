package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// handshakeVersion is the last protocol that begins with "initialize". It is tried first,
// because some servers exit or fall silent when they are greeted in the newer way.
const handshakeVersion = "2025-11-25"

// Server is a client of one server. It is safe for concurrent use; all callers share one connection.
type Server struct {
	Options
	life  context.Context
	end   context.CancelFunc
	tasks sync.WaitGroup

	mu      sync.Mutex
	current *connection
}

// connection lasts until it is no longer current and its last user has left.
type connection struct {
	tasks *sync.WaitGroup
	close context.CancelFunc
	ready chan struct{}
	// These are set before ready is closed.
	session *sdk.ClientSession
	err     error

	// Server.mu guards these.
	process *process // nil over HTTP
	users   int
	idle    *time.Timer
}

// New starts nothing.
func New(options Options) *Server {
	options.Timeout, options.Idle = cmp.Or(options.Timeout, DefaultTimeout), cmp.Or(options.Idle, DefaultIdle)
	s := &Server{Options: options}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// Close stops the server, and waits for that.
func (s *Server) Close() error {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.tasks.Wait()
	return nil
}

// use gives f a connection that has just listed its tools. A listing, unlike a call, may be
// repeated, so it is what finds out that an old connection is dead.
func (s *Server) use(ctx context.Context, f func(context.Context, *connection, []*sdk.Tool) error) error {
	limited, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	for first := true; ; first = false {
		c, fresh, err := s.acquire()
		if err != nil {
			return err
		}
		tools, err := ask(limited, c, func() ([]*sdk.Tool, error) {
			if <-c.ready; c.err != nil {
				return nil, c.err
			}
			return s.list(limited, c)
		})
		again := err != nil && first && !fresh && limited.Err() == nil
		if err == nil {
			err = f(limited, c, tools)
		} else {
			err = s.fault(ctx, c, err)
		}
		if s.release(c); !again {
			return err
		}
	}
}

// ask returns when ctx ends, even if f is stuck in writing to a server that has stopped reading.
func ask[T any](ctx context.Context, c *connection, f func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	c.tasks.Go(func() {
		var err error
		defer func() {
			if p := recover(); p != nil { // no answer, however odd, may end the process
				err = fmt.Errorf("its answer could not be read: %v", p)
			}
			done <- err
		}()
		value, err = f()
	})
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (s *Server) acquire() (c *connection, fresh bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return nil, false, errors.New("the MCP server has been shut down")
	}
	if fresh = s.current == nil; fresh {
		ctx, cancel := context.WithCancel(s.life)
		c := &connection{tasks: &s.tasks, close: cancel, ready: make(chan struct{})}
		s.current = c
		s.tasks.Go(func() { s.hold(ctx, c) })
	}
	c = s.current
	if c.users++; c.idle != nil {
		c.idle.Stop()
	}
	s.tasks.Add(1)
	return c, fresh, nil
}

func (s *Server) release(c *connection) {
	defer s.tasks.Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch c.users--; {
	case c.users > 0:
	case s.current != c:
		c.close()
	default:
		c.idle = time.AfterFunc(s.Idle, func() { s.retire(c) })
	}
}

// retire lets the calls that are under way finish, and gives later ones a new connection.
func (s *Server) retire(c *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == c {
		s.current = nil
	}
	if c.idle != nil {
		c.idle.Stop()
	}
	if c.users == 0 {
		c.close()
	}
}

// hold connects, and keeps the connection until ctx ends.
func (s *Server) hold(ctx context.Context, c *connection) {
	defer s.retire(c)
	disconnect := s.connect(ctx, c, handshakeVersion)
	if refusalIn(c.err) != nil { // it may speak only a newer protocol
		disconnect()
		disconnect = s.connect(ctx, c, "")
	}
	close(c.ready)
	<-ctx.Done()
	if disconnect(); c.err == nil {
		_ = c.session.Close() // nothing more is wanted of it
	}
}

func (s *Server) connect(ctx context.Context, c *connection, version string) (disconnect func()) {
	var transport sdk.Transport
	if s.URL != "" {
		transport, disconnect = s.overHTTP(), func() {}
	} else {
		p, err := s.start()
		if c.err = err; err != nil {
			return func() {}
		}
		s.mu.Lock()
		c.process = p
		s.mu.Unlock()
		transport, disconnect = p.transport(), p.stop
		defer context.AfterFunc(ctx, p.stop)() // frees a greeting that is stuck
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "paws", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	c.session, c.err = client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	return disconnect
}

// refusalIn returns the error that a server has answered with, if it has.
func refusalIn(err error) *jsonrpc.Error {
	own := []string{"client is closing", "server is closing", "rejected by transport"} // the SDK gives these the same type
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && !slices.Contains(own, refusal.Message) {
		return refusal
	}
	return nil
}

// fault retires a connection that has failed, and words the cause for the model.
func (s *Server) fault(ctx context.Context, c *connection, err error) error {
	if ctx.Err() != nil { // the caller has left, which is no fault of the server's
		return ctx.Err()
	}
	s.retire(c)
	s.mu.Lock()
	p := c.process
	s.mu.Unlock()
	cause := err.Error()
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		cause = fmt.Sprintf("it did not answer in %s", s.Timeout)
	case p != nil && refusalIn(err) == nil && !errors.Is(err, errTooLarge):
		cause = cmp.Or(p.lastWords(), cause)
	case s.URL != "": // an address may hold a key
		cause = strings.ReplaceAll(cause, s.URL, "its address")
	}
	return errors.New(s.bound(fmt.Sprintf("The MCP server %s failed, and is connected anew at the next call: %s", s.Name, cause)))
}
