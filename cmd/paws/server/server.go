// Package server is the HTTP port, and the API that it serves.
//
// Every request has its Host and Origin checked and its body bounded before any
// handler sees it. A handler mounted with Handle is reached only with the key; one
// mounted with HandleOpen is reached by whoever can reach the port. Errors are JSON,
// as {"detail": "..."}.
package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// MaxBody bounds a request's body, in bytes.
	MaxBody = 8 << 20

	keyHeader   = "X-Session-API-Key"
	readTimeout = time.Minute
	idleTimeout = 2 * time.Minute
	drainTime   = 2 * time.Second
)

// Options say where the port is, and who may use it.
type Options struct {
	Listen string
	Key    string
	// Hosts are the names that a request may be addressed to, besides localhost, the
	// name in Listen, and any IP address. Origins are the other sites whose pages may call.
	Hosts, Origins []string
	Log            *slog.Logger
}

// Server is an open port.
type Server struct {
	options  Options
	listener net.Listener
	mux      *http.ServeMux
	patterns []string
	sockets  sync.WaitGroup // which net/http does not wait for
}

// Listen opens the port. Nothing is answered until Serve.
func Listen(o Options) (*Server, error) {
	if o.Key == "" {
		return nil, errors.New("the HTTP port needs a key")
	}
	listener, err := net.Listen("tcp", o.Listen)
	if err != nil {
		return nil, fmt.Errorf("open the HTTP port: %w", err)
	}
	name, _, _ := net.SplitHostPort(o.Listen)
	o.Hosts = append([]string{"localhost", strings.ToLower(name)}, o.Hosts...)
	return &Server{options: o, listener: listener, mux: http.NewServeMux()}, nil
}

// Addr is the address that the port has.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Handle mounts h behind the key check. The pattern is one of http.ServeMux, such as
// "GET /metrics". Handle must not be called after Serve.
func (s *Server) Handle(pattern string, h http.Handler) {
	s.HandleOpen(pattern, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.IsKey(presentedKey(r)) {
			unauthorized(w)
			return
		}
		h.ServeHTTP(w, r)
	}))
}

// HandleOpen is Handle without the key check, for a handler that reveals nothing or has a check of its own.
func (s *Server) HandleOpen(pattern string, h http.Handler) {
	s.patterns = append(s.patterns, pattern)
	s.mux.Handle(pattern, h)
}

// Patterns lists what has been mounted.
func (s *Server) Patterns() []string { return slices.Clone(s.patterns) }

// IsKey reports whether key is the port's.
func (s *Server) IsKey(key string) bool { return sameKey(key, s.options.Key) }

// sameKey takes the same time however much of the key is right.
func sameKey(given, want string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(want))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && want != ""
}

func presentedKey(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") && r.Header.Get(keyHeader) == "" {
		return strings.TrimSpace(token)
	}
	return r.Header.Get(keyHeader)
}

func unauthorized(w http.ResponseWriter) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	writeError(w, refuse(http.StatusUnauthorized, "Send the key of http.api_key in the header %s, or as a bearer token.", keyHeader))
}

// Serve answers until ctx ends, which also ends every request's context. Then it waits briefly for them.
func (s *Server) Serve(ctx context.Context) {
	web := &http.Server{
		Handler: http.HandlerFunc(s.guard), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: readTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(s.options.Log.Handler(), slog.LevelWarn),
	}
	s.options.Log.Info("the HTTP port is open", "address", s.Addr().String())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := web.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			s.options.Log.Error("the HTTP port has failed", "error", err)
		}
	})
	<-ctx.Done()
	grace, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	if web.Shutdown(grace) != nil {
		web.Close()
	}
	serving.Wait()
	s.sockets.Wait()
}

// Close releases the port, if Serve has not.
func (s *Server) Close() error {
	if err := s.listener.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

func (s *Server) guard(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	origin := strings.ToLower(r.Header.Get("Origin"))
	listed := slices.Contains(s.options.Origins, origin)
	if listed {
		header.Set("Access-Control-Allow-Origin", origin)
		header.Set("Vary", "Origin")
	}
	_, site, _ := strings.Cut(origin, "://")
	switch _, pattern := s.mux.Handler(r); {
	case !s.knowsHost(r.Host):
		writeError(w, refuse(http.StatusMisdirectedRequest, "This port does not answer to that name. List it under http.hosts."))
	case origin != "" && !listed && site != strings.ToLower(r.Host):
		writeError(w, refuse(http.StatusForbidden, "Pages of that origin may not call this port. List it under http.origins."))
	case r.ContentLength > MaxBody:
		writeError(w, &http.MaxBytesError{Limit: MaxBody})
	case listed && r.Method == http.MethodOptions:
		header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
		header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
		w.WriteHeader(http.StatusNoContent)
	case pattern == "":
		writeError(w, refuse(http.StatusNotFound, "There is no such route, or not for that method."))
	default:
		r.Body = http.MaxBytesReader(w, r.Body, MaxBody)
		s.mux.ServeHTTP(w, r)
	}
}

// knowsHost stops DNS rebinding, which needs a name: an address cannot be pointed elsewhere.
func (s *Server) knowsHost(host string) bool {
	name := strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
	_, err := netip.ParseAddr(name)
	return err == nil || slices.Contains(s.options.Hosts, name)
}
