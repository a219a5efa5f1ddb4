package memory

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"paws/internal/database"
)

// This file holds all the SQL that differs between SQLite and PostgreSQL: the full-text index.
//
// An entry is keyed by a note's id, or by a passage's id negated. It lies on a shelf, which is a
// scope or a room's history. Each word is stored behind its shelf's mark, so a search reads, and
// is ranked by, no other shelf's words. Marks can collide: callers check whose each hit is.

// mark is made of digits, which leave the stemmer's view of a word as it was.
func mark(shelf string) string {
	sum := sha256.Sum256([]byte(shelf))
	return fmt.Sprintf("%010d", binary.BigEndian.Uint32(sum[:]))
}

// index adds an entry. SQLite's table is made here, so that those who never use it never pay for it.
func index(tx *database.Tx, key int64, shelf string, words []string) error {
	if tx.Shared() {
		return tx.Exec(`INSERT INTO memory_words (rowid, words, size)
			SELECT $1, array_to_tsvector(array_agg($2::text || `+stem+`)), count(*) FROM string_to_table($3, ' ') AS word HAVING count(*) > 0`,
			key, mark(shelf), strings.Join(words, " "))
	}
	if err := tx.Exec(`CREATE VIRTUAL TABLE IF NOT EXISTS memory_words
		USING fts5(words, content='', contentless_delete=1, tokenize='porter ascii')`); err != nil {
		return err
	}
	prefix := " " + mark(shelf)
	return tx.Exec(`INSERT INTO memory_words (rowid, words) VALUES ($1, $2)`, key, prefix+strings.Join(words, prefix))
}

// unindex removes an entry that exists.
func unindex(tx *database.Tx, key int64) error {
	return tx.Exec(`DELETE FROM memory_words WHERE rowid = $1`, key)
}

// lookUp returns the keys of the entries that hold any of the words, best first and then newest.
func lookUp(r database.Reader, shelf string, words []string, limit int) ([]int64, error) {
	if r.Shared() {
		return lookUpInPostgres(r, shelf, words, limit)
	}
	if made, err := r.Get(`SELECT 1 FROM sqlite_schema WHERE name = 'memory_words'`, nil, new(int)); !made || len(words) == 0 {
		return nil, err
	}
	prefix, phrases := mark(shelf), make([]string, len(words))
	for i, word := range words {
		phrases[i] = `"` + prefix + word + `"` // a word holds no punctuation
		if isStem(word) {
			phrases[i] += "*"
		}
	}
	return database.All(r, `SELECT rowid FROM memory_words WHERE memory_words MATCH $1 ORDER BY bm25(memory_words), abs(rowid) DESC LIMIT $2`,
		database.Args{strings.Join(phrases, " OR "), limit}, func(key *int64) []any { return []any{key} })
}

// stem is PostgreSQL's stem of a word. Its own parser is left out, since the words are already split.
const stem = `coalesce((ts_lexize('english_stem', word))[1], word)`

// lookUpInPostgres ranks much as BM25 does: a rare word counts for more, and so does a short entry.
func lookUpInPostgres(r database.Reader, shelf string, words []string, limit int) ([]int64, error) {
	endings := make([]string, len(words))
	for i, word := range words {
		if isStem(word) {
			endings[i] = ":*"
		}
	}
	return database.All(r, `SELECT rowid FROM (
			SELECT rowid, size, count(*) OVER (PARTITION BY word) AS holders
			FROM unnest($2::text[], $3::text[]) AS wanted (word, ending)
			JOIN memory_words ON words @@ (quote_literal($1::text || `+stem+`) || ending)::tsquery
		) AS hits GROUP BY rowid, size ORDER BY sum(ln(1 + 100.0 / holders)) / ln(20 + size) DESC, abs(rowid) DESC LIMIT $4`,
		database.Args{mark(shelf), words, endings, limit}, func(key *int64) []any { return []any{key} })
}

// Reindex makes the index for tables that were copied without one. History is indexed by the next search.
func Reindex(tx *database.Tx) error {
	type entry struct {
		id          int64
		scope, text string
	}
	for after := int64(0); ; {
		notes, err := database.All(tx, `SELECT id, scope, text FROM memory_notes WHERE id > $1 ORDER BY id LIMIT 500`,
			database.Args{after}, func(e *entry) []any { return []any{&e.id, &e.scope, &e.text} })
		if err != nil {
			return err
		}
		if len(notes) == 0 {
			return errors.Join(tx.Exec(`DELETE FROM memory_passages`), tx.Exec(`DELETE FROM memory_progress`))
		}
		for _, n := range notes {
			if err := index(tx, n.id, n.scope, indexWords(n.text)); err != nil {
				return err
			}
			after = n.id
		}
	}
}
