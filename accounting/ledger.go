// Package accounting keeps one record for each model call, prices it, holds it to budgets
// and reports on it. Block sums and budget tallies are derived from the records in the
// database, and can always be rebuilt from them.
//
// A record is committed as pending before its call is made, so a crash leaves a
// call of unknown usage rather than no trace. A figure that was not reported stays
// missing and is never counted as zero. Money is exact decimal, amounts in
// different units are never added, and a recorded cost never changes.
//
// Every write takes part in its caller's transaction.
package accounting

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"paws/accounting/prices"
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
	// Plan is set if a subscription pays. The call then has tokens and no cost.
	Plan bool
	// Guest and Accounts, the person's linked ones, decide which budgets apply.
	Guest    bool
	Accounts []string
}

// Reservation stands for the pending record of one call.
type Reservation struct {
	ID      int64 // the record's own id; 0 in the zero Reservation
	call    Call
	started time.Time
	hold    charge
	budgets []Budget
}

// Outcome is how a call ended. With an error, Response holds whatever id and usage arrived.
type Outcome struct {
	Response llm.Response
	Err      error
	Took     time.Duration
}

// Ledger records calls. It is safe for concurrent use, once its fields are set.
type Ledger struct {
	// Table prices the Models, by profile name, whose profiles have no price of their own.
	Table  *prices.Table
	Models map[string]prices.Model
	// Budgets are those of the config, and the defaults. Their days and months are those of Zone.
	Budgets []Budget
	Zone    *time.Location

	prices  map[string]Price
	lastID  atomic.Int64
	outputs sync.Map // by profile, the int64 size of its recent answers
}

// New returns a ledger with the given prices, by profile name.
func New(own map[string]Price) *Ledger { return &Ledger{prices: maps.Clone(own)} }

// Reserve writes the pending record of a call. Commit it before making the call. If a
// budget does not allow the call, nothing is reserved and the error is a *Denial.
func (l *Ledger) Reserve(tx *database.Tx, c Call) (Reservation, error) {
	r := Reservation{call: c, started: tx.Now(), hold: l.holdFor(c, tx.Now())}
	if err := l.reserve(tx, &r); err != nil {
		return Reservation{}, fmt.Errorf("reserve a call: %w", err)
	}
	return r, nil
}

func (l *Ledger) reserve(tx *database.Tx, r *Reservation) error {
	c := r.call
	s, err := readState(tx)
	if err != nil {
		return err
	}
	if r.budgets, err = l.applying(tx, s, c); err != nil {
		return err
	}
	if err := l.admit(tx, r.budgets, c, r.hold); err != nil {
		return err
	}
	s.tallies = s.tallies || slices.ContainsFunc(r.budgets, func(b Budget) bool { return b.Period != Run })
	for n := int64(0); n == 0; { // an id is taken only by another process, or if the clock was set back
		r.ID = l.nextID(r.started)
		if n, err = tx.Count(`INSERT INTO ledger (id, started, state, person, chat, conversation, turn, task,
				purpose, profile, provider, model, input_estimate, on_plan, charge_nano, charge_tokens)
			VALUES ($1, $2, 'pending', $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15) ON CONFLICT (id) DO NOTHING`,
			r.ID, database.At(r.started), c.Person, c.Chat, c.Conversation, c.Turn, c.Task,
			string(c.Purpose), c.Profile, c.Provider, c.Model, c.InputEstimate, c.Plan, r.hold.nanoColumn(), r.hold.tokens); err != nil {
			return err
		}
	}
	return s.changed(tx, c, database.At(r.started), r.hold)
}

// maxLead bounds how far an id is ahead of its call's start, in microseconds.
const maxLead = 1_000_000

func (l *Ledger) nextID(now time.Time) int64 {
	for {
		last, id := l.lastID.Load(), now.UnixMicro()
		if last >= id && last < id+maxLead/2 {
			id = last + 1
		}
		if l.lastID.CompareAndSwap(last, id) {
			return id
		}
	}
}

// Settle fills in the record of a call that has ended, also if it was given up as lost.
// Nothing that a provider reports makes it fail: an impossible figure is kept in the
// raw usage alone, and counts as missing.
func (l *Ledger) Settle(tx *database.Tx, r Reservation, o Outcome) error {
	state, failure := o.state()
	var usage llm.Usage
	var b bill
	if state != "refused" {
		usage = plausible(o.Response.Usage)
		b = l.billFor(r, usage, state == "answered")
		l.noteOutput(r.call.Profile, usage.Output)
	}
	args := append(make([]any, 0, 24), r.ID, state, o.Took.Milliseconds(), text(failure),
		text(o.Response.ID), text(o.Response.Model), count(usage.Input), count(usage.CacheRead), count(usage.CacheWrite),
		count(usage.CacheWrite1h), count(usage.Output), count(usage.Reasoning), text(string(o.Response.Usage.Raw)),
		b.charge.nanoColumn(), b.charge.tokens, b.saved, text(b.source), text(b.rates), b.assumed)
	if len(b.amounts) == 0 {
		args = append(args, nil, nil, nil, nil)
	} else {
		args = append(args, b.amounts[0].columns()...)
	}
	err := r.close(tx, b.charge, `UPDATE ledger SET state = $2, took_ms = $3, failure = $4, response_id = $5, response_model = $6,
			input = $7, cache_read = $8, cache_write = $9, cache_write_1h = $10, output = $11, reasoning = $12, raw_usage = $13,
			charge_nano = $14, charge_tokens = $15, saved_nano = $16,
			cost_source = $17, cost_rates = $18, cost_assumed = $19, cost_unit = $20, cost_nano = $21, cost_atto = $22, cost_ronto = $23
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
	if err := r.close(tx, charge{}, `DELETE FROM ledger WHERE id = $1 AND (state = 'pending' OR state = 'lost')`, r.ID); err != nil {
		return fmt.Errorf("release call %d: %w", r.ID, err)
	}
	return nil
}

// close runs the statement that ends a reservation, after which the call's charge is final.
func (r Reservation) close(tx *database.Tx, final charge, query string, args ...any) error {
	s, err := readState(tx)
	if err == nil && s.tallies { // the record may have moved to another person during the call
		_, err = tx.Get(`SELECT person, chat FROM ledger WHERE id = $1`, database.Args{r.ID}, &r.call.Person, &r.call.Chat)
	}
	if err != nil {
		return err
	}
	if n, err := tx.Count(query, args...); err != nil || n == 0 {
		return cmp.Or(err, ErrNotOpen)
	}
	return s.changed(tx, r.call, database.At(r.started), final.minus(r.hold))
}

// Abandon marks the pending records of a turn's dead attempt as lost. Call it before
// the next attempt reserves anything.
func (l *Ledger) Abandon(tx *database.Tx, turn string) error {
	if err := tx.Exec(`UPDATE ledger SET state = 'lost' WHERE turn = $1 AND state = 'pending'`, turn); err != nil {
		return fmt.Errorf("abandon the calls of turn %s: %w", turn, err)
	}
	return nil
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
