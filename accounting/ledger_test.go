package accounting

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"paws/internal/database"
	"paws/internal/database/databasetest"
	"paws/llm"
)

func rate(s string) *decimal.Decimal { return new(decimal.RequireFromString(s)) }

// tokens builds usage in which -1 stands for a counter that was not reported.
func tokens(input, read, written, output int64) llm.Usage {
	given := func(n int64) *int64 {
		if n == -1 {
			return nil
		}
		return &n
	}
	return llm.Usage{Input: given(input), CacheRead: given(read), CacheWrite: given(written), Output: given(output)}
}

func billed(u llm.Usage, amountsAndUnits ...string) llm.Usage {
	for i := 0; i < len(amountsAndUnits); i += 2 {
		u.Costs = append(u.Costs, llm.Cost{Amount: json.Number(amountsAndUnits[i]), Unit: amountsAndUnits[i+1]})
	}
	return u
}

func answered(u llm.Usage) Outcome { return Outcome{Response: llm.Response{Usage: u}} }

type books struct {
	testing.TB
	*Ledger
	db *database.DB
}

func openBooks(t testing.TB) books {
	return books{t, New(map[string]Price{
		"full":      {rate("3"), rate("0.30"), rate("3.75"), rate("15"), nil},
		"plain":     {Input: rate("2"), Output: rate("10")},
		"free":      {Input: rate("0"), Output: rate("0")},
		"inputOnly": {Input: rate("2")},
	}), databasetest.Open(t, Schema)}
}

func (b books) write(f func(*database.Tx) error) { databasetest.Write(b, b.db, f) }

func (b books) reserve(c Call) (r Reservation) {
	b.write(func(tx *database.Tx) (err error) { r, err = b.Reserve(tx, c); return err })
	return r
}

func (b books) settle(r Reservation, o Outcome) {
	b.write(func(tx *database.Tx) error { return b.Settle(tx, r, o) })
}

func (b books) record(profile string, o Outcome) { b.settle(b.reserve(Call{Profile: profile}), o) }

func (b books) sum(f Filter) Totals {
	totals, err := Sum(b.db, f)
	if err != nil {
		b.Fatal(err)
	}
	return totals
}

func TestCostOfOneCall(t *testing.T) {
	b := openBooks(t)
	for i, c := range []struct {
		name, profile string
		usage         llm.Usage
		want          string
		assumed       int64
	}{
		{"each kind at its own rate", "full", tokens(103_000, 100_000, 2000, 500), "map[USD:0.048]", 0},
		{"no write counter", "full", tokens(1000, 0, -1, 0), "map[USD:0.003]", 0},
		{"no read counter", "full", tokens(1000, -1, -1, 0), "map[USD:0.003]", 1},
		{"no read counter and no rate for it", "plain", tokens(1000, -1, -1, 0), "map[USD:0.002]", 0},
		{"no read rate", "plain", tokens(1000, 900, -1, 0), "map[USD:0.002]", 1},
		{"no write rate", "plain", tokens(1000, 0, 900, 0), "map[USD:0.002]", 1},
		{"parts above the whole", "full", tokens(1000, 1000, 1000, 0), "map[USD:0.0003]", 0},
		{"a price of zero", "free", tokens(1000, 900, -1, 5), "map[USD:0]", 0},
		{"no price", "other", tokens(1000, 0, 0, 5), "map[]", 0},
		{"no output rate", "inputOnly", tokens(1000, 0, 0, 5), "map[]", 0},
		{"no output counter", "full", tokens(1000, 0, 0, -1), "map[]", 0},
		{"a negative counter", "full", tokens(-5, 0, 0, 5), "map[]", 0},
		{"an absurd counter", "full", tokens(1<<62, 0, 0, 5), "map[]", 0},
		{"a reported zero", "full", billed(tokens(1000, 0, 0, 5), "0", USD), "map[USD:0]", 0},
		{"a reported unit", "full", billed(tokens(1000, 0, 0, 5), "1.5e-7", "credits"), "map[credits:0.00000015]", 0},
		{"two units", "full", billed(llm.Usage{}, "0.1", "credits", "2", USD), "map[USD:2 credits:0.1]", 0},
		{"a float's digits", "full", billed(llm.Usage{}, "1.2345000000000001e-7", USD), "map[USD:0.00000012345000000000001]", 0},
		{"an absurd cost", "other", billed(llm.Usage{}, "1e999999999", USD), "map[]", 0},
		{"a negative cost", "plain", billed(tokens(1000, 0, 0, 0), "-1", USD), "map[USD:0.002]", 0},
	} {
		conversation := int64(i + 1)
		b.settle(b.reserve(Call{Profile: c.profile, Conversation: conversation}), answered(c.usage))
		cost := b.sum(Filter{Conversation: conversation}).Cost
		if fmt.Sprint(cost.Known) != c.want || cost.Assumed != c.assumed || (cost.Missing == 1) != (c.want == "map[]") {
			t.Errorf("%s: got %+v, want %s with %d assumed", c.name, cost, c.want, c.assumed)
		}
	}
}

func TestRecordKeepsItsEvidence(t *testing.T) {
	b := openBooks(t)
	usage := tokens(10, 4, -1, 2)
	usage.Raw = json.RawMessage(`{"prompt_tokens":10}`)
	r := b.reserve(Call{Person: "ann", Profile: "full", Provider: "p", Model: "m", Purpose: PurposeSummary})
	b.settle(r, Outcome{Response: llm.Response{ID: "r\x00", Model: "m-1", Usage: usage}, Took: 1500 * time.Millisecond})
	var got string
	_, err := b.db.Get(`SELECT concat_ws(' ', state, person, purpose, provider, model, response_model, response_id,
		took_ms, raw_usage, cost_source, cost_rates) FROM ledger WHERE id = $1`, database.Args{r.ID}, &got)
	want := "answered ann summary p m m-1 r\uFFFD" + ` 1500 {"prompt_tokens":10} profile {"input":"3","cache_read":"0.3","output":"15"}`
	if err != nil || got != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestSettledRecordIsFinal(t *testing.T) {
	b := openBooks(t)
	r := b.reserve(Call{Turn: "t"})
	b.settle(r, answered(tokens(7, 0, 0, 1)))
	b.write(func(tx *database.Tx) error { return b.Abandon(tx, "t") })
	for name, change := range map[string]func(*database.Tx) error{
		"settle":  func(tx *database.Tx) error { return b.Settle(tx, r, Outcome{}) },
		"release": func(tx *database.Tx) error { return b.Release(tx, r) },
	} {
		if err := b.db.Write(t.Context(), change); !errors.Is(err, ErrNotOpen) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if got := b.sum(Filter{}).Input; got != (Tokens{Known: 7}) {
		t.Errorf("input is %+v", got)
	}
}

func TestAbandonMarksOneTurn(t *testing.T) {
	b := openBooks(t)
	b.reserve(Call{Turn: "dead"})
	b.reserve(Call{Turn: "alive"})
	b.write(func(tx *database.Tx) error { return b.Abandon(tx, "dead") })
	states, err := database.All(b.db, `SELECT state FROM ledger ORDER BY id`, nil, func(s *string) []any { return []any{s} })
	if err != nil || fmt.Sprint(states) != "[lost pending]" {
		t.Errorf("got %v, %v", states, err)
	}
}

func TestPeriodsAndTakenIDs(t *testing.T) {
	b := openBooks(t)
	var now time.Time
	b.write(func(tx *database.Tx) error {
		now = tx.Now()
		// Ledgers that know nothing of each other choose the same id, as after a clock was set back.
		_, first := New(nil).Reserve(tx, Call{})
		_, second := New(nil).Reserve(tx, Call{})
		return errors.Join(first, second)
	})
	later := now.Add(time.Millisecond)
	for f, want := range map[Filter]int64{{From: now, To: later}: 2, {To: now}: 0, {From: later}: 0} {
		if got := b.sum(f).Calls; got != want {
			t.Errorf("%+v: got %d calls, want %d", f, got, want)
		}
	}
}

func TestJSON(t *testing.T) {
	b := openBooks(t)
	b.record("plain", answered(tokens(600, 0, -1, 40)))
	b.record("plain", answered(tokens(600, 0, -1, 40)))
	b.reserve(Call{Profile: "plain"})
	totals := b.sum(Filter{})
	text, err := json.Marshal(totals)
	var got, want map[string]any
	var back Totals
	err = errors.Join(err, json.Unmarshal(text, &got), json.Unmarshal(text, &back), json.Unmarshal([]byte(`{"calls": 3,
		"input_tokens": {"known": 1200, "missing": 1}, "output_tokens": {"known": 80, "missing": 1},
		"cache_read_tokens": {"known": 0, "missing": 1},
		"cost": {"known": {"USD": "0.0032"}, "missing": 1, "unpriced": 0, "estimated": 2, "assumed": 0}}`), &want))
	if err != nil {
		t.Fatal(err)
	}
	for key := range want {
		if !reflect.DeepEqual(got[key], want[key]) {
			t.Errorf("%s is %v, want %v", key, got[key], want[key])
		}
	}
	if back.Summary() != totals.Summary() {
		t.Errorf("after a round trip: %s", back.Summary())
	}
}

func TestSummary(t *testing.T) {
	cut := Outcome{Err: &llm.Error{Class: llm.Retry}}
	refused := Outcome{Err: fmt.Errorf("wrapped: %w", &llm.Error{Class: llm.Auth, Unbilled: true})}
	costing := func(amount string) Outcome { return answered(billed(tokens(1, -1, -1, 1), amount, USD)) }
	for _, c := range []struct {
		profile  string
		outcomes []Outcome
		want     string
	}{
		{"", nil, "no calls"},
		{"", []Outcome{refused}, "no calls\n1 call refused at no cost"},
		{"full", []Outcome{cut}, "1 call, tokens unknown, cost unknown\n1 call unmeasured"},
		{"", []Outcome{answered(tokens(1200, 300, 0, 80))}, "1 call, 1,200 tokens in (25% cached) and 80 out, cost unknown\n1 call unpriced"},
		{
			"plain", []Outcome{answered(tokens(1200, 0, 0, 80)), cut},
			"2 calls, at least 1,200 tokens in (0% cached) and 80 out, at least $0.0032 (estimated)\n1 call unmeasured",
		},
		{
			"plain", []Outcome{answered(tokens(500, 500, 0, 0)), answered(tokens(500, -1, 0, 0))},
			"2 calls, 1,000 tokens in (at least 50% cached) and 0 out, $0.002 (estimated)\n1 call priced without cache details",
		},
		{"", []Outcome{costing("0")}, "1 call, 1 tokens in and 1 out, $0.00"},
		{"", []Outcome{costing("0.000000123")}, "1 call, 1 tokens in and 1 out, $0.00000012"},
		{"", []Outcome{costing("0.5")}, "1 call, 1 tokens in and 1 out, $0.50"},
		{"", []Outcome{costing("12.349")}, "1 call, 1 tokens in and 1 out, $12.35"},
		{"", []Outcome{costing("12.349"), cut}, "2 calls, at least 1 tokens in and 1 out, at least $12.34\n1 call unmeasured"},
		{"", []Outcome{costing("0"), cut}, "2 calls, at least 1 tokens in and 1 out, cost unknown\n1 call unmeasured"},
		{"", []Outcome{costing("1"), answered(billed(tokens(1, -1, -1, 1), "0.25", "credits"))}, "2 calls, 2 tokens in and 2 out, $1.00 + 0.25 credits"},
	} {
		b := openBooks(t)
		for _, outcome := range c.outcomes {
			b.record(c.profile, outcome)
		}
		if got := b.sum(Filter{}).Summary(); got != c.want {
			t.Errorf("got  %q\nwant %q", got, c.want)
		}
	}
}

// TestTotalsMatchAnIndependentBill checks random histories against sums kept in rationals.
func TestTotalsMatchAnIndependentBill(t *testing.T) {
	type tally struct {
		calls, refused, missing, input int64
		usd, credits                   big.Rat
	}
	random := rand.New(rand.NewPCG(1, 2))
	b := openBooks(t)
	filters := []Filter{{}, {Person: "p0"}, {Chat: "c1"}, {Conversation: 2}, {Person: "p1", Chat: "c0", Conversation: 1}}
	want := make([]tally, len(filters))
	for turn := range 400 {
		c := Call{
			Person: fmt.Sprint("p", random.IntN(2)), Chat: fmt.Sprint("c", random.IntN(2)),
			Conversation: 1 + random.Int64N(3), Turn: fmt.Sprint(turn), Profile: "full",
		}
		r := b.reserve(c)
		plain, read, output := random.Int64N(1e5), random.Int64N(1e5), random.Int64N(1e4)
		usage := tokens(plain+read, read, -1, output)
		one := tally{calls: 1, missing: 1}
		switch random.IntN(7) {
		case 0:
			b.write(func(tx *database.Tx) error { return b.Release(tx, r) })
			one = tally{}
		case 1:
			b.write(func(tx *database.Tx) error { return b.Abandon(tx, c.Turn) })
		case 2:
			b.settle(r, Outcome{Err: context.Canceled})
		case 3:
			b.settle(r, Outcome{Err: &llm.Error{Unbilled: true}})
			one = tally{refused: 1}
		case 4:
			credits, usd := fmt.Sprint(random.Float64()/1000), fmt.Sprint(random.Float64())
			b.settle(r, answered(billed(usage, credits, "credits", usd, USD)))
			one = tally{calls: 1, input: plain + read}
			one.credits.SetString(credits)
			one.usd.SetString(usd)
		case 5:
			b.settle(r, answered(usage))
			one = tally{calls: 1, input: plain + read}
			one.usd.SetFrac64(300*plain+30*read+1500*output, 1e8)
		}
		for i, f := range filters {
			if (f.Person == "" || f.Person == c.Person) && (f.Chat == "" || f.Chat == c.Chat) && (f.Conversation == 0 || f.Conversation == c.Conversation) {
				w := &want[i]
				w.calls, w.refused, w.missing, w.input = w.calls+one.calls, w.refused+one.refused, w.missing+one.missing, w.input+one.input
				w.usd.Add(&w.usd, &one.usd)
				w.credits.Add(&w.credits, &one.credits)
			}
		}
	}
	for i, f := range filters {
		got, w := b.sum(f), &want[i]
		if got.Calls != w.calls || got.Refused != w.refused || got.Input != (Tokens{w.input, w.missing}) || got.Cost.Missing != w.missing ||
			got.Cost.Known[USD].Rat().Cmp(&w.usd) != 0 || got.Cost.Known["credits"].Rat().Cmp(&w.credits) != 0 {
			t.Errorf("%+v: got %+v, want %+v", f, got, w)
		}
	}
}

// BenchmarkRecord measures the statements of one call, without a commit.
func BenchmarkRecord(b *testing.B) {
	books := openBooks(b)
	books.Budgets = DefaultBudgets()
	outcome := answered(tokens(1200, 300, -1, 80))
	b.ReportAllocs()
	books.write(func(tx *database.Tx) error {
		for b.Loop() {
			r, err := books.Reserve(tx, Call{Profile: "full", Turn: time.Now().String()})
			if err := errors.Join(err, books.Settle(tx, r, outcome)); err != nil {
				return err
			}
		}
		return nil
	})
}
