package database_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"

	"paws/internal/database"
	"paws/internal/database/databasetest"
)

const notesTable = `CREATE TABLE notes (id AUTO_KEY, text TEXT NOT NULL UNIQUE);`

func schema(name string, scripts ...string) database.Schema {
	files := fstest.MapFS{}
	for i, script := range scripts {
		files[fmt.Sprintf("schema/%03d_step.sql", i+1)] = &fstest.MapFile{Data: []byte(script)}
	}
	return database.Schema{Name: name, Files: files}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string, schemas ...database.Schema) *database.DB {
	t.Helper()
	return databasetest.OpenAt(t, path, schemas...)
}

func note(text string) func(*database.Tx) error {
	return func(tx *database.Tx) error { return tx.Exec(`INSERT INTO notes (text) VALUES ($1)`, text) }
}

func wantNotes(t *testing.T, r database.Reader, want ...string) {
	t.Helper()
	got, err := database.All(r, `SELECT text FROM notes ORDER BY id`, nil, func(s *string) []any { return []any{s} })
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("notes = %.20q, %v; want %.20q", got, err, want)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func TestMigrationsRunOnceInOrderAndAllOrNone(t *testing.T) {
	path := databasetest.Place(t)
	two, three := `INSERT INTO notes (text) VALUES ('two')`, `INSERT INTO notes (text) VALUES ('three')`
	must(t, open(t, path, schema("notes", notesTable, two)).Close())
	db, err := databasetest.TryOpen(path, schema("notes", notesTable, two, three, "NONSENSE"))
	if db != nil || err == nil || !strings.Contains(err.Error(), "004_step.sql") {
		t.Fatalf("a broken migration gave %v, %v", db, err)
	}
	db = open(t, path, schema("notes", notesTable, two))
	wantNotes(t, db, "two")
	must(t, db.Close())
	wantNotes(t, open(t, path, schema("notes", notesTable, two, three)), "two", "three")
}

func TestNewerDatabaseIsRefusedUntouched(t *testing.T) {
	old := schema("notes", notesTable)
	for name, newer := range map[string][]database.Schema{
		"migration": {schema("notes", notesTable, `CREATE TABLE more (a TEXT)`)},
		"package":   {old, schema("more", `CREATE TABLE more (a TEXT)`)},
	} {
		t.Run(name, func(t *testing.T) {
			closed, crashed := filepath.Join(t.TempDir(), "paws.db"), filepath.Join(t.TempDir(), "paws.db")
			db := open(t, closed, newer...)
			databasetest.Write(t, db, note("kept"))
			for _, suffix := range []string{"", "-wal"} {
				must(t, os.WriteFile(crashed+suffix, read(t, closed+suffix), 0o600))
			}
			must(t, db.Close())
			for _, path := range []string{closed, crashed} {
				before := read(t, path)
				if _, err := database.Open(t.Context(), path, old); !errors.Is(err, database.ErrNewer) {
					t.Fatalf("Open = %v", err)
				}
				if !bytes.Equal(before, read(t, path)) {
					t.Errorf("the file changed (after a crash: %v)", path == crashed)
				}
				wantNotes(t, open(t, path, newer...), "kept")
			}
		})
	}
}

func TestOtherFileIsRefusedUntouched(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "paws.db"), bytes.Repeat([]byte("a letter\n"), 500)
	must(t, os.WriteFile(path, text, 0o600))
	if _, err := database.Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), path) || !bytes.Equal(text, read(t, path)) {
		t.Fatalf("Open = %v, or the file changed", err)
	}
}

func TestOneOwnerAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "paws.db")
		first := open(t, path, schema("notes", notesTable))
		if _, err := database.Open(t.Context(), path); !errors.Is(err, database.ErrLocked) {
			t.Fatalf("second Open = %v", err)
		}
		databasetest.Write(t, first, note("first"))
		must(t, first.Close())
		if err := first.Write(t.Context(), note("late")); !errors.Is(err, database.ErrClosed) {
			t.Fatalf("Write after Close = %v", err)
		}
		wantNotes(t, open(t, path, schema("notes", notesTable)), "first")
	})
}

func TestFilesArePrivateAndWhereThePathSays(t *testing.T) {
	for _, name := range []string{"a b", "what?mode=memory", "#1", "100%41", "Zoë's 猫&x=1", "c:d"} {
		dir := filepath.Join(t.TempDir(), name)
		must(t, os.Mkdir(dir, 0o700))
		databasetest.Write(t, open(t, "/"+dir+"/paws.db", schema("notes", notesTable)), note(name))
		for _, suffix := range []string{"", "-wal", "-shm", ".lock"} {
			if info, err := os.Stat(dir + "/paws.db" + suffix); err != nil || info.Mode() != 0o600 {
				t.Errorf("%s/paws.db%s: %v, %v", name, suffix, info, err)
			}
		}
	}
}

func TestCommitsAreSynced(t *testing.T) {
	databasetest.OnlySQLite(t)
	databasetest.Write(t, databasetest.Open(t), func(tx *database.Tx) error {
		for pragma, want := range map[string]string{"journal_mode": "wal", "synchronous": "2", "foreign_keys": "1"} {
			var got string
			if _, err := tx.Get("PRAGMA "+pragma, nil, &got); got != want {
				t.Errorf("%s = %q, %v", pragma, got, err)
			}
		}
		return nil
	})
}
