package wire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tmaxmax/go-sse"

	"paws/llm"
)

const (
	maxEvent     = 4 << 20   // also bounds a body that is not streamed
	maxStream    = 128 << 20 // some 400,000 events of one token each
	maxErrorBody = 64 << 10
	// keepAlives is for how many idle periods comments alone keep a stream open.
	keepAlives = 5
	// pings is the same for ping events, which may be all that a model sends while it thinks.
	// It comes to the hour that Anthropic's SDK reckons with for the longest answer.
	pings = 20
	// linger is how long the end of a body may trail its last event. Reading that end
	// keeps the connection for the next call.
	linger = 50 * time.Millisecond
)

var errTooLong = errors.New("too long")

// stuckError is for how long a provider only kept its stream open.
type stuckError time.Duration

func (e stuckError) Error() string {
	return fmt.Sprintf("the provider made no progress for %v", time.Duration(e))
}

// watch reads a response body, and cancels its request when the provider stays silent.
type watch struct {
	body      io.Reader
	idle      time.Duration
	timer     *time.Timer
	cancel    context.CancelFunc
	stalled   atomic.Bool
	lastEvent time.Time
	lastNews  time.Time // of an event other than a ping
	size      int
	ended     bool // the body has been read to its end
}

func startWatch(ctx context.Context, idle time.Duration) (context.Context, *watch) {
	w := &watch{idle: idle, lastEvent: time.Now(), lastNews: time.Now()}
	ctx, w.cancel = context.WithCancel(ctx)
	w.timer = time.AfterFunc(idle, func() {
		w.stalled.Store(true)
		w.cancel()
	})
	return ctx, w
}

func (w *watch) stop() {
	w.timer.Stop()
	w.cancel()
}

// Read times only the wait for the provider, not what the caller does between reads.
func (w *watch) Read(p []byte) (int, error) {
	switch {
	case w.size > maxStream:
		return 0, errTooLong
	case time.Since(w.lastEvent)/keepAlives > w.idle:
		return 0, stuckError(keepAlives * w.idle)
	case time.Since(w.lastNews)/pings > w.idle:
		return 0, stuckError(pings * w.idle)
	}
	w.timer.Reset(w.idle)
	n, err := w.body.Read(p)
	w.timer.Stop()
	w.size, w.ended = w.size+n, err != nil
	return n, err
}

// read goes by the body's first character, because servers mislabel their content.
func (w *watch) read(decoder Decoder) error {
	body := bufio.NewReaderSize(w, 16) // larger reads bypass this buffer
	for {
		first, _, err := body.ReadRune()
		if err != nil {
			return w.explain(err)
		}
		if strings.ContainsRune(" \t\r\n\uFEFF", first) {
			continue
		}
		_ = body.UnreadRune() // cannot fail after ReadRune
		switch first {
		case '{', '[':
			return w.readWhole(body, decoder)
		case '<':
			return &llm.Error{Class: llm.Fatal, Reason: "the server sent a web page instead of an answer", Remedy: checkAddress}
		default:
			return w.readEvents(body, decoder)
		}
	}
}

func (w *watch) readWhole(body io.Reader, decoder Decoder) error {
	data, err := io.ReadAll(io.LimitReader(body, maxEvent+1))
	if err != nil {
		return w.explain(err)
	}
	if len(data) > maxEvent {
		return TooLong()
	}
	return decoder.Whole(data)
}

func (w *watch) readEvents(body io.Reader, decoder Decoder) error {
	var data []byte
	// Some servers leave out the blank line after their last event.
	body = io.MultiReader(lineReader{body}, strings.NewReader("\n\n"))
	for event, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: maxEvent}) {
		if err != nil {
			return w.explain(err)
		}
		if event.Data == "" {
			continue
		}
		data = append(data[:0], event.Data...)
		last, err := decoder.Event(event.Type, data)
		if err != nil {
			return err
		}
		if last {
			w.drain()
			return nil
		}
		if w.lastEvent = time.Now(); event.Type != "ping" && event.Type != "keepalive" {
			w.lastNews = w.lastEvent
		}
	}
	return nil
}

// lineReader returns only at a line's end or with a full buffer. The library scans an event
// from its start after every read, so a long one in small pieces would take quadratic time.
type lineReader struct{ io.Reader }

func (r lineReader) Read(p []byte) (n int, err error) {
	for from := 0; err == nil && n < len(p) && !bytes.ContainsAny(p[from:n], "\r\n"); {
		from = n
		n, err = r.Reader.Read(p[from:])
		n += from
	}
	return n, err
}

// drain reads what follows the last event. Mostly that came with it, and a timer this short would wake a thread for nothing.
func (w *watch) drain() {
	if !w.ended {
		w.timer.Reset(linger)
		_, _ = io.CopyN(io.Discard, w.body, 4096) // failing costs only the connection
	}
}

// explain classifies a failure to get the rest of an answer.
func (w *watch) explain(err error) *llm.Error {
	switch {
	case w.stalled.Load():
		return &llm.Error{Class: llm.Retry, Reason: fmt.Sprintf("the provider sent nothing for %v", w.idle)}
	case errors.As(err, new(stuckError)):
		return &llm.Error{Class: llm.Retry, Reason: err.Error()}
	case errors.Is(err, errTooLong), errors.Is(err, bufio.ErrTooLong):
		return TooLong()
	default:
		return Cut(withoutURL(err))
	}
}

// Cut is the failure of an answer that ended early.
func Cut(detail string) *llm.Error {
	return &llm.Error{Class: llm.Retry, Reason: "the provider's answer broke off", Detail: detail}
}

// Malformed is the failure of an answer that breaks its protocol.
func Malformed(detail string) *llm.Error {
	return &llm.Error{Class: llm.Retry, Reason: "the provider's answer could not be read", Detail: detail}
}

// TooLong is the failure of an answer that is larger than any real one.
func TooLong() *llm.Error {
	return &llm.Error{Class: llm.Fatal, Reason: "the provider's answer is too large to accept"}
}
