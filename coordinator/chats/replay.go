package chats

import (
	"fmt"
	"strings"
	"time"

	"paws/agentcore"
	"paws/bridges"
	"paws/internal/database"
)

// Conversation describes one log.
type Conversation struct {
	ID      int64     `json:"id"`
	Chat    string    `json:"chat"`
	Created time.Time `json:"created"`
	Events  int64     `json:"events"`
	// Current is set if the chat's next message goes to it.
	Current bool `json:"current"`
}

// Conversations lists the newest conversations that have events and an id below before, in chats whose keys start with prefix.
func Conversations(r database.Reader, prefix string, before int64, limit int) ([]Conversation, error) {
	return database.All(r, `SELECT id, chat, created, (SELECT max(seq) FROM events WHERE conversation = c.id),
			EXISTS (SELECT 1 FROM chats WHERE key = c.chat AND conversation = c.id)
		FROM conversations AS c
		WHERE id < $2 AND substr(chat, 1, length($1)) = $1 AND EXISTS (SELECT 1 FROM events WHERE conversation = c.id)
		ORDER BY id DESC LIMIT $3`, database.Args{prefix, before, limit},
		func(c *Conversation) []any {
			return []any{&c.ID, &c.Chat, database.Millis{Time: &c.Created}, &c.Events, &c.Current}
		})
}

// Length returns the sequence number of a conversation's last event. It is an error if there is none.
func Length(r database.Reader, conversation int64) (last int64, err error) {
	found, err := r.Get(`SELECT seq FROM events WHERE conversation = $1 ORDER BY seq DESC LIMIT 1`, database.Args{conversation}, &last)
	if !found && err == nil {
		err = fmt.Errorf("there is no conversation %d", conversation)
	}
	return last, err
}

// Fork gives a chat a new conversation that begins with another's events, up to the given one.
// It copies no usage, so it adds no spending.
func Fork(tx *database.Tx, source, through int64, into bridges.Chat) (conversation int64, err error) {
	if conversation, err = Restart(tx, into); err != nil {
		return 0, err
	}
	return conversation, tx.Exec(`INSERT INTO events (conversation, seq, time, kind, body)
		SELECT $1, seq, time, kind, body FROM events WHERE conversation = $2 AND seq <= $3`, conversation, source, through)
}

// Describe words an event for people: who or what it is from, and its text.
func Describe(body agentcore.Body) (from, text string) {
	switch b := body.(type) {
	case agentcore.Message:
		return "user", b.Text
	case agentcore.Reply:
		parts := []string{b.Text}
		for _, call := range b.Calls {
			parts = append(parts, "calls "+call.Name+" "+call.Arguments)
		}
		return "agent", strings.TrimSpace(strings.Join(parts, "\n"))
	case agentcore.Result:
		if b.IsError {
			return "tool error", b.Output.Text
		}
		return "tool", b.Output.Text
	case agentcore.Nudge:
		return "nudge", b.Text
	case agentcore.Asked:
		return "approval", fmt.Sprintf("%s asked for %s: %s", b.ID, b.Tool, b.Action)
	case agentcore.Decided:
		return "approval", b.ID + ": " + Verdict(b)
	case agentcore.Hooked:
		return "hook", strings.Join(b.Explain(), "\n")
	case agentcore.Condensed:
		return "summary", b.Messages[0].Text
	case agentcore.Ended:
		return "ended", strings.TrimSpace(string(b.Ending) + " " + b.Reason)
	}
	return body.Kind(), ""
}

// Verdict words a decision.
func Verdict(d agentcore.Decided) string {
	switch {
	case d.Approved:
		return "`" + d.By + "` approved it."
	case d.By != "":
		return "`" + d.By + "` denied it."
	}
	return "Nobody decided in time."
}
