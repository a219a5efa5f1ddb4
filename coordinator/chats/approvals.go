package chats

import (
	"time"

	"paws/internal/database"
)

// Approval is a question that a turn waits on, and the decision once there is one.
type Approval struct {
	ID, Turn             string
	Platform, Chat, Lane string
	Principal            string
	Asked, Expires       time.Time

	Decider  string // empty until someone decides
	Approved bool
	Reason   string
}

func approvals(r database.Reader, where string, args ...any) ([]Approval, error) {
	return database.All(r, `SELECT id, turn, platform, chat, lane, principal, asked, expires, decider, approved, reason
		FROM approvals WHERE `+where, args, func(a *Approval) []any {
		return []any{
			&a.ID, &a.Turn, &a.Platform, &a.Chat, &a.Lane, &a.Principal,
			database.Millis{Time: &a.Asked}, database.Millis{Time: &a.Expires}, &a.Decider, &a.Approved, &a.Reason,
		}
	})
}

// ApprovalOf returns the approval that a turn has asked for, or nil.
func ApprovalOf(r database.Reader, turn string) (*Approval, error) {
	found, err := approvals(r, `turn = $1`, turn)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// Undecided returns what can still be decided: the approval with the given id or, with none given, those in a chat.
func Undecided(tx *database.Tx, chat, id string) ([]Approval, error) {
	const open = ` AND decider = '' AND expires > $2`
	if id != "" {
		return approvals(tx, `id = $1`+open, id, database.At(tx.Now()))
	}
	return approvals(tx, `chat = $1`+open, chat, database.At(tx.Now()))
}

// Ask records a turn's question.
func Ask(tx *database.Tx, a Approval) error {
	return tx.Exec(`INSERT INTO approvals (id, turn, platform, chat, lane, principal, asked, expires) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		a.ID, a.Turn, a.Platform, a.Chat, a.Lane, a.Principal, database.At(a.Asked), database.At(a.Expires))
}

// Decide records the decision on an approval, unless it has one.
func Decide(tx *database.Tx, id, decider string, approved bool, reason string) error {
	return tx.Exec(`UPDATE approvals SET decider = $2, approved = $3, reason = $4 WHERE id = $1 AND decider = ''`, id, decider, approved, reason)
}

// ForgetApproval drops a turn's question.
func ForgetApproval(tx *database.Tx, turn string) error {
	return tx.Exec(`DELETE FROM approvals WHERE turn = $1`, turn)
}
