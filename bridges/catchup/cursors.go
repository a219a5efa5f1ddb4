package catchup

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"paws/bridges"
)

const (
	floorKey = "*"
	// floorLag keeps the floor behind messages that the platform delivers out of order.
	floorLag = 10 * time.Minute
	// A thread is followed until it has been idle for threadIdle, or is the idlest of too many.
	threadIdle = 30 * 24 * time.Hour
	maxThreads = 2000
	// repeatWindow is how long the intake is trusted to recognise a repeated message.
	repeatWindow = 48 * time.Hour
)

// cursor says how far a stream is read.
type cursor struct {
	read Position
	// overtaken is the first live message that was admitted ahead of the gap, if any.
	overtaken Position
}

// cursors mirrors the stored cursors, and collects the changes for the next commit.
type cursors struct {
	at func(time.Time) Position
	// floor stands in for the cursor of every room that has none.
	floor      time.Time
	floorMoved bool
	streams    map[Stream]cursor
	threads    int
	changed    []Stream
}

func (s Stream) key() string {
	if s.Thread == "" {
		return s.Room
	}
	return s.Room + "/" + s.Thread
}

func loadCursors(stored []bridges.Cursor, at func(time.Time) Position, now time.Time) *cursors {
	c := &cursors{at: at, floor: now, floorMoved: true, streams: make(map[Stream]cursor, len(stored))}
	for _, one := range stored {
		first, second, _ := strings.Cut(one.Value, " ")
		read, err := strconv.ParseInt(first, 10, 64)
		if err != nil {
			continue // the bridge's own note
		}
		if one.Key == floorKey {
			c.floor, c.floorMoved = time.UnixMicro(read), false
			continue
		}
		overtaken, _ := strconv.ParseInt(second, 10, 64)
		room, thread, _ := strings.Cut(one.Key, "/")
		c.streams[Stream{room, thread}] = cursor{Position(read), Position(overtaken)}
		if thread != "" {
			c.threads++
		}
	}
	c.forgetIdleThreads()
	return c
}

// changes returns what the next commit has to store.
func (c *cursors) changes() []bridges.Cursor {
	var out []bridges.Cursor
	if c.floorMoved {
		out = append(out, bridges.Cursor{Key: floorKey, Value: strconv.FormatInt(c.floor.UnixMicro(), 10)})
	}
	slices.SortFunc(c.changed, func(a, b Stream) int {
		return cmp.Or(cmp.Compare(a.Room, b.Room), cmp.Compare(a.Thread, b.Thread))
	})
	for _, s := range slices.Compact(c.changed) {
		change := bridges.Cursor{Key: s.key()}
		if one, ok := c.streams[s]; ok {
			change.Value = strconv.FormatInt(int64(one.read), 10)
			if one.overtaken != 0 {
				change.Value += " " + strconv.FormatInt(int64(one.overtaken), 10)
			}
		}
		out = append(out, change)
	}
	c.floorMoved, c.changed = false, c.changed[:0]
	return out
}

// covers reports whether catching up includes the stream: every room, and followed threads.
func (c *cursors) covers(s Stream) bool {
	_, followed := c.streams[s]
	return followed || s.Thread == ""
}

func (c *cursors) position(s Stream) Position {
	if one, ok := c.streams[s]; ok {
		return one.read
	}
	return c.at(c.floor)
}

func (c *cursors) set(s Stream, to cursor) {
	c.streams[s] = to
	c.changed = append(c.changed, s)
}

func (c *cursors) drop(s Stream) {
	if _, ok := c.streams[s]; !ok {
		return
	}
	delete(c.streams, s)
	c.changed = append(c.changed, s)
	if s.Thread != "" {
		c.threads--
	}
}

func (c *cursors) move(s Stream, to Position) {
	if c.covers(s) && to > c.position(s) {
		c.set(s, cursor{to, c.streams[s].overtaken})
	}
}

func (c *cursors) overtake(s Stream, by Position) {
	if c.covers(s) && c.streams[s].overtaken == 0 {
		c.set(s, cursor{c.position(s), by})
	}
}

// mayBeForgotten reports whether a message may have overtaken the stream's gap so long
// ago that the intake would take it for a new one.
func (c *cursors) mayBeForgotten(s Stream, p Position) bool {
	overtaken := c.streams[s].overtaken
	return overtaken != 0 && p >= overtaken && p < c.at(time.Now().Add(-repeatWindow))
}

// filled notes that the stream has no gap. A room that has been quiet since the floor needs no cursor.
func (c *cursors) filled(s Stream) {
	switch one := c.streams[s]; {
	case s.Thread == "" && one.read <= c.at(c.floor):
		c.drop(s)
	case one.overtaken != 0:
		c.set(s, cursor{read: one.read})
	}
}

// follow gives a thread a cursor, and reports whether it had none.
func (c *cursors) follow(s Stream, from Position) bool {
	if c.covers(s) {
		return false
	}
	if c.threads >= maxThreads {
		c.drop(c.idlestThread())
	}
	c.threads++
	c.set(s, cursor{read: from})
	return true
}

func (c *cursors) idlestThread() (idlest Stream) {
	var read Position
	for s, one := range c.streams {
		if s.Thread != "" && (idlest.Thread == "" || one.read < read) {
			idlest, read = s, one.read
		}
	}
	return idlest
}

// forgetIdleThreads measures from the floor, so that downtime does not count as idleness.
func (c *cursors) forgetIdleThreads() {
	limit := c.at(c.floor.Add(-threadIdle))
	for s, one := range c.streams {
		if s.Thread != "" && one.read < limit {
			c.drop(s)
		}
	}
}

// raiseFloor takes the time of a live message that arrived while no stream had a gap.
func (c *cursors) raiseFloor(sent time.Time) {
	if sent.Sub(c.floor) > 2*floorLag {
		c.floor, c.floorMoved = sent.Add(-floorLag), true
	}
}

// newestFirst lists the streams that have a cursor, the likeliest to have news first.
func (c *cursors) newestFirst() []Stream {
	type place struct {
		stream Stream
		read   Position
	}
	places := make([]place, 0, len(c.streams))
	for s, one := range c.streams {
		places = append(places, place{s, one.read})
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(b.read, a.read) })
	streams := make([]Stream, len(places))
	for i, p := range places {
		streams[i] = p.stream
	}
	return streams
}
