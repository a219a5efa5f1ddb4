package database

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// stallLimit is how long a process that freezes inside a transaction can hold up the others.
const stallLimit = "4s"

// OpenPostgres opens the database at a URL and brings the schemas up to date. A database
// from a newer release is refused and left as it is.
func OpenPostgres(ctx context.Context, url string, schemas ...Schema) (*DB, error) {
	return openPostgres(ctx, url, false, schemas)
}

// OpenPostgresAlone is OpenPostgres for a process that has the database to itself.
// It listens for no other's signals, and keeps to its own clock.
func OpenPostgresAlone(ctx context.Context, url string, schemas ...Schema) (*DB, error) {
	return openPostgres(ctx, url, true, schemas)
}

func openPostgres(ctx context.Context, url string, alone bool, schemas []Schema) (*DB, error) {
	config, err := postgresConfig(url)
	if err != nil {
		return nil, err
	}
	db := &DB{pool: postgresPool(config)}
	e := &postgresEngine{db: db, node: rand.Text(), alone: alone}
	if err = db.start(ctx, e, schemas); err == nil {
		err = db.Write(ctx, func(*Tx) error { return nil }) // which sets the clock
	}
	if err == nil && !alone {
		db.hangUp, err = e.listen(ctx, config)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open PostgreSQL at %s: %w", config.Host, err), db.Close())
	}
	return db, nil
}

// PostgresPool gives connections to a library that keeps tables of its own. It does no I/O.
func PostgresPool(url string) (*sql.DB, error) {
	config, err := postgresConfig(url)
	if err != nil {
		return nil, err
	}
	return postgresPool(config), nil
}

// PostgresUsed reports whether paws has ever made its tables at a URL.
func PostgresUsed(url string) (bool, error) {
	pool, err := PostgresPool(url)
	if err != nil {
		return false, err
	}
	e := new(postgresEngine)
	used, err := e.hasVersions(newStatements(pool, e))
	return used, errors.Join(err, pool.Close())
}

// PostgresPassword returns the password that is used for a URL, if any.
func PostgresPassword(url string) string {
	config, err := postgresConfig(url)
	if err != nil {
		return ""
	}
	return config.Password
}

func postgresConfig(url string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(strings.TrimSpace(url))
	if err != nil { // pgx's own error may repeat the password
		return nil, errors.New("database_url is not a PostgreSQL address; expected postgres://user:password@host/database, " +
			"with signs in the password percent-encoded, and any certificate files readable")
	}
	maps.Copy(config.RuntimeParams, map[string]string{
		"application_name": "paws", "client_encoding": "UTF8",
		"idle_in_transaction_session_timeout": stallLimit, "tcp_user_timeout": stallLimit,
		// Plans are kept, and one made for a queue that was empty must still do when it is full.
		"enable_seqscan": "off", "jit": "off",
	})
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 10 * time.Second
	}
	// A dead link must be noticed in about the time of a lease.
	config.DialFunc = (&net.Dialer{Timeout: 5 * time.Second, KeepAliveConfig: net.KeepAliveConfig{
		Enable: true, Idle: 3 * time.Second, Interval: 2 * time.Second, Count: 3,
	}}).DialContext
	return config, nil
}

func postgresPool(config *pgx.ConnConfig) *sql.DB {
	return stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`)
		return err
	}))
}

type postgresEngine struct {
	db     *DB
	node   string // names this process
	alone  bool
	serial int64 // of the latest transaction
}

const (
	// Installations in different schemas of one database share neither a lock nor a channel.
	channel  = `'paws_' || md5(coalesce(current_schema(), ''))`
	takeTurn = `pg_advisory_xact_lock(hashtext(` + channel + `))`
)

func (e *postgresEngine) begin(s statements) (now time.Time, err error) {
	if _, err := s.count(`BEGIN ISOLATION LEVEL READ COMMITTED`); err != nil {
		return now, err
	}
	if _, err = s.Get(`SELECT clock_timestamp() FROM `+takeTurn, nil, &now); err != nil {
		_, _ = s.count(`ROLLBACK`) // the first error is the one that matters
	}
	if e.alone {
		now = time.Now()
	}
	return now, err
}

func (e *postgresEngine) commit(tx *Tx, closing <-chan struct{}) error {
	text, err := json.Marshal(notice{e.node, tx.signals})
	if len(text) > maxNotice {
		text, err = json.Marshal(notice{Node: e.node})
	}
	if err != nil {
		return err
	}
	// Even with nothing to say this runs, because it fails after an error that a write
	// has ignored, where COMMIT would roll back and report success.
	e.serial++
	if err := tx.Exec(`WITH noted AS (
			INSERT INTO node_commits (node, serial, at) SELECT $3, $4, now() WHERE pg_current_xact_id_if_assigned() IS NOT NULL
			ON CONFLICT (node) DO UPDATE SET serial = excluded.serial, at = excluded.at)
		SELECT pg_notify(`+channel+`, $1) WHERE $2`, string(text), len(tx.signals) > 0, e.node, e.serial); err != nil {
		return err
	}
	if err = tx.Exec(`COMMIT`); errors.Is(err, ErrUnavailable) && e.committed(closing) {
		return nil
	}
	return err
}

// committed asks after a commit whose link broke. The transaction's id would not tell:
// a server that has crashed gives the ids that it had not yet stored to others.
func (e *postgresEngine) committed(closing <-chan struct{}) (found bool) {
	for {
		_, err := e.db.count(`SELECT ` + takeTurn) // by then it has ended, one way or the other
		if err == nil {
			found, err = e.db.Get(`SELECT 1 FROM node_commits WHERE node = $1 AND serial = $2`, Args{e.node, e.serial}, new(int))
		}
		if !errors.Is(err, ErrUnavailable) {
			return found
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-closing:
			return false
		}
	}
}

func (*postgresEngine) failed(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Connection, resources, shutdown and I/O; then a stalled transaction, and a server that has become a standby.
		return slices.ContainsFunc([]string{"08", "53", "57P", "58", "25P03", "25006"}, func(class string) bool { return strings.HasPrefix(failure.Code, class) })
	}
	_, network := errors.AsType[net.Error](err)
	return network || pgconn.SafeToRetry(err) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone) || errors.Is(err, pgconn.ErrConnClosed)
}

func (*postgresEngine) translate(script string) string {
	return strings.NewReplacer(
		"AUTO_KEY", "BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY",
		" WITHOUT ROWID", "",
		" AS TEXT", " AS TEXT",
		" TEXT", ` TEXT COLLATE "C"`, // text sorts by its bytes, as in SQLite
	).Replace(script)
}

func (*postgresEngine) hasVersions(r Reader) (bool, error) {
	return r.Get(`SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'schema_versions'`, nil, new(int))
}

// ready makes the table in which each process notes its last commit.
func (e *postgresEngine) ready(ctx context.Context, conn *sql.Conn, _ bool) error {
	_, err := conn.ExecContext(ctx, `SELECT `+takeTurn+`;
		CREATE TABLE IF NOT EXISTS node_commits (node TEXT PRIMARY KEY, serial BIGINT NOT NULL, at TIMESTAMPTZ NOT NULL);
		DELETE FROM node_commits WHERE at < now() - interval '30 days'`)
	return err
}

// storable replaces what PostgreSQL refuses in text, and SQLite keeps.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
