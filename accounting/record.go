package accounting

import (
	"fmt"
	"time"

	"github.com/shopspring/decimal"

	"paws/internal/database"
)

// Record is one call as the ledger has it. A nil figure is unknown.
type Record struct {
	ID      int64     `json:"id"`
	Started time.Time `json:"started"`
	// State is pending, answered, failed, refused (by the provider, at no cost) or lost (in a crash).
	State    string        `json:"state"`
	Failure  string        `json:"failure,omitempty"` // the class of the error
	Took     time.Duration `json:"took"`
	Purpose  Purpose       `json:"purpose"`
	Profile  string        `json:"profile"`
	Provider string        `json:"provider"`
	Model    string        `json:"model"`

	Input     *int64 `json:"input_tokens"`
	CacheRead *int64 `json:"cache_read_tokens"`
	Output    *int64 `json:"output_tokens"`
	// Cost is in Unit. Of a bill in several units it is the first; Sum has them all.
	Cost *decimal.Decimal `json:"cost"`
	Unit string           `json:"unit,omitempty"`
	// Source is provider, profile, or the price table with its date. Rates are an estimate's, as JSON.
	Source string `json:"source,omitempty"`
	Rates  string `json:"rates,omitempty"`
}

// OfTurn returns the records of one turn, oldest first. Sum with Filter.Turn gives their total.
func OfTurn(r database.Reader, turn string) (records []Record, err error) {
	err = r.Each(`SELECT id, started, state, COALESCE(failure, ''), COALESCE(took_ms, 0), purpose, profile, provider, model,
			input, cache_read, output, COALESCE(cost_unit, ''), COALESCE(cost_source, ''), COALESCE(cost_rates, ''),
			COALESCE(cost_nano, 0), COALESCE(cost_atto, 0), COALESCE(cost_ronto, 0)
		FROM ledger WHERE turn = $1 ORDER BY id`, database.Args{turn}, func(row database.Scanner) error {
		var c Record
		var took, nano, atto, ronto int64
		err := row.Scan(&c.ID, database.Millis{Time: &c.Started}, &c.State, &c.Failure, &took, &c.Purpose, &c.Profile, &c.Provider, &c.Model,
			&c.Input, &c.CacheRead, &c.Output, &c.Unit, &c.Source, &c.Rates, &nano, &atto, &ronto)
		if c.Took = time.Duration(took) * time.Millisecond; c.Unit != "" {
			c.Cost = new(fromColumns(nano, atto, ronto))
		}
		records = append(records, c)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the calls of turn %s: %w", turn, err)
	}
	return records, nil
}
