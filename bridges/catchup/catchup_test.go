package catchup

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"paws/bridges"
	"paws/bridges/bridgetest"
	"paws/bridges/uplink"
)

// world is a platform's history and an intake that drops repeats, on synctest's clock.
type world struct {
	mu       sync.Mutex
	history  []Item
	byStream map[Stream][]Item
	readErr  map[string]error // by room
	delay    func() time.Duration
	admitted []string
	offered  map[string]int
	acked    atomic.Int64
	stored   map[string]string
}

func newWorld() *world {
	return &world{byStream: map[Stream][]Item{}, readErr: map[string]error{}, offered: map[string]int{}, stored: map[string]string{}, delay: func() time.Duration { return time.Second }}
}

func (w *world) locked(f func()) { w.mu.Lock(); defer w.mu.Unlock(); f() }

func (w *world) say(s Stream, id, follow string) Item {
	time.Sleep(time.Millisecond)
	item := Item{Stream: s, Position: w.At(time.Now()), Follow: follow, Message: &bridges.Message{ID: id, Sent: time.Now()}}
	w.locked(func() { w.history, w.byStream[s] = append(w.history, item), append(w.byStream[s], item) })
	item.Ack = func() { w.acked.Add(1) }
	return item
}

func (w *world) At(t time.Time) Position { return Position(t.UnixMicro()) }
func (w *world) Report(bridges.Status)   {}

func (w *world) Rooms(_ context.Context, found func(string)) error {
	var history []Item
	w.locked(func() { history = w.history })
	for _, item := range history {
		found(item.Stream.Room)
	}
	return nil
}

func (w *world) Read(ctx context.Context, s Stream, after Position, _ bool) (items []Item, more bool, err error) {
	var delay time.Duration
	w.locked(func() {
		err, delay = w.readErr[s.Room], w.delay()
		for _, item := range w.byStream[s] {
			if item.Position > after {
				items = append(items, item)
			}
		}
	})
	uplink.Sleep(ctx, delay)
	return items[:min(3, len(items))], len(items) > 3, err
}

func (w *world) Admit(_ context.Context, messages []bridges.Message, cursors []bridges.Cursor) error {
	w.locked(func() {
		for _, m := range messages {
			if w.offered[m.ID]++; w.offered[m.ID] == 1 {
				w.admitted = append(w.admitted, m.ID)
			}
		}
		for _, c := range cursors {
			if w.stored[c.Key] = c.Value; c.Value == "" {
				delete(w.stored, c.Key)
			}
		}
	})
	return nil
}

func (w *world) Cursors(_ context.Context, from string, limit int) (out []bridges.Cursor, _ error) {
	w.locked(func() {
		keys := []string{from}
		if limit > 1 { // a look-up need not sort them all
			keys = slices.Sorted(maps.Keys(w.stored))
		}
		for _, key := range keys {
			if key >= from && len(out) < limit && w.stored[key] != "" {
				out = append(out, bridges.Cursor{Key: key, Value: w.stored[key]})
			}
		}
	})
	return out, nil
}

func (w *world) connect(t *testing.T) *Reader {
	r, err := Open(t.Context(), w, w, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	r.Connected()
	return r
}

func (w *world) want(t *testing.T, ids ...string) {
	t.Helper()
	synctest.Wait()
	w.locked(func() {
		if !slices.Equal(w.admitted, ids) {
			t.Errorf("admitted %v, want %v", w.admitted, ids)
		}
	})
}

// Live delivery never repeats here, so whatever a crash or a lost socket drops must come from history.
func TestNothingIsLostOrReordered(t *testing.T) {
	for seed := range uint64(150) {
		synctest.Test(t, func(t *testing.T) {
			random, delays := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
			w := newWorld()
			w.delay = func() time.Duration { return time.Duration(delays.IntN(40)) * time.Millisecond }
			r, up := w.connect(t), true
			streams, said := []Stream{{Room: "a"}, {Room: "b"}, {Room: "c"}}, map[Stream][]string{}
			for step := range 120 {
				switch roll := random.IntN(20); {
				case roll == 0:
					r.Close()
					r, up = w.connect(t), true
				case roll == 1:
					r.Disconnected()
					up = false
				case roll < 4:
					r.Connected()
					up = true
				case roll == 4:
					time.Sleep(time.Duration(random.IntN(3000)) * time.Second)
				default:
					s, id, follow := streams[random.IntN(len(streams))], fmt.Sprint(step), ""
					conversation := s
					if s.Thread == "" && roll == 5 {
						follow, conversation = id, Stream{s.Room, id}
						streams = append(streams, conversation)
					}
					said[conversation] = append(said[conversation], id)
					if item := w.say(s, id, follow); up {
						r.Live([]Item{item})
					}
				}
			}
			r.Connected()
			time.Sleep(time.Minute)
			r.Close()
			for s, want := range said {
				got := slices.DeleteFunc(slices.Clone(w.admitted), func(id string) bool { return !slices.Contains(want, id) })
				if !slices.Equal(got, want) {
					t.Fatalf("seed %d, %v: admitted %v, want %v", seed, s, got, want)
				}
			}
		})
	}
}

func TestWaitingChatIsReadFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.connect(t).Close()
		for i := range 50 {
			w.say(Stream{Room: fmt.Sprint(i)}, fmt.Sprint("old", i), "")
		}
		r := w.connect(t)
		synctest.Wait()
		r.Live([]Item{w.say(Stream{Room: "49"}, "new", "")})
		if w.want(t); w.acked.Load() != 0 {
			t.Error("a held message was acknowledged")
		}
		time.Sleep(time.Second)
		if w.want(t, "old0", "old49", "new"); w.acked.Load() != 1 {
			t.Error("the released message was not acknowledged")
		}
	})
}

func TestUnreadableChatIsOvertakenAndFilledLater(t *testing.T) {
	for cause, wait := range map[error]time.Duration{errors.New("503"): Patience, ErrForbidden: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			w, room := newWorld(), Stream{Room: "a"}
			w.connect(t).Close()
			w.say(room, "missed", "")
			w.readErr["a"] = cause
			r := w.connect(t)
			r.Live([]Item{w.say(room, "live", "")})
			time.Sleep(wait)
			w.want(t, "live")
			r.Close()

			time.Sleep(2 * repeatWindow)
			clear(w.readErr)
			w.connect(t)
			time.Sleep(time.Minute)
			if w.want(t, "live", "missed"); w.offered["live"] != 1 {
				t.Error("a message was offered again after the intake may have forgotten it")
			}
		})
	}
}

func TestLiveBlocksWhenTooMuchIsHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.readErr["a"] = errors.New("503")
		r := w.connect(t)
		var items []Item
		for i := range maxHeld {
			items = append(items, w.say(Stream{Room: "a"}, fmt.Sprint(i), ""))
		}
		r.Disconnected()
		r.Connected()
		began := time.Now()
		r.Live(items)
		if r.Close(); time.Since(began) != Patience || w.acked.Load() != maxHeld {
			t.Errorf("Live returned after %v with %d acknowledged", time.Since(began), w.acked.Load())
		}
	})
}

func TestCursorsStayBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		r := w.connect(t)
		synctest.Wait()
		for i := range maxThreads + 10 {
			r.Live([]Item{w.say(Stream{Room: "quiet"}, fmt.Sprint(i), fmt.Sprint(i))})
		}
		if len(w.stored) != maxThreads+2 || w.stored["quiet/9"] != "" || w.stored["quiet/10"] == "" {
			t.Errorf("%d cursors, want the newest %d threads, the room and the floor", len(w.stored), maxThreads)
		}
		time.Sleep(threadIdle + time.Hour)
		r.Live([]Item{w.say(Stream{Room: "gone"}, "x", ""), w.say(Stream{Room: "busy"}, "y", "y")})
		r.Close()
		w.readErr["gone"] = ErrGone
		time.Sleep(2 * threadIdle) // downtime is not idleness
		r = w.connect(t)
		time.Sleep(time.Minute)
		r.Close()
		if got := slices.Sorted(maps.Keys(w.stored)); !slices.Equal(got, []string{floorKey, "busy", "busy/y"}) {
			t.Errorf("kept %v", got)
		}
	})
}

func TestManyRoomsAreCaughtUpOnInBoundedMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rooms = 3 * maxGaps
		w := newWorld()
		room := func(i int) Stream { return Stream{Room: fmt.Sprint("room", i)} }
		run := func(r *Reader, seconds int) {
			for ; seconds > 0; seconds -= 100 {
				time.Sleep(100 * time.Second)
				r.mu.Lock()
				if held := max(len(r.cursors.rooms), len(r.round.gaps), len(r.round.known)); held > maxGaps+pageSize {
					t.Errorf("%d rooms are in memory", held)
				}
				r.mu.Unlock()
			}
		}
		r := w.connect(t)
		synctest.Wait()
		for i := range rooms * 2 / 3 { // the others have no cursor
			r.Live([]Item{w.say(room(i), fmt.Sprint(i, " a"), "")})
		}
		run(r, 100)
		r.Close()
		for i := range rooms {
			w.say(room(i), fmt.Sprint(i, " b"), "")
		}
		r = w.connect(t)
		run(r, rooms/2) // a read takes a second
		r.Close()
		r = w.connect(t)
		for i := 0; i < rooms; i += 100 {
			r.Live([]Item{w.say(room(i), fmt.Sprint(i, " c"), "")})
			run(r, 100)
		}
		run(r, 1000)
		r.Close()

		if !r.round.complete() || len(w.admitted) != rooms*2/3+rooms+rooms/100 {
			t.Errorf("%d messages were admitted, and %d gaps are left", len(w.admitted), len(r.round.gaps))
		}
		last := map[string]string{}
		for _, id := range w.admitted {
			// History may show a live message too, but none that lies before a cursor.
			i, letter, _ := strings.Cut(id, " ")
			if letter < last[i] || letter != "c" && w.offered[id] != 1 {
				t.Fatalf("%q was offered %d times, the first after %q", id, w.offered[id], last[i])
			}
			last[i] = letter
		}
	})
}

func TestEachCursorKeepsToItsPrefix(t *testing.T) {
	intake, stored := bridgetest.NewIntake(), []bridges.Cursor{{Key: "a", Value: "1"}, {Key: "z", Value: "1"}}
	const notes = 2500 // more than two pages
	for i := range notes {
		stored = append(stored, bridges.Cursor{Key: fmt.Sprint("note ", i), Value: "note"})
	}
	seen := map[string]int{}
	err := errors.Join(intake.Admit(t.Context(), nil, stored),
		EachCursor(t.Context(), intake, "note ", func(c bridges.Cursor) { seen[c.Value]++ }))
	if err != nil || len(seen) != 1 || seen["note"] != notes {
		t.Errorf("saw %v, %v", seen, err)
	}
}
