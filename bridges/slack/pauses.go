package slack

import (
	"maps"
	"sync"
	"time"
)

// wary is how long calls stay paced after a rate limit has ended.
const wary = 30 * time.Second

// pauses remembers Slack's rate limits by key. Slack allows bursts of a size that it
// does not publish, so nothing is slowed until it has asked for a pause.
type pauses struct {
	mu   sync.Mutex
	keys map[string]pause
}

type pause struct{ next, pacedUntil time.Time }

// limit notes that Slack asked for a pause.
func (p *pauses) limit(key string, d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if p.keys == nil {
		p.keys = map[string]pause{}
	}
	maps.DeleteFunc(p.keys, func(_ string, old pause) bool { return now.After(old.pacedUntil) })
	if next := now.Add(d); next.After(p.keys[key].next) {
		p.keys[key] = pause{next, next.Add(wary)}
	}
}

// take returns how long a call has to wait. If that is 0 and the key was limited of
// late, the call after this one has to keep the given distance.
func (p *pauses) take(key string, distance time.Duration) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	known, now := p.keys[key], time.Now()
	if now.Before(known.next) {
		return known.next.Sub(now)
	}
	if now.Before(known.pacedUntil) {
		p.keys[key] = pause{now.Add(distance), known.pacedUntil}
	}
	return 0
}

// paced reports whether the key was limited of late.
func (p *pauses) paced(key string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Now().Before(p.keys[key].pacedUntil)
}

// allowance counts calls against a limit for any one minute.
type allowance struct {
	mu    sync.Mutex
	calls []time.Time // oldest first
}

// spend counts a call and returns 0, or returns how long it is until the limit allows one.
func (a *allowance) spend(perMinute int) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.calls) >= perMinute {
		if wait := time.Minute - time.Since(a.calls[0]); wait > 0 {
			return wait
		}
		a.calls = a.calls[1:]
	}
	a.calls = append(a.calls, time.Now())
	return 0
}
