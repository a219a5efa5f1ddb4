// Package chats stores what paws knows of each chat: its conversations and their
// event logs, the talk that it overheard, its settings, and how far its bridge has
// read. Events are only ever appended. Every write takes part in the caller's transaction.
package chats

import (
	"embed"

	"paws/bridges"
	"paws/internal/database"
)

//go:embed schema
var migrations embed.FS

// Schema is this package's tables.
var Schema = database.Schema{Name: "chats", Files: migrations}

// Current returns the conversation that a chat is having, or 0 if paws has no part in the chat.
func Current(r database.Reader, chat bridges.Chat) (conversation int64, err error) {
	_, err = r.Get(`SELECT conversation FROM chats WHERE key = $1`, database.Args{chat.Key()}, &conversation)
	return conversation, err
}

// Join returns a chat's conversation, and gives it one if it has none.
func Join(tx *database.Tx, chat bridges.Chat) (conversation int64, err error) {
	if conversation, err = Current(tx, chat); conversation != 0 || err != nil {
		return conversation, err
	}
	return Restart(tx, chat)
}

// Restart gives a chat a new, empty conversation.
func Restart(tx *database.Tx, chat bridges.Chat) (conversation int64, err error) {
	if conversation, err = NewConversation(tx, chat); err != nil {
		return 0, err
	}
	return conversation, tx.Exec(`INSERT INTO chats (key, conversation) VALUES ($1, $2)
		ON CONFLICT (key) DO UPDATE SET conversation = excluded.conversation`, chat.Key(), conversation)
}

// NewConversation makes an empty conversation that belongs to a chat, beside its current one.
func NewConversation(tx *database.Tx, chat bridges.Chat) (id int64, err error) {
	_, err = tx.Get(`INSERT INTO conversations (chat, created) VALUES ($1, $2) RETURNING id`,
		database.Args{chat.Key(), database.At(tx.Now())}, &id)
	return id, err
}
