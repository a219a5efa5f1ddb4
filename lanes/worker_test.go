package lanes_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"paws/internal/database"
	"paws/internal/database/databasetest"
	"paws/lanes"
)

// shop is a worker on two queues. An item's key starts with its lane, and its payload says what its job does.
type shop struct {
	*testing.T
	db     *database.DB
	worker *lanes.Worker
	q, r   *lanes.Queue
	stop   func()

	mu            sync.Mutex
	begun         []string
	running, peak int
}

func withShop(t *testing.T, limit int, test func(*shop)) {
	synctest.Test(t, func(t *testing.T) {
		s := &shop{T: t, db: databasetest.Open(t, lanes.Schema)}
		s.start(limit)
		defer func() { s.stop() }()
		test(s)
	})
}

func (s *shop) start(limit int) {
	s.worker = lanes.NewWorker(s.db, limit, slog.New(slog.DiscardHandler))
	s.q, s.r = lanes.NewQueue("q", policy), lanes.NewQueue("r", policy)
	s.worker.Handle(s.q, s.handle)
	s.worker.Handle(s.r, s.handle)
	databasetest.Write(s, s.db, s.worker.Recover)
	s.run()
}

func (s *shop) run() {
	ctx, cancel := context.WithCancel(s.Context())
	var wg sync.WaitGroup
	wg.Go(func() { s.worker.Run(ctx) })
	s.stop = func() { cancel(); wg.Wait() }
	synctest.Wait()
}

func (s *shop) handle(tx *database.Tx, c *lanes.Claim) (lanes.Job, error) {
	switch {
	case c.Spent():
		return nil, c.SetAside(tx, "spent: "+c.Note)
	case c.Payload == "handler fails":
		return nil, errors.Join(c.Complete(tx, "undone"), errNo)
	case c.Payload == "handler forgets":
		return nil, nil
	}
	return func(ctx context.Context) error { return s.job(ctx, c) }, nil
}

func (s *shop) job(ctx context.Context, c *lanes.Claim) error {
	s.mu.Lock()
	s.begun, s.running, s.peak = append(s.begun, c.Key), s.running+1, max(s.peak, s.running+1)
	s.mu.Unlock()
	defer func() { s.mu.Lock(); s.running--; s.mu.Unlock() }()
	switch c.Payload {
	case "job fails":
		return errNo
	case "job panics":
		panic("oops")
	case "job forgets":
		return nil
	}
	length, _ := time.ParseDuration(c.Payload)
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return s.db.Insist(ctx, func(tx *database.Tx) error { return c.Complete(tx, fmt.Sprint(context.Cause(ctx))) })
}

func (s *shop) add(q *lanes.Queue, payload string, keys ...string) (last lanes.State) {
	for _, key := range keys {
		databasetest.Write(s, s.db, func(tx *database.Tx) (err error) {
			last, err = q.Enqueue(tx, lanes.Work{Lane: key[:1], Key: key, Payload: payload})
			return err
		})
		synctest.Wait()
	}
	return last
}

// wantBegun lets a time pass, and checks the order in which jobs began.
func (s *shop) wantBegun(after time.Duration, want string) {
	s.Helper()
	time.Sleep(after)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := strings.Join(s.begun, " "); got != want {
		s.Fatalf("began %q, want %q", got, want)
	}
}

func (s *shop) want(key string, state lanes.State, attempts int, note string) {
	s.Helper()
	synctest.Wait()
	if got, _, err := s.q.Find(s.db, key); got.State != state || got.Attempts != attempts || !strings.Contains(got.Note, note) {
		s.Fatalf("%+v, %v; want %s after %d attempts with %q", got, err, state, attempts, note)
	}
}

func TestLimitOrderAndNoLostWakeUp(t *testing.T) {
	withShop(t, 3, func(s *shop) {
		for i := range 20 {
			for _, lane := range "abcdefg" {
				s.add(s.q, fmt.Sprint(1+(i*int(lane))%7, "ms"), fmt.Sprintf("%c%02d", lane, i))
			}
			time.Sleep(time.Duration(i) * time.Millisecond)
		}
		s.worker.Drain(s.Context())
		last := map[byte]string{}
		for _, key := range s.begun {
			if key <= last[key[0]] {
				s.Fatalf("%s began after %s", key, last[key[0]])
			}
			last[key[0]] = key
		}
		if len(s.begun) != 140 || s.peak != 3 {
			s.Fatalf("%d jobs, %d at once", len(s.begun), s.peak)
		}
	})
}

func TestLanesAndQueuesTakeTurns(t *testing.T) {
	withShop(t, 1, func(s *shop) {
		s.add(s.q, "1s", "a1", "a2", "a3", "b1", "b2", "c1")
		s.wantBegun(time.Minute, "a1 b1 c1 a2 b2 a3")
	})
	withShop(t, 1, func(s *shop) {
		s.add(s.q, "1s", "a1", "b1", "c1", "d1")
		s.add(s.r, "1s", "x1", "y1")
		s.wantBegun(time.Minute, "a1 x1 b1 y1 c1 d1")
	})
}

func TestIdleLaneSharesTheCommitAndLeaksNoSlot(t *testing.T) {
	withShop(t, 1, func(s *shop) {
		if err := s.db.Write(s.Context(), func(tx *database.Tx) error {
			_, err := s.q.Enqueue(tx, lanes.Work{Lane: "a", Key: "undone"})
			return errors.Join(err, errNo)
		}); !errors.Is(err, errNo) {
			s.Fatal(err)
		}
		if got := fmt.Sprint(s.add(s.q, "0s", "a1"), ",", s.add(s.q, "0s", "a1"), ",", s.add(s.q, "1s", "a2")); got != "claimed,,claimed" {
			s.Fatal(got)
		}
		s.wantBegun(0, "a1 a2")
	})
}

func TestLongJobKeepsItsLease(t *testing.T) {
	withShop(t, 2, func(s *shop) {
		s.add(s.q, "10m", "a1")
		s.wantBegun(5*time.Minute, "a1")
		databasetest.Write(s, s.db, func(tx *database.Tx) error {
			if c, _, err := lanes.NewQueue("q", policy).Claim(tx); c != nil || err != nil {
				return errors.Join(errors.New("the lease ran out"), err)
			}
			return nil
		})
		s.wantBegun(time.Hour, "a1")
		s.want("a1", lanes.Done, 1, "")
	})
}

func TestFailingWorkIsSetAsideAndTheLaneMovesOn(t *testing.T) {
	for _, how := range []string{"handler fails", "handler forgets", "job fails", "job panics", "job forgets"} {
		t.Run(how, func(t *testing.T) {
			withShop(t, 1, func(s *shop) {
				s.add(s.q, how, "a1")
				s.add(s.q, "0s", "a2")
				time.Sleep(policy.Backoff - time.Millisecond)
				s.want("a1", lanes.Ready, 1, "")
				time.Sleep(5 * time.Second)
				s.want("a1", lanes.SetAside, 4, "spent")
				s.want("a2", lanes.Done, 1, "")
			})
		})
	}
}

func TestCrashesCountAndWaitForNoLease(t *testing.T) {
	databasetest.OnlySQLite(t)
	withShop(t, 1, func(s *shop) {
		s.stop()
		s.add(s.q, "0s", "a1", "a2")
		for range policy.Attempts {
			databasetest.Write(s, s.db, s.q.EndLeases)
			databasetest.Write(s, s.db, func(tx *database.Tx) error { _, _, err := s.q.Claim(tx); return err })
		}
		s.start(1)
		s.want("a1", lanes.SetAside, 4, "spent")
		s.wantBegun(0, "a2")
	})
}

func TestInterruptDrainAndShutdown(t *testing.T) {
	withShop(t, 3, func(s *shop) {
		s.add(s.q, "1h", "a1", "b1")
		s.add(s.q, "1s", "c1", "c2")
		databasetest.Write(s, s.db, func(tx *database.Tx) error { _, err := s.q.Interrupt(tx, "a", ""); return err })
		s.want("a1", lanes.Done, 1, lanes.ErrInterrupted.Error())
		s.worker.StopClaiming()
		ctx, cancel := context.WithTimeout(s.Context(), 4*time.Second)
		defer cancel()
		s.worker.Drain(ctx)
		s.stop()
		s.want("b1", lanes.Done, 1, lanes.ErrShutdown.Error())
		s.want("c1", lanes.Done, 1, "nil")
		s.want("c2", lanes.Ready, 0, "")
		s.start(3)
		s.wantBegun(0, "a1 b1 c1 c2")
	})
}

// Any sweep of a closed database is logged. A loop that never blocked would stop the test's clock.
func TestIdleWorkerLeavesTheDatabaseAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		s := &shop{T: t, db: databasetest.Open(t, lanes.Schema), q: lanes.NewQueue("q", policy)}
		w := lanes.NewWorker(s.db, 2, slog.New(slog.NewTextHandler(&log, nil)))
		w.Handle(s.q, s.handle)
		databasetest.Write(t, s.db, w.Recover)
		ctx, cancel := context.WithTimeout(t.Context(), 24*time.Hour)
		defer cancel()
		var wg sync.WaitGroup
		wg.Go(func() { w.Run(ctx) })
		s.add(s.q, "1s", "a1", "a2", "b1", "c1")
		time.Sleep(2 * policy.Lease) // it looks once more, when the last lease would have ended
		must(t, s.db.Close())
		if wg.Wait(); log.Len() > 0 || len(s.begun) != 4 {
			t.Fatalf("%v: %.200s", s.begun, log.String())
		}
	})
}

func TestWorkerOutlastsAFullDisk(t *testing.T) {
	databasetest.OnlySQLite(t)
	withShop(t, 1, func(s *shop) {
		s.stop()
		s.worker, s.q = lanes.NewWorker(s.db, 1, slog.New(slog.DiscardHandler)), lanes.NewQueue("q", policy)
		s.worker.Handle(s.q, func(tx *database.Tx, c *lanes.Claim) (lanes.Job, error) {
			if _, err := s.r.Record(tx, lanes.Work{Key: c.Key, Payload: strings.Repeat("x", 1<<18)}, ""); err != nil {
				return nil, err
			}
			return s.handle(tx, c)
		})
		s.add(s.q, "0s", "a1", "b1")
		databasetest.Write(s, s.db, func(tx *database.Tx) error {
			return errors.Join(tx.Exec(`PRAGMA max_page_count = 20`), s.worker.Recover(tx))
		})
		s.run()
		s.wantBegun(time.Minute, "")
		databasetest.Write(s, s.db, func(tx *database.Tx) error { return tx.Exec(`PRAGMA max_page_count = 1000`) })
		s.wantBegun(2*time.Second, "a1 b1")
		s.want("a1", lanes.Done, 1, "") // the trouble cost it no attempt
	})
}

func TestConcurrentWritersWithRollbacksLoseNothing(t *testing.T) {
	withShop(t, 3, func(s *shop) {
		var wg sync.WaitGroup
		for _, lane := range "abcdefgh" {
			wg.Go(func() {
				for i := range 30 {
					err := s.db.Write(s.Context(), func(tx *database.Tx) error {
						_, err := s.q.Enqueue(tx, lanes.Work{Lane: string(lane), Key: fmt.Sprint(lane, "/", i), Payload: "0s"})
						if i%3 == 0 {
							return errNo
						}
						return err
					})
					if (err != nil) != (i%3 == 0) {
						s.Error(err)
					}
				}
			})
		}
		wg.Wait()
		synctest.Wait() // no time passes, so no timer can make up for a lost wake-up
		if counts, err := s.q.Count(s.db); len(s.begun) != 160 || counts != (lanes.Counts{}) || err != nil {
			s.Fatalf("%d jobs, %+v, %v", len(s.begun), counts, err)
		}
		if s.add(s.q, "1s", "x1", "y1", "z1") != lanes.Claimed || s.add(s.q, "1s", "w1") != lanes.Ready {
			s.Fatal("the worker does not have exactly its three slots")
		}
	})
}
