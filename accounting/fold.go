package accounting

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"paws/internal/database"
)

// The spans of the blocks of sums, in milliseconds. Blocks are aligned in UTC;
// whatever a period has beyond whole blocks is read from the records, so any timezone is exact.
const (
	leastSpan = int64(30 * time.Minute / time.Millisecond)
	hoursSpan = 8 * leastSpan
	daySpan   = 6 * hoursSpan
	shortSpan = 8 * daySpan
	longSpan  = 8 * shortSpan
)

// blocks is a table of sums.
type blocks struct {
	table string
	keep  string  // the dimensions, with a constant for each that is summed over
	spans []int64 // largest first; each is summed from the next, and the last from the records
}

var (
	// A long block of every person and chat would hold up the writer for seconds.
	personalBlocks     = blocks{"ledger_sums", "0, person, chat, task, model, purpose, unit", []int64{shortSpan, daySpan, leastSpan}}
	totalBlocks        = blocks{"ledger_totals", "0, '', '', task, model, purpose, unit", []int64{longSpan, shortSpan, daySpan, leastSpan}}
	hourBlocks         = blocks{"ledger_hours", "0, '', '', '', '', '', unit", []int64{hoursSpan, leastSpan}}
	conversationBlocks = blocks{"ledger_conversations", "conversation, '', '', '', model, '', unit", []int64{shortSpan, leastSpan}}
	allBlocks          = [...]*blocks{&personalBlocks, &totalBlocks, &hourBlocks, &conversationBlocks}
)

const (
	dimensions = "conversation, person, chat, task, model, purpose, unit"
	// measures are the columns that ledger_facts and ledger_sums share, in the order of readGroup.
	measures = "calls, refused, unmeasured, planned, unpriced, costed, estimated, assumed, input, inputs, output, outputs, " +
		"cache_read, cache_reads, cache_write, cache_writes, reasoning, reasonings, nano, atto, ronto, saved_nano"
	charges = "charge_nano, charge_tokens, charge_unpriced"
)

// sumsOf turns a list of columns, or of expressions without ", ", into a list of their sums.
func sumsOf(columns string) string {
	return "COALESCE(SUM(" + strings.ReplaceAll(columns, ", ", "), 0), COALESCE(SUM(") + "), 0)"
}

// state is what a change or a sum must know of the derived tables.
type state struct {
	folded, generation int64
	tallies, budgets   bool // there are any
}

func readState(r database.Reader) (s state, err error) {
	_, err = r.Get(`SELECT folded, generation, EXISTS (SELECT 1 FROM ledger_tallies), EXISTS (SELECT 1 FROM ledger_budgets) FROM ledger_state`,
		nil, &s.folded, &s.generation, &s.tallies, &s.budgets)
	return s, err
}

// foldLag leaves time for running calls to end. One that takes longer has its block made again.
const foldLag = 10 * time.Minute

func foldLimit(now time.Time) int64 { return floor(now.Add(-foldLag).UnixMilli(), leastSpan) }

// NextFold is when Fold may next have something to do.
func NextFold(now time.Time) time.Time {
	return time.UnixMilli(foldLimit(now) + leastSpan).Add(foldLag)
}

// Fold sums up past records, at most a day in each transaction, so that reports need not
// read them. It writes nothing if there are none. No figure depends on whether it has run.
func Fold(ctx context.Context, db *database.DB) error { return foldIfBehind(ctx, db, 0) }

// CatchUp is Fold for someone who waits for a report. It leaves the last hours, which are quicker read than summed up.
func CatchUp(ctx context.Context, db *database.DB) error { return foldIfBehind(ctx, db, hoursSpan) }

func foldIfBehind(ctx context.Context, db *database.DB, slack int64) error {
	for {
		if _, first, err := unfolded(db); err != nil || first >= foldLimit(db.Now())-slack {
			return err
		}
		if err := db.Write(ctx, foldDay); err != nil {
			return fmt.Errorf("sum up past usage: %w", err)
		}
	}
}

// unfolded returns where the sums end, and the start of the first record after that.
func unfolded(r database.Reader) (folded, first int64, err error) {
	_, err = r.Get(`SELECT folded, COALESCE((SELECT started FROM ledger WHERE id >= folded * 1000 AND started >= folded ORDER BY id LIMIT 1), $1)
		FROM ledger_state`, database.Args{int64(never)}, &folded, &first)
	return folded, first, err
}

func floor(t, span int64) int64 { return t / span * span }

func foldDay(tx *database.Tx) error {
	folded, first, err := unfolded(tx)
	through := min(floor(first, daySpan)+daySpan, foldLimit(tx.Now()))
	if err != nil || through <= folded {
		return err
	}
	if err := tx.Exec(`UPDATE ledger SET filed = TRUE WHERE started >= $1 AND started < $2 AND id >= $3 AND id < $4`,
		folded, through, folded*1000, through*1000+maxLead); err != nil {
		return err
	}
	for _, b := range allBlocks {
		if err := b.fill(tx, folded, through); err != nil {
			return err
		}
	}
	if err := rerank(tx, "+", folded, through); err != nil {
		return err
	}
	for _, query := range []string{
		`UPDATE ledger_state SET folded = $1`, `DELETE FROM ledger_tallies WHERE ends <= $1`, `DELETE FROM ledger_notices WHERE ends <= $1`,
	} {
		if err := tx.Exec(query, through); err != nil {
			return err
		}
	}
	return nil
}

// fill adds the blocks that end after one time and no later than another.
func (b *blocks) fill(tx *database.Tx, from, to int64) error {
	var smaller int64
	for _, span := range slices.Backward(b.spans) {
		source, args := piece{smaller, floor(from, span), floor(to, span)}.source(b)
		if err := tx.Exec(fmt.Sprintf(`INSERT INTO %[7]s (span, started, %[1]s, %[2]s)
			SELECT %[3]d, started / %[3]d * %[3]d, %[4]s, %[5]s FROM %[6]s GROUP BY 2, 3, 4, 5, 6, 7, 8, 9`,
			dimensions, measures+", "+charges, span, b.keep, sumsOf(measures+", "+charges), source, b.table), args...); err != nil {
			return err
		}
		smaller = span
	}
	return nil
}

// unfold withdraws the sums that include a time at which a record changes. That takes
// a call that ends very late, or a clock that was set back.
func (s state) unfold(tx *database.Tx, at int64) error {
	if at >= s.folded {
		return nil
	}
	at = floor(at, leastSpan)
	if err := rerank(tx, "-", at, s.folded); err != nil {
		return err
	}
	for _, b := range allBlocks {
		for _, span := range b.spans {
			if err := tx.Exec(`DELETE FROM `+b.table+` WHERE span = $1 AND started > $2`, span, at-span); err != nil {
				return err
			}
		}
	}
	return tx.Exec(`UPDATE ledger_state SET folded = $1, generation = generation + 1`, at)
}

// piece is a stretch of time that is read from blocks of one span, or from the records if that is 0.
type piece struct{ span, from, to int64 }

// source returns the records or the table of blocks, and a condition with the first four parameters.
func (p piece) source(b *blocks) (string, database.Args) {
	if p.span == 0 {
		return `ledger_facts WHERE started >= $1 AND started < $2 AND id >= $3 AND id < $4`,
			database.Args{p.from, p.to, p.from * 1000, p.to*1000 + maxLead}
	}
	return b.table + ` WHERE started >= $1 AND started <= $2 AND span = $3 AND started + span <= $4`, database.Args{p.from, p.to - p.span, p.span, p.to}
}

// cover divides a period into as few pieces as the spans, largest first, allow.
func (s state) cover(from, to int64, spans []int64) []piece {
	if from >= to {
		return nil
	}
	if len(spans) == 0 && from < s.folded && s.folded < to { // only the earlier records are filed
		return []piece{{0, from, s.folded}, {0, s.folded, to}}
	}
	if len(spans) == 0 {
		return []piece{{0, from, to}}
	}
	span, smaller := spans[0], spans[1:]
	first, last := floor(from+span-1, span), floor(min(to, s.folded), span)
	if first >= last {
		return s.cover(from, to, smaller)
	}
	return slices.Concat(s.cover(from, first, smaller), []piece{{span, first, last}}, s.cover(last, to, smaller))
}
