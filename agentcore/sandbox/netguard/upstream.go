package netguard

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
)

// Through returns a Guard.Dial that reaches public addresses by way of the HTTP proxy that choose
// names, if any; http.ProxyFromEnvironment is such a function. The proxy is given the
// address that was judged, and never a name, which it might resolve to another.
func Through(choose func(*http.Request) (*url.URL, error)) func(context.Context, netip.AddrPort) (net.Conn, error) {
	return func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
		request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Scheme: "https", Host: to.String()}, Header: http.Header{}}
		proxy, err := choose(request)
		if err != nil {
			return nil, errors.New("HTTPS_PROXY is not a valid address") // the error would quote its password
		}
		if proxy == nil || !isPublic(to.Addr()) {
			return new(net.Dialer).DialContext(ctx, "tcp", to.String())
		}
		var conn net.Conn
		switch proxy.Scheme {
		case "http":
			conn, err = new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "80")))
		case "https":
			conn, err = new(tls.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "443")))
		default:
			err = errors.New("its address must start with http:// or https://")
		}
		if err == nil {
			if err = connect(ctx, conn, request, proxy.User); err == nil {
				return conn, nil
			}
			_ = conn.Close()
		}
		return nil, fmt.Errorf("connect through HTTPS_PROXY: %w", err)
	}
}

func connect(ctx context.Context, conn net.Conn, request *http.Request, user *url.Userinfo) error {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if password, _ := user.Password(); user != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	var header []byte // read byte by byte, as what follows it belongs to the caller
	for b := make([]byte, 1); !bytes.HasSuffix(header, []byte("\r\n\r\n")) && len(header) < maxHeaderBytes; header = append(header, b[0]) {
		if _, err := io.ReadFull(conn, b); err != nil {
			return err
		}
	}
	response, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(header)), request)
	if err != nil {
		return err
	}
	if _ = response.Body.Close(); response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d", response.StatusCode)
	}
	return nil
}
