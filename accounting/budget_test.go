package accounting

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"paws/accounting/prices"
	"paws/internal/database"
	"paws/llm"
)

// try reserves a call, and commits a denial as the coordinator does.
func (b books) try(c Call) (r Reservation, denial *Denial) {
	b.write(func(tx *database.Tx) (err error) {
		if r, err = b.Reserve(tx, c); errors.As(err, &denial) {
			return nil
		}
		return err
	})
	return r, denial
}

// spend makes a call that costs so much, and returns its warnings.
func (b books) spend(c Call, usd string) (warnings []Standing) {
	b.Helper()
	r, denial := b.try(c)
	if denial != nil {
		b.Fatalf("%+v: %v", c, denial)
	}
	b.settle(r, answered(billed(tokens(100, 0, 0, 10), usd, USD)))
	b.write(func(tx *database.Tx) (err error) { warnings, err = b.Warnings(tx, r); return err })
	return warnings
}

func (b books) denied(c Call, want Reason) Denial {
	b.Helper()
	_, denial := b.try(c)
	if denial == nil || denial.Reason != want {
		b.Fatalf("%+v: got %+v, want reason %d", c, denial, want)
	}
	return *denial
}

func zone(t testing.TB, name string) *time.Location {
	location, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return location
}

func TestBudgetWarnsOnceStopsAndResets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := openBooks(t)
		b.Zone, b.Budgets = zone(t, "Asia/Kathmandu"), []Budget{{Per: PerPerson, Period: Day, USD: rate("1")}}
		ann := Call{Person: "ann", Profile: "plain"}
		for i, usd := range []string{"0.79", "0.01", "0.1", "0.1"} {
			if got := len(b.spend(ann, usd)); (got == 1) != (i == 1) {
				t.Errorf("call %d gave %d warnings", i, got)
			}
		}
		first, second := b.denied(ann, Spent), b.denied(ann, Spent)
		if !first.First || first.Repeated || second.First || !second.Repeated || first.Resets.UTC().Format(time.DateTime) != "2000-01-01 18:15:00" {
			t.Errorf("got %+v, then %+v", first, second)
		}
		b.spend(Call{Person: "bob", Profile: "plain"}, "0.1")
		b.spend(Call{Person: "ann", Profile: "free"}, "0")
		b.spend(Call{Person: "ann", Plan: true}, "5")
		time.Sleep(time.Until(first.Resets) - time.Millisecond)
		b.denied(ann, Spent)
		time.Sleep(time.Millisecond)
		if len(b.spend(ann, "0.9")) != 1 {
			t.Error("no warning on the next day")
		}
	})
}

func TestCallsInFlightAndLostOnesCount(t *testing.T) {
	b := openBooks(t)
	b.Budgets = []Budget{{Per: PerAll, Period: Month, USD: rate("0.1")}}
	call := Call{Profile: "plain", Turn: "t", InputEstimate: 10_000} // reserves $0.03
	var last Reservation
	for range 4 {
		last = b.reserve(call)
	}
	b.denied(call, Busy)
	b.write(func(tx *database.Tx) error { return b.Release(tx, last) })
	b.settle(b.reserve(call), Outcome{Err: &llm.Error{Unbilled: true}})
	b.settle(b.reserve(call), Outcome{Err: errors.New("cut off"), Response: llm.Response{Usage: tokens(10_000, 0, 0, 1)}})
	b.write(func(tx *database.Tx) error { return b.Abandon(tx, "t") })
	if used := b.denied(call, Spent).UsedUSD(); used.String() != "0.12" {
		t.Errorf("used %s", used)
	}
}

func TestUnpricedIsNeverFree(t *testing.T) {
	b := openBooks(t)
	local := Call{Person: "ann", Profile: "local", Guest: true, Task: "t", Turn: "1"}
	b.Budgets = DefaultBudgets()
	b.settle(b.reserve(local), answered(tokens(2e6, 0, 0, 0)))
	b.denied(local, Spent)
	b.Budgets = []Budget{{Per: PerPerson, Period: Month, USD: rate("4")}}
	b.denied(local, Unpriced)
	if left := b.denied(Call{Person: "ann", Profile: "plain"}, Spent).Left(); !strings.Contains(left, "unpriced") {
		t.Error(left)
	}
}

func TestWhichBudgetsApply(t *testing.T) {
	b := openBooks(t)
	b.Budgets = append(DefaultBudgets(),
		Budget{Per: PerPerson, Period: Day, USD: rate("2"), Origin: FromConfig},
		Budget{Per: PerPerson, Who: "linked", Period: Day, USD: rate("9"), Origin: FromConfig},
		Budget{Per: PerTask, Period: Run, USD: rate("30"), Origin: FromConfig})
	b.write(func(tx *database.Tx) error {
		return errors.Join(SetBudget(tx, Budget{Per: PerPerson, Who: "free", Period: Day}), SetBudget(tx, Budget{Per: PerTask, Period: Day, Tokens: new(int64(7))}))
	})
	const run = "every message and task: $10.00 or 50,000,000 tokens a run"
	for want, call := range map[string]Call{
		"[" + run + " each person: $2.00 a day]":                                             {Person: "ann"},
		"[each guest: $0.50 or 2,000,000 tokens a day " + run + " each person: $2.00 a day]": {Person: "ann", Guest: true},
		"[" + run + " person `linked`: $9.00 a day]":                                         {Person: "ann", Accounts: []string{"linked"}, Guest: true},
		"[each task: 7 tokens a day each task: $30.00 a run]":                                {Person: "free", Task: "t"},
	} {
		if got, err := b.applying(b.db, state{budgets: true}, call); err != nil || fmt.Sprint(got) != want {
			t.Errorf("got %v, %v\nwant %s", got, err, want)
		}
	}
}

func TestABudgetFromChatReplacesTheConfigsForALinkedAccount(t *testing.T) {
	b := openBooks(t)
	b.Budgets = []Budget{{Per: PerPerson, Who: "linked", Period: Day, USD: rate("1"), Origin: FromConfig}}
	ann := Call{Person: "ann", Accounts: []string{"ann", "linked"}, Profile: "plain"}
	b.spend(ann, "1")
	b.denied(ann, Spent)
	b.write(func(tx *database.Tx) error {
		return SetBudget(tx, Budget{Per: PerPerson, Who: "ann", Period: Day, USD: rate("2")})
	})
	b.spend(ann, "1")
	b.denied(ann, Spent)
}

func TestTablePricesOnlyWhatHasNoOtherPrice(t *testing.T) {
	b := openBooks(t)
	sonnet := prices.Model{Provider: "anthropic", Name: "claude-sonnet-4-5"}
	b.Table, b.Models = new(prices.Table), map[string]prices.Model{"listed": sonnet, "plain": sonnet}
	hour := tokens(3000, 0, 3000, 0)
	hour.CacheWrite1h = new(int64(1000))
	for i, c := range []struct {
		call  Call
		usage llm.Usage
		want  string
	}{
		{Call{Profile: "listed"}, tokens(103_000, 100_000, 2000, 500), "genai-prices $0.048 (estimated) 0.2685"},
		{Call{Profile: "listed"}, hour, "genai-prices $0.0135 (estimated) -0.0045"},
		{Call{Profile: "listed"}, tokens(200_000, 0, 0, 0), "genai-prices $0.60 (estimated) 0"},
		{Call{Profile: "listed"}, tokens(200_001, 0, 0, 10_000), "genai-prices $1.43 (estimated) 0"},
		{Call{Profile: "listed"}, billed(tokens(1, 0, 0, 1), "7", USD), "provider $7.00 0"},
		{Call{Profile: "plain"}, tokens(1e6, 0, 0, 0), "profile $2.00 (estimated) 0"},
		{Call{Profile: "listed", Plan: true}, tokens(1e6, 0, 0, 0), " no charge 0"},
	} {
		c.call.Turn = fmt.Sprint(i)
		b.settle(b.reserve(c.call), answered(c.usage))
		records, err := OfTurn(b.db, c.call.Turn)
		if err != nil || len(records) != 1 {
			t.Fatal(records, err)
		}
		source, _, _ := strings.Cut(records[0].Source, " ")
		if cost := b.sum(Filter{Turn: c.call.Turn}).Cost; fmt.Sprint(source, " ", cost, " ", cost.Saved) != c.want || cost.Assumed+cost.Unpriced+cost.Missing > 0 {
			t.Errorf("got %s %s %#v, want %s", source, cost.Saved, cost, c.want)
		}
	}
}
