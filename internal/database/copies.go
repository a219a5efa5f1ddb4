package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/gofrs/flock"
)

// ReadOnly opens an SQLite database without its process lock. SQLite gives each query a consistent view.
func ReadOnly(path string) (*sql.DB, error) {
	return connect(path, url.Values{"mode": {"ro"}, "_pragma": {"busy_timeout(5000)"}})
}

// Snapshot copies the SQLite database at path, as of one commit, into a new private
// file. It only reads, so a process that has the database open goes on writing.
func Snapshot(ctx context.Context, path, into string) error {
	pool, err := ReadOnly(path)
	if err != nil {
		return err
	}
	if err = os.WriteFile(into, nil, 0o600); err == nil { // for its mode
		_, err = pool.ExecContext(ctx, `VACUUM INTO $1`, into)
	}
	return errors.Join(err, pool.Close())
}

// Verify checks every page and index of an SQLite database that no one has open.
func Verify(ctx context.Context, path string) error {
	pool, err := connect(path, url.Values{"mode": {"ro"}, "immutable": {"1"}})
	if err != nil {
		return err
	}
	return errors.Join(CheckPages(ctx, pool), pool.Close())
}

// CheckPages is Verify for an SQLite database that the caller has opened.
func CheckPages(ctx context.Context, pool *sql.DB) error {
	var verdict string
	if err := pool.QueryRowContext(ctx, `PRAGMA integrity_check(1)`).Scan(&verdict); err != nil || verdict == "ok" {
		return err
	}
	return errors.New(verdict)
}

// Reserve keeps every process from opening the SQLite database at path until release
// is called. It fails with ErrLocked if one has it open.
func Reserve(ctx context.Context, path string) (release func() error, err error) {
	db := &DB{lock: flock.New(path+".lock", flock.SetPermissions(0o600))}
	return db.lock.Unlock, db.acquire(ctx)
}

// Scrub rewrites an SQLite database, so that nothing deleted is left in its free pages,
// its full-text indexes or its log. Writes wait meanwhile. A shared database is left alone.
func (db *DB) Scrub(ctx context.Context) error {
	if db.Shared() {
		return nil
	}
	indexes, err := All(db, `SELECT name FROM sqlite_schema WHERE sql LIKE 'CREATE VIRTUAL TABLE % fts5(%'`, nil,
		func(name *string) []any { return []any{name} })
	if err != nil {
		return err
	}
	var script strings.Builder
	for _, name := range indexes {
		fmt.Fprintf(&script, `INSERT INTO %[1]q (%[1]q) VALUES ('optimize');`, name)
	}
	return db.writer.lend(ctx, func(conn *sql.Conn) error { return rewrite(ctx, conn, script.String()) })
}

func rewrite(ctx context.Context, conn *sql.Conn, first string) error {
	// In memory, the temporary copy would be as large as the database.
	_, err := conn.ExecContext(ctx, first+`PRAGMA temp_store = FILE; VACUUM`)
	// Even after a failure, since the writer goes on with this connection.
	_, reset := conn.ExecContext(context.WithoutCancel(ctx), `PRAGMA temp_store = MEMORY`)
	if err := errors.Join(err, reset); err != nil {
		return err
	}
	var busy bool
	if err := conn.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, new(int), new(int)); err != nil || !busy {
		return err
	}
	return errors.New("something, such as a backup, is still reading the database's log")
}
