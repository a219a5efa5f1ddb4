// Package netguard lets untrusted code and untrusted links reach the public internet
// and nothing else.
//
// A Guard resolves a name once, judges every address that it gets, and connects to
// the very address that it judged, so a name cannot change its answer in between.
// Proxy offers the same to programs that speak to an HTTP proxy.
package netguard

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"time"
)

const (
	dialTimeout  = 30 * time.Second
	headStart    = 300 * time.Millisecond // of one address over the next
	maxAddresses = 8
)

// Guard decides where connections may go. The zero Guard allows the public internet.
// Its fields must not change once it is in use.
type Guard struct {
	// Deny is refused whatever else is said. Allow is reachable even if it is not public.
	// If Only is not empty, nothing is reachable but Only, where public, and Allow.
	Deny, Allow, Only []Rule

	// Resolve, Dial and Own replace the system's resolver, its dialer, and the list
	// of this host's addresses. Dial is only ever given an address that has passed.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, to netip.AddrPort) (net.Conn, error)
	Own     func() ([]netip.Addr, error)
}

// RefusedError says that the guard stopped a connection. It names no resolved address,
// which would tell the caller about the private network.
type RefusedError struct{ Host, Reason string }

func (e *RefusedError) Error() string {
	return fmt.Sprintf("paws does not connect to %s: %s (an owner can change sandbox.network in the config)", e.Host, e.Reason)
}

// DialContext connects to host:port over TCP, as net.Dialer does, or returns a *RefusedError.
func (g *Guard) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if network != "tcp" && network != "tcp4" && network != "tcp6" {
		return nil, &RefusedError{address, "only TCP is allowed"}
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	targets, err := g.Check(ctx, address)
	if err != nil {
		return nil, err
	}
	return g.race(ctx, targets)
}

// Transport returns an HTTP transport whose every connection, redirects included, is guarded.
func (g *Guard) Transport() *http.Transport {
	return &http.Transport{
		DialContext: g.DialContext, ForceAttemptHTTP2: true,
		MaxIdleConns: 16, IdleConnTimeout: 30 * time.Second,
		TLSHandshakeTimeout: dialTimeout, MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

// Check returns the addresses of host:port that may be connected to: at least one, or an error.
func (g *Guard) Check(ctx context.Context, address string) ([]netip.AddrPort, error) {
	host, port, err := splitAddress(address)
	if err != nil {
		return nil, err
	}
	// A look-up carries data out too, so the name is judged first.
	named := func(r Rule) bool { return r.matchesName(host, port) }
	if slices.ContainsFunc(g.Deny, named) {
		return nil, &RefusedError{host, reasonDenied}
	}
	mayMatch := func(r Rule) bool { return named(r) || r.prefix.IsValid() }
	if len(g.Only) > 0 && !slices.ContainsFunc(g.Only, mayMatch) && !slices.ContainsFunc(g.Allow, mayMatch) {
		return nil, &RefusedError{host, reasonUnlisted}
	}
	addrs, err := g.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	own, err := g.own()
	if err != nil {
		return nil, fmt.Errorf("list this host's addresses: %w", err)
	}
	var passed []netip.AddrPort
	reason := "it has no address"
	for _, addr := range addrs {
		to := netip.AddrPortFrom(addr.Unmap().WithZone(""), port)
		if why := g.judge(host, to, own); why != "" {
			reason = why
		} else if len(passed) < maxAddresses {
			passed = append(passed, to)
		}
	}
	if passed == nil {
		return nil, &RefusedError{host, reason}
	}
	return passed, nil
}

const (
	reasonDenied   = "it is on the deny list"
	reasonUnlisted = "it is not among the listed hosts"
	reasonPrivate  = "it is not a public address"
)

// judge returns the reason to refuse an address, if there is one.
func (g *Guard) judge(host string, to netip.AddrPort, own []netip.Addr) string {
	inner := netip.AddrPortFrom(unwrap(to.Addr()), to.Port())
	matches := func(r Rule) bool {
		return r.matchesName(host, to.Port()) || r.matchesAddress(to) || r.matchesAddress(inner)
	}
	switch {
	case slices.ContainsFunc(g.Deny, matches):
		return reasonDenied
	case slices.ContainsFunc(g.Allow, matches):
		return ""
	case !isPublic(inner.Addr()) || slices.Contains(own, inner.Addr()):
		return reasonPrivate
	case len(g.Only) > 0 && !slices.ContainsFunc(g.Only, matches):
		return reasonUnlisted
	}
	return ""
}

func splitAddress(address string) (string, uint16, error) {
	host, digits, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, err
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || port == 0 || host == "" {
		return "", 0, fmt.Errorf("%q is not a host and a port", address)
	}
	return canonicalName(host), uint16(port), nil
}

func (g *Guard) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}, nil
	}
	if g.Resolve != nil {
		return g.Resolve(ctx, host)
	}
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if failure, ok := errors.AsType[*net.DNSError](err); ok { // its text names the local name server
		if failure.IsNotFound {
			return nil, fmt.Errorf("look up %s: no such host", host)
		}
		return nil, fmt.Errorf("look up %s: no answer", host)
	}
	return addrs, err
}

// own is read for each connection, because a laptop's addresses change.
func (g *Guard) own() ([]netip.Addr, error) {
	if g.Own != nil {
		return g.Own()
	}
	interfaces, err := net.InterfaceAddrs()
	var own []netip.Addr
	for _, a := range interfaces {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil {
			own = append(own, prefix.Addr().Unmap())
		}
	}
	return own, err
}

// race gives each address a head start on the next, so that a dead IPv6 route costs little.
func (g *Guard) race(ctx context.Context, targets []netip.AddrPort) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type attempt struct {
		conn net.Conn
		err  error
	}
	results := make(chan attempt)
	var won attempt
	for running := 0; running > 0 || len(targets) > 0; {
		var next <-chan time.Time
		if len(targets) > 0 {
			go func(to netip.AddrPort) {
				conn, err := g.dial(ctx, to)
				results <- attempt{conn, err}
			}(targets[0])
			targets, running, next = targets[1:], running+1, time.After(headStart)
		}
		select {
		case <-next:
		case got := <-results:
			running--
			if won.conn == nil {
				won = got
			} else if got.conn != nil {
				_ = got.conn.Close()
			}
			if won.conn != nil {
				targets = nil
				cancel()
			}
		}
	}
	return won.conn, won.err
}

func (g *Guard) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	if g.Dial != nil {
		return g.Dial(ctx, to)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", to.String())
}
