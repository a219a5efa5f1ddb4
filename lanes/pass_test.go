package lanes_test

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"paws/internal/database"
	"paws/internal/database/databasetest"
	"paws/lanes"
)

func TestPassedWorkGoesToItsNameOrWaitsOutItsPatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, began := databasetest.Open(t, lanes.Schema), time.Now()
		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()
		var q *lanes.Queue
		for _, name := range []string{"far", "near"} {
			worker := lanes.NewWorker(db, 4, slog.New(slog.DiscardHandler))
			q = lanes.NewQueue("q", policy)
			worker.Handle(q, func(tx *database.Tx, c *lanes.Claim) (lanes.Job, error) {
				if c.Note == "" {
					return nil, c.Pass(tx, c.Key, "passed", time.Second)
				}
				return nil, c.Complete(tx, name)
			})
			worker.Accept(q, func(to string) bool { return to == name })
			databasetest.Write(t, db, worker.Recover)
			running.Go(func() { worker.Run(ctx) })
		}
		for key, wait := range map[string]time.Duration{"far": 0, "dead": time.Second} {
			databasetest.Write(t, db, func(tx *database.Tx) error { began = tx.Now(); return last(q.Enqueue(tx, lanes.Work{Key: key})) })
			time.Sleep(time.Minute)
			item, _, err := q.Find(db, key)
			if err != nil || item.Settled.Sub(began) != wait || item.Attempts != 1 || (key == "far" && item.Note != "far") {
				t.Errorf("passed to %s: %+v, %v", key, item, err)
			}
		}
	})
}
