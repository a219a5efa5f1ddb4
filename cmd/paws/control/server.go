package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	maxConnections = 256
	// frameTimeout keeps a stopped client from holding its connection for ever.
	frameTimeout = 30 * time.Second
	// lockRetry paces the wait for a file lock, which cannot be both blocking and cancelled.
	lockRetry = 250 * time.Millisecond
)

// Server answers calls and streams.
type Server struct {
	workers sync.WaitGroup

	mu       sync.Mutex
	calls    map[string]call
	streams  map[string]func(context.Context, net.Conn)
	open     map[net.Conn]context.CancelFunc
	unlisten func()
	closed   bool
}

type call func(ctx context.Context, request json.RawMessage) (response json.RawMessage, err error)

// NewServer returns a server with no handlers.
func NewServer() *Server {
	return &Server{calls: map[string]call{}, streams: map[string]func(context.Context, net.Conn){}, open: map[net.Conn]context.CancelFunc{}}
}

// Handle answers the calls of one name. Requests and responses travel as JSON, and an
// error as its text. The handler's context ends when the caller leaves or the server closes.
func Handle[Req, Resp any](s *Server, name string, handler func(context.Context, Req) (Resp, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[name] = func(ctx context.Context, body json.RawMessage) (json.RawMessage, error) {
		var req Req
		if err := json.Unmarshal(body, &req); err != nil {
			return nil, fmt.Errorf("read the %s request: %w", name, err)
		}
		resp, err := handler(ctx, req)
		if err != nil {
			return nil, err
		}
		return json.Marshal(resp)
	}
}

// HandleStream gives each stream of one name to the handler, and closes it when the handler returns.
func (s *Server) HandleStream(name string, handler func(context.Context, net.Conn)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streams[name] = handler
}

// Feed is for a stream's handler that only writes from now on. It returns a context that also ends
// when the client hangs up, and a function that sends one value as JSON.
func Feed[T any](ctx context.Context, conn net.Conn) (context.Context, func(T)) {
	ctx, cancel := context.WithCancel(ctx)
	go func() { // the server closes conn when the handler returns
		defer cancel()
		_, _ = io.Copy(io.Discard, conn)
	}()
	return ctx, func(value T) { _ = json.NewEncoder(conn).Encode(value) } //nolint:errchkjson // the reader has left
}

// Listen opens the socket and returns; the server then answers until Close. ctx bounds
// only the opening, so that chats stay attached while the process drains. The caller
// must hold the database's process lock until Close, which proves any older socket stale.
func (s *Server) Listen(ctx context.Context, dataDir string) error {
	return s.listen(ctx, dataDir, func() {})
}

// listen calls release once there is no socket of this server's.
func (s *Server) listen(ctx context.Context, dataDir string, release func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.unlisten != nil {
		release()
		return errors.New("open the control socket: the server is closed or listens already")
	}
	listener, err := listen(ctx, dataDir)
	if err != nil {
		release()
		return fmt.Errorf("open the control socket: %w", err)
	}
	done := make(chan struct{})
	s.unlisten = func() {
		close(done)
		_ = os.Remove(filepath.Join(dataDir, socketName)) // the next Listen replaces one that stays
		_ = listener.Close()
		release()
	}
	s.workers.Go(func() { s.accept(listener, done) })
	return nil
}

// Contend is Listen where several processes may use one data folder. It waits until no
// other of them listens, or until ctx ends, which is no error.
func (s *Server) Contend(ctx context.Context, dataDir string) error {
	lock := flock.New(filepath.Join(dataDir, "control.lock"), flock.SetPermissions(0o600))
	if locked, err := lock.TryLockContext(ctx, lockRetry); !locked {
		if ctx.Err() != nil {
			return nil //nolint:nilerr // see above
		}
		return fmt.Errorf("lock the control socket: %w", err)
	}
	return s.listen(ctx, dataDir, func() { _ = lock.Unlock() })
}

// Close removes the socket, ends every call and stream, and waits for their handlers.
func (s *Server) Close() {
	s.mu.Lock()
	if !s.closed && s.unlisten != nil {
		s.unlisten()
	}
	s.closed = true
	for conn, cancel := range s.open {
		cancel()
		_ = conn.Close()
	}
	s.mu.Unlock()
	s.workers.Wait()
}

// Client returns a client that reaches this server without a socket.
func (s *Server) Client() *Client {
	return &Client{connect: func(context.Context) (net.Conn, error) {
		near, far := net.Pipe()
		return near, s.start(far)
	}}
}

func (s *Server) accept(listener net.Listener, done <-chan struct{}) {
	for {
		conn, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err == nil:
			if err := s.start(conn); err != nil && !errors.Is(err, ErrNotRunning) {
				slog.Warn("control socket refused a connection", "error", err)
			}
			continue
		}
		// Running out of file descriptors passes.
		slog.Warn("control socket cannot accept", "error", err)
		select {
		case <-done:
		case <-time.After(time.Second):
		}
	}
}

// start serves the connection, or closes it and says why.
func (s *Server) start(conn net.Conn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return errors.Join(ErrNotRunning, conn.Close())
	case len(s.open) >= maxConnections:
		return errors.Join(fmt.Errorf("%d commands are connected already", maxConnections), conn.Close())
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.open[conn] = cancel
	s.workers.Go(func() {
		s.serve(ctx, cancel, conn)
		cancel()
		s.mu.Lock()
		delete(s.open, conn)
		s.mu.Unlock()
		_ = conn.Close()
	})
	return nil
}

// serve drops a connection that fails: the client notices, and is the one to say so.
func (s *Server) serve(ctx context.Context, cancel context.CancelFunc, conn net.Conn) {
	var req request
	_ = conn.SetReadDeadline(time.Now().Add(frameTimeout))
	if readFrame(conn, &req) != nil {
		return
	}
	_ = conn.SetReadDeadline(time.Time{})
	s.mu.Lock()
	call, stream := s.calls[req.Name], s.streams[req.Name]
	s.mu.Unlock()

	switch {
	case req.Stream && stream != nil:
		if respond(conn, nil, nil) == nil {
			stream(ctx, conn)
		}
	case !req.Stream && call != nil:
		s.workers.Go(func() {
			_, _ = conn.Read(make([]byte, 1)) // returns when either side hangs up
			cancel()
		})
		body, err := call(ctx, req.Body)
		if err := respond(conn, body, err); errors.Is(err, errTooLarge) {
			_ = respond(conn, nil, err)
		}
	default:
		_ = respond(conn, nil, fmt.Errorf("the running paws does not know %q; restart it if paws was updated", req.Name))
	}
}

func respond(conn net.Conn, body json.RawMessage, failure error) error {
	answer := reply{Body: body}
	if failure != nil {
		answer = reply{Error: failure.Error()}
	}
	_ = conn.SetWriteDeadline(time.Now().Add(frameTimeout))
	defer func() { _ = conn.SetWriteDeadline(time.Time{}) }()
	return writeFrame(conn, answer)
}
