package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"sync"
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
	conn    *sql.Conn
	queue   chan *write // unbuffered: those who wait to send are the next batch
	closing chan struct{}
	stopped chan struct{}
}

func startWriter(conn *sql.Conn) *writer {
	w := &writer{
		statements: statements{source: conn, prepared: new(sync.Map)},
		conn:       conn,
		queue:      make(chan *write),
		closing:    make(chan struct{}),
		stopped:    make(chan struct{}),
	}
	go w.run()
	return w
}

func (w *writer) run() {
	defer close(w.stopped)
	var batch []*write
	for {
		select {
		case first := <-w.queue:
			batch = w.gather(append(batch[:0], first))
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
	tx := &Tx{statements: w.statements, now: time.Now()}
	if err := tx.Exec(`BEGIN IMMEDIATE`); err != nil {
		return err
	}
	err := apply(tx, batch)
	if err == nil {
		crashPoint()
		err = tx.Exec(`COMMIT`)
	}
	if err != nil {
		_, _ = w.count(`ROLLBACK`) // fails when SQLite has rolled back by itself
		tx.undo(0, 0)
		return err
	}
	crashPoint()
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
	return errors.Join(w.statements.close(), w.conn.Close())
}
