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
// whatever a period has beyond whole blocks is read from the records, so any timezone
// is exact. An hour's block has only the total.
const (
	hourSpan  = int64(time.Hour / time.Millisecond)
	daySpan   = 24 * hourSpan
	shortSpan = 8 * daySpan
	longSpan  = 8 * shortSpan
)

// The tables of blocks.
const (
	sumsTable          = "ledger_sums"
	totalsTable        = "ledger_totals" // has no people and no chats
	conversationsTable = "ledger_conversations"
)

const (
	dimensions = "conversation, person, chat, task, model, purpose, unit"
	// measures are the columns that ledger_facts and ledger_sums share, in the order of readGroup.
	measures = "calls, refused, unmeasured, planned, unpriced, costed, estimated, assumed, input, inputs, output, outputs, " +
		"cache_read, cache_reads, cache_write, cache_writes, reasoning, reasonings, nano, atto, ronto, saved_nano"
	charges = "charge_nano, charge_tokens, charge_unpriced"
)

// sumsOf turns a list of columns into a list of their sums.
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

// Fold sums up the days that have ended, one in each transaction, so that reports need
// not read their records. No figure depends on whether it has run.
func Fold(ctx context.Context, db *database.DB) error {
	for {
		s, err := readState(db)
		if err != nil || s.folded >= foldLimit(db.Now()) {
			return err
		}
		if err := db.Write(ctx, foldDay); err != nil {
			return fmt.Errorf("sum up past days: %w", err)
		}
	}
}

// foldLimit leaves time for the calls that were running at midnight.
func foldLimit(now time.Time) int64 { return floor(now.Add(-longestCall).UnixMilli(), daySpan) }

func floor(t, span int64) int64 { return t / span * span }

func foldDay(tx *database.Tx) error {
	s, err := readState(tx)
	limit := foldLimit(tx.Now())
	if err != nil || s.folded >= limit {
		return err
	}
	first := limit
	if _, err := tx.Get(`SELECT started FROM ledger WHERE id >= $1 AND started >= $2 ORDER BY id LIMIT 1`,
		database.Args{s.folded * 1000, s.folded}, &first); err != nil {
		return err
	}
	through := min(floor(first, daySpan)+daySpan, limit)
	if err := tx.Exec(`UPDATE ledger SET filed = TRUE WHERE started >= $1 AND started < $2 AND id >= $3 AND id < $4`,
		s.folded, through, s.folded*1000, through*1000+maxLead); err != nil {
		return err
	}
	const detail, nobody = "0, person, chat, task, model, purpose, unit", "0, '', '', task, model, purpose, unit"
	for _, level := range []struct {
		table, keep string
		span, from  int64
	}{
		// A long block of every person and chat would hold up the writer for seconds.
		{sumsTable, detail, daySpan, 0}, {sumsTable, detail, shortSpan, daySpan},
		{totalsTable, "0, '', '', '', '', '', unit", hourSpan, 0},
		{totalsTable, nobody, daySpan, 0}, {totalsTable, nobody, shortSpan, daySpan}, {totalsTable, nobody, longSpan, shortSpan},
		{conversationsTable, "conversation, '', '', '', model, '', unit", shortSpan, 0},
	} {
		source, args := piece{level.from, floor(s.folded, level.span), floor(through, level.span)}.source(level.table)
		if err := tx.Exec(fmt.Sprintf(`INSERT INTO %[7]s (span, started, %[1]s, %[2]s)
			SELECT %[3]d, started / %[3]d * %[3]d, %[4]s, %[5]s FROM %[6]s GROUP BY 2, 3, 4, 5, 6, 7, 8, 9`,
			dimensions, measures+", "+charges, level.span, level.keep, sumsOf(measures+", "+charges), source, level.table), args...); err != nil {
			return err
		}
	}
	if err := rerank(tx, "+", s.folded, through); err != nil {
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

// unfold withdraws the sums that include a time at which a record changes. That takes
// a call that ends very late, or a clock that was set back.
func (s state) unfold(tx *database.Tx, at int64) error {
	if at >= s.folded {
		return nil
	}
	if err := rerank(tx, "-", floor(at, daySpan), s.folded); err != nil {
		return err
	}
	for _, table := range []string{sumsTable, totalsTable, conversationsTable} {
		for _, span := range []int64{hourSpan, daySpan, shortSpan, longSpan} {
			if err := tx.Exec(`DELETE FROM `+table+` WHERE span = $1 AND started > $2`, span, floor(at, daySpan)-span); err != nil {
				return err
			}
		}
	}
	return tx.Exec(`UPDATE ledger_state SET folded = $1, generation = generation + 1`, floor(at, daySpan))
}

// piece is a stretch of time that is read from blocks of one span, or from the records if that is 0.
type piece struct{ span, from, to int64 }

// source returns the records or the table of blocks, and a condition with the first four parameters.
func (p piece) source(blocks string) (string, database.Args) {
	if p.span == 0 {
		return `ledger_facts WHERE started >= $1 AND started < $2 AND id >= $3 AND id < $4`,
			database.Args{p.from, p.to, p.from * 1000, p.to*1000 + maxLead}
	}
	return blocks + ` WHERE started >= $1 AND started <= $2 AND span = $3 AND started + span <= $4`, database.Args{p.from, p.to - p.span, p.span, p.to}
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
