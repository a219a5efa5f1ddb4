package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"

	"paws/bridges/uplink"
)

const (
	requestTimeout = 30 * time.Second
	uploadTimeout  = 2 * time.Minute
	maxResponse    = 32 << 20
)

// api makes single attempts at REST calls, within the rate limits.
type api struct {
	base    string
	session *discordgo.Session
	http    *http.Transport
	limits  limits
	// skew is at most how far Discord's clock is ahead of ours.
	skew atomic.Int64
	// revoked tells Run that Discord has stopped accepting the token.
	revoked chan struct{}
}

func newAPI(base, token string) *api {
	transport := uplink.Transport()
	transport.ResponseHeaderTimeout = requestTimeout // the only limit on a download
	return &api{
		base: base,
		// The zero values turn off the library's own resends after a 502 or 429.
		session: &discordgo.Session{Token: "Bot " + token, UserAgent: "DiscordBot (https://github.com/bwmarrin/discordgo, v" + discordgo.VERSION + ")", LogLevel: -1},
		http:    transport,
		revoked: make(chan struct{}, 1),
	}
}

// request is one REST call.
type request struct {
	priority     priority
	method, path string
	// route names the rate limit that the call shares with others; by default, its method and path do.
	route string
	// body is sent as JSON, beside the file if there is one.
	body any
	file *upload
}

func channelPath(id snowflake) string { return "/channels/" + id.String() }

func (a *api) get(ctx context.Context, p priority, path string, result any) error {
	return a.call(ctx, request{priority: p, method: http.MethodGet, path: path}, result)
}

// call decodes the response into result, unless either is empty.
func (a *api) call(ctx context.Context, r request, result any) error {
	contentType, body, err := r.encode()
	if err != nil {
		return unsentError{err}
	}
	path, _, _ := strings.Cut(r.path, "?")
	route := r.method + cmp.Or(r.route, path)
	if err := a.limits.await(ctx, route, r.priority); err != nil {
		return unsentError{err}
	}
	timeout := requestTimeout
	if r.file != nil {
		timeout = uploadTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	x := &exchange{transport: a.http}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { x.connected.Store(true) }})
	var unused discordgo.Bucket
	unused.Lock()
	answer, err := a.session.RequestWithLockedBucket(r.method, a.base+r.path, contentType, body, &unused, 0,
		discordgo.WithContext(ctx), discordgo.WithClient(&http.Client{Transport: x}), r.file.into(body))
	if err := a.judge(route, x, answer, err); err != nil || result == nil || len(answer) == 0 {
		return err
	}
	return uplink.Decode(answer, result)
}

func (r request) encode() (contentType string, body []byte, err error) {
	switch {
	case r.file != nil:
		return discordgo.MultipartBodyWithJSON(r.body, []*discordgo.File{r.file.empty()})
	case r.body != nil:
		body, err = json.Marshal(r.body)
	}
	return "application/json", body, err
}

// judge notes what a response says about limits, the clock and the token, and returns its error.
func (a *api) judge(route string, x *exchange, answer []byte, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // the address may hold an interaction's token
	}
	if x.status == 0 && !x.connected.Load() {
		return unsentError{err}
	}
	if date, err := http.ParseTime(x.header.Get("Date")); err == nil {
		a.skew.Store(int64(time.Until(date)))
	}
	if x.header.Get("X-Ratelimit-Remaining") == "0" {
		a.limits.pause(route, seconds(x.header.Get("X-Ratelimit-Reset-After")))
	}
	if x.status < http.StatusMultipleChoices {
		return err
	}
	refusal := &refusalError{Status: x.status}
	_ = uplink.Decode(answer, refusal) // a proxy's page is no JSON
	switch x.status {
	case http.StatusTooManyRequests:
		if refusal.Global || refusal.Message == "" {
			route = everyRoute
		}
		wait := cmp.Or(seconds(refusal.RetryAfter.String()), seconds(x.header.Get("Retry-After")), time.Second)
		a.limits.pause(route, wait)
		return pauseError{wait}
	case http.StatusUnauthorized:
		uplink.Offer(a.revoked, struct{}{})
	}
	return refusal
}

// now is the time on Discord's clock, or up to a second before it.
func (a *api) now() time.Time { return time.Now().Add(time.Duration(a.skew.Load())) }

// exchange carries one request. It keeps what the library's errors leave out, and hides the
// response's headers, so that neither a redirect nor the library's limiter acts on them.
type exchange struct {
	transport http.RoundTripper
	connected atomic.Bool
	status    int
	header    http.Header
}

func (x *exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := x.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	x.status, x.header, response.Header = response.StatusCode, response.Header, nil
	response.Body = http.MaxBytesReader(nil, response.Body, maxResponse)
	return response, nil
}

func seconds(text string) time.Duration {
	n, _ := strconv.ParseFloat(text, 64)
	return time.Duration(min(max(n, 0), 86400) * float64(time.Second))
}
