// Package wire is what the wire protocols share: one pool of connections, a bounded
// reader of streamed answers, and the classification of failures.
//
// A request is sent once. Its key goes to the configured origin alone and appears in
// no error. Every read is bounded in size and in time.
package wire

import (
	"bytes"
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

// maxSilence is long enough for a slow local server to read a large prompt.
const maxSilence = 3 * time.Minute

// Endpoint is where one model is called.
type Endpoint struct {
	url  string
	idle time.Duration // how long the provider may stay silent
	// Header holds the protocol's own headers, the credentials among them.
	Header http.Header
	// Secret is removed from whatever the provider says.
	Secret string
	// Observe, if set, is shown each response's status and headers.
	Observe func(status int, header http.Header)
	// Refine, if set, may correct the failure that was read from an error's body.
	Refine func(failure *llm.Error, body []byte)

	// hangsUp is set while the server may be one that closes connections it has offered to keep.
	hangsUp *atomic.Bool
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
	route, query, _ := strings.Cut(route, "?")
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), route) + route
	u.RawQuery = strings.Trim(u.RawQuery+"&"+query, "&")
	e := Endpoint{url: u.String(), idle: maxSilence, hangsUp: new(atomic.Bool)}
	e.hangsUp.Store(u.Scheme == "http") // until its first response; without TLS a new connection is cheap
	return e
}

// WithPath gives a base URL that has no path the usual one.
func WithPath(base, path string) string {
	u, err := url.Parse(strings.TrimSpace(base))
	if err != nil || strings.Trim(u.Path, "/") != "" {
		return base
	}
	u.Path = path
	return u.String()
}

// Authorize sends a key, if there is one, in the named header, or as a bearer token if none is named.
// It leaves the headers of the endpoint's copies alone.
func (e *Endpoint) Authorize(header, key string) {
	headers := http.Header{}
	maps.Copy(headers, e.Header)
	switch e.Header, e.Secret = headers, strings.TrimSpace(key); {
	case e.Secret == "":
	case header == "":
		headers.Set("Authorization", "Bearer "+e.Secret)
	default:
		headers.Set(header, e.Secret)
	}
}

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
			// Each waiting call holds both, and whatever is larger passes them by.
			ReadBufferSize: 1 << 10, WriteBufferSize: 1 << 10,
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
	var payload bytes.Buffer
	encoder := json.NewEncoder(&payload)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		return &llm.Error{Class: llm.Fatal, Reason: "the request cannot be written as JSON", Detail: err.Error(), Unbilled: true}
	}
	return e.Send(ctx, http.MethodPost, "application/json", &payload, decoder)
}

// Get reads a JSON document into result. It fails as Post does.
func (e *Endpoint) Get(ctx context.Context, result any) error {
	return e.Send(ctx, http.MethodGet, "", nil, Document{result})
}

// ModelIDs reads a list of models in the form that OpenAI's has.
func (e *Endpoint) ModelIDs(ctx context.Context) (ids []string, err error) {
	var list struct{ Data []struct{ ID string } }
	err = e.Get(ctx, &list)
	for _, model := range list.Data {
		ids = append(ids, model.ID)
	}
	return ids, err
}

// Document is a Decoder for an answer that is not streamed.
type Document struct{ Into any }

// Event implements Decoder.
func (Document) Event(string, []byte) (bool, error) { return false, Malformed("an unexpected stream") }

// Whole implements Decoder.
func (d Document) Whole(data []byte) error {
	if err := json.Unmarshal(data, d.Into); err != nil {
		return Malformed(err.Error())
	}
	return nil
}

// Send is Post for any method and type of content.
func (e *Endpoint) Send(ctx context.Context, method, contentType string, payload io.Reader, decoder Decoder) error {
	err := e.send(ctx, method, contentType, payload, decoder)
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		failure.Detail = e.forLog(failure.Detail)
	}
	return err
}

func (e *Endpoint) send(ctx context.Context, method, contentType string, payload io.Reader, decoder Decoder) error {
	if err := e.check(); err != nil {
		return err
	}
	ctx, watch := startWatch(ctx, e.idle)
	defer watch.stop()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, method, e.url, payload)
	if err != nil {
		return unreachable(err)
	}
	request.Header = http.Header{"Accept": {"text/event-stream, application/json"}, "User-Agent": {"paws"}}
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	maps.Copy(request.Header, e.Header)
	request.Close = e.hangsUp.Load()
	response, err := client().Do(request)
	if err != nil {
		if !connected.Load() {
			return unreachable(err)
		}
		return watch.explain(err)
	}
	defer func() { _ = response.Body.Close() }()
	// llama.cpp offers keep-alive, yet closes after a stream. A request that is lost to that
	// looks like one that ran and broke off, so it cannot be resent and has to be prevented.
	e.hangsUp.Store(response.ProtoMajor == 1 && strings.HasPrefix(response.Header.Get("Server"), "llama.cpp"))
	if e.Observe != nil {
		e.Observe(response.StatusCode, response.Header)
	}
	watch.body = response.Body
	if response.StatusCode/100 != 2 {
		text, _ := io.ReadAll(io.LimitReader(watch, maxErrorBody)) // the status alone will do
		failure := Classify(response.StatusCode, response.Header, text)
		if e.Refine != nil {
			e.Refine(failure, text)
		}
		return failure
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
