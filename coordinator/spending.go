package coordinator

import (
	"paws/accounting"
	"paws/internal/database"
	"paws/llm"
)

// openRecord writes the pending ledger row of one attempt, unless the call may not be made.
// A refusal is committed, and ends the turn.
func (t *turn) openRecord(tx *database.Tx, p llm.Profile, n need) (accounting.Reservation, refusal, error) {
	reservation, err := t.Ledger.Reserve(tx, accounting.Call{
		Person: t.person.ID, Chat: t.env.Chat, Conversation: t.Conversation, Turn: t.id(), Task: t.origin().Task, Purpose: n.purpose,
		Profile: p.Name, Provider: p.Provider, Model: p.Model, InputEstimate: n.tokens,
	})
	return reservation, "", err
}

// closeRecord fills in the row of an attempt that was made.
func (t *turn) closeRecord(tx *database.Tx, r accounting.Reservation, outcome accounting.Outcome) error {
	return t.Ledger.Settle(tx, r, outcome)
}

// footer is what the turn's answer says of its cost, if anything. All its calls are settled by then.
func (t *turn) footer(*database.Tx) (string, error) { return "", nil }
