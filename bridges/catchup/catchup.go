// Package catchup joins a platform's live messages and its history into one ordered
// sequence, so that nothing said while paws was away is lost.
//
// Each time a connection opens, every room and followed thread has a gap, which is
// filled from history in the background. A live message that lies behind a gap is
// held, unacknowledged, and its gap is filled first. With no gaps, a live message
// costs one commit and no request, and the Reader holds no goroutine or timer.
//
// A stored cursor never lies beyond an unfilled gap. If a gap cannot be filled within
// Patience, live messages overtake it, and it is filled later. A message may be
// admitted more than once; the intake drops repeats.
//
// Memory does not grow with the number of idle rooms: beyond a few thousand, they wait
// for their turn among the stored cursors.
package catchup

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"paws/bridges"
	"paws/bridges/uplink"
)

// Patience is the longest that a live message waits, on one connection, for the history before it.
const Patience = 30 * time.Second

// maxHeld is the number of held messages at which Live stops taking more.
const maxHeld = 2000

// Stream is a history that is read on its own: a room's top level, or a thread in it.
// Room must not contain a slash.
type Stream struct{ Room, Thread string }

// Position orders the messages of a room. It is positive and grows with time.
type Position int64

// Item is one thing said in a stream.
type Item struct {
	Stream   Stream
	Position Position
	// Message is nil if there is nothing to admit, as for paws's own messages.
	Message *bridges.Message
	// Follow names a thread of the same room to keep a cursor for, from this item on.
	Follow string
	// Late marks a live item that was delivered again, so that more may have been said since.
	Late bool
	// Gap marks a live item whose stream may have unread history, though Source.Rooms left it out.
	Gap bool
	// Notes are the bridge's own cursors, committed with the item. No value may start with a number.
	Notes []bridges.Cursor
	// Ack, if set, is called once a live item is safe. Later items wait for it.
	Ack func()
}

// Source is a platform's history. Its methods are called side by side. A failed call
// is repeated with growing pauses.
type Source interface {
	// Rooms tells found of every room that paws can read.
	Rooms(ctx context.Context, found func(room string)) error
	// Read returns the items that directly follow a position, in any order, and whether
	// it left later ones out. Urgent is set if a live message is waiting.
	Read(ctx context.Context, s Stream, after Position, urgent bool) (items []Item, more bool, err error)
	// At returns the position of a message sent at the given time.
	At(t time.Time) Position
}

// The errors of a Source that a Reader tells apart.
var (
	// ErrGone says that the stream no longer exists for paws. Its cursor is dropped.
	ErrGone = errors.New("the chat is gone")
	// ErrForbidden says that reading needs the owner's help, so that no live message should wait.
	ErrForbidden = errors.New("the history is closed to paws")
)

// Reader admits one bridge's messages.
type Reader struct {
	ctx     context.Context // bounds the Reader's life
	cancel  context.CancelFunc
	intake  bridges.Intake
	source  Source
	log     *slog.Logger
	workers sync.WaitGroup
	space   chan struct{} // signalled when held has room

	// mu is kept across commits, so that they reach the intake in order.
	mu      sync.Mutex
	cursors *cursors
	round   *round
	held    []entry
	timer   *time.Timer
}

// entry is an Item on its way to the intake.
type entry struct {
	Item
	arrived time.Time // zero for an item from history
}

// Open loads the cursors; on a first run they start at now. The Reader starts out
// disconnected, and works until ctx ends or Close is called.
func Open(ctx context.Context, intake bridges.Intake, source Source, log *slog.Logger) (*Reader, error) {
	r := &Reader{intake: intake, source: source, log: log, space: make(chan struct{}, 1)}
	r.cursors = &cursors{at: source.At, fetch: r.fetch, floor: time.Now(), floorMoved: true, threads: map[Stream]cursor{}, rooms: map[Stream]cursor{}}
	if err := EachCursor(ctx, intake, "", r.cursors.load); err != nil {
		return nil, err
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.round = newRound(r.ctx, r.cursors)
	r.commit(nil)
	return r, nil
}

// Close stops all reading and waits for it. Held items stay unacknowledged.
func (r *Reader) Close() {
	r.cancel()
	r.mu.Lock()
	r.wakeAt(time.Time{})
	r.mu.Unlock()
	r.workers.Wait()
}

// Disconnected says that live messages may be missed from now on. It must be called
// before Live is given anything from a later connection.
func (r *Reader) Disconnected() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.round.started {
		return
	}
	r.round.cancel()
	r.round = newRound(r.ctx, r.cursors)
	for i := range r.held {
		r.held[i].Late = true
	}
}

// Connected says that live messages flow again, and starts to fill the gaps.
func (r *Reader) Connected() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.round.started || r.ctx.Err() != nil {
		return
	}
	current := r.round
	current.started = true
	for i := range r.held {
		r.held[i].arrived = time.Now()
	}
	r.workers.Go(func() { r.list(current) })
	r.advance(nil)
}

// Live admits in one commit the items that lie behind no gap, and holds the others.
// It blocks while the intake fails, and while too many items are held.
func (r *Reader) Live(items []Item) {
	now := time.Now()
	r.mu.Lock()
	for _, item := range items {
		if item.Gap {
			r.round.discover(item.Stream)
			r.round.open(item.Stream)
			r.round.gaps[item.Stream].grown = true
		}
		r.held = append(r.held, entry{item, now})
	}
	r.advance(nil)
	for len(r.held) >= maxHeld && r.ctx.Err() == nil {
		r.mu.Unlock()
		select {
		case <-r.space:
		case <-r.ctx.Done():
		}
		r.mu.Lock()
	}
	r.signalSpace() // another caller may be waiting too
	r.mu.Unlock()
}

// Floor returns the position up to which every room without a cursor has been read.
// A Source need not list a room in which nothing was said after it.
func (r *Reader) Floor() Position {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.cursors.at(r.cursors.floor)
}

func (r *Reader) signalSpace() {
	if len(r.held) < maxHeld {
		uplink.Offer(r.space, struct{}{})
	}
}

// advance admits the given history with every held item that need wait no longer,
// then starts the reads that are due.
func (r *Reader) advance(history []entry) {
	if r.ctx.Err() != nil {
		return
	}
	now := time.Now()
	for _, e := range r.held {
		if !r.patienceRuns() || now.Sub(e.arrived) < Patience {
			continue
		}
		if g := r.gapBefore(e.Stream); g != nil {
			g.waived = true
		}
	}
	entries := append(history, r.held...)
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.Position, b.Position) })
	r.held = nil
	ready := entries[:0]
	for _, e := range entries {
		if r.take(e) {
			ready = append(ready, e)
		} else {
			r.held = append(r.held, e)
		}
	}
	r.commit(ready)
	r.signalSpace()
	r.schedule()
}

// patienceRuns is false while no gap is being read, unless the wait would block Live.
func (r *Reader) patienceRuns() bool { return r.round.started || len(r.held) >= maxHeld }

// take moves the cursors over an entry, unless it has to wait.
func (r *Reader) take(e entry) bool {
	live := !e.arrived.IsZero()
	if live && e.Message != nil {
		g := r.gapBefore(e.Stream)
		switch {
		case g == nil:
			r.cursors.move(e.Stream, e.Position)
			if r.round.complete() && !e.Gap {
				r.cursors.raiseFloor(e.Message.Sent)
			}
		case g.waived:
			r.cursors.overtake(e.Stream, e.Position)
		default:
			return false
		}
	}
	thread := Stream{e.Stream.Room, e.Follow}
	if e.Follow != "" && r.cursors.follow(thread, e.Position) && (!live || e.Late || !r.round.started) {
		r.round.open(thread)
	}
	return true
}

// gapBefore returns the gap that a live item of the stream lies behind, if any. A thread
// that is not followed waits for its room, where the mention that starts it may lie.
func (r *Reader) gapBefore(s Stream) *gap {
	if !r.cursors.covers(s) {
		s.Thread = ""
	}
	if s.Thread == "" {
		r.round.discover(s)
	}
	return r.round.gaps[s]
}

// commit admits the entries with the changed cursors, then acknowledges them. It
// repeats a failed commit, because going on would let later messages overtake.
func (r *Reader) commit(entries []entry) {
	messages, changed := make([]bridges.Message, 0, len(entries)), r.cursors.changes()
	for _, e := range entries {
		if e.Message != nil {
			messages = append(messages, *e.Message)
		}
		changed = append(changed, e.Notes...)
	}
	if len(messages)+len(changed) > 0 && !r.insist("store messages", func() error { return r.intake.Admit(r.ctx, messages, changed) }) {
		return
	}
	r.cursors.trim()
	for _, e := range entries {
		if e.Ack != nil {
			e.Ack()
		}
	}
}

// fetch reads a room's stored cursor. If the Reader ends first, nothing more is committed.
func (r *Reader) fetch(s Stream) (one cursor) {
	r.insist("read a cursor", func() error {
		found, err := r.intake.Cursors(r.ctx, s.key(), 1)
		if len(found) > 0 && found[0].Key == s.key() {
			_, one, _ = parse(found[0])
		}
		return err
	})
	return one
}

// insist repeats a call to the intake until it works, or reports false because the Reader has ended.
func (r *Reader) insist(what string, call func() error) bool {
	for failures := 0; r.ctx.Err() == nil; failures++ {
		err := call()
		if err == nil {
			return true
		}
		if r.ctx.Err() == nil {
			r.log.Error("cannot "+what+"; trying again", "error", err)
		}
		uplink.Sleep(r.ctx, min(uplink.Backoff(failures), 5*time.Second))
	}
	return false
}
