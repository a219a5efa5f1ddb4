package lanes

import (
	"time"

	"paws/internal/database"
)

// Unfinished returns the items of all queues that still have a payload: the open and those set aside.
// An item that never had one stands for a right, such as that to a connection, and is left out.
func Unfinished(r database.Reader) ([]Item, error) {
	const from = `SELECT ` + itemColumns + ` FROM lane_items WHERE payload <> '' AND `
	return database.All(r, from+`due IS NOT NULL UNION ALL `+from+`state = 'waiting' UNION ALL `+from+`state = 'set_aside'`, nil, (*Item).fields)
}

// Withdraw settles an unfinished item as Done or SetAside, and fences whoever holds it. The lane moves on.
func (q *Queue) Withdraw(tx *database.Tx, item Item, as State, note string) error {
	if err := tx.Exec(`UPDATE lane_items SET state = $2, due = NULL, settled = $3, note = $4, payload = CASE WHEN $5 THEN '' ELSE payload END
		WHERE id = $1`, item.ID, string(as), database.At(tx.Now()), note, as == Done); err != nil {
		return err
	}
	if busy, err := q.busy(tx, item.Lane); busy || err != nil {
		return err
	}
	return q.promote(tx, item.Lane)
}

// Rewrite changes the payload of an unfinished item.
func Rewrite(tx *database.Tx, id int64, payload string) error {
	return tx.Exec(`UPDATE lane_items SET payload = $2 WHERE id = $1 AND state <> 'done'`, id, payload)
}

// OfSender lists the lanes in which a sender has items. It reads the whole table.
func OfSender(r database.Reader, sender string) ([]string, error) {
	return database.All(r, `SELECT DISTINCT lane FROM lane_items WHERE sender = $1`, database.Args{sender},
		func(lane *string) []any { return []any{lane} })
}

// Anonymise leaves only the keys of a sender's done items, so that they are still known.
func Anonymise(tx *database.Tx, sender string) error {
	return tx.Exec(`UPDATE lane_items SET sender = '', lane = '', note = 'erased' WHERE sender = $1 AND state = 'done'`, sender)
}

// DropOld is Drop for a batch of the items that were set aside before the given time. It returns how many there were.
func DropOld(tx *database.Tx, before time.Time) (int, error) {
	n, err := tx.Count(`UPDATE lane_items SET state = 'done', payload = '', note = 'dropped; ' || note
		WHERE id IN (SELECT id FROM lane_items WHERE state = 'set_aside' AND settled < $1 LIMIT 500)`, database.At(before))
	return int(n), err
}

// SendersIn lists the senders that have items in a lane. It reads the whole table.
func SendersIn(r database.Reader, lane string) ([]string, error) {
	return database.All(r, `SELECT DISTINCT sender FROM lane_items WHERE lane = $1 AND sender <> ''`, database.Args{lane},
		func(sender *string) []any { return []any{sender} })
}
