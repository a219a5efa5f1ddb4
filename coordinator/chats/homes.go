package chats

import (
	"time"

	"paws/internal/database"
)

// SetHome notes that a process has something live of a conversation's. Only a shared database keeps homes.
func SetHome(tx *database.Tx, conversation int64, node string, life time.Duration) error {
	return tx.Exec(`WITH lapsed AS (DELETE FROM conversation_homes WHERE expires < $4 AND conversation <> $1)
		INSERT INTO conversation_homes (conversation, node, expires) VALUES ($1, $2, $3)
		ON CONFLICT (conversation) DO UPDATE SET node = excluded.node, expires = excluded.expires`,
		conversation, node, database.At(tx.Now().Add(life)), database.At(tx.Now()))
}

// Home returns the process that a conversation prefers, or "".
func Home(tx *database.Tx, conversation int64) (node string, err error) {
	_, err = tx.Get(`SELECT node FROM conversation_homes WHERE conversation = $1 AND expires > $2`, database.Args{conversation, database.At(tx.Now())}, &node)
	return node, err
}

// ForgetHome lets any process have a conversation.
func ForgetHome(tx *database.Tx, conversation int64) error {
	return tx.Exec(`DELETE FROM conversation_homes WHERE conversation = $1`, conversation)
}

// ForgetHomes is ForgetHome for all of a process's conversations.
func ForgetHomes(tx *database.Tx, node string) error {
	return tx.Exec(`DELETE FROM conversation_homes WHERE node = $1`, node)
}
