package dashboard

import (
	"log/slog"
	"path/filepath"
	"testing"

	"paws/bridges"
	"paws/bridges/terminal"
	"paws/coordinator"
	"paws/internal/database"
	"paws/lanes"
)

func TestNotReadyWithoutTheDatabase(t *testing.T) {
	db, err := database.Open(t.Context(), filepath.Join(t.TempDir(), "paws.db"), lanes.Schema)
	if err != nil {
		t.Fatal(err)
	}
	d := dashboard{Coordinator: coordinator.New(coordinator.Options{
		DB: db, Bridges: map[string]bridges.Bridge{terminal.Platform: terminal.New()}, Concurrency: 1, Log: slog.New(slog.DiscardHandler),
	})}
	before := d.ready()
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	if after := d.ready(); !before || after {
		t.Errorf("ready is %t with the database, and %t without", before, after)
	}
}
