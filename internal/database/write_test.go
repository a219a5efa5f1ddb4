package database_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"paws/internal/database"
	"paws/internal/database/databasetest"
)

var errNo = errors.New("no")

func withNotes(t *testing.T, test func(*testing.T, *database.DB)) {
	synctest.Test(t, func(t *testing.T) { test(t, databasetest.Open(t, schema("notes", notesTable))) })
}

// together queues the writes, in order, while the writer is busy.
func together(t *testing.T, db *database.DB, writes ...func(*database.Tx) error) []error {
	gate, errs := make(chan struct{}), make([]error, len(writes)+1)
	for i, write := range slices.Insert(writes, 0, func(*database.Tx) error { <-gate; return nil }) {
		go func() { errs[i] = db.Write(t.Context(), write) }()
		synctest.Wait()
	}
	close(gate)
	synctest.Wait()
	return errs[1:]
}

func TestQueuedWritesShareBoundedCommits(t *testing.T) {
	withNotes(t, func(t *testing.T, db *database.DB) {
		visible := map[int]int{} // how many writes saw that many committed rows
		var writes []func(*database.Tx) error
		for i := range 200 {
			writes = append(writes, func(tx *database.Tx) error {
				var n int
				_, err := db.Get(`SELECT count(*) FROM notes`, nil, &n)
				visible[n]++
				return errors.Join(err, note(strconv.Itoa(i))(tx))
			})
		}
		start := time.Now()
		must(t, errors.Join(together(t, db, writes...)...))
		if visible[0] != 128 || visible[128] != 72 || time.Since(start) != 0 {
			t.Fatalf("batches %v after %v", visible, time.Since(start))
		}
	})
}

func TestBadWriteSparesItsBatch(t *testing.T) {
	withNotes(t, func(t *testing.T, db *database.DB) {
		errs := together(t, db, note("a"),
			func(tx *database.Tx) error { return errors.Join(note("failed")(tx), errNo) },
			func(tx *database.Tx) error { panic(note("panicked")(tx)) },
			note("a"), note("b"))
		if errs[0] != nil || !errors.Is(errs[1], errNo) || errs[2] == nil || errs[3] == nil || errs[4] != nil {
			t.Fatal(errs)
		}
		if db.Write(t.Context(), func(tx *database.Tx) error { panic(note("alone")(tx)) }) == nil {
			t.Fatal("a panic was reported as a commit")
		}
		wantNotes(t, db, "a", "b")
	})
}

func TestHooksFollowTry(t *testing.T) {
	withNotes(t, func(t *testing.T, db *database.DB) {
		var calls []string
		hooked := func(name string, result error) func(*database.Tx) error {
			return func(tx *database.Tx) error {
				tx.OnCommit(func() { calls = append(calls, "+"+name) })
				tx.OnRollback(func() { calls = append(calls, "-"+name) })
				return errors.Join(note(name)(tx), result)
			}
		}
		databasetest.Write(t, db, func(tx *database.Tx) error {
			first := hooked("a", nil)(tx)
			failed, err := tx.Try(func(tx *database.Tx) error {
				failed, err := tx.Try(hooked("inner", nil))
				return errors.Join(failed, err, hooked("outer", errNo)(tx))
			})
			if !errors.Is(failed, errNo) {
				t.Errorf("Try = %v", failed)
			}
			return errors.Join(first, err, hooked("b", nil)(tx))
		})
		err := db.Write(t.Context(), hooked("c", errNo))
		if got := strings.Join(calls, " "); got != "-outer -inner +a +b -c" || !errors.Is(err, errNo) {
			t.Fatal(got, err)
		}
		wantNotes(t, db, "a", "b")
	})
}

func TestContextOnlyKeepsAWriteFromStarting(t *testing.T) {
	withNotes(t, func(t *testing.T, db *database.DB) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		must(t, db.Write(ctx, func(tx *database.Tx) error { cancel(); return note("begun")(tx) }))
		if err := db.Write(ctx, note("late")); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		must(t, db.Insist(ctx, note("insisted")))
		wantNotes(t, db, "begun", "insisted")
	})
}

func limitPages(t *testing.T, db *database.DB, n int) {
	databasetest.OnlySQLite(t)
	databasetest.Write(t, db, func(tx *database.Tx) error { return tx.Exec("PRAGMA max_page_count = " + strconv.Itoa(n)) })
}

func TestFullDiskLeavesNoPartOfAWrite(t *testing.T) {
	withNotes(t, func(t *testing.T, db *database.DB) {
		limitPages(t, db, 10)
		careless := func(tx *database.Tx) error {
			_ = note(strings.Repeat("x", 1<<20))(tx)
			return note("after the failure")(tx)
		}
		errs := append(together(t, db, note("a"), careless, note("b")), db.Write(t.Context(), careless))
		for i, err := range errs {
			if err == nil || !strings.Contains(err.Error(), "full") {
				t.Errorf("write %d = %v", i, err)
			}
		}
		databasetest.Write(t, db, note("small"))
		wantNotes(t, db, "small")
	})
}

func TestInsistOutlastsAFullDisk(t *testing.T) {
	withNotes(t, func(t *testing.T, db *database.DB) {
		limitPages(t, db, 10)
		big, done := strings.Repeat("x", 1<<16), make(chan error)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if db.Insist(ctx, note(big)) == nil {
			t.Fatal("the disk is not full")
		}
		go func() { done <- db.Insist(t.Context(), note(big)) }()
		time.Sleep(time.Minute)
		limitPages(t, db, 1000)
		must(t, <-done)
		wantNotes(t, db, big)
		if db.Insist(t.Context(), note(big)) == nil { // returns at once: trying again cannot help
			t.Fatal("a duplicate was accepted")
		}
	})
}

func TestColumnsRoundTrip(t *testing.T) {
	db := databasetest.Open(t)
	at, zero, null, want := time.Time{}, time.Now(), time.Now(), time.UnixMilli(1_700_000_000_123)
	var list []string
	_, err := db.Get(`SELECT CAST($1 AS BIGINT), CAST($2 AS BIGINT), NULL, $3`, database.Args{database.At(want), database.At(time.Time{}), database.JSON{Of: []string{"a\x00'"}}},
		database.Millis{Time: &at}, database.Millis{Time: &zero}, database.Millis{Time: &null}, database.JSON{Of: &list})
	if err != nil || !at.Equal(want) || !zero.IsZero() || !null.IsZero() || !slices.Equal(list, []string{"a\x00'"}) {
		t.Fatal(at, zero, null, list, err)
	}
}

func BenchmarkWrite(b *testing.B) {
	db := databasetest.Open(b, schema("notes", notesTable))
	var n atomic.Int64
	write := func() error { return db.Write(context.Background(), note(strconv.FormatInt(n.Add(1), 10))) }
	b.Run("alone", func(b *testing.B) {
		for b.Loop() {
			must(b, write())
		}
	})
	b.Run("shared", func(b *testing.B) {
		b.SetParallelism(32)
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				if err := write(); err != nil {
					b.Error(err)
				}
			}
		})
	})
}

func TestScrubTakesItsTurnAmongTheWrites(t *testing.T) {
	databasetest.OnlySQLite(t)
	withNotes(t, func(t *testing.T, db *database.DB) {
		gate, errs := make(chan struct{}), make(chan error, 2)
		go func() { errs <- db.Write(t.Context(), func(tx *database.Tx) error { <-gate; return note("kept")(tx) }) }()
		synctest.Wait()
		go func() { errs <- db.Scrub(t.Context()) }()
		time.Sleep(time.Minute) // far longer than SQLite waits for a lock
		close(gate)
		must(t, errors.Join(<-errs, <-errs, db.Write(t.Context(), note("later"))))
	})
}

func TestAnInterruptedScrubLeavesTheWriterAsItWas(t *testing.T) {
	databasetest.OnlySQLite(t)
	db := databasetest.Open(t)
	databasetest.Write(t, db, func(tx *database.Tx) error { return tx.Exec(`CREATE TABLE big AS SELECT zeroblob(8000000) AS b`) })
	for i := range 10 {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Microsecond<<i)
		cause := db.Scrub(ctx)
		cancel()
		var store int
		databasetest.Write(t, db, func(tx *database.Tx) error {
			_, err := tx.Get(`PRAGMA temp_store`, nil, &store)
			return err
		})
		if inMemory := 2; store != inMemory {
			t.Fatalf("after a scrub that gave %v, temp_store is %d", cause, store)
		}
	}
}
