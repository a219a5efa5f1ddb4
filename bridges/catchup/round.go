package catchup

import (
	"context"
	"errors"
	"slices"
	"time"

	"paws/bridges"
	"paws/bridges/uplink"
)

const (
	// maxUrgent bounds the reads for waiting messages. One more read runs in the background.
	maxUrgent = 8
	// maxGaps is the number of gaps beyond which idle rooms wait among the stored cursors.
	maxGaps = 4000
)

// round is the catching up that one connection needs.
type round struct {
	ctx     context.Context
	cancel  context.CancelFunc
	started bool
	gaps    map[Stream]*gap
	queue   []*gap // in the order of reading; may still hold filled gaps
	// known holds streams that need not be given another gap. It is nil once every room has been
	// given one: a room that was not listed is newer than the connection, and has no gap.
	known  map[Stream]bool
	listed bool
	// paging is set while there may be rooms that only the stored cursors name, from pageKey on.
	paging  bool
	pageKey string

	urgent     int
	background bool
}

// gap is a stream's unread history.
type gap struct {
	stream   Stream
	reading  bool
	grown    bool // since its read began
	waived   bool // live messages no longer wait for it
	failures int
	retryAt  time.Time
}

func newRound(ctx context.Context, c *cursors) *round {
	c.forgetIdleThreads()
	streams := c.inMemory()
	n := &round{paging: c.partial, gaps: make(map[Stream]*gap, len(streams)), known: make(map[Stream]bool, len(streams))}
	n.ctx, n.cancel = context.WithCancel(ctx)
	for _, s := range streams {
		n.discover(s)
	}
	return n
}

func (n *round) complete() bool { return n.known == nil && len(n.gaps) == 0 }

func (n *round) discover(s Stream) {
	if n.known != nil && !n.known[s] {
		n.known[s] = true
		n.open(s)
	}
}

func (n *round) open(s Stream) {
	if n.gaps[s] == nil {
		n.gaps[s] = &gap{stream: s}
		n.queue = append(n.queue, n.gaps[s])
	}
}

// list finds the rooms that have no cursor, such as a direct chat begun during the downtime.
func (r *Reader) list(n *round) {
	for failures := 0; ; failures++ {
		err := r.source.Rooms(n.ctx, func(room string) { r.found(n, Stream{Room: room}) })
		if err == nil {
			break
		}
		if n.ctx.Err() == nil {
			r.log.Warn("cannot list chats to catch up on; trying again", "error", err)
		}
		if !uplink.Sleep(n.ctx, uplink.Backoff(failures)) {
			return
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	n.listed = true
	r.advance(nil)
}

// found gives a listed room its gap, or a stored cursor by which it gets one later. The list
// cannot wait for the reads, because a platform's place in a list expires.
func (r *Reader) found(n *round, room Stream) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case n.ctx.Err() != nil || n.known[room]:
	case len(n.known) < maxGaps:
		n.discover(room)
	default:
		n.paging = true
		if r.cursors.pin(room); len(r.cursors.changed) >= pageSize || len(r.cursors.rooms) >= maxRooms+pageSize {
			r.commit(nil)
		}
	}
}

// turnPages gives gaps to the rooms that wait among the stored cursors, as far as there is space.
// All changes must have been committed. These rooms are not noted as known, so a live message
// in one costs a second read.
func (r *Reader) turnPages() {
	n := r.round
	for n.listed && n.paging && len(n.gaps) < maxGaps {
		var page []bridges.Cursor
		var next string
		if !r.insist("read cursors", func() (err error) {
			page, next, err = readPage(r.ctx, r.intake, n.pageKey)
			return err
		}) {
			return
		}
		for _, stored := range page {
			if s, _, ok := parse(stored); ok && s.Thread == "" && !n.known[s] {
				n.open(s)
			}
		}
		n.pageKey, n.paging = next, next != ""
	}
	if n.listed && !n.paging {
		n.known = nil
	}
}

// schedule starts the reads that are due, those with waiting messages first, and sets
// the timer for the next retry or the end of a message's patience.
func (r *Reader) schedule() {
	r.turnPages()
	n, now := r.round, time.Now()
	var next time.Time
	wake := func(at time.Time) {
		if next.IsZero() || at.Before(next) {
			next = at
		}
	}
	due := func(g *gap) bool {
		if !n.started || g == nil || g.reading || n.gaps[g.stream] != g {
			return false
		}
		if g.retryAt.After(now) {
			wake(g.retryAt)
			return false
		}
		return true
	}
	for _, e := range r.held {
		if r.patienceRuns() {
			wake(e.arrived.Add(Patience))
		}
		if g := r.gapBefore(e.Stream); n.urgent < maxUrgent && due(g) {
			n.urgent++
			r.start(g, true)
		}
	}
	if n.started && !n.background {
		if g := n.first(due); g != nil {
			n.background = true
			r.start(g, false)
		}
	}
	r.wakeAt(next)
}

// first returns the first gap that is due. It drops the filled gaps that it passes,
// or one that keeps failing would have every later search pass them again.
func (n *round) first(due func(*gap) bool) (found *gap) {
	passed := slices.IndexFunc(n.queue, due)
	if passed >= 0 {
		found = n.queue[passed]
	} else {
		passed = len(n.queue)
	}
	kept := slices.DeleteFunc(n.queue[:passed], func(g *gap) bool { return n.gaps[g.stream] != g })
	n.queue = n.queue[passed-len(kept):]
	copy(n.queue, kept)
	if len(n.queue) == 0 {
		n.queue = nil // lets go of the array
	}
	return found
}

// wakeAt sets the timer, or stops it if the time is zero.
func (r *Reader) wakeAt(at time.Time) {
	if r.timer != nil {
		r.timer.Stop()
		r.timer = nil
	}
	if !at.IsZero() {
		r.timer = time.AfterFunc(time.Until(at), func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.advance(nil)
		})
	}
}

func (r *Reader) start(g *gap, urgent bool) {
	n, after := r.round, r.cursors.position(g.stream)
	g.reading, g.grown = true, false
	r.workers.Go(func() {
		items, more, err := r.source.Read(n.ctx, g.stream, after, urgent)
		r.mu.Lock()
		defer r.mu.Unlock()
		if n.ctx.Err() != nil {
			return // the next round reads it again
		}
		g.reading = false
		if urgent {
			n.urgent--
		} else {
			n.background = false
		}
		if err != nil {
			r.failed(g, err)
			r.advance(nil)
			return
		}
		r.advance(r.fill(g, items, more))
	})
}

func (r *Reader) failed(g *gap, err error) {
	if errors.Is(err, ErrGone) {
		r.cursors.drop(g.stream)
		delete(r.round.gaps, g.stream)
		return
	}
	r.log.Warn("cannot catch up on a chat; trying again", "chat", g.stream.key(), "error", err)
	g.waived = g.waived || errors.Is(err, ErrForbidden)
	g.retryAt = time.Now().Add(uplink.Backoff(g.failures))
	g.failures++
}

// fill moves the gap's cursor over what was read, and returns what is to be admitted.
func (r *Reader) fill(g *gap, items []Item, more bool) []entry {
	var history []entry
	var last Position
	begun := map[string]bool{} // threads that are followed from their first message
	for _, item := range items {
		last = max(last, item.Position)
		if item.Stream.Thread == "" && item.Follow != "" {
			begun[item.Follow] = true
		}
	}
	for _, item := range items {
		// A room's history may show a thread's reply, which comes in order with its thread.
		elsewhere := item.Stream != g.stream && (r.cursors.covers(item.Stream) || begun[item.Stream.Thread])
		if !elsewhere && !r.cursors.mayBeForgotten(g.stream, item.Position) {
			history = append(history, entry{Item: item})
		}
	}
	r.cursors.move(g.stream, last)
	g.failures = 0
	if !more && !g.grown {
		r.cursors.filled(g.stream)
		delete(r.round.gaps, g.stream)
	}
	return history
}
