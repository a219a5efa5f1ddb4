// Package databasetest gives tests a real database.
package databasetest

import (
	"context"
	"path/filepath"
	"testing"

	"paws/internal/database"
)

// Open returns a fresh database with the given schemas. It is closed when the test ends.
func Open(t testing.TB, schemas ...database.Schema) *database.DB {
	t.Helper()
	db, err := database.Open(context.Background(), filepath.Join(t.TempDir(), "paws.db"), schemas...)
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

// Write runs f in a transaction, and fails the test if that fails.
func Write(t testing.TB, db *database.DB, f func(*database.Tx) error) {
	t.Helper()
	if err := db.Write(context.Background(), f); err != nil {
		t.Fatal(err)
	}
}
