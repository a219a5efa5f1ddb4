package lanes

import (
	"time"

	"paws/internal/database"
)

// Find returns the item with the given key.
func (q *Queue) Find(r database.Reader, key string) (item Item, found bool, err error) {
	found, err = r.Get(`SELECT `+itemColumns+` FROM lane_items WHERE queue = $1 AND key = $2`,
		database.Args{q.name, key}, item.fields()...)
	return item, found, err
}

// Head returns the item that a lane is working on, or is about to.
func (q *Queue) Head(r database.Reader, lane string) (item Item, found bool, err error) {
	found, err = r.Get(`SELECT `+itemColumns+` FROM lane_items WHERE queue = $1 AND lane = $2 AND `+isHead,
		database.Args{q.name, lane}, item.fields()...)
	return item, found, err
}

// Backlog counts a sender's open items in all queues, and gives the id of the oldest.
func Backlog(r database.Reader, sender string) (count int, oldest int64, err error) {
	_, err = r.Get(`SELECT count(*), coalesce(min(id), 0) FROM lane_items WHERE sender = $1 AND settled IS NULL AND sender <> ''`,
		database.Args{sender}, &count, &oldest)
	return count, oldest, err
}

// Counts says how much work a queue has.
type Counts struct {
	Running  int `json:"running"`
	Queued   int `json:"queued"`
	SetAside int `json:"set_aside"`
}

// Count returns the queue's counts.
func (q *Queue) Count(r database.Reader) (c Counts, err error) {
	_, err = r.Get(`SELECT
		(SELECT count(*) FROM lane_items WHERE queue = $1 AND due IS NOT NULL AND state = 'claimed'),
		(SELECT count(*) FROM lane_items WHERE queue = $1 AND due IS NOT NULL AND state = 'ready') +
		(SELECT count(*) FROM lane_items WHERE queue = $1 AND state = 'waiting'),
		(SELECT count(*) FROM lane_items WHERE queue = $1 AND state = 'set_aside')`,
		database.Args{q.name}, &c.Running, &c.Queued, &c.SetAside)
	return c, err
}

// Prune forgets done items, and so their keys, among the next batch of items after
// the given id. It returns the id to go on from, or 0 once the items are too young.
func Prune(tx *database.Tx, before time.Time, after int64) (next int64, err error) {
	// Ids grow with time, so the old items are found without an index of their own.
	_, err = tx.Get(`SELECT coalesce(max(id), 0) FROM (SELECT id, created FROM lane_items WHERE id > $1 ORDER BY id LIMIT 500) AS batch
		WHERE created < $2`, database.Args{after, database.At(before)}, &next)
	if err != nil || next == 0 {
		return 0, err
	}
	// The newest item stays, or SQLite would give its id, and so its claims, to the next one.
	return next, tx.Exec(`DELETE FROM lane_items WHERE id > $1 AND id <= $2 AND state = 'done' AND settled < $3
		AND id <> (SELECT max(id) FROM lane_items)`,
		after, next, database.At(before))
}

// Knows reports whether the queue has an item with the given key.
func (q *Queue) Knows(r database.Reader, key string) (bool, error) {
	return r.Get(`SELECT 1 FROM lane_items WHERE queue = $1 AND key = $2`, database.Args{q.name, key}, new(int))
}

// WithPrefix returns the newest items whose keys start with prefix, newest first. The prefix must end in an ASCII character.
func (q *Queue) WithPrefix(r database.Reader, prefix string, limit int) ([]Item, error) {
	end := prefix[:len(prefix)-1] + string(prefix[len(prefix)-1]+1)
	return database.All(r, `SELECT `+itemColumns+` FROM lane_items WHERE id IN (
		SELECT id FROM lane_items WHERE queue = $1 AND key >= $2 AND key < $3 ORDER BY id DESC LIMIT $4) ORDER BY id DESC`,
		database.Args{q.name, prefix, end, limit}, (*Item).fields)
}

// WithNote returns the item that has a note, if it is among the last 100,000 of all queues.
func (q *Queue) WithNote(r database.Reader, note string) (item Item, found bool, err error) {
	// Concatenation keeps the planner to the range of ids.
	found, err = r.Get(`SELECT `+itemColumns+` FROM lane_items WHERE id > (SELECT max(id) - 100000 FROM lane_items)
		AND queue || '' = $1 AND note = $2 ORDER BY id DESC LIMIT 1`, database.Args{q.name, note}, item.fields()...)
	return item, found, err
}

// SetAside returns the newest items that have been set aside, in lanes that start with prefix, newest first.
func (q *Queue) SetAside(r database.Reader, prefix string, limit int) ([]Item, error) {
	return database.All(r, `SELECT `+itemColumns+` FROM lane_items WHERE queue = $1 AND state = 'set_aside'
		AND substr(lane, 1, length($2)) = $2 ORDER BY id DESC LIMIT $3`, database.Args{q.name, prefix, limit}, (*Item).fields)
}

// LanesOf returns the lanes in which a sender has open work.
func (q *Queue) LanesOf(r database.Reader, sender string) ([]string, error) {
	// Concatenation keeps the planner to the index of senders.
	return database.All(r, `SELECT DISTINCT lane FROM lane_items WHERE sender = $1 AND settled IS NULL AND sender <> '' AND queue || '' = $2`,
		database.Args{sender, q.name}, func(lane *string) []any { return []any{lane} })
}
