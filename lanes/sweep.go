package lanes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"paws/internal/database"
)

// errAbandoned keeps a handler or job that forgets its claim from stalling the lane for good.
var errAbandoned = errors.New("the work returned without settling or releasing its claim")

// sweep renews leases, and then claims what is due, from each queue in turn.
func (w *Worker) sweep(tx *database.Tx) error {
	if err := w.renew(tx); err != nil {
		return err
	}
	if err := w.takeOffers(tx); err != nil {
		return err
	}
	for range sweepBatch {
		q := w.takeSlotForDueQueue(tx.Now())
		if q == nil {
			return nil
		}
		tx.OnRollback(func() { w.expect(q, tx.Now()) })
		claim, next, err := q.Claim(tx)
		if claim == nil || err != nil {
			w.locked(func() { w.slots, w.next[q] = w.slots-1, next })
			if err != nil {
				return err
			}
		} else if err := w.begin(tx, claim); err != nil {
			return err
		}
	}
	return nil
}

func (w *Worker) takeSlotForDueQueue(now time.Time) (q *Queue) {
	w.locked(func() {
		for range w.queues {
			w.turn = (w.turn + 1) % len(w.queues)
			if next := w.next[w.queues[w.turn]]; w.open && w.slots < w.limit && !next.IsZero() && !next.After(now) {
				q = w.queues[w.turn]
				w.slots++
				return
			}
		}
	})
	return q
}

// renew comes before any claim, so that a worker that was suspended does not take its own work.
func (w *Worker) renew(tx *database.Tx) error {
	var held map[*Claim]context.CancelCauseFunc
	w.locked(func() {
		if !w.renewAt.IsZero() && !w.renewAt.After(tx.Now()) {
			held, w.renewAt = maps.Clone(w.held), time.Time{}
		}
	})
	for claim, cancel := range held {
		tx.OnRollback(func() { w.renewBy(tx.Now()) })
		if err := claim.Renew(tx); errors.Is(err, ErrFenced) {
			cancel(err)
			continue
		} else if err != nil {
			return err
		}
		head, _, err := claim.queue.Head(tx, claim.Lane)
		if err != nil {
			return err
		}
		if head.Interrupted {
			tx.OnCommit(func() { cancel(ErrInterrupted) })
		}
		w.renewBy(tx.Now().Add(claim.queue.policy.Lease / 3))
	}
	return nil
}

// renewBy drops the monotonic reading, because leases run on the wall clock, through a suspend too.
func (w *Worker) renewBy(t time.Time) {
	w.locked(func() { w.renewAt = earliest(w.renewAt, t.Round(0)) })
}

// begin calls the handler for a claim whose slot is taken, and starts its job after the commit.
func (w *Worker) begin(tx *database.Tx, c *Claim) error {
	var job Job
	c.beginning = true
	failed, err := tx.Try(func(tx *database.Tx) (err error) {
		if job, err = w.handlers[c.queue](tx, c); err == nil && job == nil && !c.ended.Load() {
			return errAbandoned
		}
		return err
	})
	if c.beginning = false; failed != nil && err == nil {
		err = w.fail(tx, c, failed)
	}
	if failed != nil || err != nil || job == nil {
		w.releaseSlot()
		return err
	}
	tx.OnRollback(w.releaseSlot)
	tx.OnCommit(func() {
		ctx, cancel := context.WithCancelCause(context.Background())
		w.locked(func() { w.held[c] = cancel })
		w.renewBy(tx.Now().Add(c.queue.policy.Lease / 3))
		go w.work(ctx, c, job)
	})
	return nil
}

func (w *Worker) work(ctx context.Context, c *Claim, job Job) {
	err := runJob(ctx, job)
	if err == nil && !c.ended.Load() {
		err = errAbandoned
	}
	if err != nil && !errors.Is(err, ErrFenced) {
		err = w.db.Write(context.WithoutCancel(ctx), func(tx *database.Tx) error { return w.fail(tx, c, err) })
	}
	w.locked(func() {
		w.held[c](nil)
		delete(w.held, c)
		w.slots--
		if err != nil { // the item is still claimed, and comes back when its lease ends
			w.next[c.queue] = earliest(w.next[c.queue], w.db.Now().Add(c.queue.policy.Lease))
		}
	})
}

func runJob(ctx context.Context, job Job) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic in a job: %v\n%s", p, debug.Stack())
		}
	}()
	return job(ctx)
}

// fail ends an attempt that its handler or job did not end.
func (w *Worker) fail(tx *database.Tx, c *Claim, cause error) error {
	w.log.Error("work failed", "queue", c.Queue, "key", c.Key, "attempt", c.Attempts, "error", cause)
	note, _, _ := strings.Cut(cause.Error(), "\n")
	if c.Spent() {
		return c.SetAside(tx, note)
	}
	if c.Doubt.IsZero() {
		c.Doubt = c.Claimed
	}
	return c.Retry(tx, note, 0)
}

func (w *Worker) interrupt(payload string) {
	id, _ := strconv.ParseInt(payload, 10, 64) // a signal that was missed is made up for by the next renewal
	w.locked(func() {
		for claim, cancel := range w.held {
			if claim.ID == id {
				cancel(ErrInterrupted)
			}
		}
	})
}
