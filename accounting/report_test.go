package accounting

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/shopspring/decimal"

	"paws/internal/database"
	"paws/internal/database/databasetest"
	"paws/llm"
)

// billLine is a call as the provider has it.
type billLine struct {
	Reservation
	person      string
	open, heard bool // its record is still pending or lost; its answer reached the ledger
	input       int64
}

// TestLedgerEqualsTheProvidersBill plays random calls, pauses, crashes, rollbacks, late
// answers, links, erasures and folds. Every report must equal the bill, and every tally the records.
func TestLedgerEqualsTheProvidersBill(t *testing.T) {
	for seed, name := range []string{"Asia/Kathmandu", "America/Santiago"} {
		synctest.Test(t, func(t *testing.T) {
			random, b, location := rand.New(rand.NewPCG(uint64(seed), 7)), openBooks(t), zone(t, name)
			budgets := []Budget{{Per: PerPerson, Period: Day, USD: rate("1e6")}, {Per: PerAll, Period: Month, USD: rate("1e6")}}
			var bill []*billLine
			for step := range 500 {
				person := fmt.Sprint("p", random.IntN(3+step/50))
				call := Call{Person: person, Chat: fmt.Sprint("c", step%7), Profile: "plain", Turn: "t", Conversation: random.Int64N(9), InputEstimate: random.Int64N(1e4)}
				switch random.IntN(12) {
				case 0, 1:
					time.Sleep(time.Duration(random.Int64N(int64(time.Hour) << random.IntN(10))).Truncate(time.Minute))
				case 2: // a crash, and a restart with or without budgets
					b.Ledger = New(b.prices)
					b.Zone, b.Budgets = location, budgets[:random.IntN(3)]
					b.write(func(tx *database.Tx) error { return b.Abandon(tx, "t") })
				case 3:
					_ = b.db.Write(t.Context(), func(tx *database.Tx) error {
						_, err := b.Reserve(tx, call)
						return errors.Join(err, context.Canceled)
					})
				case 4:
					if err := Fold(t.Context(), b.db); err != nil {
						t.Fatal(err)
					}
				case 5:
					b.write(func(tx *database.Tx) error { return errors.Join(Move(tx, "p0", "p1"), Anonymise(tx, "p4", "c4")) })
					for _, line := range bill {
						line.person = strings.NewReplacer("p0", "p1", "p4", Anonymous).Replace(line.person)
					}
				case 6, 7, 8:
					bill = append(bill, &billLine{Reservation: b.reserve(call), person: person, open: true, input: random.Int64N(1e5)})
				default:
					if i := len(bill) - 1 - random.IntN(4); i >= 0 && bill[i].open {
						bill[i].open, bill[i].heard = false, true
						b.settle(bill[i].Reservation, answered(billed(tokens(bill[i].input, 0, 0, 0), "1", "credits", fmt.Sprint(bill[i].input, "e-7"), USD)))
					}
				}
				b.checkTallies()
				if step%10 == 9 {
					ago := func() time.Time {
						return time.Now().Add(-time.Duration(random.Int64N(int64(time.Hour) << random.IntN(14))))
					}
					b.checkBill(bill, Filter{From: ago(), To: ago(), Person: []string{"", person}[random.IntN(2)]})
					b.checkBill(bill, Filter{})
					for _, at := range []time.Time{time.Now(), ago()} {
						month, _ := ParsePeriod("month", at.In(location))
						b.checkBill(bill, Filter{From: month.From, To: month.To})
					}
					b.checkBill(bill, Filter{Conversation: call.Conversation})
				}
			}
			daily, err := Daily(b.db, Filter{}, time.Now().In(location), 1000)
			for _, day := range daily.Rows {
				count := len(slices.DeleteFunc(slices.Clone(bill), func(l *billLine) bool { return l.started.In(location).Format(time.DateOnly) != day.Key }))
				if day.Calls != int64(count) {
					t.Errorf("%s has %d calls, want %d", day.Key, day.Calls, count)
				}
			}
			if err != nil || daily.Total.Calls != int64(len(bill)) {
				t.Errorf("the days have %d of %d calls: %v", daily.Total.Calls, len(bill), err)
			}
		})
	}
}

func (b books) checkBill(bill []*billLine, f Filter) {
	var calls, missing, input int64
	for _, line := range bill {
		at := line.started.UnixMilli()
		if at < database.At(f.From) || !f.To.IsZero() && at >= f.To.UnixMilli() || f.Person != "" && f.Person != line.person ||
			f.Conversation != 0 && f.Conversation != line.call.Conversation {
			continue
		}
		if calls++; line.heard {
			input += line.input
		} else {
			missing++
		}
	}
	report, err := Breakdown(b.db, f, ByPerson)
	var pages []Report
	for first := ""; err == nil && (first != "" || pages == nil); first = pages[len(pages)-1].Next {
		var page Report
		page, err = Page(b.db, f, ByPerson, first, 3)
		pages = append(pages, page)
	}
	if got := Join(pages); fmt.Sprint(got) != fmt.Sprint(report) {
		b.Fatalf("%+v: %d pages make %v, want %v", f, len(pages), got, report)
	}
	b.checkTop(f, ByPerson)
	b.checkTop(f, ByChat)
	for _, got := range []Totals{b.sum(f), report.Total} {
		if err != nil || got.Calls != calls || got.Input != (Tokens{input, missing}) || got.Cost.Missing != missing ||
			!got.Cost.Known[USD].Equal(decimal.New(input, -7)) || !got.Cost.Known["credits"].Equal(decimal.New(calls-missing, 0)) {
			b.Fatalf("%+v: got %+v, %v; want %d calls, %d missing, %d tokens", f, got, err, calls, missing, input)
		}
	}
}

func (b books) checkTop(f Filter, by Dimension) {
	report, err := Breakdown(b.db, f, by)
	if err != nil {
		b.Fatal(err)
	}
	for _, unit := range []string{USD, InTokens, "credits"} {
		sortRows(report.Rows, unit)
		want := report.Rows[:min(2, len(report.Rows))]
		if got, more, err := Top(b.db, f, by, unit, 2); err != nil || fmt.Sprint(got) != fmt.Sprint(want) || more != len(report.Rows)-len(want) {
			b.Fatalf("%+v by %s in %q: the top is %v and %d more, %v; want %v of %d", f, by, unit, got, more, err, want, len(report.Rows))
		}
	}
}

func (b books) checkTallies() {
	var wrong string
	if found, err := b.db.Get(`SELECT who FROM ledger_ranks, ledger_state WHERE per = 'person' AND period = -1
		AND nano <> (SELECT COALESCE(SUM(nano), 0) FROM ledger_facts WHERE person = who AND started < folded AND unit = 'USD')`, nil, &wrong); found || err != nil {
		b.Fatalf("the rank of %q is not that of its records: %v", wrong, err)
	}
	_, err := b.db.Get(`SELECT account FROM ledger_tallies WHERE (nano, tokens) <> (SELECT COALESCE(SUM(charge_nano), 0), COALESCE(SUM(charge_tokens), 0) FROM ledger
		WHERE started >= starts AND started < ends AND account IN ('all ', 'person ' || person))`, nil, &wrong)
	if err != nil || wrong != "" {
		b.Fatalf("the tally of %q is not that of its records: %v", wrong, err)
	}
}

func TestAnonymiseKeepsTotals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := openBooks(t)
		b.Budgets = []Budget{{Per: PerPerson, Period: Month, USD: rate("1")}, {Per: PerChat, Period: Month, USD: rate("1")}}
		b.spend(Call{Person: "ann", Chat: "with-ann", Turn: "with-ann/1", Profile: "plain"}, "0.9")
		time.Sleep(72 * time.Hour)
		b.write(func(tx *database.Tx) error { return errors.Join(foldDay(tx), Anonymise(tx, "ann", "with-ann")) })
		var left int
		if _, err := b.db.Get(`SELECT COUNT(*) FROM (SELECT person || chat || turn AS s FROM ledger UNION ALL SELECT person || chat FROM ledger_sums
			UNION ALL SELECT who FROM ledger_ranks UNION ALL SELECT account FROM ledger_tallies UNION ALL SELECT account FROM ledger_notices) AS traces WHERE s LIKE '%ann%'`, nil, &left); err != nil || left > 0 {
			t.Errorf("%d traces: %v", left, err)
		}
		if got := b.sum(Filter{Person: Anonymous}).Brief(); got != "$0.90, 110 tokens" {
			t.Error(got)
		}
	})
}

func TestCSVKeepsNamesAsTextAndUnknownEmpty(t *testing.T) {
	b := openBooks(t)
	b.settle(b.reserve(Call{Model: "\t=1+1;@x"}), answered(llm.Usage{}))
	report, err := Breakdown(b.db, Filter{}, ByModel)
	var text strings.Builder
	if err := errors.Join(err, report.WriteCSV(&text, "model")); err != nil || !strings.HasSuffix(text.String(), "\n' =1+1;'@x,' =1+1;'@x,1,,,,1,1,0,0,\n") {
		t.Errorf("got %q, %v", text.String(), err)
	}
}

func TestDayWithoutAMidnight(t *testing.T) {
	day, _ := ParsePeriod("2026-09-06", time.Now().In(zone(t, "America/Santiago")))
	if got := day.From.Format(time.DateTime); got != "2026-09-06 01:00:00" || day.To.Sub(day.From) != 23*time.Hour {
		t.Errorf("it runs from %s to %s", got, day.To)
	}
}

// A clock that was ahead has left sums over days that are yet to come.
func TestCallsCountAfterTheClockIsSetBack(t *testing.T) {
	b := openBooks(t)
	b.write(func(tx *database.Tx) error {
		return tx.Exec(`UPDATE ledger_state SET folded = $1`, floor(tx.Now().AddDate(1, 0, 0).UnixMilli(), daySpan))
	})
	b.reserve(Call{})
	if got := b.sum(Filter{}).Calls; got != 1 {
		t.Errorf("%d calls", got)
	}
}

func TestTopRanksInTheChosenUnit(t *testing.T) {
	b := openBooks(t)
	b.settle(b.reserve(Call{Person: USD}), answered(billed(tokens(1, 0, 0, 0), "9", USD, "1", "credits")))
	b.settle(b.reserve(Call{Person: "credits"}), answered(billed(tokens(2, 0, 0, 0), "1", USD, "9", "credits")))
	b.settle(b.reserve(Call{Person: InTokens}), answered(billed(tokens(9, 0, 0, 0), "2", USD)))
	for _, unit := range []string{USD, "credits", InTokens} {
		if rows, more, err := Top(b.db, Filter{}, ByPerson, unit, 1); err != nil || len(rows) != 1 || rows[0].Key != unit || more != 2 {
			t.Errorf("in %q: %v and %d more, %v", unit, rows, more, err)
		}
	}
}

// A month in a timezone is ranked from the month in UTC, so those who spent only at its edges matter.
func TestTopOfAMonthFollowsTheTimezone(t *testing.T) {
	for _, name := range []string{"Pacific/Kiritimati", "UTC", "Asia/Kathmandu", "Pacific/Pago_Pago"} {
		synctest.Test(t, func(t *testing.T) {
			random, b, location := rand.New(rand.NewPCG(1, 2)), openBooks(t), zone(t, name)
			var bill []*billLine
			for _, edge := range []time.Month{time.February, time.March} {
				time.Sleep(time.Until(time.Date(2000, edge, 1, -16, 0, 0, 0, time.UTC)))
				for range 32 {
					line := &billLine{person: fmt.Sprint("p", random.IntN(40)), heard: true, input: random.Int64N(1e5)}
					line.Reservation = b.reserve(Call{Person: line.person, Profile: "plain"})
					b.settle(line.Reservation, answered(billed(tokens(line.input, 0, 0, 0), "1", "credits", fmt.Sprint(line.input, "e-7"), USD)))
					bill = append(bill, line)
					time.Sleep(time.Hour)
					if err := Fold(t.Context(), b.db); err != nil {
						t.Fatal(err)
					}
					month, _ := ParsePeriod("2000-02", time.Now().In(location))
					b.checkBill(bill, Filter{From: month.From, To: month.To})
				}
			}
		})
	}
}

// Linking and erasing hold the writer, so they must read only that person's records.
func TestRenamingScansNoRecords(t *testing.T) {
	databasetest.OnlySQLite(t)
	b, checked := openBooks(t), 0
	b.write(func(tx *database.Tx) error {
		err := errors.Join(Move(tx, "a", "b"), Anonymise(tx, "b", "with-b"))
		for _, query := range tx.Prepared() {
			if !strings.HasPrefix(query, "UPDATE ledger SET") && !strings.HasPrefix(query, "UPDATE ledger_sums") {
				continue
			}
			checked++
			err = errors.Join(err, tx.Each("EXPLAIN QUERY PLAN "+query, database.Args{"a", "b"}, func(row database.Scanner) error {
				var step string
				err := row.Scan(new(int), new(int), new(int), &step)
				if strings.HasPrefix(step, "SCAN") && step != "SCAN ledger_state" {
					t.Errorf("%s: %s", query, step)
				}
				return err
			}))
		}
		return err
	})
	if checked == 0 {
		t.Error("no statement was checked")
	}
}

func TestSumsOfWholeDaysAreMadeAgain(t *testing.T) {
	path, old := filepath.Join(t.TempDir(), "paws.db"), fstest.MapFS{}
	for _, step := range Schema.Steps(false)[:2] {
		script, _ := migrations.ReadFile(step)
		old[step] = &fstest.MapFile{Data: script}
	}
	db, err := database.Open(t.Context(), path, database.Schema{Name: Schema.Name, Files: old})
	if err != nil {
		t.Fatal(err)
	}
	day := floor(time.Now().UnixMilli(), daySpan) - 3*daySpan
	databasetest.Write(t, db, func(tx *database.Tx) error {
		return errors.Join(
			tx.Exec(`INSERT INTO ledger (id, started, state, person, chat, conversation, turn, task, purpose, profile, provider, model,
				input_estimate, on_plan, charge_tokens, input, output, filed) VALUES ($1 * 1000, $1, 'answered', 'p', 'c', 1, 't', '', 'turn', '', '', '', 0, FALSE, 0, 70, 7, TRUE)`, day),
			tx.Exec(`INSERT INTO ledger_sums (span, started, conversation, person, chat, task, model, purpose, unit, calls, input)
				VALUES ($1, $2, 0, 'p', 'c', '', '', 'turn', '', 1, 70)`, daySpan, day),
			tx.Exec(`UPDATE ledger_state SET folded = $1`, day+daySpan))
	})
	if err = db.Close(); err == nil {
		db, err = database.Open(t.Context(), path, Schema)
	}
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for range 2 { // before and after it is summed up
		rows, _, err := Top(db, Filter{}, ByPerson, InTokens, 1)
		if err := errors.Join(err, Fold(t.Context(), db)); err != nil || len(rows) != 1 || rows[0].Calls != 1 || rows[0].Tokens() != 77 {
			t.Errorf("got %+v, %v", rows, err)
		}
	}
}
