package database_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"paws/internal/database"
	"paws/internal/database/databasetest"
	"paws/internal/servicetest"
)

func node(t *testing.T, url string, scripts ...string) *database.DB {
	t.Helper()
	db, err := database.OpenPostgres(t.Context(), url, schema("notes", append([]string{notesTable}, scripts...)...))
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func TestNodesTakeTurnsAndHearEachOther(t *testing.T) {
	t.Parallel()
	server := servicetest.StartPostgres(t)
	nodes := make([]*database.DB, 3)
	var all sync.WaitGroup
	for i := range nodes { // they also race to make the tables
		all.Go(func() {
			nodes[i] = node(t, server.URL)
			for range 50 {
				databasetest.Write(t, nodes[i], func(tx *database.Tx) error {
					var n int
					_, err := tx.Get(`SELECT count(*) FROM notes`, nil, &n)
					return errors.Join(err, note(strconv.Itoa(n))(tx)) // a duplicate, if another came between
				})
			}
		})
	}
	all.Wait()

	heard := nodes[1].Signals("topic", 1000)
	publish := func(payload string, result error) func(*database.Tx) error {
		return func(tx *database.Tx) error { tx.Publish("topic", payload); return result }
	}
	_ = nodes[0].Write(t.Context(), publish("undone", errNo))
	databasetest.Write(t, nodes[0], publish("first", nil))
	if got := <-heard; got != "first" {
		t.Fatalf("heard %q", got)
	}
	server.Crash()
	if err := nodes[0].Write(t.Context(), note("refused")); !errors.Is(err, database.ErrUnavailable) {
		t.Fatalf("a write during the outage = %v", err)
	}
	server.Start()
	for tick := time.Tick(50 * time.Millisecond); len(heard) == 0; <-tick { // until it listens again
		must(t, nodes[0].Insist(t.Context(), publish("again", nil)))
	}
	var n int
	if _, err := nodes[1].Get(`SELECT count(*) FROM notes`, nil, &n); n != 150 {
		t.Errorf("%d notes outlived the crash, %v", n, err)
	}
}

func TestAFrozenNodeCommitsNothingAndHoldsUpNobody(t *testing.T) {
	t.Parallel()
	server := servicetest.StartPostgres(t)
	frozen, other := node(t, server.URL), node(t, server.URL)
	err := frozen.Write(t.Context(), func(tx *database.Tx) error {
		return errors.Join(note("frozen")(tx), other.Write(t.Context(), note("other")))
	})
	if !errors.Is(err, database.ErrUnavailable) {
		t.Errorf("the frozen write = %v", err)
	}
	databasetest.Write(t, frozen, note("thawed"))
	wantNotes(t, other, "other", "thawed")
}

// commitCutter ends a link, when armed, in place of passing on the server's word that it has committed.
type commitCutter struct {
	client io.Writer
	armed  *atomic.Bool
}

func (c commitCutter) Write(data []byte) (int, error) {
	if bytes.Contains(data, []byte("COMMIT\x00")) && c.armed.Swap(false) {
		return 0, errNo
	}
	return c.client.Write(data)
}

func cuttingProxy(t *testing.T, address string, armed *atomic.Bool) string {
	target, err := url.Parse(address)
	must(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := new(net.Dialer).DialContext(t.Context(), "tcp", target.Host); err == nil {
				go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
				go func() { _, _ = io.Copy(commitCutter{client, armed}, server); _ = client.Close() }()
			}
		}
	}()
	return strings.Replace(address, target.Host, listener.Addr().String(), 1)
}

func TestALinkThatBreaksAtTheCommitTellsTheTruth(t *testing.T) {
	t.Parallel()
	var armed atomic.Bool
	db := node(t, cuttingProxy(t, servicetest.StartPostgres(t).URL, &armed), `
		CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60); END';
		CREATE CONSTRAINT TRIGGER die AFTER INSERT ON notes INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.text = 'fatal') EXECUTE FUNCTION die()`)
	armed.Store(true)
	if err := db.Write(t.Context(), note("unheard")); err != nil || armed.Load() {
		t.Errorf("a commit whose answer was lost = %v; cut: %v", err, !armed.Load())
	}
	if err := db.Write(t.Context(), note("fatal")); !errors.Is(err, database.ErrUnavailable) {
		t.Errorf("a commit that the server died in = %v", err)
	}
	if db.Write(t.Context(), func(tx *database.Tx) error { _ = note("unheard")(tx); return nil }) == nil {
		t.Error("a write that ignored its error was reported as committed")
	}
	databasetest.Write(t, db, note("a\x00b\xff"))
	wantNotes(t, db, "unheard", "a\uFFFDb\uFFFD")
}

func TestABadAddressKeepsItsPassword(t *testing.T) {
	_, err := database.OpenPostgres(t.Context(), "postgres://me:hunter2%zz@127.0.0.1:x/db")
	if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "database_url") {
		t.Errorf("OpenPostgres = %v", err)
	}
}
