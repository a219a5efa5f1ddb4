package accounting

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"paws/internal/database"
)

// Filter selects calls. A zero field selects all.
type Filter struct {
	Person, Chat string
	Conversation int64
	From, To     time.Time // calls that started at or after From, and before To
}

// Totals sums up calls. Its JSON form is the output of "paws usage --json".
type Totals struct {
	// Calls counts those that may have been billed: answered, failed, lost or still running.
	Calls int64 `json:"calls"`
	// Refused counts those that certainly did no work. They are in no other figure.
	Refused int64 `json:"refused"`
	// Unmeasured counts the calls that lack their input or their output count.
	Unmeasured int64 `json:"unmeasured"`

	Input      Tokens `json:"input_tokens"`
	Output     Tokens `json:"output_tokens"`
	CacheRead  Tokens `json:"cache_read_tokens"`
	CacheWrite Tokens `json:"cache_write_tokens"`
	Reasoning  Tokens `json:"reasoning_tokens"`
	Cost       Cost   `json:"cost"`
}

// Tokens is the sum of one counter.
type Tokens struct {
	Known   int64 `json:"known"`
	Missing int64 `json:"missing"` // calls that did not report it
}

// Cost is the sum of what calls cost.
type Cost struct {
	Known   map[string]decimal.Decimal `json:"known"`   // by unit
	Missing int64                      `json:"missing"` // calls of unknown cost
	// Unpriced counts the calls among Missing that were measured, but have no price.
	Unpriced int64 `json:"unpriced"`
	// Estimated counts the calls that were priced by us and not by the provider.
	Estimated int64 `json:"estimated"`
	// Assumed counts the calls among Estimated that lacked a cache rate or counter. See Price.
	Assumed int64 `json:"assumed"`
}

// sumQuery is one statement, so that it sees one state of the ledger. Its second half
// adds further amounts to calls that the first half has counted.
const sumQuery = `
	SELECT state = 'refused', cost_unit, COUNT(*),
		COUNT(CASE WHEN input IS NULL OR output IS NULL THEN 1 END),
		COUNT(CASE WHEN cost_source <> 'provider' THEN 1 END), COUNT(CASE WHEN cost_assumed THEN 1 END),
		COUNT(input), COALESCE(SUM(input), 0), COUNT(output), COALESCE(SUM(output), 0),
		COUNT(cache_read), COALESCE(SUM(cache_read), 0), COUNT(cache_write), COALESCE(SUM(cache_write), 0),
		COUNT(reasoning), COALESCE(SUM(reasoning), 0),
		COALESCE(SUM(cost_nano), 0), COALESCE(SUM(cost_atto), 0), COALESCE(SUM(cost_ronto), 0)
	FROM ledger WHERE <filter> GROUP BY 1, 2
	UNION ALL
	SELECT FALSE, unit, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, SUM(nano), SUM(atto), SUM(ronto)
	FROM ledger_extra_costs WHERE EXISTS (SELECT 1 FROM ledger WHERE id = call_id AND <filter>) GROUP BY unit`

// Sum returns the totals of the calls that f selects.
func Sum(r database.Reader, f Filter) (Totals, error) {
	where, args := f.where()
	totals := Totals{Cost: Cost{Known: map[string]decimal.Decimal{}}}
	if err := r.Each(strings.ReplaceAll(sumQuery, "<filter>", where), args, totals.addGroup); err != nil {
		return Totals{}, fmt.Errorf("sum the ledger: %w", err)
	}
	return totals, nil
}

func (f Filter) where() (string, database.Args) {
	from, to := database.At(f.From), int64(math.MaxInt64)
	if !f.To.IsZero() {
		to = f.To.UnixMilli()
	}
	where := `id >= $1 AND started >= $2 AND started < $3 AND ($4 = '' OR person = $4) AND ($5 = '' OR chat = $5)`
	args := database.Args{from * 1000, from, to, f.Person, f.Chat}
	if f.Conversation != 0 {
		return where + ` AND conversation = $6`, append(args, f.Conversation)
	}
	return where, args
}

func (t *Totals) addGroup(row database.Scanner) error {
	var (
		refused                               bool
		unit                                  *string
		calls, unmeasured, estimated, assumed int64
		nano, atto, ronto                     int64
		counters                              = [...]*Tokens{&t.Input, &t.Output, &t.CacheRead, &t.CacheWrite, &t.Reasoning}
		reports, sums                         [len(counters)]int64
	)
	columns := []any{&refused, &unit, &calls, &unmeasured, &estimated, &assumed}
	for i := range counters {
		columns = append(columns, &reports[i], &sums[i])
	}
	if err := row.Scan(append(columns, &nano, &atto, &ronto)...); err != nil {
		return err
	}
	if refused {
		t.Refused += calls
		return nil
	}
	t.Calls += calls
	t.Unmeasured += unmeasured
	for i, counter := range counters {
		counter.Known += sums[i]
		counter.Missing += calls - reports[i]
	}
	if unit == nil {
		t.Cost.Missing += calls
		t.Cost.Unpriced += calls - unmeasured
		return nil
	}
	t.Cost.Known[*unit] = t.Cost.Known[*unit].Add(fromColumns(nano, atto, ronto))
	t.Cost.Estimated += estimated
	t.Cost.Assumed += assumed
	return nil
}
