package accounting

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/shopspring/decimal"

	"paws/internal/database"
)

// Per says whose calls share a budget.
type Per string

// What a budget can be for.
const (
	PerPerson Per = "person"
	PerGuest  Per = "guest" // each person, while they are a guest
	PerChat   Per = "chat"
	PerTask   Per = "task"
	PerAll    Per = "all"
)

// Term is how long a budget lasts before it starts afresh.
type Term string

// The terms. A run is one turn, with all its calls.
const (
	Run   Term = "run"
	Day   Term = "day"
	Month Term = "month"
)

// Budget limits spending in dollars, in tokens, or in both. With neither, it lifts the
// budget that it replaces.
type Budget struct {
	Per Per `json:"per"`
	// Who is the one person, chat or task that it is for. If empty, each has this budget.
	Who    string           `json:"who,omitempty"`
	Period Term             `json:"period"`
	USD    *decimal.Decimal `json:"usd,omitempty"`
	Tokens *int64           `json:"tokens,omitempty"`
	Origin Origin           `json:"origin"`
}

// Origin is where a budget was set.
type Origin string

// The origins. Each replaces those before it.
const (
	ByDefault  Origin = "default"
	FromConfig Origin = "config"
	FromChat   Origin = "/budget"
)

// DefaultBudgets stop a runaway, and leave ordinary use alone. Each has a limit in
// tokens too, so that a model without a price stays usable.
func DefaultBudgets() []Budget {
	limit := func(per Per, period Term, cents, millions int64) Budget {
		return Budget{Per: per, Period: period, USD: new(decimal.New(cents, -2)), Tokens: new(millions * 1e6), Origin: ByDefault}
	}
	return []Budget{limit(PerGuest, Day, 50, 2), limit(PerTask, Day, 500, 20), limit(PerAll, Run, 1000, 50)}
}

func (b Budget) lifted() bool { return b.USD == nil && b.Tokens == nil }

// SameAs reports whether two budgets are for the same people and period.
func (b Budget) SameAs(o Budget) bool {
	return b.Per == o.Per && b.Who == o.Who && b.Period == o.Period
}

// Limit words what the budget allows.
func (b Budget) Limit() string {
	var limits []string
	if b.USD != nil {
		limits = append(limits, money(*b.USD, USD, false))
	}
	if b.Tokens != nil {
		limits = append(limits, humanize.Comma(*b.Tokens)+" tokens")
	}
	if b.lifted() {
		return "no limit for a " + string(b.Period)
	}
	return strings.Join(limits, " or ") + " a " + string(b.Period)
}

func (b Budget) String() string {
	switch {
	case b.Who != "":
		return fmt.Sprintf("%s `%s`: %s", b.Per, b.Who, b.Limit())
	case b.Per == PerAll && b.Period == Run:
		return "every message and task: " + b.Limit()
	case b.Per == PerAll:
		return "everything: " + b.Limit()
	}
	return fmt.Sprintf("each %s: %s", b.Per, b.Limit())
}

func (b Budget) covers(c Call) bool {
	switch b.Per {
	case PerPerson:
		return b.Who == "" || b.Who == c.Person || slices.Contains(c.Accounts, b.Who)
	case PerGuest:
		return c.Guest
	case PerChat:
		return b.Who == "" || b.Who == c.Chat
	case PerTask:
		return c.Task != "" && (b.Who == "" || b.Who == c.Task)
	default:
		return true
	}
}

// replaces reports whether b takes the place of o, for a call that both cover.
func (b Budget) replaces(o Budget) bool {
	switch {
	case b.Period != o.Period:
		return false
	case o.Origin == ByDefault && o.Period == Run:
		return b.Origin != ByDefault
	case b.Who != "" && o.Who == "":
		return b.Per == o.Per || b.Per == PerPerson && o.Per == PerGuest
	}
	rank := func(b Budget) int { return slices.Index([]Origin{ByDefault, FromConfig, FromChat}, b.Origin) }
	// Two ids that cover one call are the same person's linked accounts.
	return b.Per == o.Per && (b.Who == "") == (o.Who == "") && rank(b) > rank(o)
}

// applying returns the budgets that a call must fit.
func (l *Ledger) applying(r database.Reader, s state, c Call) (budgets []Budget, err error) {
	var covering []Budget
	if s.budgets {
		if covering, err = storedBudgets(r, ` WHERE who IN ('', $1, $2, $3)`, c.Person, c.Chat, c.Task); err != nil {
			return nil, err
		}
		covering = slices.DeleteFunc(covering, func(b Budget) bool { return !b.covers(c) })
	}
	for _, b := range l.Budgets {
		if b.covers(c) {
			covering = append(covering, b)
		}
	}
	for _, b := range covering {
		if !b.lifted() && !slices.ContainsFunc(covering, func(o Budget) bool { return o.replaces(b) }) {
			budgets = append(budgets, b)
		}
	}
	return budgets, nil
}

// AllBudgets lists the budgets that are in force for anyone.
func (l *Ledger) AllBudgets(r database.Reader) ([]Budget, error) {
	stored, err := storedBudgets(r, ` ORDER BY who, per, period`)
	all := slices.Concat(l.Budgets, stored)
	return slices.DeleteFunc(slices.Clone(all), func(b Budget) bool {
		return slices.ContainsFunc(all, func(o Budget) bool { return o.SameAs(b) && o.replaces(b) })
	}), err
}

func storedBudgets(r database.Reader, rest string, args ...any) ([]Budget, error) {
	return database.All(r, `SELECT per, who, period, usd, tokens FROM ledger_budgets`+rest, args, func(b *Budget) []any {
		b.Origin = FromChat
		return []any{&b.Per, &b.Who, &b.Period, &b.USD, &b.Tokens}
	})
}

// SetBudget stores a budget, in the place of the config's or the default for the same people and period.
func SetBudget(tx *database.Tx, b Budget) error {
	return tx.Exec(`INSERT INTO ledger_budgets (who, per, period, usd, tokens) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (who, per, period) DO UPDATE SET usd = excluded.usd, tokens = excluded.tokens`,
		b.Who, string(b.Per), string(b.Period), b.USD, count(b.Tokens))
}

// ResetBudget removes what SetBudget has stored for b's people and period, and reports whether there was any.
func ResetBudget(tx *database.Tx, b Budget) (bool, error) {
	n, err := tx.Count(`DELETE FROM ledger_budgets WHERE who = $1 AND per = $2 AND period = $3`, b.Who, string(b.Per), string(b.Period))
	return n > 0, err
}
