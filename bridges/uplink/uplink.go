// Package uplink holds what the bridges share in reaching a platform: dialling, pausing,
// reconnecting and saying how the connection stands. Every connection honours HTTPS_PROXY.
package uplink

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/gorilla/websocket"
)

const dialTimeout = 10 * time.Second

// Transport returns a transport for a platform's API.
func Transport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout: dialTimeout,
		ForceAttemptHTTP2:   true,
		// Without pings, every post would time out on one dead HTTP/2 connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 20 * time.Second, PingTimeout: dialTimeout},
		// Over HTTP/1.1, 500 posts a second keep about a hundred connections busy.
		MaxIdleConnsPerHost: 128,
		IdleConnTimeout:     90 * time.Second,
		// Most responses are smaller than a decompressor.
		DisableCompression: true,
	}
}

// Dial opens a websocket that takes messages of up to limit bytes.
func Dial(ctx context.Context, address string, limit int64) (*websocket.Conn, error) {
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, HandshakeTimeout: 2 * dialTimeout}
	conn, response, err := dialer.DialContext(ctx, address, nil)
	if err != nil {
		return nil, err
	}
	_ = response.Body.Close()
	conn.SetReadLimit(limit)
	return conn, nil
}

// Write sends v as JSON, and fails if the other end has stopped reading. Calls must not overlap.
func Write(conn *websocket.Conn, v any) error {
	_ = conn.SetWriteDeadline(time.Now().Add(dialTimeout)) // never fails
	return conn.WriteJSON(v)
}

// Decode reads JSON, and forgives a field of an unexpected type: all the others are decoded.
func Decode(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if _, odd := errors.AsType[*json.UnmarshalTypeError](err); odd {
		return nil
	}
	return err
}

// Backoff is the pause after a call has failed, given how often it failed before.
func Backoff(failures int) time.Duration {
	return min(250*time.Millisecond<<min(failures, 11), 5*time.Minute)
}

// Sleep waits for d, and reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// Offer sends the value unless the channel is full.
func Offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}
