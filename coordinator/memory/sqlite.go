package memory

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"

	"paws/internal/database"
)

// This file holds all the SQL that only SQLite accepts: the full-text index.
//
// An entry is keyed by a note's id, or by a passage's id negated. It lies on a shelf, which is a
// scope or a room's history. Each word is stored behind its shelf's mark, so a search reads, and
// is ranked by, no other shelf's words. Marks can collide: callers check whose each hit is.

// mark is made of digits, which leave the stemmer's view of a word as it was.
func mark(shelf string) string {
	sum := sha256.Sum256([]byte(shelf))
	return fmt.Sprintf("%010d", binary.BigEndian.Uint32(sum[:]))
}

// index adds an entry. The table is made here, so that those who never use it never pay for it.
func index(tx *database.Tx, key int64, shelf string, words []string) error {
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
