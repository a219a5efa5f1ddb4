package database

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"sync/atomic"
	"time"
)

// ErrClosed is returned by Write after Close.
var ErrClosed = errors.New("the database is closed")

// maxBatch bounds how long the first write in a commit waits for the others.
const maxBatch = 128

// Write runs f once, in a transaction, and returns when that is durable or undone.
// Ctx can only keep f from starting, so the error always tells which it was. F runs
// on the writer's goroutine: it must be quick, and must not call Write.
func (db *DB) Write(ctx context.Context, f func(*Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w := &write{f: f, done: make(chan struct{})}
	select {
	case db.writer.queue <- w:
		<-w.done
		return w.err
	case <-db.writer.closing:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

type write struct {
	f    func(*Tx) error
	err  error
	done chan struct{}
}

// writer owns the one connection that writes.
type writer struct {
	statements
	db      *DB
	conn    *sql.Conn   // nil once it has been lost
	queue   chan *write // unbuffered: those who wait to send are the next batch
	loans   chan func()
	closing chan struct{}
	stopped chan struct{}
	skew    atomic.Int64 // how far the database's clock is ahead of ours
}

func newWriter(db *DB) *writer {
	return &writer{db: db, queue: make(chan *write), loans: make(chan func()), closing: make(chan struct{}), stopped: make(chan struct{})}
}

func (w *writer) connect(ctx context.Context) (err error) {
	if w.conn, err = w.db.pool.Conn(ctx); err != nil {
		return w.db.classify(err)
	}
	w.statements = newStatements(w.conn, w.db.engine)
	return nil
}

// discard gives up a server's connection after a failure, since its state is unknown.
func (w *writer) discard(cause error) bool {
	if w.conn == nil || !w.Shared() || !errors.Is(cause, ErrUnavailable) {
		return false
	}
	_ = w.conn.Raw(func(any) error { return driver.ErrBadConn }) // which keeps it out of the pool
	w.conn = nil
	return true
}

func (w *writer) begin() (now time.Time, err error) {
	for range 1 + readers + 1 { // after a restart of the server, every idle connection is dead
		if w.conn == nil {
			if err := w.connect(context.Background()); err != nil {
				return now, err
			}
		}
		if now, err = w.engine.begin(w.statements); !w.discard(err) {
			break
		}
	}
	return now, err
}

func (w *writer) run() {
	defer close(w.stopped)
	var batch []*write
	for {
		select {
		case first := <-w.queue:
			batch = w.gather(append(batch[:0], first))
		case use := <-w.loans:
			use()
			continue
		case <-w.closing:
			return
		}
		err := w.commit(batch)
		for _, write := range batch {
			// A write's own error may stem from an earlier one that is now undone.
			write.err = cmp.Or(err, write.err)
			close(write.done)
		}
		clear(batch)
	}
}

// lend gives f the connection between two transactions. Writes queue up meanwhile, for however long that is.
func (w *writer) lend(ctx context.Context, f func(*sql.Conn) error) error {
	result := make(chan error)
	select {
	case w.loans <- func() { result <- f(w.conn) }:
		return <-result
	case <-w.closing:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *writer) gather(batch []*write) []*write {
	for len(batch) < maxBatch {
		select {
		case next := <-w.queue:
			batch = append(batch, next)
		default:
			return batch
		}
	}
	return batch
}

func (w *writer) commit(batch []*write) error {
	now, err := w.begin()
	if err != nil {
		return err
	}
	skew := time.Until(now)
	tx := &Tx{statements: w.statements, now: now, local: &w.db.subscribers}
	err = apply(tx, batch)
	if err == nil {
		crashPoint()
		err = w.engine.commit(tx, w.closing)
	}
	w.discard(tx.broken)
	if err != nil {
		if w.conn != nil {
			_, _ = w.count(`ROLLBACK`) // fails when the database has rolled back by itself
		}
		tx.undo(0, 0)
		return err
	}
	crashPoint()
	if w.Shared() { // only now: a process that froze as it read the time would not have got to commit
		w.skew.Store(int64(skew))
	}
	for _, f := range tx.onCommit {
		f()
	}
	return nil
}

func apply(tx *Tx, batch []*write) (err error) {
	if len(batch) == 1 { // alone, it needs no savepoint
		return tx.call(batch[0].f)
	}
	for _, write := range batch {
		if write.err, err = tx.Try(write.f); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) close() error {
	close(w.closing)
	<-w.stopped
	if w.conn == nil {
		return nil
	}
	return errors.Join(w.statements.close(), w.conn.Close())
}
