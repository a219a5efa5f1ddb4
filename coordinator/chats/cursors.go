package chats

import (
	"paws/bridges"
	"paws/internal/database"
)

// Cursors returns up to limit of a platform's cursors, by key, from a key on.
func Cursors(r database.Reader, platform, from string, limit int) ([]bridges.Cursor, error) {
	return database.All(r, `SELECT key, value FROM cursors WHERE platform = $1 AND key >= $2 ORDER BY key LIMIT $3`, database.Args{platform, from, limit},
		func(c *bridges.Cursor) []any { return []any{&c.Key, &c.Value} })
}

// SaveCursor stores a cursor, or deletes one whose value is empty.
func SaveCursor(tx *database.Tx, platform string, c bridges.Cursor) error {
	if c.Value == "" {
		return tx.Exec(`DELETE FROM cursors WHERE platform = $1 AND key = $2`, platform, c.Key)
	}
	return tx.Exec(`INSERT INTO cursors (platform, key, value) VALUES ($1, $2, $3)
		ON CONFLICT (platform, key) DO UPDATE SET value = excluded.value`, platform, c.Key, c.Value)
}
