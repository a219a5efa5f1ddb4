package lanes_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"modernc.org/sqlite"

	"paws/internal/database"
	"paws/internal/database/databasetest"
	"paws/lanes"
)

func TestSchemaRefusesIllegalStates(t *testing.T) {
	db, q := databasetest.Open(t, lanes.Schema), lanes.NewQueue("q", policy)
	databasetest.Write(t, db, func(tx *database.Tx) error {
		_, err1 := q.Enqueue(tx, lanes.Work{Lane: "a", Key: "head"})
		_, err2 := q.Enqueue(tx, lanes.Work{Lane: "a", Key: "next"})
		return errors.Join(err1, err2)
	})
	for _, change := range []string{
		`state = 'lost' WHERE id = 2`, `state = 'ready', due = 1 WHERE id = 2`, `due = NULL WHERE id = 1`,
		`state = 'claimed' WHERE id = 1`, `state = 'done' WHERE id = 2`, `state = 'done', settled = 1 WHERE id = 1`,
		`settled = 1 WHERE id = 2`, `attempts = -1 WHERE id = 1`, `key = 'head' WHERE id = 2`,
	} {
		err := db.Write(t.Context(), func(tx *database.Tx) error { return tx.Exec(`UPDATE lane_items SET ` + change) })
		if err == nil || !strings.Contains(err.Error(), "constraint") {
			t.Errorf("%s: %v", change, err)
		}
	}
}

func TestPauseDoublesWithJitter(t *testing.T) {
	for failures, least := range map[int]time.Duration{1: time.Second, 2: 2 * time.Second, 3: 4 * time.Second, 1000: 4 * time.Second} {
		seen := map[time.Duration]bool{}
		for range 50 {
			pause := policy.Pause(failures)
			if seen[pause] = true; pause < least || pause > least*3/2 {
				t.Fatalf("Pause(%d) = %v", failures, pause)
			}
		}
		if len(seen) == 1 {
			t.Errorf("Pause(%d) has no jitter", failures)
		}
	}
}

func TestPruneForgetsOnlyDoneItemsAndReusesNoID(t *testing.T) {
	db, q := databasetest.Open(t, lanes.Schema), lanes.NewQueue("q", policy)
	databasetest.Write(t, db, func(tx *database.Tx) error {
		_, err := q.Enqueue(tx, lanes.Work{Lane: "a", Key: "open"})
		for i := range 600 {
			err = errors.Join(err, last(q.Record(tx, lanes.Work{Key: fmt.Sprint(i)}, "")))
		}
		for next := int64(-1); next != 0 && err == nil; {
			next, err = lanes.Prune(tx, tx.Now().Add(time.Second), next)
		}
		return errors.Join(err, last(q.Record(tx, lanes.Work{Key: "new"}, "")))
	})
	for key, id := range map[string]int64{"open": 1, "0": 0, "598": 0, "new": 602} {
		if item, _, err := q.Find(db, key); item.ID != id || err != nil {
			t.Errorf("%s has id %d, %v; want %d", key, item.ID, err, id)
		}
	}
}

func last[T any](_ T, err error) error { return err }

// everyQuery runs each of the package's statements.
func everyQuery(tx *database.Tx, round string) error {
	q := lanes.NewQueue("q"+round, policy)
	var errs []error
	for _, key := range []string{"1", "2", "3", "4"} {
		errs = append(errs, last(q.Enqueue(tx, lanes.Work{Lane: round, Key: key, Sender: round})))
	}
	for _, end := range []func(*lanes.Claim) error{
		func(c *lanes.Claim) error { return c.Postpone(tx, "", 0) },
		func(c *lanes.Claim) error { return errors.Join(c.SetAside(tx, ""), last(q.Requeue(tx, c.ID))) },
		func(c *lanes.Claim) error {
			return errors.Join(c.Join(tx, "", func(i lanes.Item) (bool, error) { return i.Key == "1", nil }), c.Complete(tx, ""))
		},
	} {
		c, _, err := q.Claim(tx)
		if err != nil {
			return err
		}
		errs = append(errs, end(c))
	}
	_, _, find := q.Find(tx, "1")
	_, _, head := q.Head(tx, round)
	_, _, backlog := lanes.Backlog(tx, round)
	return errors.Join(append(errs, find, head, backlog, last(q.Count(tx)), last(q.Knows(tx, "1")), last(q.Interrupt(tx, round, "")),
		q.Hasten(tx, ""), q.EndLeases(tx), last(lanes.Prune(tx, time.UnixMilli(2), 0)))...)
}

func fill(tx *database.Tx, n int) error {
	return tx.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
		INSERT INTO lane_items (queue, lane, key, sender, payload, state, due, created) SELECT 'q', i, i, i, '', 'ready', i, 1 FROM n`, n)
}

func TestQueriesUseIndexesAndArePreparedOnce(t *testing.T) {
	databasetest.OnlySQLite(t)
	var compiled atomic.Int64 // SQLite consults the authorizer only while it compiles a statement
	sqlite.RegisterConnectionHook(func(conn sqlite.ExecQuerierContext, dsn string) error {
		if !strings.Contains(dsn, t.Name()) {
			return nil
		}
		return conn.(interface {
			RegisterAuthorizer(sqlite.AuthorizerFn) error
		}).RegisterAuthorizer(func(sqlite.AuthorizerActionCode, string, string, string, string) sqlite.AuthorizerReturnCode {
			compiled.Add(1)
			return sqlite.AuthorizerOK
		})
	})
	db := databasetest.Open(t, lanes.Schema)
	databasetest.Write(t, db, func(tx *database.Tx) error { return errors.Join(fill(tx, 100_000), everyQuery(tx, "a")) })
	before := compiled.Load()
	databasetest.Write(t, db, func(tx *database.Tx) error { return everyQuery(tx, "b") })
	if before == 0 || compiled.Load() != before {
		t.Errorf("the authorizer was called %d times, and %d more in the second round", before, compiled.Load()-before)
	}
	databasetest.Write(t, db, func(tx *database.Tx) (err error) {
		for _, query := range tx.Prepared() {
			if strings.Contains(query, "lane_items") && !strings.Contains(query, "INSERT") {
				err = errors.Join(err, checkPlan(tx, query))
			}
		}
		return err
	})
}

func checkPlan(tx *database.Tx, query string) error {
	steps, err := database.All(tx, "EXPLAIN QUERY PLAN "+query, make(database.Args, 6),
		func(s *string) []any { return []any{new(int), new(int), new(int), s} })
	plan, byLane := strings.Join(steps, "; "), strings.Contains(query, "lane = $")
	if err != nil || strings.Contains(plan, "SCAN lane_items") || strings.Contains(plan, "TEMP B-TREE") ||
		!strings.Contains(plan, "SEARCH") || (byLane && !strings.Contains(plan, "lane=?")) ||
		(strings.Contains(plan, "lane_items_key") && !strings.Contains(plan, "key=?")) {
		return errors.Join(err, fmt.Errorf("%s\n\thas the plan %s", query, plan))
	}
	return nil
}

func BenchmarkItemAmong100000Lanes(b *testing.B) {
	db, q := databasetest.Open(b, lanes.Schema), lanes.NewQueue("q", policy)
	databasetest.Write(b, db, func(tx *database.Tx) error { return fill(tx, 100_000) })
	for i := 0; b.Loop(); i++ {
		databasetest.Write(b, db, func(tx *database.Tx) error {
			key := fmt.Sprint("new", i)
			added := last(q.Enqueue(tx, lanes.Work{Lane: key, Key: key}))
			c, _, err := q.Claim(tx)
			if err != nil {
				return err
			}
			return errors.Join(added, c.Complete(tx, ""))
		})
	}
}
