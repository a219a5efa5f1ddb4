package commands_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"paws/accounting"
	"paws/bridges"
	"paws/coordinator/chats"
	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/internal/database"
	"paws/internal/database/databasetest"
	"paws/llm"
)

// BenchmarkMillion has a million calls, three to a turn, that go round all people, chats
// and three models. The timezone is not a whole number of hours from UTC.
func BenchmarkMillion(b *testing.B) {
	b.Run("a year of 100,000 chats", func(b *testing.B) { benchmarkUsage(b, 365, 10_000, 100_000) })
	b.Run("40 days of 1,000 chats", func(b *testing.B) { benchmarkUsage(b, 40, 200, 1000) })
	b.Run("40 days of one chat", func(b *testing.B) { benchmarkUsage(b, 40, 1, 1) })
}

func benchmarkUsage(b *testing.B, days, persons, rooms int) {
	db := databasetest.Open(b, accounting.Schema, chats.Schema, people.Schema)
	databasetest.Write(b, db, func(tx *database.Tx) error {
		return tx.Exec(`WITH RECURSIVE n (i, at) AS (SELECT 1, $1 - $2 UNION ALL SELECT i + 1, $1 - $2 + $2 * i / 1000000 FROM n WHERE i < 1000000)
			INSERT INTO ledger (id, started, state, person, chat, conversation, turn, task, purpose, profile, provider, model, input_estimate, on_plan,
				charge_nano, charge_tokens, input, cache_read, output, cost_source, cost_unit, cost_nano, cost_atto, cost_ronto, saved_nano, raw_usage)
			SELECT at * 1000, at, 'answered', 't:p' || (i / 3 % $3), 't:p' || (i / 3 % $4), 1 + i / 3 % $4, i / 3, '', 'turn', 'm', 'p', 'm' || (i / 3 % 3),
				0, FALSE, 5000000, 3100, 3000, 2000, 100, 'profile', 'USD', 5000000 + i * 7919 % 999983, 0, 0, 1000000, hex(zeroblob(60)) FROM n`,
			database.At(tx.Now()), (time.Duration(days) * 24 * time.Hour).Milliseconds(), persons, rooms)
	})
	zone, err := time.LoadLocation("Asia/Kolkata")
	began := time.Now()
	if err := errors.Join(err, accounting.Fold(b.Context(), db)); err != nil {
		b.Fatal(err)
	}
	b.Log("summing up took", time.Since(began))
	one, plenty := new(decimal.New(1, 0)), new(decimal.New(1, 9))
	ledger := accounting.New(map[string]accounting.Price{"m": {Input: one, Output: one}})
	ledger.Zone, ledger.Budgets = zone, append(accounting.DefaultBudgets(),
		accounting.Budget{Per: accounting.PerPerson, Period: accounting.Day, USD: plenty}, accounting.Budget{Per: accounting.PerAll, Period: accounting.Month, USD: plenty})
	usage := commands.Money{DB: db, Ledger: ledger, People: people.New(people.Rules{}), Profile: func(database.Reader, string) (llm.Profile, error) {
		return llm.Profile{Name: "m"}, nil
	}}.Commands()[0]
	lastMonth := time.Now().AddDate(0, 0, -time.Now().Day()-1).Format("2006-01")
	views := []string{"", "chart", "chart here", "LAST chart", "LAST chart me"}
	for _, period := range []string{"today", "yesterday", "week", "month", "LAST", "all"} {
		for _, rest := range []string{"", "by model", "by person", "by chat", "me by chat", "here by person"} {
			views = append(views, period+" "+rest)
		}
	}
	for _, args := range views {
		b.Run("usage "+args, func(b *testing.B) {
			for b.Loop() {
				if reply, err := usage.Slow(b.Context(), commands.Request{
					Args: strings.Replace(args, "LAST", lastMonth, 1), Conversation: 1, Person: people.Person{ID: "t:p0", Role: people.Owner, Timezone: zone},
					Message: bridges.Message{Chat: bridges.Chat{Platform: "t", ID: "p0"}, Direct: true},
				}); err != nil || !strings.Contains(reply.Text, " calls") {
					b.Fatal(reply.Text, err)
				}
			}
		})
	}
	b.Run("check three budgets and reserve", func(b *testing.B) {
		databasetest.Write(b, db, func(tx *database.Tx) error {
			reserve := func() error {
				_, err := ledger.Reserve(tx, accounting.Call{Person: "t:p0", Chat: "t:p0", Turn: time.Now().String(), Profile: "m"})
				return err
			}
			began := time.Now()
			err := reserve() // the first in a period adds it up
			first := time.Since(began)
			for b.Loop() {
				err = errors.Join(err, reserve())
			}
			b.ReportMetric(first.Seconds()*1000, "first-ms")
			return err
		})
	})
}
