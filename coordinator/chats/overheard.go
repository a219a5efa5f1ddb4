package chats

import (
	"strings"
	"time"

	"paws/bridges"
	"paws/internal/database"
)

// The bounds on talk that was not meant for paws.
const (
	MaxOverheard = 30 // messages in a chat
	maxLine      = 1000
	maxAge       = 24 * time.Hour
	maxOwnAge    = 14 * maxAge
)

// Line is what is kept of a message that is in a chat but not in its conversation. With no sender, it is our own.
type Line struct {
	Sender bridges.Sender `json:"sender"`
	Text   string         `json:"text"`
}

// LineOf shortens a message to a Line.
func LineOf(m bridges.Message) Line {
	parts := []string{m.Text}
	for _, a := range m.Attachments {
		parts = append(parts, "(file "+a.Name+")")
	}
	return Line{Sender: bridges.Sender{ID: m.Sender.ID, Name: m.Sender.Name}, Text: Shorten(strings.Join(parts, " "), maxLine)}
}

// Shorten cuts text to about limit bytes, and marks the cut.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// FirstRunes cuts text to at most limit characters.
func FirstRunes(text string, limit int) string {
	for at := range text {
		if limit--; limit < 0 {
			return text[:at]
		}
	}
	return text
}

// Overhear keeps a message as context for the chat's next turn, and forgets the oldest beyond the bound.
func Overhear(tx *database.Tx, m bridges.Message) error {
	return keepLine(tx, m.Chat, LineOf(m), maxAge)
}

// NoteOwnPost is Overhear for something that paws has posted from outside the chat's conversation.
func NoteOwnPost(tx *database.Tx, chat bridges.Chat, text string) error {
	return keepLine(tx, chat, Line{Text: Shorten(text, 2*maxLine)}, maxOwnAge)
}

func keepLine(tx *database.Tx, chat bridges.Chat, line Line, age time.Duration) error {
	if err := tx.Exec(`INSERT INTO overheard (chat, expires, line) VALUES ($1, $2, $3)`,
		chat.Key(), database.At(tx.Now().Add(age)), database.JSON{Of: line}); err != nil {
		return err
	}
	return tx.Exec(`DELETE FROM overheard WHERE chat = $1
		AND id <= (SELECT id FROM overheard WHERE chat = $1 ORDER BY id DESC LIMIT 1 OFFSET $2)`, chat.Key(), MaxOverheard)
}

// Overheard returns a chat's recent talk, oldest first.
func Overheard(tx *database.Tx, chat bridges.Chat) ([]Line, error) {
	return database.All(tx, `SELECT line FROM overheard WHERE chat = $1 AND expires > $2 ORDER BY id`,
		database.Args{chat.Key(), database.At(tx.Now())},
		func(l *Line) []any { return []any{database.JSON{Of: l}} })
}

// ForgetOverheard drops a chat's talk, once a conversation holds it or has no use for it.
func ForgetOverheard(tx *database.Tx, chat bridges.Chat) error {
	return tx.Exec(`DELETE FROM overheard WHERE chat = $1`, chat.Key())
}

// PruneOverheard drops the talk that is too old to be used.
func PruneOverheard(tx *database.Tx) error {
	return tx.Exec(`DELETE FROM overheard WHERE expires <= $1`, database.At(tx.Now()))
}
