package accounting

import (
	"fmt"

	"paws/internal/database"
)

// Anonymous is the person and the chat of records whose own have been erased.
const Anonymous = "anonymous"

// Move gives one person's records, and the budgets set for them in chat, to another.
// Where both have a budget for a period, the other's stays.
func Move(tx *database.Tx, from, into string) error {
	if err := tx.Exec(`UPDATE ledger_budgets SET who = $2 WHERE per = 'person' AND who = $1
		AND period NOT IN (SELECT period FROM ledger_budgets WHERE per = 'person' AND who = $2)`, from, into); err != nil {
		return err
	}
	return rename(tx, PerPerson, from, into)
}

// Anonymise takes a person's id off their records, and with it the ids of their direct
// chats and of their messages. Totals stay as they were.
func Anonymise(tx *database.Tx, person string, directChats ...string) error {
	if err := updateRecords(tx, PerPerson, `turn = '', response_id = NULL`, person); err != nil {
		return err
	}
	for _, chat := range directChats {
		if err := rename(tx, PerChat, chat, Anonymous); err != nil {
			return err
		}
	}
	return rename(tx, PerPerson, person, Anonymous)
}

// updateRecords changes the records of the person or chat in $1: the filed ones, which are indexed, and those since.
func updateRecords(tx *database.Tx, per Per, set string, args ...any) error {
	for _, part := range []string{`filed`, `NOT filed AND id >= (SELECT folded * 1000 FROM ledger_state)`} {
		if err := tx.Exec(fmt.Sprintf(`UPDATE ledger SET %s WHERE %s = $1 AND %s`, set, per, part), args...); err != nil {
			return fmt.Errorf("change a %s's records: %w", per, err)
		}
	}
	return nil
}

func rename(tx *database.Tx, per Per, from, into string) error {
	if from == into {
		return nil
	}
	if err := updateRecords(tx, per, string(per)+` = $2`, from, into); err != nil {
		return err
	}
	for _, step := range []struct {
		query string
		args  database.Args
	}{
		{`INSERT INTO ledger_ranks (per, who, period, nano, tokens, records)
			SELECT per, CAST($2 AS TEXT), period, nano, tokens, records FROM ledger_ranks WHERE per = $3 AND who = $1` + addToRank,
			database.Args{from, into, string(per)}},
		{`DELETE FROM ledger_ranks WHERE who = $1 AND per = $2`, database.Args{from, string(per)}},
		{fmt.Sprintf(`UPDATE ledger_sums SET %[1]s = $2 WHERE %[1]s = $1`, per), database.Args{from, into}},
		{`UPDATE ledger_state SET generation = generation + 1`, nil},
		{`DELETE FROM ledger_tallies WHERE account IN ($1, $2)`, database.Args{account(per, from), account(per, into)}},
		{`DELETE FROM ledger_notices WHERE account = $1`, database.Args{account(per, from)}},
		{`DELETE FROM ledger_budgets WHERE who = $1 AND per = $2`, database.Args{from, string(per)}},
	} {
		if err := tx.Exec(step.query, step.args...); err != nil {
			return fmt.Errorf("move a %s's records: %w", per, err)
		}
	}
	return nil
}
