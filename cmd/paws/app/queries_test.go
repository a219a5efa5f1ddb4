package app_test

import (
	"database/sql"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"paws/bridges/whatsapp"
	"paws/cmd/paws/app"
	"paws/internal/database"
	"paws/internal/database/databasetest"
	"paws/internal/servicetest"
)

// TestPostgresPreparesEveryQuery finds the statements in the source. Those that are put
// together at run time are left to their packages' suites, which run on PostgreSQL too.
func TestPostgresPreparesEveryQuery(t *testing.T) {
	url := servicetest.StartPostgres(t).URL
	databasetest.OpenAt(t, url, app.Schemas()...)
	pool, err := whatsapp.Options{Postgres: func() (*sql.DB, error) { return database.PostgresPool(url) }}.OpenStore(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	exempt := regexp.MustCompile(`sqlite_schema|memory_words MATCH|pragma_|;\s`) // SQLite's own, and scripts
	prepared := 0
	err = filepath.WalkDir("../../..", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if name := entry.Name(); name != ".." && (name[0] == '.' || name == "node_modules" || name == "testdata" || name == "importer") {
			return fs.SkipDir // an importer reads other programs' databases
		}
		for place, query := range constantQueries(t, dir) {
			if exempt.MatchString(query) {
				continue
			}
			statement, err := pool.PrepareContext(t.Context(), query)
			if err == nil {
				err = statement.Close() //nolint:sqlclosecheck // in a loop
			}
			if prepared++; err != nil {
				t.Errorf("%s: %v\n%s", place, err, query)
			}
		}
		return nil
	})
	if t.Log(prepared, "queries"); err != nil || prepared < 100 {
		t.Errorf("found only %d queries, %v", prepared, err)
	}
}

// constantQueries returns the whole statements that a folder's code passes to a function, by position.
func constantQueries(t *testing.T, dir string) map[string]string {
	names, _ := filepath.Glob(filepath.Join(dir, "*.go"))
	positions, info := token.NewFileSet(), &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
	var files []*ast.File
	for _, name := range names {
		if !strings.HasSuffix(name, "_test.go") {
			file, err := parser.ParseFile(positions, name, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			files = append(files, file)
		}
	}
	// Without the imports there are many errors, but constants are still worked out.
	_, _ = (&types.Config{Error: func(error) {}}).Check(dir, positions, files, info)
	queries, statement := map[string]string{}, regexp.MustCompile(`^(SELECT|INSERT|UPDATE|DELETE|WITH|REPLACE)\s`)
	whole := func(candidates []ast.Expr) {
		for _, e := range candidates {
			if value := info.Types[e].Value; value != nil && value.Kind() == constant.String {
				if text := constant.StringVal(value); statement.MatchString(text) && !strings.Contains(text, "%[") && !strings.Contains(text, "%s") && !strings.HasSuffix(text, " ") {
					queries[positions.Position(e.Pos()).String()] = text
				}
			}
		}
	}
	for _, file := range files {
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.CallExpr:
				whole(node.Args)
			case *ast.CompositeLit:
				whole(node.Elts)
			}
		}
	}
	return queries
}
