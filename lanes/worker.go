package lanes

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"paws/internal/database"
)

// Why a job's context ends, besides ErrFenced.
var (
	ErrInterrupted = errors.New("the work was asked to stop")
	ErrShutdown    = errors.New("the worker is shutting down")
)

// Handler begins a claimed item, inside the transaction that claims it. It returns
// the job to run after the commit, or nil if it has settled or released the claim.
// If it fails, its writes are undone and the item is retried.
type Handler func(tx *database.Tx, c *Claim) (Job, error)

// Job does the slow part of the work. It must settle or release its claim, or else
// return an error, and the item is retried.
type Job func(ctx context.Context) error

const (
	// troublePause is the wait after the database has failed a write.
	troublePause = time.Second
	// sweepBatch bounds the claims in one transaction.
	sweepBatch = 64
)

// Worker works some queues with a limited number of jobs at once. Commits wake it;
// it holds one timer, for the next due item or lease renewal, and polls nothing.
type Worker struct {
	db       *database.DB
	log      *slog.Logger
	limit    int
	handlers map[*Queue]Handler
	queues   []*Queue
	wake     chan struct{}

	mu      sync.Mutex
	open    bool                 // it may claim
	slots   int                  // taken
	next    map[*Queue]time.Time // when each queue may have something due; zero for never
	held    map[*Claim]context.CancelCauseFunc
	offers  []offer
	turn    int // the queue that was served last
	renewAt time.Time
	changed chan struct{} // closed at the next change, if someone waits for one
}

// NewWorker returns a worker that runs at most limit jobs at once.
func NewWorker(db *database.DB, limit int, log *slog.Logger) *Worker {
	w := &Worker{
		db: db, log: log, limit: limit, wake: make(chan struct{}, 1),
		handlers: map[*Queue]Handler{}, next: map[*Queue]time.Time{}, held: map[*Claim]context.CancelCauseFunc{},
	}
	db.Subscribe(interruptTopic, w.interrupt)
	return w
}

// Handle has the worker work a queue. It must be called before the queue or the worker is used.
func (w *Worker) Handle(q *Queue, h Handler) {
	q.worker, w.handlers[q], w.queues = w, h, append(w.queues, q)
	w.db.Subscribe(q.topic(), func(payload string) {
		due, _ := strconv.ParseInt(payload, 10, 64) // with none, something may be due now
		w.expect(q, time.UnixMilli(max(1, due)))
	})
}

// Recover lets the worker claim once tx commits. If this process has the database to
// itself, it takes over at once what a dead one left claimed; otherwise the leases decide.
func (w *Worker) Recover(tx *database.Tx) error {
	for _, q := range w.queues {
		if tx.Shared() {
			q.wakeAt(tx, tx.Now())
		} else if err := q.EndLeases(tx); err != nil {
			return err
		}
	}
	tx.OnCommit(func() { w.locked(func() { w.open = true }) })
	return nil
}

// Run claims and runs work until ctx ends. Then it cancels the jobs with ErrShutdown and waits for them.
func (w *Worker) Run(ctx context.Context) {
	for ctx.Err() == nil {
		due := w.due()
		if !due.IsZero() && !due.After(w.db.Now()) {
			err := w.db.Write(ctx, w.sweep)
			if err == nil || ctx.Err() != nil {
				continue
			}
			w.log.Error("cannot claim work", "error", err)
			w.sleep(ctx, w.db.Now().Add(troublePause), nil)
			continue
		}
		w.sleep(ctx, due, w.wake)
	}
	w.StopClaiming()
	w.await(context.Background(), func() bool {
		for _, cancel := range w.held {
			cancel(ErrShutdown)
		}
		return w.slots == 0
	})
}

// sleep waits for a time, unless that is zero, or for a wake-up.
func (w *Worker) sleep(ctx context.Context, until time.Time, wake <-chan struct{}) {
	var due <-chan time.Time
	if !until.IsZero() {
		due = time.After(until.Sub(w.db.Now()))
	}
	select {
	case <-due:
	case <-wake:
	case <-ctx.Done():
	}
}

// StopClaiming lets the running jobs go on, and starts no others.
func (w *Worker) StopClaiming() { w.locked(func() { w.open = false }) }

// Drain waits until no job runs and none can be started, or until ctx ends.
func (w *Worker) Drain(ctx context.Context) {
	w.await(ctx, func() bool {
		next := w.nextClaim()
		return w.slots == 0 && (next.IsZero() || next.After(w.db.Now()))
	})
}

// await waits for a condition, which it tests with the lock held.
func (w *Worker) await(ctx context.Context, done func() bool) {
	for {
		w.mu.Lock()
		if done() {
			w.mu.Unlock()
			return
		}
		if w.changed == nil {
			w.changed = make(chan struct{})
		}
		changed := w.changed
		w.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// locked changes the worker's state, and wakes whoever has to act on the change.
func (w *Worker) locked(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.nextSweep()
	change()
	if after := w.nextSweep(); !after.IsZero() && (before.IsZero() || after.Before(before)) {
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
	if w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
}

func (w *Worker) due() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.slots == 0 && !w.renewAt.After(w.db.Now()) {
		w.renewAt = time.Time{}
	}
	return w.nextSweep()
}

func (w *Worker) nextSweep() time.Time { return earliest(w.nextClaim(), w.renewAt) }

func (w *Worker) nextClaim() (next time.Time) {
	if w.open && w.slots < w.limit {
		for _, q := range w.queues {
			next = earliest(next, w.next[q])
		}
	}
	return next
}

// earliest treats the zero time as never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

// expect notes that a queue has something due at the given time.
func (w *Worker) expect(q *Queue, due time.Time) {
	w.locked(func() { w.next[q] = earliest(w.next[q], due) })
}

// takeFreeSlot takes a slot for new work, unless older work is due and should have it.
func (w *Worker) takeFreeSlot(now time.Time) (taken bool) {
	if w == nil {
		return false
	}
	w.locked(func() {
		next := w.nextClaim()
		if taken = w.open && w.slots < w.limit && (next.IsZero() || next.After(now)); taken {
			w.slots++
		}
	})
	return taken
}

func (w *Worker) releaseSlot() { w.locked(func() { w.slots-- }) }
