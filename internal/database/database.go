// Package database opens, migrates and writes the store.
//
// One process owns a database at a time, and one goroutine writes to it. Writes
// that queue up share a commit; nothing waits for a timer. When Write returns nil,
// the change has been synced and survives a crash or a power cut. A write that
// fails changes nothing and does not harm those that share its commit. Only a
// failure of the storage, such as a full disk, fails them all.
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
	"path/filepath"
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
	// maxPath is SQLite's limit of 512, less the endings of its side files.
	maxPath = 500
)

// DB is an open database. Its Reader methods see what has been committed.
type DB struct {
	statements
	lock   *flock.Flock
	pool   *sql.DB
	writer *writer

	closeOnce sync.Once
	closeErr  error
}

// Open opens or creates the SQLite database at path and brings the schemas up to
// date. A database from a newer release is refused and left as it is.
func Open(ctx context.Context, path string, schemas ...Schema) (_ *DB, err error) {
	if path, err = filepath.Abs(path); err != nil { // in a URL, a leading // would name a host
		return nil, err
	}
	if len(path) > maxPath {
		return nil, fmt.Errorf("open %s: the path is too long for SQLite, which takes %d bytes; choose a shorter data_dir", path, maxPath)
	}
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
	if err := checkCrashed(path, schemas); err != nil {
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
	if err := db.migrate(ctx, schemas); err != nil {
		return nil, err
	}
	return db, nil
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
	pool, err := connect(path, options)
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(1 + readers)
	pool.SetMaxIdleConns(1 + readers)
	return pool, nil
}

func connect(path string, options url.Values) (*sql.DB, error) {
	return sql.Open("sqlite", "file:"+(&url.URL{Path: path}).EscapedPath()+"?"+options.Encode())
}

// checkCrashed looks for a newer version in a database that was not closed. It reads
// only, because a connection that may write folds the log into the file as it closes.
func checkCrashed(path string, schemas []Schema) error {
	if _, err := os.Stat(path + "-wal"); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	pool, err := connect(path, url.Values{"mode": {"ro"}, "_pragma": {"busy_timeout(5000)"}})
	if err != nil {
		return err
	}
	_, err = missingMigrations(statements{source: pool, prepared: new(sync.Map)}, schemas)
	return errors.Join(err, pool.Close())
}

// Close finishes the commit that is under way and releases the database. Writes that
// have not begun fail with ErrClosed. It may be called more than once.
func (db *DB) Close() error {
	db.closeOnce.Do(func() { db.closeErr = db.release() })
	return db.closeErr
}

func (db *DB) release() error {
	var errs []error
	if db.writer != nil {
		errs = append(errs, db.writer.close())
	}
	if db.pool != nil {
		errs = append(errs, db.pool.Close())
	}
	return errors.Join(append(errs, db.lock.Unlock())...)
}
