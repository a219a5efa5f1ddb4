package netguard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
)

const public, otherPublic, own = "93.184.216.34", "93.184.217.1", "93.184.0.9"

func rules(t *testing.T, text string) (list []Rule) {
	for word := range strings.FieldsSeq(text) {
		rule, err := ParseRule(word)
		if err != nil {
			t.Fatal(err)
		}
		list = append(list, rule)
	}
	return list
}

// fakeNetwork gives a guard a resolver and a dialer that touch no network, and returns the record of their use.
func fakeNetwork(g *Guard, names map[string]string) *[]string {
	var calls []string
	g.Own = func() ([]netip.Addr, error) { return []netip.Addr{netip.MustParseAddr(own)}, nil }
	g.Resolve = func(_ context.Context, host string) (addrs []netip.Addr, err error) {
		calls = append(calls, "resolve "+host)
		for text := range strings.FieldsSeq(names[host]) {
			addrs = append(addrs, netip.MustParseAddr(text))
		}
		return addrs, nil
	}
	g.Dial = func(_ context.Context, to netip.AddrPort) (net.Conn, error) {
		calls = append(calls, "dial "+to.String())
		conn, _ := net.Pipe()
		return conn, nil
	}
	return &calls
}

func TestOnlyPublicAddressesAreDialled(t *testing.T) {
	const private = `127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 169.254.1.1 100.64.0.1 100.127.255.254
		198.18.0.1 192.0.0.8 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fc00::1 fd12::1 fec0::1 ff02::1 2001:db8::1 2001::1
		::ffff:127.0.0.1 ::ffff:10.0.0.1 ::127.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: ::ffff:0:a00:1 ` + own + " ::ffff:" + own + " 64:ff9b::" + own
	for want, addrs := range map[bool]string{false: private, true: public + " 172.32.0.1 100.128.0.1 2606:2800::1 ::ffff:" + public + " 64:ff9b::" + public} {
		for addr := range strings.FieldsSeq(addrs) {
			for _, host := range []string{addr, "name.test"} {
				var g Guard
				calls := fakeNetwork(&g, map[string]string{"name.test": addr})
				_, err := g.DialContext(t.Context(), "tcp", net.JoinHostPort(host, "80"))
				_, refused := errors.AsType[*RefusedError](err)
				if dialled := strings.Contains(fmt.Sprint(*calls), "dial"); dialled != want || refused == want {
					t.Errorf("%s as %s: %v, %v", addr, host, *calls, err)
				}
			}
		}
	}
}

func TestLists(t *testing.T) {
	names := map[string]string{"a.test": public, "www.a.test": public, "nota.test": otherPublic, "nas.test": "10.0.0.5", "both.test": "10.0.0.5 " + public}
	for _, c := range []struct{ allow, deny, only, to, want string }{
		{to: "both.test:80", want: "resolve both.test dial " + public + ":80"},
		{allow: "nas.test", to: "NAS.test.:80", want: "resolve nas.test dial 10.0.0.5:80"},
		{allow: "nas.test:443", to: "nas.test:80", want: "resolve nas.test"},
		{allow: "10.0.0.0/24:80", to: "nas.test:80", want: "resolve nas.test dial 10.0.0.5:80"},
		{allow: "[::1]:8080", to: "[::1]:8080", want: "dial [::1]:8080"},
		{allow: "10.0.0.0/8", deny: "10.0.0.5", to: "[::ffff:10.0.0.5]:80"},
		{allow: "*.a.test", to: "[::1%x.a.test]:80"},
		{deny: "*.a.test", to: "WWW.a.test.:80"},
		{deny: "*.a.test", to: "nota.test:80", want: "resolve nota.test dial " + otherPublic + ":80"},
		{deny: public, to: "a.test:80", want: "resolve a.test"},
		{deny: public, to: "[64:ff9b::" + public + "]:80"},
		{only: "a.test", to: "a.test:80", want: "resolve a.test dial " + public + ":80"},
		{only: "a.test", to: "nota.test:80"},
		{only: "a.test", to: public + ":80"},
		{only: "nas.test", to: "nas.test:80", want: "resolve nas.test"},
		{only: public, to: "nota.test:80", want: "resolve nota.test"},
		{to: "a.test:0"},
		{to: ":80"},
	} {
		g := Guard{Allow: rules(t, c.allow), Deny: rules(t, c.deny), Only: rules(t, c.only)}
		calls := fakeNetwork(&g, names)
		_, err := g.DialContext(t.Context(), "tcp", c.to)
		if got := strings.Join(*calls, " "); got != c.want || (err == nil) != strings.Contains(c.want, "dial") {
			t.Errorf("%+v: %q, %v", c, got, err)
		}
	}
	for _, text := range []string{"", "*", "https://a.test", "a.test/path", "a.test:x", "10.0.0", "10.0.0.0/33", "a b", "a..test"} {
		if _, err := ParseRule(text); err == nil {
			t.Errorf("%q passes as a rule", text)
		}
	}
}

func TestDeadAddressDoesNotHoldUpTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g Guard
		fakeNetwork(&g, map[string]string{"a.test": "2606:2800::1 " + public})
		working := g.Dial
		g.Dial = func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			if to.Addr().Is6() {
				<-ctx.Done()
			}
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			return working(ctx, to)
		}
		if _, err := g.DialContext(t.Context(), "tcp", "a.test:80"); err != nil {
			t.Error(err)
		}
	})
}

func startProxy(t *testing.T, g *Guard) (*url.URL, func()) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { g.Proxy(ctx, l) })
	t.Cleanup(serving.Wait)
	return &url.URL{Scheme: "http", Host: l.Addr().String()}, cancel
}

func get(client *http.Client, address string) string {
	response, err := client.Get(address)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

func TestProxy(t *testing.T) {
	closed := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a private server was reached") }))
	defer closed.Close()
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(w, r, closed.URL, http.StatusFound)
		}
		fmt.Fprint(w, r.URL.RawQuery, r.Header["X-Forwarded-For"])
	})
	plain, secure := httptest.NewServer(handler), httptest.NewTLSServer(handler)
	defer plain.Close()
	defer secure.Close()
	g := &Guard{Allow: rules(t, plain.Listener.Addr().String()+" "+secure.Listener.Addr().String())}
	proxy, stop := startProxy(t, g)
	client := secure.Client()
	client.Transport.(*http.Transport).Proxy = http.ProxyURL(proxy)
	for address, want := range map[string]string{
		plain.URL + "?a;b": "200 a;b[]", secure.URL + "?c": "200 c[]", closed.URL: "403 paws does not connect", plain.URL + "/away": "403",
		strings.Replace(closed.URL, "http", "https", 1): "Forbidden",
	} {
		if got := get(client, address); !strings.Contains(got, want) {
			t.Errorf("%s: %q, want %q", address, got, want)
		}
	}
	if got := get(&http.Client{Transport: g.Transport()}, plain.URL+"/away"); !strings.Contains(got, reasonPrivate) {
		t.Errorf("a redirect: %q", got)
	}

	tunnel, err := net.Dial("tcp", proxy.Host)
	if err == nil {
		err = connect(t.Context(), tunnel, &http.Request{Method: http.MethodConnect, URL: &url.URL{Host: plain.Listener.Addr().String()}}, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	stop()
	if n, err := tunnel.Read(make([]byte, 1)); n > 0 || err == nil {
		t.Error("a tunnel outlives the proxy")
	}
}

func TestThrough(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n", r.Method, " ", r.RequestURI, " ", r.Header.Get("Proxy-Authorization"))
	}))
	defer upstream.Close()
	var g Guard
	fakeNetwork(&g, map[string]string{"a.test": public})
	g.Dial = Through(http.ProxyURL(&url.URL{Scheme: "http", Host: upstream.Listener.Addr().String(), User: url.UserPassword("a", "b")}))
	conn, err := g.DialContext(t.Context(), "tcp", "a.test:443")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if got, _ := io.ReadAll(conn); string(got) != "CONNECT "+public+":443 Basic YTpi" {
		t.Errorf("got %q", got)
	}
}
