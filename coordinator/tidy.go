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

// tidy forgets what has outlived its use: a little after the start, and then daily.
func (c *Coordinator) tidy(ctx context.Context) {
	for pause := 10 * time.Minute; sleep(ctx, pause) == nil; pause = 24 * time.Hour {
		if err := c.prune(ctx); err != nil && ctx.Err() == nil {
			c.Log.Error("cannot prune old records", "error", err)
		}
	}
}

func (c *Coordinator) prune(ctx context.Context) error {
	for after := int64(0); ; {
		if err := c.DB.Write(ctx, func(tx *database.Tx) (err error) {
			after, err = lanes.Prune(tx, tx.Now().Add(-keepKeys), after)
			return err
		}); err != nil {
			return err
		}
		if after == 0 {
			return errors.Join(c.DB.Write(ctx, chats.PruneOverheard), c.Spool.Prune(time.Now().Add(-keepKeys)))
		}
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
