package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"paws/accounting"
	"paws/bridges/whatsapp"
	"paws/coordinator/memory"
	"paws/internal/config"
	"paws/internal/database"
)

// Migration is what Migrate has copied and verified.
type Migration struct {
	Rows     map[string]int64 // by table
	Calls    int64            // in the ledger
	WhatsApp bool
}

// Migrate copies the data folder's SQLite databases into the config's PostgreSQL, which must
// be empty. It is one transaction, and it works from duplicates, so the files stay as they are.
func Migrate(ctx context.Context, cfg *config.Config) (m Migration, err error) {
	url, path := string(cfg.DatabaseURL), filepath.Join(cfg.DataDir, databaseFile)
	if url == "" {
		return m, errors.New("set database_url in the config first: it names the PostgreSQL database to move to")
	}
	if _, err := os.Stat(path); err != nil {
		return m, fmt.Errorf("there is nothing to move: %w", err)
	}
	release, err := database.Reserve(ctx, path)
	if err != nil {
		return m, fmt.Errorf("%w; stop it first", err)
	}
	defer func() { err = errors.Join(err, release()) }()
	scratch, err := os.MkdirTemp(cfg.DataDir, ".migrate-")
	if err != nil {
		return m, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()

	before, err := duplicateDatabase(ctx, path, filepath.Join(scratch, databaseFile))
	if err != nil {
		return m, err
	}
	target, err := database.OpenPostgresAlone(ctx, url, Schemas()...)
	if err != nil {
		return m, err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	if m.WhatsApp, err = duplicateWhatsApp(ctx, cfg, filepath.Join(scratch, whatsAppFile)); err != nil {
		return m, err
	}
	m.Calls = before.Calls
	err = target.Write(ctx, func(tx *database.Tx) error { return m.copy(ctx, tx, scratch, before) })
	if errors.Is(err, database.ErrNotEmpty) {
		err = fmt.Errorf("%w; nothing was changed. If it has been moved already, run `paws serve`; otherwise name a new database in database_url", err)
	}
	return m, err
}

// duplicateDatabase also brings the duplicate up to date, and returns its ledger's totals.
func duplicateDatabase(ctx context.Context, path, to string) (totals accounting.Totals, err error) {
	if err := database.Duplicate(path, to); err != nil {
		return totals, err
	}
	db, err := database.Open(ctx, to, Schemas()...)
	if err != nil {
		return totals, err
	}
	totals, err = accounting.Sum(db, accounting.Filter{})
	return totals, errors.Join(err, db.Close())
}

// duplicateWhatsApp also gives the duplicate and PostgreSQL the same tables.
func duplicateWhatsApp(ctx context.Context, cfg *config.Config, to string) (found bool, err error) {
	if err := database.Duplicate(filepath.Join(cfg.DataDir, whatsAppFile), to); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	for _, options := range []whatsapp.Options{{Path: to}, {Postgres: postgresPool(cfg)}} {
		store, err := options.OpenStore(ctx)
		if err == nil {
			err = store.Close()
		}
		if err != nil {
			return false, err
		}
	}
	return true, nil
}

func (m *Migration) copy(ctx context.Context, tx *database.Tx, scratch string, before accounting.Totals) (err error) {
	if m.Rows, err = database.Copy(ctx, tx, filepath.Join(scratch, databaseFile), []string{"memory_words"}, []string{"ledger_state"}); err != nil {
		return err
	}
	if m.WhatsApp {
		rows, err := database.Copy(ctx, tx, filepath.Join(scratch, whatsAppFile), []string{"whatsmeow_version"}, nil)
		if err != nil {
			return err
		}
		maps.Copy(m.Rows, rows)
	}
	after, err := accounting.Sum(tx, accounting.Filter{})
	if err != nil {
		return err
	}
	want, err1 := json.Marshal(before)
	got, err2 := json.Marshal(after)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	if string(got) != string(want) {
		return fmt.Errorf("the ledger's totals would change from %s to %s", want, got)
	}
	return memory.Reindex(tx)
}
