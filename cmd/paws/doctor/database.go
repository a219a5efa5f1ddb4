package doctor

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"paws/cmd/paws/app"
)

// readOnly opens a database without its process lock. SQLite gives each query a consistent view.
func readOnly(path string) (*sql.DB, error) {
	return sql.Open("sqlite", "file:"+(&url.URL{Path: path}).EscapedPath()+"?mode=ro&_pragma=busy_timeout(5000)")
}

func checkDatabase(ctx context.Context, dataDir string) Finding {
	path := filepath.Join(dataDir, "paws.db")
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Finding{Check: "database", Level: OK, Detail: "none yet; the first start makes it"}
	} else if err == nil {
		err = openable(path)
	}
	if err != nil {
		return Finding{"database", Fail, err.Error(), "Run paws as the user who owns the data folder."}
	}
	switch behind, newer, err := inspect(ctx, path); {
	case err != nil:
		return Finding{"database", Fail, fmt.Sprintf("%s is damaged: %v", path, err), `Stop paws, copy the data folder aside, and run "paws restore" with your latest backup.`}
	case newer:
		return Finding{"database", Fail, path + " is from a newer version of paws", "Upgrade paws, or restore a backup."}
	case behind > 0:
		return Finding{"database", Warn, fmt.Sprintf("sound, but older than this paws (migrations to run: %d)", behind), "Start or restart paws, which brings it up to date."}
	}
	return Finding{Check: "database", Level: OK, Detail: "sound and up to date, " + humanize.IBytes(uint64(info.Size()))}
}

// openable keeps a file that is merely closed to this user from being called damaged.
func openable(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return file.Close()
}

// inspect verifies every page, and compares the stored versions with this release's.
func inspect(ctx context.Context, path string) (behind int, newer bool, err error) {
	db, err := readOnly(path)
	if err != nil {
		return 0, false, err
	}
	defer func() { _ = db.Close() }()
	var verdict string
	if err := db.QueryRowContext(ctx, `PRAGMA integrity_check(1)`).Scan(&verdict); err != nil {
		return 0, false, err
	} else if verdict != "ok" {
		return 0, false, errors.New(verdict)
	}
	var versioned bool
	var applied int
	if err = db.QueryRowContext(ctx, `SELECT count(*) > 0 FROM sqlite_schema WHERE name = 'schema_versions'`).Scan(&versioned); versioned {
		err = db.QueryRowContext(ctx, `SELECT coalesce(sum(version), 0) FROM schema_versions`).Scan(&applied)
	}
	for _, schema := range app.Schemas() {
		files, _ := fs.Glob(schema.Files, "schema/*.sql") // only a bad pattern fails
		var version int
		if versioned && err == nil {
			err = db.QueryRowContext(ctx, `SELECT coalesce(max(version), 0) FROM schema_versions WHERE name = $1`, schema.Name).Scan(&version)
		}
		behind, applied = behind+max(len(files)-version, 0), applied-min(version, len(files))
	}
	return behind, applied > 0, err
}

// linkedNumber returns the number of the stored WhatsApp link, or "".
func linkedNumber(ctx context.Context, dataDir string) (jid string, err error) {
	path := filepath.Join(dataDir, "whatsapp.db")
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	db, err := readOnly(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = db.Close() }()
	if err = db.QueryRowContext(ctx, `SELECT coalesce(max(jid), '') FROM whatsmeow_device`).Scan(&jid); jid == "" {
		return "", err
	}
	return "+" + jid[:strings.IndexAny(jid+"@", ".:@")], nil
}
