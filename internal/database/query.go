package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// Reader runs queries. Both *DB and *Tx are readers.
type Reader interface {
	// Get scans the first row of a query into dest, and reports whether there was one.
	Get(query string, args Args, dest ...any) (found bool, err error)
	// Each calls row for each row of a query. Row must not use the database.
	Each(query string, args Args, row func(Scanner) error) error
	// Shared reports whether the database is PostgreSQL, which other processes may be using too.
	Shared() bool
}

// Args are a query's parameters.
type Args []any

// Scanner reads the columns of one row.
type Scanner interface{ Scan(dest ...any) error }

// All collects the rows of a query. Fields says where an item keeps each column.
func All[T any](r Reader, query string, args Args, fields func(*T) []any) ([]T, error) {
	var items []T
	err := r.Each(query, args, func(row Scanner) error {
		var item T
		if err := row.Scan(fields(&item)...); err != nil {
			return err
		}
		items = append(items, item)
		return nil
	})
	return items, err
}

// statements runs queries on a pool or on one connection, and parses each only once.
// It takes no context: queries are short, and watching one costs a goroutine each time.
type statements struct {
	source   preparer
	engine   engine
	prepared *sync.Map // query text to *sql.Stmt
}

type preparer interface {
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

func newStatements(source preparer, e engine) statements {
	return statements{source: source, engine: e, prepared: new(sync.Map)}
}

// Shared implements Reader.
func (s statements) Shared() bool {
	_, shared := s.engine.(*postgresEngine)
	return shared
}

// classify marks an error that is the storage's fault.
func (s statements) classify(err error) error {
	if err != nil && s.engine.failed(err) {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return err
}

// bind keeps a stray byte in a name or an error's text from failing its write for ever.
func (s statements) bind(args []any) []any {
	if !s.Shared() {
		return args
	}
	for i, arg := range args {
		if text, ok := arg.(string); ok && storable(text) != text {
			args = slices.Clone(args)
			args[i] = storable(text)
		}
	}
	return args
}

func (s statements) prepare(query string) (*sql.Stmt, error) {
	if known, ok := s.prepared.Load(query); ok {
		return known.(*sql.Stmt), nil
	}
	stmt, err := s.source.PrepareContext(context.Background(), query)
	if err != nil {
		return nil, s.classify(err)
	}
	if first, raced := s.prepared.LoadOrStore(query, stmt); raced {
		return first.(*sql.Stmt), stmt.Close() //nolint:sqlclosecheck // only the loser is closed
	}
	return stmt, nil
}

// Get implements Reader.
func (s statements) Get(query string, args Args, dest ...any) (bool, error) {
	stmt, err := s.prepare(query) //nolint:sqlclosecheck // kept until close
	if err != nil {
		return false, err
	}
	err = stmt.QueryRow(s.bind(args)...).Scan(dest...)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, s.classify(err)
}

// Each implements Reader.
func (s statements) Each(query string, args Args, row func(Scanner) error) error {
	stmt, err := s.prepare(query) //nolint:sqlclosecheck // kept until close
	if err != nil {
		return err
	}
	rows, err := stmt.Query(s.bind(args)...)
	if err != nil {
		return s.classify(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := row(rows); err != nil {
			return err
		}
	}
	return s.classify(rows.Err())
}

func (s statements) count(query string, args ...any) (int64, error) {
	stmt, err := s.prepare(query) //nolint:sqlclosecheck // kept until close
	if err != nil {
		return 0, err
	}
	result, err := stmt.Exec(s.bind(args)...)
	if err != nil {
		return 0, s.classify(err)
	}
	return result.RowsAffected()
}

// Prepared lists the queries that have been run, so that their plans can be checked.
func (s statements) Prepared() (queries []string) {
	for query := range s.prepared.Range {
		queries = append(queries, query.(string))
	}
	return queries
}

func (s statements) close() (err error) {
	for _, stmt := range s.prepared.Range {
		err = errors.Join(err, stmt.(*sql.Stmt).Close())
	}
	return err
}
