// Package accounting keeps one record for each model call, and reads totals from
// those records and nowhere else.
//
// A record is committed as pending before its call is made, so a crash leaves a
// call of unknown usage rather than no trace. A figure that was not reported stays
// missing and is never counted as zero. Money is exact decimal, amounts in
// different units are never added, and a recorded cost never changes.
//
// Every write takes part in its caller's transaction.
package accounting

import (
	"embed"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"time"

	"paws/internal/database"
	"paws/llm"
)

//go:embed schema/*.sql
var migrations embed.FS

// Schema is the ledger's tables.
var Schema = database.Schema{Name: "accounting", Files: migrations}

// ErrNotOpen means that a reservation has been settled or released already, or was never committed.
var ErrNotOpen = errors.New("the reservation is not open")

// Purpose says why a call was made.
type Purpose string

// The purposes of a call.
const (
	PurposeTurn          Purpose = "turn"
	PurposeSummary       Purpose = "summary"
	PurposeTranscription Purpose = "transcription"
	PurposeSubagent      Purpose = "subagent"
	PurposeTask          Purpose = "task"
)

// Call says on whose behalf a model is called, and which.
type Call struct {
	Person, Chat             string
	Conversation             int64
	Turn, Task               string
	Purpose                  Purpose
	Profile, Provider, Model string
	// InputEstimate is the expected size of the request in tokens. It enters no total.
	InputEstimate int64
}

// Reservation stands for the pending record of one call.
type Reservation struct {
	ID      int64 // the record's own id; 0 in the zero Reservation
	profile string
}

// Outcome is how a call ended. With an error, Response holds whatever id and usage arrived.
type Outcome struct {
	Response llm.Response
	Err      error
	Took     time.Duration
}

// Ledger records calls. It is safe for concurrent use.
type Ledger struct {
	prices map[string]Price
	lastID atomic.Int64
}

// New returns a ledger with the given prices, by profile name.
func New(prices map[string]Price) *Ledger { return &Ledger{prices: maps.Clone(prices)} }

// Reserve writes the pending record of a call. Commit it before making the call.
func (l *Ledger) Reserve(tx *database.Tx, c Call) (Reservation, error) {
	for { // an id is taken only if the clock was set back
		id := l.nextID(tx.Now())
		n, err := tx.Count(`INSERT INTO ledger (id, started, state, person, chat, conversation, turn, task,
				purpose, profile, provider, model, input_estimate)
			VALUES ($1, $2, 'pending', $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) ON CONFLICT (id) DO NOTHING`,
			id, database.At(tx.Now()), c.Person, c.Chat, c.Conversation, c.Turn, c.Task,
			string(c.Purpose), c.Profile, c.Provider, c.Model, c.InputEstimate)
		if err != nil {
			return Reservation{}, fmt.Errorf("reserve a call: %w", err)
		}
		if n == 1 {
			return Reservation{ID: id, profile: c.Profile}, nil
		}
	}
}

func (l *Ledger) nextID(now time.Time) int64 {
	for {
		last := l.lastID.Load()
		if id := max(last+1, now.UnixMicro()); l.lastID.CompareAndSwap(last, id) {
			return id
		}
	}
}

// Settle fills in the record of a call that has ended, also if it was given up as lost.
// Nothing that a provider reports makes it fail: an impossible figure is kept in the
// raw usage alone, and counts as missing.
func (l *Ledger) Settle(tx *database.Tx, r Reservation, o Outcome) error {
	state, failure := o.state()
	usage := plausible(o.Response.Usage)
	var b bill
	if state != "refused" {
		b = billFor(usage, l.prices[r.profile])
	}
	args := append(make([]any, 0, 20), r.ID, state, o.Took.Milliseconds(), text(failure),
		text(o.Response.ID), text(o.Response.Model), count(usage.Input), count(usage.CacheRead), count(usage.CacheWrite),
		count(usage.CacheWrite1h), count(usage.Output), count(usage.Reasoning), text(string(usage.Raw)),
		text(b.source), text(b.rates), b.assumed)
	if len(b.amounts) == 0 {
		args = append(args, nil, nil, nil, nil)
	} else {
		args = append(args, b.amounts[0].columns()...)
	}
	err := changeOne(tx, `UPDATE ledger SET state = $2, took_ms = $3, failure = $4, response_id = $5, response_model = $6,
			input = $7, cache_read = $8, cache_write = $9, cache_write_1h = $10, output = $11, reasoning = $12, raw_usage = $13,
			cost_source = $14, cost_rates = $15, cost_assumed = $16, cost_unit = $17, cost_nano = $18, cost_atto = $19, cost_ronto = $20
		WHERE id = $1 AND (state = 'pending' OR state = 'lost')`, args...)
	for i := 1; i < len(b.amounts) && err == nil; i++ {
		err = tx.Exec(`INSERT INTO ledger_extra_costs (unit, nano, atto, ronto, call_id) VALUES ($1, $2, $3, $4, $5)`,
			append(b.amounts[i].columns(), r.ID)...)
	}
	if err != nil {
		return fmt.Errorf("settle call %d: %w", r.ID, err)
	}
	return nil
}

// Release removes a reservation whose call was never made.
func (l *Ledger) Release(tx *database.Tx, r Reservation) error {
	if err := changeOne(tx, `DELETE FROM ledger WHERE id = $1 AND (state = 'pending' OR state = 'lost')`, r.ID); err != nil {
		return fmt.Errorf("release call %d: %w", r.ID, err)
	}
	return nil
}

// Abandon marks the pending records of a turn's dead attempt as lost. Call it before
// the next attempt reserves anything.
func (l *Ledger) Abandon(tx *database.Tx, turn string) error {
	if err := tx.Exec(`UPDATE ledger SET state = 'lost' WHERE turn = $1 AND state = 'pending'`, turn); err != nil {
		return fmt.Errorf("abandon the calls of turn %s: %w", turn, err)
	}
	return nil
}

func changeOne(tx *database.Tx, query string, args ...any) error {
	n, err := tx.Count(query, args...)
	if err == nil && n == 0 {
		return ErrNotOpen
	}
	return err
}

// state keeps an error's class and none of its text, which could hold a secret.
func (o Outcome) state() (state, failure string) {
	classified, ok := errors.AsType[*llm.Error](o.Err)
	switch {
	case o.Err == nil:
		return "answered", ""
	case !ok:
		return "failed", "interrupted"
	case classified.Unbilled:
		return "refused", string(classified.Class)
	default:
		return "failed", string(classified.Class)
	}
}

// maxTokens is far above any real call, and low enough that a sum cannot overflow.
const maxTokens = 1e10

func plausible(u llm.Usage) llm.Usage {
	for _, counter := range [...]**int64{&u.Input, &u.CacheRead, &u.CacheWrite, &u.CacheWrite1h, &u.Output, &u.Reasoning} {
		if n := *counter; n != nil && (*n < 0 || *n > maxTokens) {
			*counter = nil
		}
	}
	return u
}

func count(n *int64) any {
	if n == nil {
		return nil
	}
	return *n
}

// text returns s in a form that any database stores, and NULL for "".
func text(s string) any {
	if s == "" {
		return nil
	}
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}
