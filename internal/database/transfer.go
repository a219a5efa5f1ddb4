package database

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// An INSERT of Copy ends at so many rows or bytes.
const copyRows, copyBytes = 100, 4 << 20

// ErrNotEmpty means that Copy would have mixed two installations.
var ErrNotEmpty = errors.New("the PostgreSQL database is not empty")

// Duplicate copies an SQLite file that nobody has open, with its log. Even to read it could change those.
func Duplicate(path, to string) error {
	if err := copyFile(path, to); err != nil {
		return err
	}
	if err := copyFile(path+"-wal", to+"-wal"); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

func copyFile(path, to string) error {
	from, err := os.Open(path)
	if err != nil {
		return err
	}
	defer from.Close()
	file, err := os.OpenFile(to, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	return errors.Join(err, file.Close())
}

// Copy fills tables in PostgreSQL from those of an SQLite file that has the same version, and
// returns how many rows each has. It reads every table back, and fails unless count and checksum agree.
//
// Tables whose names begin with one of skip are left out. Those in seeded, to which a migration
// gives rows, are replaced, and all others must be empty.
func Copy(ctx context.Context, tx *Tx, path string, skip, seeded []string) (rows map[string]int64, err error) {
	pool, err := connect(path, url.Values{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, pool.Close()) }()
	if err := tx.Exec(`SET LOCAL idle_in_transaction_session_timeout = 0`); err != nil {
		return nil, err
	}
	source := newStatements(pool, &sqliteEngine{})
	names, err := parentsFirst(source, append([]string{"sqlite_", "schema_versions"}, skip...))
	if err != nil {
		return nil, err
	}
	rows = map[string]int64{}
	for _, name := range names {
		t := &table{tx: tx, name: pgx.Identifier{name}.Sanitize()}
		if err = t.clear(slices.Contains(seeded, name)); err == nil {
			rows[name], err = t.fill(ctx, source)
		}
		if err != nil {
			return nil, fmt.Errorf("copy the table %s: %w", name, err)
		}
	}
	return rows, nil
}

// parentsFirst lists the tables so that each comes after those that it refers to.
func parentsFirst(source Reader, skip []string) (names []string, err error) {
	parents := map[string][]string{}
	err = source.Each(`SELECT s.name, k."table" FROM sqlite_schema s LEFT JOIN pragma_foreign_key_list(s.name) k WHERE s.type = 'table'`, nil,
		func(row Scanner) error {
			var name string
			var parent sql.NullString
			err := row.Scan(&name, &parent)
			if !slices.ContainsFunc(skip, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
				parents[name] = append(parents[name], parent.String)
			}
			return err
		})
	var visit func(string)
	visit = func(name string) {
		if above, due := parents[name]; due {
			delete(parents, name)
			for _, parent := range above {
				visit(parent)
			}
			names = append(names, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(parents)) {
		visit(name)
	}
	return names, err
}

// table is one that is being filled. Names are quoted.
type table struct {
	tx      *Tx
	name    string
	columns []column
}

type column struct {
	name, kind string
	counts     bool
}

// checksum does not depend on the order of the rows.
type checksum struct {
	rows int64
	sum  uint64
}

func (t *table) clear(seeded bool) error {
	if seeded {
		return t.tx.Exec(`DELETE FROM ` + t.name)
	}
	used, err := t.tx.Get(`SELECT 1 FROM `+t.name+` LIMIT 1`, nil, new(int))
	if used {
		return ErrNotEmpty
	}
	return err
}

func (t *table) fill(ctx context.Context, source Reader) (rows int64, err error) {
	if t.columns, err = All(t.tx, `SELECT '"' || attname || '"', atttypid::regtype::text, attidentity <> '' FROM pg_attribute
		WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, Args{t.name},
		func(c *column) []any { return []any{&c.name, &c.kind, &c.counts} }); err != nil {
		return 0, err
	}
	var batch []any
	var bytes int
	sent, err := t.read(source, func(values []any, size int) (err error) {
		if batch, bytes = append(batch, values...), bytes+size; len(batch) == copyRows*len(values) || bytes > copyBytes {
			err, batch, bytes = t.insert(batch), batch[:0], 0
		}
		return errors.Join(err, ctx.Err())
	})
	if err == nil {
		err = t.insert(batch)
	}
	if err != nil {
		return 0, err
	}
	stored, err := t.read(t.tx, func([]any, int) error { return ctx.Err() })
	if err != nil {
		return 0, err
	}
	if stored != sent {
		return 0, fmt.Errorf("its %d rows differ from the %d that were read back", sent.rows, stored.rows)
	}
	if i := slices.IndexFunc(t.columns, func(c column) bool { return c.counts }); i >= 0 {
		key := t.columns[i].name
		err = t.tx.Exec(`SELECT setval(pg_get_serial_sequence($1, $2), max(`+key+`)) FROM `+t.name, t.name, strings.Trim(key, `"`))
	}
	return sent.rows, err
}

// read gives each row to each, as PostgreSQL takes it and with about its size.
func (t *table) read(r Reader, each func(values []any, size int) error) (total checksum, err error) {
	names, values, fields := make([]string, len(t.columns)), make([]any, len(t.columns)), make([]any, len(t.columns))
	for i, c := range t.columns {
		names[i], fields[i] = t.name+"."+c.name, &values[i] // SQLite takes an unknown name by itself for a string
	}
	var text []byte
	err = r.Each(`SELECT `+strings.Join(names, ", ")+` FROM `+t.name, nil, func(row Scanner) error {
		if err := row.Scan(fields...); err != nil {
			return err
		}
		text = text[:0]
		for i, c := range t.columns {
			values[i] = c.convert(values[i])
			text = fmt.Appendf(text, "%#v,", values[i])
		}
		hash := sha256.Sum256(text)
		total = checksum{total.rows + 1, total.sum + binary.BigEndian.Uint64(hash[:])}
		return each(values, len(text))
	})
	return total, err
}

// convert makes up for SQLite's loose types.
func (c column) convert(value any) any {
	switch v := value.(type) {
	case int64:
		if c.kind == "boolean" {
			return v != 0
		}
	case string:
		if c.kind == "bytea" {
			return []byte(v)
		}
		return storable(v)
	case []byte:
		if c.kind == "bytea" {
			return append([]byte{}, v...)
		}
		return storable(string(v))
	}
	return value
}

func (t *table) insert(values []any) error {
	if len(values) == 0 {
		return nil
	}
	var query strings.Builder
	query.WriteString(`INSERT INTO ` + t.name + ` VALUES ($1`)
	for i := 1; i < len(values); i++ {
		joint := ", "
		if i%len(t.columns) == 0 {
			joint = "), ("
		}
		fmt.Fprintf(&query, "%s$%d", joint, i+1)
	}
	return t.tx.Exec(query.String()+")", values...)
}
