package config

import (
	"slices"
	"strings"

	"github.com/shopspring/decimal"
)

// Budgets is the section budgets.
type Budgets []Budget

// Budget limits spending. It has USD, Tokens or both, unless it is Unlimited.
type Budget struct {
	// Per and Period are in lower case.
	Per    string `yaml:"per"`
	Period string `yaml:"period"`
	// ID is the one person, chat or task that it is for. If empty, each has this budget.
	ID        string           `yaml:"id"`
	USD       *decimal.Decimal `yaml:"usd"`
	Tokens    *int64           `yaml:"tokens"`
	Unlimited bool             `yaml:"unlimited"`
}

func (b *Budget) check(at place) error {
	switch b.Per, b.Period = strings.ToLower(b.Per), strings.ToLower(b.Period); b.Per {
	case "person":
		return at.key("id").tidy(&b.ID, AccountID)
	case "chat":
		return at.key("id").tidy(&b.ID, ChatID)
	}
	return nil
}

// ready has the other checks, because a value may come from a variable that only the service has.
func (b *Budget) ready(at place) error {
	switch limited := b.USD != nil || b.Tokens != nil; {
	case !slices.Contains([]string{"person", "guest", "chat", "task", "all"}, b.Per):
		return at.key("per").errorf("must be person, guest, chat, task or all")
	case !slices.Contains([]string{"run", "day", "month"}, b.Period):
		return at.key("period").errorf("must be run, day or month")
	case limited && b.Unlimited:
		return at.key("unlimited").errorf("cannot stand beside usd or tokens")
	case !limited && !b.Unlimited:
		return at.key("usd").errorf("is missing; give usd, tokens or both")
	case b.ID == "" || b.Per == "task" && strings.Trim(b.ID, "0123456789") == "":
	case b.Per == "task":
		return at.key("id").errorf("expected the task's number, as /tasks shows it")
	case b.Per == "all" || b.Per == "guest":
		return at.key("id").errorf("goes only with per: person, chat or task")
	}
	return nil
}

func (c *Budgets) ready(at place) error {
	for i, b := range *c {
		if slices.ContainsFunc((*c)[:i], b.clashes) {
			return at.index(i).errorf("repeats an earlier budget for the same people and period; keep one")
		}
	}
	return nil
}

// clashes lets one entry give the dollars and another the tokens.
func (b *Budget) clashes(o Budget) bool {
	return b.Per == o.Per && b.Period == o.Period && b.ID == o.ID &&
		(b.USD != nil && o.USD != nil || b.Tokens != nil && o.Tokens != nil || b.Unlimited || o.Unlimited)
}
