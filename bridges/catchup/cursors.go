package catchup

import (
	"cmp"
	"context"
	"maps"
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
	// maxRooms is the number of rooms' cursors in memory at which the idler half is let go.
	maxRooms = 4000
	// repeatWindow is how long the intake is trusted to recognise a repeated message.
	repeatWindow = 48 * time.Hour
	// pageSize is how many stored cursors are read at a time.
	pageSize = 1000
)

// EachCursor visits the stored cursors whose keys have a prefix, holding one page of them at a time.
func EachCursor(ctx context.Context, intake bridges.Intake, prefix string, visit func(bridges.Cursor)) error {
	for from, more := prefix, true; more; {
		page, next, err := readPage(ctx, intake, from)
		if err != nil {
			return err
		}
		for _, c := range page {
			if !strings.HasPrefix(c.Key, prefix) {
				return nil
			}
			visit(c)
		}
		from, more = next, next != ""
	}
	return nil
}

// readPage returns the cursors from a key on, and the key that the next page starts at, if there is one.
func readPage(ctx context.Context, intake bridges.Intake, from string) (page []bridges.Cursor, next string, err error) {
	if page, err = intake.Cursors(ctx, from, pageSize+1); len(page) > pageSize {
		return page[:pageSize], page[pageSize].Key, err
	}
	return page, "", err
}

// cursor says how far a stream is read. The zero cursor stands for none.
type cursor struct {
	read Position
	// overtaken is the first live message that was admitted ahead of the gap, if any.
	overtaken Position
}

func (s Stream) key() string {
	if s.Thread == "" {
		return s.Room
	}
	return s.Room + "/" + s.Thread
}

// parse reads a stored cursor. It reports false for the floor, and for a bridge's own note.
func parse(stored bridges.Cursor) (Stream, cursor, bool) {
	first, second, _ := strings.Cut(stored.Value, " ")
	read, err := strconv.ParseInt(first, 10, 64)
	overtaken, _ := strconv.ParseInt(second, 10, 64)
	room, thread, _ := strings.Cut(stored.Key, "/")
	return Stream{room, thread}, cursor{Position(read), Position(overtaken)}, err == nil && stored.Key != floorKey
}

func (c cursor) value() string {
	switch {
	case c.read == 0:
		return ""
	case c.overtaken == 0:
		return strconv.FormatInt(int64(c.read), 10)
	}
	return strconv.FormatInt(int64(c.read), 10) + " " + strconv.FormatInt(int64(c.overtaken), 10)
}

// cursors stands in front of the stored cursors, and collects the changes for the next commit.
type cursors struct {
	at func(time.Time) Position
	// fetch reads a room's stored cursor.
	fetch func(Stream) cursor
	// floor stands in for the cursor of every room that has none.
	floor      time.Time
	floorMoved bool
	threads    map[Stream]cursor
	rooms      map[Stream]cursor
	partial    bool // rooms lacks some that are stored
	changed    []Stream
}

// load takes in one stored cursor.
func (c *cursors) load(stored bridges.Cursor) {
	switch s, one, ok := parse(stored); {
	case ok:
		c.like(s)[s] = one
		c.trim()
	case stored.Key == floorKey && one.read != 0:
		c.floor, c.floorMoved = time.UnixMicro(int64(one.read)), false
	}
}

// trim bounds the rooms in memory. All changes must have been committed.
func (c *cursors) trim() {
	if len(c.rooms) < maxRooms {
		return
	}
	kept := make(map[Stream]cursor, maxRooms)
	for _, s := range newestFirst(c.rooms)[:maxRooms/2] {
		kept[s] = c.rooms[s]
	}
	c.rooms, c.partial = kept, true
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
		one := c.like(s)[s]
		if out = append(out, bridges.Cursor{Key: s.key(), Value: one.value()}); one.read == 0 {
			delete(c.rooms, s)
		}
	}
	c.floorMoved, c.changed = false, c.changed[:0]
	return out
}

// like returns the cursors of the stream's kind.
func (c *cursors) like(s Stream) map[Stream]cursor {
	if s.Thread != "" {
		return c.threads
	}
	return c.rooms
}

func (c *cursors) get(s Stream) cursor {
	one, ok := c.like(s)[s]
	if !ok && c.partial && s.Thread == "" {
		one = c.fetch(s)
		c.rooms[s] = one
	}
	return one
}

func (c *cursors) set(s Stream, to cursor) {
	c.like(s)[s] = to
	c.changed = append(c.changed, s)
}

// drop leaves a room its zero cursor until the commit, or the stored one would be fetched again.
func (c *cursors) drop(s Stream) {
	if c.get(s).read != 0 {
		c.set(s, cursor{})
		delete(c.threads, s)
	}
}

// covers reports whether catching up includes the stream: every room, and followed threads.
func (c *cursors) covers(s Stream) bool { return s.Thread == "" || c.threads[s].read != 0 }

func (c *cursors) position(s Stream) Position { return cmp.Or(c.get(s).read, c.at(c.floor)) }

// pin gives a room that has no cursor the one that the floor implies.
func (c *cursors) pin(s Stream) {
	if c.get(s).read == 0 {
		c.set(s, cursor{read: c.at(c.floor)})
	}
}

func (c *cursors) move(s Stream, to Position) {
	if c.covers(s) && to > c.position(s) {
		c.set(s, cursor{to, c.get(s).overtaken})
	}
}

func (c *cursors) overtake(s Stream, by Position) {
	if c.covers(s) && c.get(s).overtaken == 0 {
		c.set(s, cursor{c.position(s), by})
	}
}

// mayBeForgotten reports whether a message may have overtaken the stream's gap so long
// ago that the intake would take it for a new one.
func (c *cursors) mayBeForgotten(s Stream, p Position) bool {
	overtaken := c.get(s).overtaken
	return overtaken != 0 && p >= overtaken && p < c.at(time.Now().Add(-repeatWindow))
}

// filled notes that the stream has no gap. A room that has been quiet since the floor needs no cursor.
func (c *cursors) filled(s Stream) {
	switch one := c.get(s); {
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
	if len(c.threads) >= maxThreads {
		c.drop(c.idlestThread())
	}
	c.set(s, cursor{read: from})
	return true
}

func (c *cursors) idlestThread() (idlest Stream) {
	var read Position
	for s, one := range c.threads {
		if read == 0 || one.read < read {
			idlest, read = s, one.read
		}
	}
	return idlest
}

// forgetIdleThreads measures from the floor, so that downtime does not count as idleness.
func (c *cursors) forgetIdleThreads() {
	limit := c.at(c.floor.Add(-threadIdle))
	for s, one := range c.threads {
		if one.read < limit {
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

// inMemory lists the streams whose cursors are in memory, the likeliest to have news first.
func (c *cursors) inMemory() []Stream {
	all := maps.Clone(c.threads)
	maps.Copy(all, c.rooms)
	return newestFirst(all)
}

func newestFirst(of map[Stream]cursor) []Stream {
	type place struct {
		stream Stream
		read   Position
	}
	places := make([]place, 0, len(of))
	for s, one := range of {
		places = append(places, place{s, one.read})
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(b.read, a.read) })
	streams := make([]Stream, len(places))
	for i, p := range places {
		streams[i] = p.stream
	}
	return streams
}
