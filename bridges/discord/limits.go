package discord

import (
	"context"
	"maps"
	"sync"
	"time"

	"paws/bridges/uplink"
)

const (
	// Discord allows globalLimit requests a second. The window's margin absorbs uneven travel times.
	globalLimit = 50
	window      = 1020 * time.Millisecond
	// spareLimit is the load at which requests that nobody waits for stand back.
	spareLimit = 20
	// maxQueue is the longest that a request waits for its turn.
	maxQueue = 30 * time.Second
	// everyRoute is the route of a pause that holds for all requests.
	everyRoute = ""
)

// priority says how a request competes for the global limit.
type priority int

const (
	// prompt requests go in order of arrival, and fail if their route is paused or the queue is too long.
	prompt priority = iota
	// patient requests are like prompt ones, but wait for a pause to end.
	patient
	// background requests stand back for others, though for one window at most.
	background
	// optional requests fail instead of waiting.
	optional
	// exempt requests do not count, as holds for answers to interactions.
	exempt
)

// pauseError says that a request was not made, or not accepted, because of a rate limit.
type pauseError struct{ wait time.Duration }

func (pauseError) Error() string { return "discord asks for a pause" }

// limits keeps requests within Discord's rate limits. discordgo's own limiter knows no
// global limit, ignores contexts, and keeps a bucket for every channel for ever.
type limits struct {
	mu sync.Mutex
	// starts is a ring of when the last requests started, or will; next is the oldest.
	starts [globalLimit]time.Time
	next   int
	paused map[string]time.Time // by route
}

func (l *limits) pause(route string, d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if l.paused == nil {
		l.paused = map[string]time.Time{}
	}
	maps.DeleteFunc(l.paused, func(_ string, until time.Time) bool { return until.Before(now) })
	if until := now.Add(min(d, 24*time.Hour)); until.After(l.paused[route]) {
		l.paused[route] = until
	}
}

// await returns once the request may start.
func (l *limits) await(ctx context.Context, route string, p priority) error {
	patience := maxQueue
	// A request that started near its deadline would be cut short, and its outcome unknown.
	if deadline, ok := ctx.Deadline(); ok && p == prompt {
		patience = min(patience, time.Until(deadline)/4)
	}
	for p != exempt && ctx.Err() == nil {
		wait, booked := l.book(route, p, patience)
		if !booked && (p == prompt || p == optional) {
			return pauseError{wait}
		}
		if !uplink.Sleep(ctx, wait) || booked {
			break
		}
		if p == background {
			p = patient
		}
	}
	return ctx.Err()
}

// book reserves a start after the returned wait, or says how long to wait before asking again.
func (l *limits) book(route string, p priority, patience time.Duration) (wait time.Duration, booked bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if wait = max(l.paused[route].Sub(now), l.paused[everyRoute].Sub(now)); wait > 0 {
		return wait, false
	}
	if p == background || p == optional {
		if wait = l.starts[(l.next+globalLimit-spareLimit)%globalLimit].Add(window).Sub(now); wait > 0 {
			return min(wait, window), false
		}
	}
	if wait = max(l.starts[l.next].Add(window).Sub(now), 0); wait > patience {
		return wait - patience/2, false
	}
	l.starts[l.next], l.next = now.Add(wait), (l.next+1)%globalLimit
	return wait, true
}
