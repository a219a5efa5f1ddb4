// Package wire is what the wire protocols share: one pool of connections, a bounded
// reader of streamed answers, and the classification of failures.
//
// A request is sent once. Its key goes to the configured origin alone and appears in
// no error. Every read is bounded in size and in time.
package wire

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"paws/llm"
)

// DefaultIdle is long enough for a slow local server to read a large prompt.
const DefaultIdle = 3 * time.Minute

// Endpoint is where one model is called.
type Endpoint struct {
	url, host string
	// Header holds the protocol's own headers, the credentials among them.
	Header http.Header
	// Secret is removed from whatever the provider says.
	Secret string
	// Idle is how long the provider may stay silent; 0 means DefaultIdle.
	Idle time.Duration
}

// Decoder takes in an answer. Its data is valid only during the call.
type Decoder interface {
	// Event takes one event of a stream, and reports whether it was the last.
	Event(name string, data []byte) (last bool, err error)
	// Whole takes the JSON body of a server that does not stream.
	Whole(data []byte) error
}

// NewEndpoint appends a route such as "/chat/completions" to a base URL, unless it is
// there already. If the base is no HTTP address, each Post says so.
func NewEndpoint(base, route string) Endpoint {
	u, err := url.Parse(strings.TrimSpace(base))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return Endpoint{}
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), route) + route
	return Endpoint{url: u.String(), host: strings.ToLower(u.Hostname())}
}

// Host is the server's name, without a port.
func (e *Endpoint) Host() string { return e.host }

var client = sync.OnceValue(func() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
			TLSHandshakeTimeout: 15 * time.Second,
			ForceAttemptHTTP2:   true,
			// Streams share an HTTP/2 connection, so a dead one must not outlive a retry.
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
			MaxIdleConnsPerHost: 512,
			IdleConnTimeout:     time.Minute,
			DisableCompression:  true,
		},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			first := via[0]
			if len(via) > 3 || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
})

// Post sends body as JSON and feeds the answer to the decoder. It also returns nil for
// a stream that closes cleanly before its last event, which the decoder has to judge.
// A failure is an *llm.Error, or the context's error.
func (e *Endpoint) Post(ctx context.Context, body any, decoder Decoder) error {
	err := e.post(ctx, body, decoder)
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		failure.Detail = e.forLog(failure.Detail)
	}
	return err
}

func (e *Endpoint) post(ctx context.Context, body any, decoder Decoder) error {
	if err := e.check(); err != nil {
		return err
	}
	var payload bytes.Buffer
	encoder := json.NewEncoder(&payload)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		return &llm.Error{Class: llm.Fatal, Reason: "the request cannot be written as JSON", Detail: err.Error(), Unbilled: true}
	}

	ctx, watch := startWatch(ctx, cmp.Or(e.Idle, DefaultIdle))
	defer watch.stop()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, &payload)
	if err != nil {
		return unreachable(err)
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream, application/json"}, "User-Agent": {"paws"}}
	maps.Copy(request.Header, e.Header)
	response, err := client().Do(request)
	if err != nil {
		if !connected.Load() {
			return unreachable(err)
		}
		return watch.explain(err)
	}
	defer func() { _ = response.Body.Close() }()
	watch.body = response.Body
	if response.StatusCode/100 != 2 {
		text, _ := io.ReadAll(io.LimitReader(watch, maxErrorBody)) // the status alone will do
		return Classify(response.StatusCode, response.Header, text)
	}
	return watch.read(decoder)
}

func (e *Endpoint) check() error {
	switch {
	case e.url == "":
		return &llm.Error{
			Class: llm.Fatal, Reason: "the profile's base_url is not an http:// or https:// address",
			Remedy: "Write it like http://127.0.0.1:8080/v1.", Unbilled: true,
		}
	case strings.ContainsFunc(e.Secret, unicode.IsControl):
		return &llm.Error{Class: llm.Auth, Reason: "the API key has a line break or control character in it", Unbilled: true}
	default:
		return nil
	}
}

// unreachable explains a request that never left.
func unreachable(err error) *llm.Error {
	failure := &llm.Error{
		Class: llm.Retry, Reason: "the provider cannot be reached", Detail: withoutURL(err), Unbilled: true,
		Remedy: "Check that the server is running, and the profile's base_url.",
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		failure.Class, failure.Reason = llm.Fatal, "the provider's TLS certificate is not trusted"
		failure.Remedy = "Check the profile's base_url, or name the issuer's certificate in SSL_CERT_FILE."
	} else if errors.Is(err, http.ErrSchemeMismatch) {
		failure.Class, failure.Reason = llm.Fatal, "the provider does not speak HTTPS"
		failure.Remedy = "Check whether the profile's base_url should start with http://."
	}
	return failure
}

// withoutURL leaves out the address, whose query may hold a key.
func withoutURL(err error) string {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	return err.Error()
}

const maxDetail = 300

func (e *Endpoint) forLog(detail string) string {
	if e.Secret != "" {
		detail = strings.ReplaceAll(detail, e.Secret, "[key]")
	}
	return strings.Join(strings.Fields(strings.ToValidUTF8(detail[:min(len(detail), maxDetail)], "")), " ")
}
