package chats

import (
	"slices"
	"strings"
	"time"

	"paws/agentcore"
	"paws/bridges"
	"paws/internal/database"
)

// ParseKey is the reverse of bridges.Chat.Key.
func ParseKey(key string) bridges.Chat {
	room, thread, _ := strings.Cut(key, "/")
	platform, id, _ := strings.Cut(room, ":")
	return bridges.Chat{Platform: platform, ID: id, Thread: thread}
}

// Activity is a conversation, and when it was last used.
type Activity struct {
	ID   int64
	Chat string
	Last time.Time
	// Current is set if the chat's next message goes to it.
	Current, Empty bool
}

const selectActivity = `SELECT id, chat,
		coalesce((SELECT time FROM events WHERE conversation = c.id ORDER BY seq DESC LIMIT 1), created),
		EXISTS (SELECT 1 FROM chats WHERE key = c.chat AND conversation = c.id),
		NOT EXISTS (SELECT 1 FROM events WHERE conversation = c.id)
	FROM conversations AS c WHERE `

func (a *Activity) fields() []any {
	return []any{&a.ID, &a.Chat, database.Millis{Time: &a.Last}, &a.Current, &a.Empty}
}

// ActivityAfter describes the next conversations after the given id, oldest first.
func ActivityAfter(r database.Reader, after int64, limit int) ([]Activity, error) {
	return database.All(r, selectActivity+`id > $1 AND chat <> '' ORDER BY id LIMIT $2`, database.Args{after, limit}, (*Activity).fields)
}

// ActivityIn describes every conversation of a room and its threads.
func ActivityIn(r database.Reader, room string) ([]Activity, error) {
	return database.All(r, selectActivity+`chat = $1 OR substr(chat, 1, length($2)) = $2`, database.Args{room, room + "/"}, (*Activity).fields)
}

// Discard takes a conversation from its chat, for Sweep to delete. The caller
// gives the chat another, or leaves it, if that was its current one.
func (l *Log) Discard(tx *database.Tx, conversation int64) error {
	tx.OnCommit(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.states.Remove(conversation)
	})
	if err := tx.Exec(`INSERT INTO discarded_conversations (id) VALUES ($1) ON CONFLICT (id) DO NOTHING`, conversation); err != nil {
		return err
	}
	return tx.Exec(`UPDATE conversations SET chat = '' WHERE id = $1`, conversation)
}

// Sweep deletes a batch of what has been discarded, and reports whether there may be more.
func Sweep(tx *database.Tx) (more bool, err error) {
	for left := int64(500); left > 0; left-- {
		var id int64
		if found, err := tx.Get(`SELECT id FROM discarded_conversations LIMIT 1`, nil, &id); !found {
			return false, err
		}
		n, err := tx.Count(`DELETE FROM events WHERE conversation = $1 AND seq > (SELECT max(seq) FROM events WHERE conversation = $1) - $2`, id, left)
		if n == left || err != nil {
			return true, err
		}
		left -= n
		// The newest row stays, or SQLite would give its id, and so its spending, to the next conversation.
		if err := tx.Exec(`DELETE FROM conversations WHERE id = $1 AND id <> (SELECT max(id) FROM conversations)`, id); err != nil {
			return false, err
		}
		if err := tx.Exec(`DELETE FROM discarded_conversations WHERE id = $1`, id); err != nil {
			return false, err
		}
	}
	return true, nil
}

// Leave ends paws's part in a chat. A thread also loses its cursor; a room's must stay, or its history would be read again.
func Leave(tx *database.Tx, chat bridges.Chat) error {
	if chat.Thread != "" {
		if err := SaveCursor(tx, chat.Platform, bridges.Cursor{Key: chat.ID + "/" + chat.Thread}); err != nil {
			return err
		}
	}
	if err := ForgetOverheard(tx, chat); err != nil {
		return err
	}
	return tx.Exec(`DELETE FROM chats WHERE key = $1`, chat.Key())
}

// EraseSettings drops a room's choices.
func EraseSettings(tx *database.Tx, room string) error {
	return tx.Exec(`DELETE FROM room_settings WHERE room = $1`, room)
}

// By reports whether a line on a platform is from one of the accounts.
func (l Line) By(platform string, accounts []string) bool {
	return slices.Contains(accounts, platform+":"+l.Sender.ID)
}

// EraseOverheard drops what the accounts were overheard to say, in any chat.
func EraseOverheard(tx *database.Tx, accounts []string) error {
	var ids []int64
	err := tx.Each(`SELECT id, chat, line FROM overheard`, nil, func(row database.Scanner) error {
		var id int64
		var chat string
		var line Line
		err := row.Scan(&id, &chat, database.JSON{Of: &line})
		if line.By(ParseKey(chat).Platform, accounts) {
			ids = append(ids, id)
		}
		return err
	})
	for i := 0; i < len(ids) && err == nil; i++ {
		err = tx.Exec(`DELETE FROM overheard WHERE id = $1`, ids[i])
	}
	return err
}

// PruneSetups drops the setups that no conversation names, since they hold a chat's instructions. It reads all events.
func PruneSetups(tx *database.Tx) error {
	used := map[string]bool{}
	if err := tx.Each(`SELECT body FROM events WHERE kind = $1`, database.Args{agentcore.Configured{}.Kind()}, func(row database.Scanner) error {
		var c agentcore.Configured
		err := row.Scan(database.JSON{Of: &c})
		used[c.Digest] = true
		return err
	}); err != nil {
		return err
	}
	digests, err := database.All(tx, `SELECT digest FROM agent_setups`, nil, func(digest *string) []any { return []any{digest} })
	for i := 0; i < len(digests) && err == nil; i++ {
		if !used[digests[i]] {
			err = tx.Exec(`DELETE FROM agent_setups WHERE digest = $1`, digests[i])
		}
	}
	return err
}

// EachBody gives each of a conversation's events to f, as it is stored.
func EachBody(r database.Reader, conversation int64, f func(json string)) error {
	return r.Each(`SELECT body FROM events WHERE conversation = $1`, database.Args{conversation}, func(row database.Scanner) error {
		var body string
		err := row.Scan(&body)
		f(body)
		return err
	})
}

// ReplaceInBodies replaces a piece of JSON in every stored event.
func ReplaceInBodies(tx *database.Tx, old, with string) error {
	return tx.Exec(`UPDATE events SET body = replace(body, $1, $2) WHERE body <> replace(body, $1, $2)`, old, with)
}

// ForgetPositions drops how far the bridges have read, so that each reads on from its next
// start, as on its first. A position starts with a digit; a bridge's other notes stay.
func ForgetPositions(tx *database.Tx) error {
	return tx.Exec(`DELETE FROM cursors WHERE substr(value, 1, 1) BETWEEN '0' AND '9'`)
}
