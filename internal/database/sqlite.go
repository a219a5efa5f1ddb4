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
	"strings"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// ErrLocked means that another process has the database open.
var ErrLocked = errors.New("another paws process is using the database")

const (
	// lockPatience covers a short command, or an owner that is just exiting.
	lockPatience = 2 * time.Second
	// maxPath is SQLite's limit of 512, less the endings of its side files.
	maxPath = 500
)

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
	if err := db.start(ctx, &sqliteEngine{path: path}, schemas); err != nil {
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
	return connect(path, options)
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
	pool, err := ReadOnly(path)
	if err != nil {
		return err
	}
	_, err = missingMigrations(newStatements(pool, &sqliteEngine{}), schemas)
	return errors.Join(err, pool.Close())
}

type sqliteEngine struct{ path string }

func (*sqliteEngine) begin(s statements) (time.Time, error) {
	_, err := s.count(`BEGIN IMMEDIATE`)
	return time.Now(), err
}

func (*sqliteEngine) commit(tx *Tx, _ <-chan struct{}) error { return tx.Exec(`COMMIT`) }

func (*sqliteEngine) failed(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return false
	}
	code := failure.Code() & 0xff
	return code == codes.SQLITE_FULL || code == codes.SQLITE_IOERR || code == codes.SQLITE_BUSY
}

func (*sqliteEngine) translate(script string) string {
	return strings.ReplaceAll(script, "AUTO_KEY", "INTEGER PRIMARY KEY")
}

func (*sqliteEngine) hasVersions(r Reader) (bool, error) {
	return r.Get(`SELECT 1 FROM sqlite_schema WHERE name = 'schema_versions'`, nil, new(int))
}

// ready may write to the file, so it comes after the check for a newer version.
func (e *sqliteEngine) ready(ctx context.Context, conn *sql.Conn, upgrading bool) error {
	if _, err := conn.ExecContext(ctx, `PRAGMA journal_mode=WAL`); err != nil || !upgrading {
		return err
	}
	backup := e.path + ".before-upgrade-" + time.Now().UTC().Format("20060102-150405.000")
	if err := os.WriteFile(backup, nil, 0o600); err != nil { // for its mode
		return fmt.Errorf("back up before the upgrade: %w", err)
	}
	if _, err := conn.ExecContext(ctx, `VACUUM INTO $1`, backup); err != nil {
		return errors.Join(fmt.Errorf("back up before the upgrade: %w", err), os.Remove(backup))
	}
	return nil
}
