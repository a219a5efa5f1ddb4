package lanes

import (
	"context"
	"sync/atomic"
	"time"

	"paws/internal/database"
)

// Claim is the right to work on an item. Each method fails with ErrFenced once that right is gone.
type Claim struct {
	Item
	queue   *Queue
	ended   atomic.Bool  // settled or released
	renewed atomic.Int64 // when the lease was last renewed, if it has been
	// While the claim's handler runs, its lease is new, and nothing waits behind it if it entered an idle lane.
	beginning, alone bool
}

// Spent reports whether the item had no attempts left for this claim. Its holder must then set it aside.
func (c *Claim) Spent() bool { return c.Attempts > c.queue.policy.Attempts }

// Renew extends the lease. It is also the fence for whatever else the transaction writes.
func (c *Claim) Renew(tx *database.Tx) error {
	if c.beginning && !c.ended.Load() {
		return nil
	}
	err := c.update(tx, `due = $3`, database.At(tx.Now().Add(c.queue.policy.Lease)))
	if err == nil {
		tx.OnCommit(func() { c.renewed.Store(database.At(tx.Now())) })
	}
	return err
}

// Confirm returns nil if a good part of the lease is left, and otherwise renews it first.
// A job calls it just before it acts on the world, in case its process has been frozen.
func (c *Claim) Confirm(ctx context.Context) error {
	db := c.queue.worker.db
	if since := time.UnixMilli(max(c.renewed.Load(), database.At(c.Claimed))); db.Now().Sub(since) < c.queue.policy.Lease/2 {
		return nil
	}
	return db.Write(ctx, c.Renew)
}

// Complete settles the item as done, and drops its payload. The lane moves on.
func (c *Claim) Complete(tx *database.Tx, note string) error {
	return c.settle(tx, `state = 'done', payload = '', due = NULL, settled = $3, note = $4`, note)
}

// SetAside gives up on the item. The lane moves on.
func (c *Claim) SetAside(tx *database.Tx, reason string) error {
	return c.settle(tx, `state = 'set_aside', due = NULL, settled = $3, note = $4`, reason)
}

func (c *Claim) settle(tx *database.Tx, change, note string) error {
	if err := c.end(tx, change, database.At(tx.Now()), note); err != nil {
		return err
	}
	return c.queue.promote(tx, c.Lane)
}

// Retry ends a failed attempt. The item is due again after its backoff, and no sooner
// than atLeast. The claim's Doubt is stored with it.
func (c *Claim) Retry(tx *database.Tx, cause string, atLeast time.Duration) error {
	pause := c.queue.policy.Pause(c.Attempts)
	if c.Attempts >= c.queue.policy.Attempts {
		pause = 0 // all that is left is to set it aside
	}
	return c.release(tx, c.Attempts, cause, max(pause, atLeast))
}

// Postpone is Retry for an attempt that could not be made, so it is not counted.
func (c *Claim) Postpone(tx *database.Tx, cause string, pause time.Duration) error {
	return c.release(tx, c.Attempts-1, cause, pause)
}

func (c *Claim) release(tx *database.Tx, attempts int, cause string, pause time.Duration) error {
	due := tx.Now().Add(pause)
	c.queue.wakeAt(tx, due)
	return c.end(tx, `state = 'ready', due = $3, attempts = $4, note = $5, doubt = $6`,
		database.At(due), attempts, cause, database.At(c.Doubt))
}

// end is update for a change that gives the claim up.
func (c *Claim) end(tx *database.Tx, change string, args ...any) error {
	if err := c.update(tx, change, args...); err != nil {
		return err
	}
	c.ended.Store(true)
	tx.OnRollback(func() { c.ended.Store(false) })
	return nil
}

// update changes the item if the claim still holds. The change's parameters start at $3.
func (c *Claim) update(tx *database.Tx, change string, args ...any) error {
	n, err := tx.Count(`UPDATE lane_items SET `+change+` WHERE id = $1 AND generation = $2 AND state = 'claimed'`,
		append([]any{c.ID, c.generation}, args...)...)
	if err == nil && n == 0 {
		return ErrFenced
	}
	return err
}

// Join settles items that wait behind the claimed one as done, because its holder has
// taken them on. It offers them to accept in order, and stops at the first that is refused,
// is interrupted or has another sender. With nothing to offer, it does not check the claim.
func (c *Claim) Join(tx *database.Tx, note string, accept func(Item) (bool, error)) error {
	if c.beginning && c.alone {
		return nil
	}
	for {
		var next Item
		found, err := tx.Get(`SELECT `+itemColumns+` FROM lane_items WHERE queue = $1 AND lane = $2 AND state = 'waiting' ORDER BY id LIMIT 1`,
			database.Args{c.Queue, c.Lane}, next.fields()...)
		if !found || next.Sender != c.Sender || next.Interrupted {
			return err
		}
		if err := c.Renew(tx); err != nil {
			return err
		}
		if ok, err := accept(next); !ok || err != nil {
			return err
		}
		if err := tx.Exec(`UPDATE lane_items SET state = 'done', payload = '', claimed = $2, settled = $2, note = $3 WHERE id = $1`,
			next.ID, database.At(tx.Now()), note); err != nil {
			return err
		}
	}
}
