package whatsapp

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"

	"github.com/jackc/pgx/v5/pgconn"
	"go.mau.fi/whatsmeow/store/sqlstore"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// These tables outlast a link, so that chats keep their names when the number is linked again.
const schema = `
CREATE TABLE IF NOT EXISTS paws_lid_names (lid TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS paws_timers (chat TEXT PRIMARY KEY, seconds BIGINT NOT NULL);`

// storage is the bridge's own database: whatsmeow's keys and sessions, and the tables above.
type storage struct {
	*sqlstore.Container
	db *sql.DB
}

// OpenStore returns the database with the device's keys, made if need be and up to date, for copying.
func (o Options) OpenStore(ctx context.Context) (*sql.DB, error) {
	s, err := o.openStorage(ctx)
	if err != nil {
		return nil, err
	}
	return s.db, nil
}

func (o Options) openStorage(ctx context.Context) (*storage, error) {
	dialect, open := "postgres", o.Postgres
	if open == nil {
		dialect, open = "sqlite", func() (*sql.DB, error) { return openFile(o.Path) }
	}
	db, err := open()
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(4)
	db.SetMaxIdleConns(4)
	s := &storage{sqlstore.NewWithDB(db, dialect, nil), db}
	if err := s.prepare(ctx, o.Postgres != nil); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", o.storeName(), err), db.Close())
	}
	return s, nil
}

func (o Options) storeName() string {
	if o.Postgres != nil {
		return "WhatsApp's keys in PostgreSQL"
	}
	return o.Path
}

func openFile(path string) (*sql.DB, error) {
	// SQLite would make the file readable by all. An existing one is not opened here,
	// because closing any descriptor of a file drops this process's locks on it.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600) //nolint:gosec // in the data folder
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	options := url.Values{
		// Decryption reads and then writes, which a deferred transaction may be refused at once.
		"_txlock": {"immediate"},
		"_pragma": {
			"busy_timeout(10000)", "foreign_keys(1)", "journal_mode(WAL)", "cache_size(-256)", "wal_autocheckpoint(256)",
			"synchronous(FULL)", "fullfsync(1)", // a ratchet step that is undone loses messages
			"secure_delete(1)", // plaintext passes through
		},
	}
	return sql.Open("sqlite", "file:"+(&url.URL{Path: path}).EscapedPath()+"?"+options.Encode())
}

// prepare takes the write lock even when there is nothing to add. That waits out a decryption
// which the last connection is still committing: overtaken, its message would count as seen.
func (s *storage) prepare(ctx context.Context, postgres bool) error {
	if err := s.Upgrade(ctx); err != nil {
		return err
	}
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	script := schema
	if postgres {
		script = `LOCK whatsmeow_event_buffer IN EXCLUSIVE MODE;` + schema
	}
	if _, err := tx.ExecContext(ctx, script); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

// storeFailed tells a failure of either database from one of a message's own.
func storeFailed(err error) bool {
	return errors.As(err, new(*sqlite.Error)) || errors.As(err, new(*pgconn.PgError)) || errors.As(err, new(*pgconn.ConnectError)) ||
		errors.As(err, new(net.Error)) || errors.Is(err, pgconn.ErrConnClosed) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF)
}

func diskFailed(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && (failure.Code()&0xff == codes.SQLITE_IOERR || failure.Code()&0xff == codes.SQLITE_FULL)
}

// forgetDevice deletes the link's keys. whatsmeow does so too, unless its connection ends first.
func (s *storage) forgetDevice(ctx context.Context) error {
	device, err := s.GetFirstDevice(ctx)
	if err != nil || device.ID == nil {
		return err
	}
	return device.Delete(ctx)
}

// timer returns after how many seconds a chat's messages disappear; 0 if they do not.
func (s *storage) timer(ctx context.Context, chat string) (seconds uint32, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT coalesce(max(seconds), 0) FROM paws_timers WHERE chat = $1`, chat).Scan(&seconds)
	return seconds, err
}

func (s *storage) setTimer(ctx context.Context, chat string, seconds uint32) error {
	if known, err := s.timer(ctx, chat); err != nil || known == seconds {
		return err
	}
	_, err := s.db.ExecContext(ctx, `INSERT INTO paws_timers (chat, seconds) VALUES ($1, $2)
		ON CONFLICT (chat) DO UPDATE SET seconds = excluded.seconds`, chat, seconds)
	return err
}
