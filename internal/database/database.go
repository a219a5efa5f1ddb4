// Package database opens, migrates and writes the store.
//
// One process owns a database at a time, and one goroutine writes to it. Writes
// that queue up share a commit; nothing waits for a timer. When Write returns nil,
// the change has been synced and survives a crash or a power cut. A write that
// fails changes nothing and does not harm those that share its commit.
//
// Queries number their parameters $1, $2 and so on. Their text should be constant,
// because each distinct text stays prepared.
package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
)

// ErrLocked means that another process has the database open.
var ErrLocked = errors.New("another paws process is using the database")

const (
	// lockPatience covers a short command, or an owner that is just exiting.
	lockPatience = 2 * time.Second
	readers      = 4
)

// DB is an open database. Its Reader methods see what has been committed.
type DB struct {
	statements
	lock   *flock.Flock
	pool   *sql.DB
	writer *writer
}

// Open opens or creates the SQLite database at path and brings the schemas up to
// date. A database from a newer release is refused and left as it is.
func Open(ctx context.Context, path string, schemas ...Schema) (_ *DB, err error) {
	db := &DB{lock: flock.New(path+".lock", flock.SetPermissions(0o600))}
	if err := db.acquire(ctx); err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
		}
	}()
	// SQLite gives its side files the mode of this one.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := file.Close(); err != nil {
		return nil, err
	}
	if db.pool, err = openSQLite(path); err != nil {
		return nil, err
	}
	db.statements = statements{source: db.pool, prepared: new(sync.Map)}
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	db.writer = startWriter(conn)
	return db, db.migrate(ctx, schemas)
}

func (db *DB) acquire(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	_, err := db.lock.TryLockContext(ctx, 10*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return ErrLocked
	}
	return err
}

func openSQLite(path string) (*sql.DB, error) {
	if runtime.GOOS == "linux" {
		// As durable as fsync, and it skips the file's timestamps.
		if _, err := sqlite.Fdatasync(true); err != nil {
			return nil, err
		}
	}
	options := url.Values{"_pragma": {
		"busy_timeout(5000)", "synchronous(FULL)", "fullfsync(1)", "foreign_keys(1)", "temp_store(MEMORY)",
		"cache_size(-1024)",
		// A short log is soon reused, and syncing a file that does not grow is cheaper.
		"wal_autocheckpoint(256)", "journal_size_limit(4194304)",
	}}
	pool, err := sql.Open("sqlite", "file:"+(&url.URL{Path: path}).EscapedPath()+"?"+options.Encode())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(1 + readers)
	pool.SetMaxIdleConns(1 + readers)
	return pool, nil
}

// Close finishes the writes that are queued and releases the database.
func (db *DB) Close() error {
	var errs []error
	if db.writer != nil {
		errs = append(errs, db.writer.close())
	}
	if db.pool != nil {
		errs = append(errs, db.pool.Close())
	}
	return errors.Join(append(errs, db.lock.Unlock())...)
}
