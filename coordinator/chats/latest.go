package chats

import (
	"time"

	"paws/agentcore"
	"paws/internal/database"
)

// LastEvent returns a conversation's newest event that is of the kind of a or of b.
func LastEvent(r database.Reader, conversation int64, a, b agentcore.Body) (last agentcore.Event, found bool, err error) {
	if found, err = r.Get(`SELECT seq FROM events WHERE conversation = $1 AND (kind = $2 OR kind = $3) ORDER BY seq DESC LIMIT 1`,
		database.Args{conversation, a.Kind(), b.Kind()}, &last.Seq); !found {
		return last, false, err
	}
	err = eventsBetween(r, conversation, last.Seq, last.Seq, func(e agentcore.Event) error {
		last = e
		return nil
	})
	return last, err == nil, err
}

// Times returns when a conversation was made, and when its last event happened.
func Times(r database.Reader, conversation int64) (created, updated time.Time, err error) {
	_, err = r.Get(`SELECT created, coalesce((SELECT time FROM events WHERE conversation = $1 ORDER BY seq DESC LIMIT 1), created)
		FROM conversations WHERE id = $1`, database.Args{conversation}, database.Millis{Time: &created}, database.Millis{Time: &updated})
	return created, updated, err
}

// TurnStart returns the sequence number that starts the turn which holds the given
// one. End is the given one, or the log's last if that is lower.
func TurnStart(r database.Reader, conversation, seq int64) (start, end int64, err error) {
	if _, err := r.Get(`SELECT coalesce(max(seq), 0) FROM events WHERE conversation = $1 AND seq <= $2`, database.Args{conversation, seq}, &end); err != nil {
		return 0, 0, err
	}
	_, err = r.Get(`SELECT seq FROM events WHERE conversation = $1 AND seq < $2 AND kind = $3 ORDER BY seq DESC LIMIT 1`,
		database.Args{conversation, end, agentcore.Ended{}.Kind()}, &start)
	return start + 1, end, err
}
