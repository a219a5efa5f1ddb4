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

// BenchmarkMillion has a year of calls by 50 people, each in a direct chat and in one of
// five groups, on two models. The timezone is not a whole number of hours from UTC.
func BenchmarkMillion(b *testing.B) {
	db := databasetest.Open(b, accounting.Schema, chats.Schema, people.Schema)
	databasetest.Write(b, db, func(tx *database.Tx) error {
		return tx.Exec(`WITH RECURSIVE n (i, at) AS (SELECT 1, $1 - 31536000000 UNION ALL SELECT i + 1, at + 31536 FROM n WHERE i < 1000000)
			INSERT INTO ledger (id, started, state, person, chat, conversation, turn, task, purpose, profile, provider, model, input_estimate, on_plan,
				charge_nano, charge_tokens, input, cache_read, output, cost_source, cost_unit, cost_nano, cost_atto, cost_ronto, saved_nano, raw_usage)
			SELECT at * 1000, at, 'answered', 't:p' || (i % 50), CASE WHEN i / 50 % 2 THEN 't:p' || (i % 50) ELSE 't:g' || (i % 5) END, 1 + i / 200, i, '', 'turn',
				'm', 'p', 'm' || (i / 100 % 2), 0, FALSE, 5000000, 3100, 3000, 2000, 100, 'profile', 'USD', 5000000, 0, 0, 1000000, hex(zeroblob(60)) FROM n`,
			database.At(tx.Now()))
	})
	zone, err := time.LoadLocation("Asia/Kolkata")
	began := time.Now()
	if err := errors.Join(err, accounting.Fold(b.Context(), db)); err != nil {
		b.Fatal(err)
	}
	b.Log("folding the year took", time.Since(began))
	one, plenty := new(decimal.New(1, 0)), new(decimal.New(1, 9))
	ledger := accounting.New(map[string]accounting.Price{"m": {Input: one, Output: one}})
	ledger.Zone, ledger.Budgets = zone, append(accounting.DefaultBudgets(),
		accounting.Budget{Per: accounting.PerPerson, Period: accounting.Day, USD: plenty}, accounting.Budget{Per: accounting.PerAll, Period: accounting.Month, USD: plenty})
	usage := commands.Money{DB: db, Ledger: ledger, People: people.New(people.Rules{}), Profile: func(database.Reader, string) (llm.Profile, error) {
		return llm.Profile{Name: "m"}, nil
	}}.Commands()[0]
	lastMonth := time.Now().AddDate(0, 0, -time.Now().Day()-1).Format("2006-01")
	for _, args := range []string{"", "today by person", "week by model", "LAST", "LAST by person", "all", "all by chat", "all me by model", "chart", "chart here"} {
		b.Run("usage "+args, func(b *testing.B) {
			for b.Loop() {
				if reply, err := usage.Slow(b.Context(), commands.Request{
					Args: strings.Replace(args, "LAST", lastMonth, 1), Conversation: 7, Person: people.Person{ID: "t:p1", Role: people.Owner, Timezone: zone},
					Message: bridges.Message{Chat: bridges.Chat{Platform: "t", ID: "p1"}, Direct: true},
				}); err != nil || !strings.Contains(reply.Text, " calls, ") {
					b.Fatal(reply.Text, err)
				}
			}
		})
	}
	b.Run("check three budgets and reserve", func(b *testing.B) {
		databasetest.Write(b, db, func(tx *database.Tx) error {
			for b.Loop() {
				if _, err := ledger.Reserve(tx, accounting.Call{Person: "t:p1", Chat: "t:p1", Turn: time.Now().String(), Profile: "m"}); err != nil {
					return err
				}
			}
			return nil
		})
	})
}
