package database

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// ErrNewer means that a later release has written the database.
var ErrNewer = errors.New("the database is from a newer version of paws; upgrade paws, or restore a backup")

// Schema is the tables of one package.
//
// Files holds its migrations as schema/NNN_name.sql. They run in name order, and a
// released one never changes. They are in the SQL that SQLite and PostgreSQL share,
// with two additions: the column type AUTO_KEY is a primary key that counts up, and
// a table may end in WITHOUT ROWID. A file whose name ends in .sqlite.sql or
// .postgres.sql is for that database alone.
type Schema struct {
	Name  string
	Files fs.FS
}

// Steps lists the migrations for SQLite or for PostgreSQL. Their number is the schema's version.
func (s Schema) Steps(postgres bool) []string {
	other := ".postgres.sql"
	if postgres {
		other = ".sqlite.sql"
	}
	files, _ := fs.Glob(s.Files, "schema/*.sql") // only a bad pattern fails
	return slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, other) })
}

// migration is one file that has yet to run.
type migration struct {
	schema  Schema
	file    string
	version int
}

// migrate applies all that is missing in one transaction.
func (db *DB) migrate(ctx context.Context, schemas []Schema) error {
	missing, err := missingMigrations(db.writer.statements, schemas)
	if err != nil {
		return err
	}
	used, err := db.engine.hasVersions(db.writer)
	if err != nil {
		return err
	}
	if err := db.engine.ready(ctx, db.writer.conn, used && len(missing) > 0); err != nil || len(missing) == 0 {
		return err
	}
	return db.Write(ctx, func(tx *Tx) error {
		if err := tx.Exec(`CREATE TABLE IF NOT EXISTS schema_versions (name TEXT PRIMARY KEY, version BIGINT NOT NULL)`); err != nil {
			return err
		}
		missing, err := missingMigrations(tx.statements, schemas) // another process may have been first
		if err != nil {
			return err
		}
		for _, m := range missing {
			if err := db.apply(tx, m); err != nil {
				return fmt.Errorf("migrate %s with %s: %w", m.schema.Name, m.file, err)
			}
		}
		return nil
	})
}

func (db *DB) apply(tx *Tx, m migration) error {
	script, err := fs.ReadFile(m.schema.Files, m.file)
	if err != nil {
		return err
	}
	if _, err := db.writer.conn.ExecContext(context.Background(), db.engine.translate(string(script))); err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO schema_versions (name, version) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET version = excluded.version`, m.schema.Name, m.version)
}

func storedVersions(r statements) (map[string]int, error) {
	versions := map[string]int{}
	if found, err := r.engine.hasVersions(r); !found {
		return versions, err
	}
	return versions, r.Each(`SELECT name, version FROM schema_versions`, nil, func(row Scanner) error {
		var name string
		var version int
		err := row.Scan(&name, &version)
		versions[name] = version
		return err
	})
}

func missingMigrations(r statements, schemas []Schema) ([]migration, error) {
	stored, err := storedVersions(r)
	if err != nil {
		return nil, err
	}
	var missing []migration
	unknown := maps.Clone(stored)
	for _, schema := range schemas {
		files := schema.Steps(r.Shared())
		if stored[schema.Name] > len(files) {
			continue
		}
		delete(unknown, schema.Name)
		for i := stored[schema.Name]; i < len(files); i++ {
			missing = append(missing, migration{schema, files[i], i + 1})
		}
	}
	if len(unknown) > 0 {
		return nil, fmt.Errorf("%w (newer tables: %s)", ErrNewer, strings.Join(slices.Sorted(maps.Keys(unknown)), ", "))
	}
	return missing, nil
}
