// Package databasetest gives tests a real database: SQLite, or a fresh schema in the
// PostgreSQL whose URL is in PAWS_TEST_DATABASE. Either works inside a synctest bubble.
package databasetest

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"paws/internal/database"
)

// OnPostgres reports whether this run tests PostgreSQL.
func OnPostgres() bool { return server() != "" }

func server() string { return os.Getenv("PAWS_TEST_DATABASE") }

// OnlySQLite skips a test of SQLite's own workings in the run that tests PostgreSQL.
func OnlySQLite(t testing.TB) {
	if OnPostgres() {
		t.Skip("it is about SQLite")
	}
}

// Place returns where a test can keep a database: a file's path, or a URL.
func Place(t testing.TB) string {
	t.Helper()
	if !OnPostgres() {
		return filepath.Join(t.TempDir(), "paws.db")
	}
	name, joint := "test_"+strings.ToLower(rand.Text()), "?"
	administer(t, `CREATE SCHEMA `+name)
	t.Cleanup(func() { administer(t, `DROP SCHEMA `+name+` CASCADE`) })
	if strings.Contains(server(), "?") {
		joint = "&"
	}
	return server() + joint + "search_path=" + name
}

func administer(t testing.TB, statement string) {
	t.Helper()
	pool, err := database.PostgresPool(server())
	if err == nil {
		_, err = pool.ExecContext(context.Background(), statement)
		err = errors.Join(err, pool.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Open returns a fresh database with the given schemas. It is closed when the test ends.
func Open(t testing.TB, schemas ...database.Schema) *database.DB {
	t.Helper()
	return OpenAt(t, Place(t), schemas...)
}

// OpenAt is Open for a place that may have been used before.
func OpenAt(t testing.TB, place string, schemas ...database.Schema) *database.DB {
	t.Helper()
	db, err := TryOpen(place, schemas...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	return db
}

// TryOpen is OpenAt for a test that expects an error.
func TryOpen(place string, schemas ...database.Schema) (*database.DB, error) {
	if filepath.IsAbs(place) {
		return database.Open(context.Background(), place, schemas...)
	}
	return database.OpenPostgresAlone(context.Background(), place, schemas...)
}

// Write runs f in a transaction, and fails the test if that fails.
func Write(t testing.TB, db *database.DB, f func(*database.Tx) error) {
	t.Helper()
	if err := db.Write(context.Background(), f); err != nil {
		t.Fatal(err)
	}
}
