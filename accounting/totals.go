package accounting

import (
	"fmt"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"paws/internal/database"
)

// Filter selects calls. A zero field selects all.
type Filter struct {
	Person, Chat string
	Task         string
	Conversation int64
	Turn         string
	From, To     time.Time // calls that started at or after From, and before To

	// If set, a breakdown has only the keys among these, or those from first on and before next.
	among       *[]string
	first, next string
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
	// Plan counts the calls that a subscription paid for. They have no cost, and are not Missing.
	Plan int64 `json:"plan,omitempty"`
	// Saved is the USD that the cache saved, as far as the rates are known. It can be negative.
	Saved decimal.Decimal `json:"cache_saved_usd,omitzero"`
}

func noTotals() Totals { return Totals{Cost: Cost{Known: map[string]decimal.Decimal{}}} }

// Tokens is all the tokens that are known, in and out.
func (t Totals) Tokens() int64 { return t.Input.Known + t.Output.Known }

// Sum returns the totals of the calls that f selects.
func Sum(r database.Reader, f Filter) (Totals, error) {
	report, err := gather(r, f, "")
	return report.Total, err
}

func gather(r database.Reader, f Filter, by Dimension) (report Report, err error) {
	var index map[string]int
	err = f.scan(r, by, measures, func() { report, index = Report{Total: noTotals()}, map[string]int{} }, func(row database.Scanner) error {
		key, part, err := readGroup(row)
		if _, seen := index[key]; !seen {
			index[key], report.Rows = len(report.Rows), append(report.Rows, Row{key, key, noTotals()})
		}
		report.Rows[index[key]].merge(part)
		report.Total.merge(part)
		return err
	})
	if err != nil {
		return Report{}, fmt.Errorf("sum the ledger: %w", err)
	}
	return report, nil
}

// never is a time after all records, whose microseconds still fit a BIGINT.
const never = 1 << 50

// scan hands out rows of a key, a unit and sums of the columns, which together make up
// what f selects. It calls begin first, and again if it must start over.
func (f Filter) scan(r database.Reader, by Dimension, columns string, begin func(), row func(database.Scanner) error) error {
	from, to := f.bounds()
	where, values := f.conditions(by)
	blocks := f.blocks(by, to-from)
	key, group := string(by)+", unit", " GROUP BY 1, 2"
	if by == "" {
		key = "'', unit"
	}
	for {
		begin()
		before, err := readState(r)
		if err != nil {
			return err
		}
		pieces := []piece{{0, from, to}}
		if blocks != nil {
			pieces = before.cover(from, to, blocks.spans)
		}
		for _, p := range pieces {
			source, args := p.source(blocks)
			if p.span == 0 && f.Conversation == 0 && f.Turn == "" && p.to <= before.folded {
				source += " AND filed"
			}
			if err := r.Each("SELECT "+key+", "+sumsOf(columns)+" FROM "+source+where+group, append(args, values...), row); err != nil {
				return err
			}
		}
		if after, err := readState(r); err != nil || after.generation == before.generation {
			return err
		}
	}
}

// blocks returns the smallest table of sums that can answer, or nil if only the records can.
func (f Filter) blocks(by Dimension, length int64) *blocks {
	personal := f.Person != "" || f.Chat != "" || by == ByPerson || by == ByChat
	switch {
	case f.Turn != "", f.Conversation != 0 && (personal || f.Task != "" || by != "" && by != ByModel):
		return nil
	case f.Conversation != 0:
		return &conversationBlocks
	case personal:
		return &personalBlocks
	case f.Task != "" || by != "" || length > 2*daySpan:
		return &totalBlocks
	}
	return &hourBlocks
}

// bounds returns the period in milliseconds.
func (f Filter) bounds() (from, to int64) {
	if f.To.IsZero() {
		return max(0, database.At(f.From)), never
	}
	return max(0, database.At(f.From)), f.To.UnixMilli()
}

// conditions returns what f asks besides time, with parameters from $5 on.
func (f Filter) conditions(by Dimension) (where string, values database.Args) {
	for _, c := range [...]struct {
		column string
		value  any
	}{{"person", f.Person}, {"chat", f.Chat}, {"task", f.Task}, {"turn", f.Turn}, {"conversation", f.Conversation}} {
		if c.value != "" && c.value != int64(0) {
			values = append(values, c.value)
			where += fmt.Sprintf(" AND %s = $%d", c.column, 4+len(values))
		}
	}
	if f.Task != "" {
		where += " AND task <> ''" // as its index says
	}
	for _, bound := range [...][2]string{{">=", f.first}, {"<", f.next}} {
		if bound[1] != "" {
			values = append(values, bound[1])
			where += fmt.Sprintf(" AND %s %s $%d", by, bound[0], 4+len(values))
		}
	}
	if f.among != nil {
		var list string
		list, values = listOf(*f.among, values, 4)
		where += fmt.Sprintf(" AND %s IN (%s)", by, list)
	}
	return where, values
}

// listOf adds keys to the parameters, before which a query has so many others, and returns their marks.
func listOf(keys []string, values database.Args, others int) (string, database.Args) {
	marks := make([]string, len(keys))
	for i, key := range keys {
		values = append(values, key)
		marks[i] = fmt.Sprint("$", others+len(values))
	}
	return strings.Join(marks, ", "), values
}

func (t *Totals) counters() [5]*Tokens {
	return [...]*Tokens{&t.Input, &t.Output, &t.CacheRead, &t.CacheWrite, &t.Reasoning}
}

// readGroup reads a key, a unit and the measures.
func readGroup(row database.Scanner) (key string, t Totals, err error) {
	var (
		unit                             string
		costed, nano, atto, ronto, saved int64
		reports                          [5]int64
	)
	columns := []any{&key, &unit, &t.Calls, &t.Refused, &t.Unmeasured, &t.Cost.Plan, &t.Cost.Unpriced, &costed, &t.Cost.Estimated, &t.Cost.Assumed}
	for i, counter := range t.counters() {
		columns = append(columns, &counter.Known, &reports[i])
	}
	err = row.Scan(append(columns, &nano, &atto, &ronto, &saved)...)
	for i, counter := range t.counters() {
		counter.Missing = t.Calls - reports[i]
	}
	t.Cost.Missing, t.Cost.Saved = t.Calls-costed-t.Cost.Plan, decimal.New(saved, -9)
	if unit != "" {
		t.Cost.Known = map[string]decimal.Decimal{unit: fromColumns(nano, atto, ronto)}
	}
	return key, t, err
}

func (t *Totals) merge(o Totals) {
	t.Calls += o.Calls
	t.Refused += o.Refused
	t.Unmeasured += o.Unmeasured
	for i, counter := range o.counters() {
		t.counters()[i].Known += counter.Known
		t.counters()[i].Missing += counter.Missing
	}
	for unit, value := range o.Cost.Known {
		t.Cost.Known[unit] = add(t.Cost.Known[unit], value)
	}
	t.Cost.Missing += o.Cost.Missing
	t.Cost.Unpriced += o.Cost.Unpriced
	t.Cost.Estimated += o.Cost.Estimated
	t.Cost.Assumed += o.Cost.Assumed
	t.Cost.Plan += o.Cost.Plan
	t.Cost.Saved = add(t.Cost.Saved, o.Cost.Saved)
}
