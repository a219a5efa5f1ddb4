package chats

import (
	"errors"
	"time"

	"paws/agentcore"
	"paws/internal/database"
)

// Span is the finished part of a conversation.
type Span struct {
	Conversation int64
	Last         int64 // the event that ended its last turn, or 0
}

// Spans lists every conversation that a room and its threads have had, newest first.
// It scans the table, because an index would be paid for by each new conversation.
func Spans(r database.Reader, room string) ([]Span, error) {
	return database.All(r, `SELECT id, coalesce((SELECT seq FROM events WHERE conversation = c.id AND kind = $3 ORDER BY seq DESC LIMIT 1), 0)
		FROM conversations c WHERE chat = $1 OR substr(chat, 1, length($2)) = $2 ORDER BY id DESC`,
		database.Args{room, room + "/", agentcore.Ended{}.Kind()},
		func(s *Span) []any { return []any{&s.Conversation, &s.Last} })
}

// Utterance is a message as the model got it, or something that paws said.
type Utterance struct {
	Seq  int64
	Time time.Time
	Own  bool // paws said it
	Text string
}

// Utterances returns what was said in the events from one number to another. It stops early
// once it has about limit bytes; reached is the last event that it has looked at.
func Utterances(r database.Reader, conversation, from, to int64, limit int) (said []Utterance, reached int64, err error) {
	blocked, err := blockedMessages(r, conversation, from, to)
	if err != nil {
		return nil, 0, err
	}
	enough := errors.New("enough")
	reached = to
	err = eventsBetween(r, conversation, from, to, func(e agentcore.Event) error {
		u := Utterance{Seq: e.Seq, Time: e.Time, Own: true}
		switch body := e.Body.(type) {
		case agentcore.Message:
			u.Text, u.Own = body.Text, false
		case agentcore.Reply:
			u.Text = body.Text
		case agentcore.Result:
			u.Text = body.Output.Say
		}
		if u.Text != "" && !blocked[e.Seq] {
			said = append(said, u)
		}
		if limit -= len(u.Text); limit <= 0 {
			reached = e.Seq
			return enough
		}
		return nil
	})
	if errors.Is(err, enough) {
		err = nil
	}
	return said, reached, err
}

// blockedMessages finds the messages from one event to another that a hook has kept from the model.
func blockedMessages(r database.Reader, conversation, from, to int64) (map[int64]bool, error) {
	const lag = 1000 // a verdict comes before the model's next reply, so far sooner
	verdicts, err := database.All(r, `SELECT body FROM events WHERE conversation = $1 AND seq > $2 AND seq <= $3 AND kind = $4`,
		database.Args{conversation, from, to + lag, agentcore.Hooked{}.Kind()},
		func(h *agentcore.Hooked) []any { return []any{database.JSON{Of: h}} })
	blocked := map[int64]bool{}
	for _, verdict := range verdicts {
		blocked[verdict.Message] = verdict.Blocked()
	}
	return blocked, err
}
