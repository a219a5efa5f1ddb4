package netguard

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"

	"golang.org/x/net/netutil"
)

const (
	maxHeaderBytes = 256 << 10
	maxClients     = 128 // of one listener; further ones wait
)

// Proxy serves an HTTP proxy on l, for plain requests and for CONNECT, until ctx ends.
// It then closes l and every connection. A refusal is a 403 that gives the reason.
func (g *Guard) Proxy(ctx context.Context, l net.Listener) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	transport := g.Transport()
	transport.DisableCompression = true
	defer transport.CloseIdleConnections()
	silent := slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	forward := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport: transport, FlushInterval: -1, ErrorLog: silent,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { fail(w, err) },
	}
	server := &http.Server{
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute, MaxHeaderBytes: maxHeaderBytes, ErrorLog: silent,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method == http.MethodConnect:
				g.tunnel(ctx, w, r)
			case r.URL.IsAbs():
				forward.ServeHTTP(w, r)
			default:
				http.Error(w, "this is a proxy: ask for a whole URL", http.StatusBadRequest)
			}
		}),
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	_ = server.Serve(netutil.LimitListener(l, maxClients)) // it only ever says that it was closed
}

func fail(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	if _, refused := errors.AsType[*RefusedError](err); refused {
		status = http.StatusForbidden
	}
	http.Error(w, err.Error(), status)
}

func (g *Guard) tunnel(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	far, err := g.DialContext(ctx, "tcp", r.URL.Host)
	if err != nil {
		fail(w, err)
		return
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	defer context.AfterFunc(ctx, func() { _, _ = near.Close(), far.Close() })()
	if _, err := io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	var upload sync.WaitGroup
	upload.Go(func() {
		_, err := io.Copy(far, buffered)
		if half, ok := far.(interface{ CloseWrite() error }); ok && err == nil {
			_ = half.CloseWrite() // the answer may still be on its way
		} else {
			_ = far.Close()
		}
	})
	_, _ = io.Copy(near, far)
	_, _ = near.Close(), far.Close()
	upload.Wait()
}
