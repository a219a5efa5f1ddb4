// Package database opens, migrates and writes the store, which is SQLite or PostgreSQL.
//
// Transactions run one at a time. One process owns an SQLite database; any number
// may share a PostgreSQL one, and take turns under a lock. So logic that is right on
// one is right on the other, as long as the stored rows decide and not memory.
//
// In each process one goroutine writes. Writes that queue up share a commit; nothing
// waits for a timer. When Write returns nil, the change has been synced and survives a
// crash or a power cut. A write that fails changes nothing and does not harm those that
// share its commit. Only a failure of the storage, such as a full disk, fails them all.
//
// Queries number their parameters $1, $2 and so on. Their text should be constant,
// because each distinct text stays prepared.
package database

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const readers = 4

// ErrUnavailable is wrapped by a failure of the storage itself, which may pass.
var ErrUnavailable = errors.New("the database is unavailable")

// engine is all that differs between SQLite and PostgreSQL.
type engine interface {
	// begin starts a transaction once no other runs, and returns its time.
	begin(statements) (time.Time, error)
	// commit returns an error only if nothing was committed, or if closing is closed first.
	commit(tx *Tx, closing <-chan struct{}) error
	// failed reports whether a statement's error is the storage's fault.
	failed(error) bool

	translate(migration string) string
	hasVersions(Reader) (bool, error)
	// ready prepares a database whose version is known to be ours or older.
	ready(ctx context.Context, conn *sql.Conn, upgrading bool) error
}

// DB is an open database. Its Reader methods see what has been committed.
type DB struct {
	statements
	subscribers
	pool   *sql.DB
	writer *writer
	lock   *flock.Flock // of an SQLite database
	hangUp func()       // ends the listening on a PostgreSQL one

	closeOnce sync.Once
	closeErr  error
}

func (db *DB) start(ctx context.Context, e engine, schemas []Schema) error {
	db.pool.SetMaxOpenConns(1 + readers)
	db.pool.SetMaxIdleConns(1 + readers)
	db.statements = newStatements(db.pool, e)
	w := newWriter(db)
	if err := w.connect(ctx); err != nil {
		return err
	}
	db.writer = w
	go w.run()
	return db.migrate(ctx, schemas)
}

// Now is the present on the clock that Tx.Now reads, which for PostgreSQL is the server's.
func (db *DB) Now() time.Time { return time.Now().Add(time.Duration(db.writer.skew.Load())) }

// Close finishes the commit that is under way and releases the database. Writes that
// have not begun fail with ErrClosed. It may be called more than once.
func (db *DB) Close() error {
	db.closeOnce.Do(func() { db.closeErr = db.release() })
	return db.closeErr
}

func (db *DB) release() error {
	var errs []error
	if db.hangUp != nil {
		db.hangUp()
	}
	if db.writer != nil {
		errs = append(errs, db.writer.close())
	}
	if db.pool != nil {
		errs = append(errs, db.pool.Close())
	}
	if db.lock == nil {
		return nil // a server's connections hold nothing unsaved, and fail to close if it has gone
	}
	return errors.Join(append(errs, db.lock.Unlock())...)
}
