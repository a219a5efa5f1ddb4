package coordinator

import (
	"context"
	"errors"
	"time"

	"paws/coordinator/chats"
	"paws/internal/database"
	"paws/lanes"
)

// keepKeys is how long a handled message is recognised. It outlasts every platform's redelivery.
const keepKeys = 30 * 24 * time.Hour

// Retention says how long things are kept after their last use. Zero is for ever.
type Retention struct {
	Conversations, IdleThreads, SetAside, Media time.Duration
	// Unindex drops whatever has been derived from a room's conversations.
	Unindex func(tx *database.Tx, room string) error
}

// Tidied counts what a Retention has let go.
type Tidied struct{ Conversations, Threads, SetAside int }

// tidy forgets what has outlived its use.
func (c *Coordinator) tidy(ctx context.Context) { c.everyDay(ctx, c.prune) }

// Retain applies a retention daily, until ctx ends.
func (c *Coordinator) Retain(ctx context.Context, r Retention) {
	c.everyDay(ctx, func(ctx context.Context) error {
		tidied, err := c.Expire(ctx, r)
		if tidied != (Tidied{}) {
			c.Log.Info("applied the retention", "conversations", tidied.Conversations, "threads", tidied.Threads, "set_aside", tidied.SetAside)
		}
		return err
	})
}

// everyDay runs f a little after the start, and then daily.
func (c *Coordinator) everyDay(ctx context.Context, f func(context.Context) error) {
	for pause := 10 * time.Minute; sleep(ctx, pause) == nil; pause = 24 * time.Hour {
		if err := f(ctx); err != nil && ctx.Err() == nil {
			c.Log.Error("cannot prune old records", "error", err)
		}
	}
}

// inBatches runs each batch in a write of its own, so that none holds up a chat.
func (c *Coordinator) inBatches(ctx context.Context, batch func(*database.Tx) (more bool, err error)) (err error) {
	for more := true; more && err == nil; {
		err = c.DB.Write(ctx, func(tx *database.Tx) (err error) {
			more, err = batch(tx)
			return err
		})
	}
	return err
}

func (c *Coordinator) prune(ctx context.Context) error {
	var after int64
	return errors.Join(c.inBatches(ctx, func(tx *database.Tx) (_ bool, err error) {
		after, err = lanes.Prune(tx, tx.Now().Add(-keepKeys), after)
		return after != 0, err
	}), c.DB.Write(ctx, chats.PruneOverheard))
}

// Expire applies a retention now. It spares what unfinished work needs, and all spending.
func (c *Coordinator) Expire(ctx context.Context, r Retention) (tidied Tidied, err error) {
	if r.SetAside > 0 {
		err = c.inBatches(ctx, func(tx *database.Tx) (bool, error) {
			n, err := lanes.DropOld(tx, tx.Now().Add(-r.SetAside))
			tx.OnCommit(func() { tidied.SetAside += n })
			return n > 0, err
		})
	}
	if err == nil && (r.Conversations > 0 || r.IdleThreads > 0) {
		var after int64
		err = c.inBatches(ctx, func(tx *database.Tx) (_ bool, err error) {
			after, err = c.expireBatch(tx, r, after, &tidied)
			return after != 0, err
		})
	}
	err = errors.Join(err, c.inBatches(ctx, chats.Sweep), c.expireMedia(r.Media))
	return tidied, err
}

// expireBatch looks at the conversations after the given one, and returns the last of them, or 0.
func (c *Coordinator) expireBatch(tx *database.Tx, r Retention, after int64, tidied *Tidied) (last int64, err error) {
	batch, err := chats.ActivityAfter(tx, after, 100)
	var needed map[int64]bool
	for i := 0; i < len(batch) && err == nil; i++ {
		a := batch[i]
		chat := chats.ParseKey(a.Chat)
		older := func(age time.Duration) bool { return age > 0 && tx.Now().Sub(a.Last) > age }
		leave := a.Current && chat.Thread != "" && older(r.IdleThreads)
		discard := older(r.Conversations) && (!a.Current || !a.Empty || leave)
		if last = a.ID; !leave && !discard {
			continue
		}
		if needed == nil {
			if needed, err = neededConversations(tx); err != nil {
				return 0, err
			}
		}
		if needed[a.ID] {
			continue
		}
		if leave {
			err = chats.Leave(tx, chat)
			tx.OnCommit(func() { tidied.Threads++ })
		} else if a.Current {
			_, err = chats.Restart(tx, chat)
		}
		if discard {
			err = errors.Join(err, c.events.Discard(tx, a.ID), r.Unindex(tx, chat.Room()))
			tx.OnCommit(func() { tidied.Conversations++ })
		}
	}
	return last, err
}

func neededConversations(r database.Reader) (map[int64]bool, error) {
	needed := map[int64]bool{}
	work, err := unfinished(r)
	for _, w := range work {
		needed[w.Conversation] = true
	}
	return needed, err
}

func (c *Coordinator) expireMedia(age time.Duration) error {
	if age == 0 {
		return nil
	}
	work, err := unfinished(c.DB)
	if err != nil {
		return err
	}
	before := time.Now().Add(-age)
	for _, w := range work {
		// A file is spooled just before it is queued.
		if spooled := w.Created.Add(-time.Hour); w.State != lanes.SetAside && len(c.spooledIn(w.Payload)) > 0 && spooled.Before(before) {
			before = spooled
		}
	}
	return c.Spool.Prune(before)
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
