package lanes_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"paws/internal/database"
	"paws/internal/database/databasetest"
	"paws/lanes"
)

var (
	policy = lanes.Policy{Lease: 30 * time.Second, Attempts: 3, Backoff: time.Second, MaxBackoff: 4 * time.Second}
	errNo  = errors.New("no")
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// entry is the model of an item.
type entry struct {
	lanes.Work
	state               lanes.State
	attempts            int
	interrupted         bool
	due, claimed, doubt time.Time
	holder              *lanes.Claim
}

// world runs each operation on a real queue and on a list of entries, oldest first.
type world struct {
	*testing.T
	rng     *rand.Rand
	path    string
	db      *database.DB
	q       *lanes.Queue
	entries []*entry
	claims  []*lanes.Claim // all that were ever given out
	seen    map[string]int
}

func TestAgainstModel(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := &world{T: t, rng: rand.New(rand.NewPCG(seed, 0)), path: databasetest.Place(t), q: lanes.NewQueue("q", policy), seen: seen}
				w.open()
				defer func() { must(t, w.db.Close()) }()
				ops := []func(){w.enqueue, w.enqueue, w.claim, w.claim, w.claim, w.use, w.use, w.use, w.pass, w.rare}
				for range 400 {
					ops[w.rng.IntN(len(ops))]()
					w.compare()
				}
			})
		})
	}
	for _, event := range []string{"duplicate", "takeover", "stale", "spent", "joined", "requeued", "interrupted", "reopened"} {
		if seen[event] == 0 {
			t.Errorf("no run reached %q", event)
		}
	}
}

func (w *world) open() { w.db = databasetest.OpenAt(w, w.path, lanes.Schema) }

func (w *world) write(f func(*database.Tx) error) { w.Helper(); databasetest.Write(w, w.db, f) }

func (w *world) pick(options ...string) string { return options[w.rng.IntN(len(options))] }

func (w *world) first(match func(*entry) bool) *entry {
	if i := slices.IndexFunc(w.entries, match); i >= 0 {
		return w.entries[i]
	}
	return nil
}

func (w *world) next(lane string) *entry {
	return w.first(func(e *entry) bool { return e.Lane == lane && e.state == lanes.Waiting })
}

func (e *entry) head() bool { return e.state == lanes.Ready || e.state == lanes.Claimed }

func (w *world) promote(lane string) {
	if e := w.next(lane); e != nil && w.first(func(e *entry) bool { return e.Lane == lane && e.head() }) == nil {
		e.state, e.due = lanes.Ready, time.Now()
	}
}

func (w *world) enqueue() {
	work := lanes.Work{Lane: w.pick("a", "b", "c"), Key: fmt.Sprint(w.rng.IntN(100)), Sender: w.pick("x", "x", "y"), Payload: w.pick("p", "q")}
	var got, want lanes.State
	w.write(func(tx *database.Tx) (err error) { got, err = w.q.Enqueue(tx, work); return err })
	if w.first(func(e *entry) bool { return e.Key == work.Key }) == nil {
		e := &entry{Work: work, state: lanes.Waiting}
		w.entries = append(w.entries, e)
		w.promote(work.Lane)
		want = e.state
	} else {
		w.seen["duplicate"]++
	}
	if got != want {
		w.Fatalf("Enqueue = %q, want %q", got, want)
	}
}

func (w *world) claim() {
	var c *lanes.Claim
	var next time.Time
	w.write(func(tx *database.Tx) (err error) { c, next, err = w.q.Claim(tx); return err })
	want := &entry{}
	for _, e := range w.entries {
		if e.head() && (!want.head() || e.due.Before(want.due)) {
			want = e
		}
	}
	if !want.head() || want.due.After(time.Now()) {
		if c != nil || !next.Equal(want.due) {
			w.Fatalf("Claim = %+v, %v; want none until %v", c, next, want.due)
		}
		return
	}
	if want.state == lanes.Claimed && want.doubt.IsZero() {
		want.doubt = want.claimed
		w.seen["takeover"]++
	}
	want.state, want.claimed, want.due, want.holder = lanes.Claimed, time.Now(), time.Now().Add(policy.Lease), c
	if want.attempts++; c == nil || c.Work != want.Work || c.Spent() != (want.attempts > policy.Attempts) {
		w.Fatalf("Claim = %+v, want %+v", c, want)
	}
	if w.claims = append(w.claims, c); c.Spent() {
		w.seen["spent"]++
	}
}

// use does something with a recent claim, which may be stale.
func (w *world) use() {
	if len(w.claims) == 0 {
		return
	}
	c := w.claims[max(0, len(w.claims)-1-w.rng.IntN(4))]
	op := w.pick("renew", "complete", "set aside", "retry", "retry", "postpone", "join")
	err := w.db.Write(w.Context(), map[string]func(*database.Tx) error{
		"renew":     c.Renew,
		"complete":  func(tx *database.Tx) error { return c.Complete(tx, "") },
		"set aside": func(tx *database.Tx) error { return c.SetAside(tx, "") },
		"retry":     func(tx *database.Tx) error { return c.Retry(tx, "", 7*time.Second) }, // past any backoff
		"postpone":  func(tx *database.Tx) error { return c.Postpone(tx, "", time.Second) },
		"join": func(tx *database.Tx) error {
			return c.Join(tx, "", func(i lanes.Item) (bool, error) { return i.Payload == "p", nil })
		},
	}[op])
	e := w.first(func(e *entry) bool { return e.holder == c && e.state == lanes.Claimed })
	if e == nil {
		if w.seen["stale"]++; !errors.Is(err, lanes.ErrFenced) && (op != "join" || err != nil) {
			w.Fatalf("%s with a stale claim = %v", op, err)
		}
		return
	}
	must(w, err)
	switch op {
	case "renew":
		e.due = time.Now().Add(policy.Lease)
	case "complete":
		e.state, e.due, e.Payload = lanes.Done, time.Time{}, ""
	case "set aside":
		e.state, e.due = lanes.SetAside, time.Time{}
	case "retry":
		e.state, e.due = lanes.Ready, time.Now().Add(7*time.Second)
	case "postpone":
		e.state, e.due, e.attempts = lanes.Ready, time.Now().Add(time.Second), e.attempts-1
	case "join":
		for n := w.next(e.Lane); n != nil && n.Sender == e.Sender && !n.interrupted; n = w.next(e.Lane) {
			if e.due = time.Now().Add(policy.Lease); n.Payload != "p" {
				break
			}
			n.state, n.Payload = lanes.Done, ""
			w.seen["joined"]++
		}
	}
	w.promote(e.Lane)
}

func (w *world) pass() { time.Sleep(time.Duration(w.rng.IntN(25_000)) * time.Millisecond) }

func (w *world) rare() { []func(){w.requeue, w.requeue, w.interrupt, w.reopen}[w.rng.IntN(4)]() }

func (w *world) requeue() {
	if len(w.entries) == 0 {
		return
	}
	i := w.rng.IntN(len(w.entries))
	item, found, err := w.q.Find(w.db, w.entries[i].Key)
	must(w, err)
	w.write(func(tx *database.Tx) (err error) { found, err = w.q.Requeue(tx, item.ID); return err })
	if e := w.entries[i]; found != (e.state == lanes.SetAside) {
		w.Fatalf("Requeue = %v for %+v", found, e)
	} else if found {
		*e = entry{Work: e.Work, state: lanes.Waiting}
		w.promote(e.Lane)
		w.seen["requeued"]++
	}
}

func (w *world) interrupt() {
	lane, sender := w.pick("a", "b"), w.pick("", "x", "y")
	var got, want int
	w.write(func(tx *database.Tx) (err error) { got, err = w.q.Interrupt(tx, lane, sender); return err })
	for _, e := range w.entries {
		if e.Lane == lane && (sender == "" || sender == e.Sender) && !e.interrupted && (e.head() || e.state == lanes.Waiting) {
			if e.interrupted, want = true, want+1; e.state == lanes.Ready && e.due.After(time.Now()) {
				e.due = time.Now()
			}
		}
	}
	if w.seen["interrupted"] += want; got != want {
		w.Fatalf("Interrupt = %d, want %d", got, want)
	}
}

func (w *world) reopen() {
	must(w, w.db.Close())
	w.open()
	w.write(w.q.EndLeases)
	for _, e := range w.entries {
		if e.state == lanes.Claimed {
			e.due = time.UnixMilli(1)
			w.seen["reopened"]++
		}
	}
}

func (w *world) compare() {
	states, backlog := map[lanes.State]int{}, 0
	for _, e := range w.entries {
		got, _, err := w.q.Find(w.db, e.Key)
		if err != nil || got.Work != e.Work || got.State != e.state || got.Attempts != e.attempts ||
			got.Interrupted != e.interrupted || !got.Due.Equal(e.due) || !got.Doubt.Equal(e.doubt) {
			w.Fatalf("stored %+v, %v\nmodel %+v", got, err, e)
		}
		if states[e.state]++; e.Sender == "x" && (e.head() || e.state == lanes.Waiting) {
			backlog++
		}
	}
	want := lanes.Counts{Running: states[lanes.Claimed], Queued: states[lanes.Ready] + states[lanes.Waiting], SetAside: states[lanes.SetAside]}
	if got, err := w.q.Count(w.db); got != want {
		w.Fatalf("Count = %+v, %v; want %+v", got, err, want)
	}
	if got, _, err := lanes.Backlog(w.db, "x"); got != backlog {
		w.Fatalf("Backlog = %d, %v; want %d", got, err, backlog)
	}
}
