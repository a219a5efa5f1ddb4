package doctor

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"paws/cmd/paws/app"
	"paws/internal/config"
	"paws/internal/database"
)

func checkDatabase(ctx context.Context, cfg *config.Config) Finding {
	if cfg.DatabaseURL != "" {
		return checkPostgres(ctx, string(cfg.DatabaseURL))
	}
	path := filepath.Join(cfg.DataDir, "paws.db")
	file, err := os.Open(path) // a file that is merely closed to this user must not be called damaged
	if errors.Is(err, fs.ErrNotExist) {
		return Finding{Check: "database", Level: OK, Detail: "none yet; the first start makes it"}
	} else if err != nil {
		return Finding{"database", Fail, err.Error(), "Run paws as the user who owns the data folder."}
	}
	_ = file.Close()
	finding, err := inspectSQLite(ctx, path)
	if err != nil {
		return Finding{"database", Fail, fmt.Sprintf("%s is damaged: %v", path, err), `Stop paws, copy the data folder aside, and run "paws restore" with your latest backup.`}
	}
	return finding
}

func inspectSQLite(ctx context.Context, path string) (Finding, error) {
	db, err := database.ReadOnly(path)
	if err != nil {
		return Finding{}, err
	}
	defer func() { _ = db.Close() }()
	if err := database.CheckPages(ctx, db); err != nil {
		return Finding{}, err
	}
	return checkVersions(ctx, db, false, "sound", `SELECT count(*) > 0 FROM sqlite_schema WHERE name = 'schema_versions'`)
}

// checkPostgres leaves the pages to the server.
func checkPostgres(ctx context.Context, address string) (finding Finding) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	db, err := database.PostgresPool(address)
	if err == nil {
		defer func() { _ = db.Close() }()
		finding, err = checkVersions(ctx, db, true, "PostgreSQL is reachable", `SELECT to_regclass('schema_versions') IS NOT NULL`)
	}
	if err == nil {
		return finding
	}
	cause := strings.Join(strings.Fields(err.Error()), " ")
	return Finding{"database", Fail, "cannot use PostgreSQL: " + cause, "Check database_url, and that the server is running."}
}

// checkVersions compares the stored versions, if a query says that there are any, with this release's.
func checkVersions(ctx context.Context, db *sql.DB, postgres bool, state, hasVersions string) (Finding, error) {
	var versioned bool
	var behind, ahead int
	err := db.QueryRowContext(ctx, hasVersions).Scan(&versioned)
	if versioned {
		err = db.QueryRowContext(ctx, `SELECT coalesce(sum(version), 0) FROM schema_versions`).Scan(&ahead)
	}
	for _, schema := range app.Schemas() {
		files := schema.Steps(postgres)
		var version int
		if versioned && err == nil {
			err = db.QueryRowContext(ctx, `SELECT coalesce(max(version), 0) FROM schema_versions WHERE name = $1`, schema.Name).Scan(&version)
		}
		behind, ahead = behind+max(len(files)-version, 0), ahead-min(version, len(files))
	}
	switch {
	case ahead > 0:
		return Finding{"database", Fail, "it is from a newer version of paws", "Upgrade paws, or restore a backup."}, err
	case behind > 0:
		return Finding{"database", Warn, fmt.Sprintf("%s, but older than this paws (migrations to run: %d)", state, behind), "Start or restart paws, which brings it up to date."}, err
	}
	return Finding{Check: "database", Level: OK, Detail: state + " and up to date"}, err
}

// linkedNumber returns the number of the stored WhatsApp link, or "".
func linkedNumber(ctx context.Context, cfg *config.Config) (jid string, err error) {
	open, place, made := database.ReadOnly, filepath.Join(cfg.DataDir, "whatsapp.db"), `SELECT count(*) > 0 FROM sqlite_schema WHERE name = 'whatsmeow_device'`
	if cfg.DatabaseURL != "" {
		open, place, made = database.PostgresPool, string(cfg.DatabaseURL), `SELECT to_regclass('whatsmeow_device') IS NOT NULL`
	} else if _, err := os.Stat(place); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	db, err := open(place)
	if err != nil {
		return "", err
	}
	defer func() { _ = db.Close() }()
	var found bool
	if err := db.QueryRowContext(ctx, made).Scan(&found); !found {
		return "", err
	}
	if err = db.QueryRowContext(ctx, `SELECT coalesce(max(jid), '') FROM whatsmeow_device`).Scan(&jid); jid == "" {
		return "", err
	}
	return "+" + jid[:strings.IndexAny(jid+"@", ".:@")], nil
}
