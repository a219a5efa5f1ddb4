package accounting

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/shopspring/decimal"

	"paws/internal/database"
)

const (
	// longestCall is the age after which a pending record is no longer taken to be in flight.
	longestCall = time.Hour
	warnPercent = 80
)

// charge is what calls count against budgets: their cost where it is known, and else
// their reservation. Tokens that no price could turn into dollars are also in unpriced.
type charge struct{ nano, tokens, unpriced int64 }

func (c charge) plus(o charge) charge {
	return charge{c.nano + o.nano, c.tokens + o.tokens, c.unpriced + o.unpriced}
}

func (c charge) minus(o charge) charge { return c.plus(charge{-o.nano, -o.tokens, -o.unpriced}) }

func (c charge) free() bool { return c.nano == 0 && c.unpriced == 0 }

func (c *charge) fields() []any { return []any{&c.nano, &c.tokens, &c.unpriced} }

// nanoColumn is NULL for a single call that has no price.
func (c charge) nanoColumn() any {
	if c.unpriced > 0 {
		return nil
	}
	return c.nano
}

// sumCharges selects a charge from the ledger itself.
const sumCharges = `SELECT COALESCE(SUM(charge_nano), 0), COALESCE(SUM(charge_tokens), 0),
	COALESCE(SUM(CASE WHEN charge_nano IS NULL THEN charge_tokens END), 0) FROM ledger WHERE `

func account(per Per, who string) string { return string(per) + " " + who }

// Standing is how much of one budget has been used.
type Standing struct {
	Budget
	// Resets is when the period ends. It is zero for a run.
	Resets time.Time `json:"resets"`

	account string
	filter  Filter
	used    charge
	// rate prices the unpriced tokens, for a budget that has no limit in tokens to hold them.
	rate *decimal.Decimal
}

func (l *Ledger) standing(b Budget, c Call, now time.Time) Standing {
	s := Standing{Budget: b, account: account(PerAll, "")}
	switch b.Per {
	case PerPerson, PerGuest:
		s.filter.Person, s.account = c.Person, account(PerPerson, c.Person)
	case PerChat:
		s.filter.Chat, s.account = c.Chat, account(PerChat, c.Chat)
	case PerTask:
		s.filter.Task, s.account = c.Task, account(PerTask, c.Task)
	case PerAll:
	}
	if period, ok := ParsePeriod(string(b.Period), now.In(cmp.Or(l.Zone, time.UTC))); ok {
		s.filter.From, s.filter.To, s.Resets = period.From, period.To, period.To
	}
	if b.Tokens == nil {
		price, _ := l.priceOf(c, now, 0)
		s.rate = price.Input
	}
	return s
}

// read finds what is used, calls in flight included. It reports whether a tally is yet to be stored.
func (s *Standing) read(r database.Reader, turn string) (fresh bool, err error) {
	if s.Period == Run {
		_, err = r.Get(sumCharges+`turn = $1`, database.Args{turn}, s.used.fields()...)
		return false, err
	}
	found, err := r.Get(`SELECT nano, tokens, unpriced FROM ledger_tallies WHERE account = $1 AND ends = $2 AND starts = $3`,
		database.Args{s.account, database.At(s.filter.To), database.At(s.filter.From)}, s.used.fields()...)
	if found || err != nil {
		return false, err
	}
	return true, s.filter.scan(r, "", charges, func() { s.used = charge{} }, func(row database.Scanner) error {
		var part charge
		err := row.Scan(append([]any{new(string), new(string)}, part.fields()...)...)
		s.used = s.used.plus(part)
		return err
	})
}

// tally is read for a writer, which keeps what it had to add up.
func (s *Standing) tally(tx *database.Tx, turn string) error {
	fresh, err := s.read(tx, turn)
	if !fresh || err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO ledger_tallies (account, ends, starts, nano, tokens, unpriced) VALUES ($1, $2, $3, $4, $5, $6)`,
		s.account, database.At(s.filter.To), database.At(s.filter.From), s.used.nano, s.used.tokens, s.used.unpriced)
}

// recorded takes the reservations of calls in flight out of what is used.
func (s *Standing) recorded(r database.Reader, now time.Time) error {
	if s.Period == Run {
		return nil
	}
	var flying charge
	from := max(database.At(now.Add(-longestCall)), database.At(s.filter.From))
	_, err := r.Get(sumCharges+`id >= $1 AND state = 'pending' AND started >= $2 AND started < $3
			AND ($4 = '' OR person = $4) AND ($5 = '' OR chat = $5) AND ($6 = '' OR task = $6)`,
		database.Args{from * 1000, from, database.At(s.filter.To), s.filter.Person, s.filter.Chat, s.filter.Task}, flying.fields()...)
	s.used = s.used.minus(flying)
	return err
}

// changed carries a change of one record's charge into whatever is derived from it.
func (s state) changed(tx *database.Tx, c Call, started int64, by charge) error {
	if err := s.unfold(tx, started); err != nil || !s.tallies {
		return err
	}
	return tx.Exec(`UPDATE ledger_tallies SET nano = nano + $1, tokens = tokens + $2, unpriced = unpriced + $3
		WHERE account IN ($4, $5, $6, $7) AND ends > $8 AND starts <= $8`, by.nano, by.tokens, by.unpriced,
		account(PerAll, ""), account(PerPerson, c.Person), account(PerChat, c.Chat), account(PerTask, c.Task), started)
}

// UsedUSD is the dollars that count against the budget. A call of unknown cost counts as its estimate.
func (s Standing) UsedUSD() decimal.Decimal {
	used := decimal.New(s.used.nano, -9)
	if s.rate != nil && s.used.unpriced > 0 {
		return used.Add(s.rate.Mul(decimal.New(s.used.unpriced, -6)))
	}
	return used
}

// UsedTokens is the tokens, in and out, that count against the budget.
func (s Standing) UsedTokens() int64 { return s.used.tokens }

// reached reports whether a share of either limit is used. Dollars do not matter to a call that is free.
func (s Standing) reached(percent int64, free bool) bool {
	return s.Tokens != nil && s.used.tokens >= *s.Tokens/100*percent+*s.Tokens%100*percent/100 ||
		s.USD != nil && !free && s.UsedUSD().GreaterThanOrEqual(s.USD.Mul(decimal.New(percent, -2)))
}

// Left words what remains, as in "$1.60 of $2.00 left".
func (s Standing) Left() string {
	var parts []string
	if s.USD != nil {
		parts = append(parts, money(decimal.Max(decimal.Zero, s.USD.Sub(s.UsedUSD())), USD, true)+" of "+money(*s.USD, USD, false))
	}
	if s.Tokens != nil {
		parts = append(parts, humanize.Comma(max(0, *s.Tokens-s.used.tokens))+" of "+humanize.Comma(*s.Tokens)+" tokens")
	}
	text := strings.Join(parts, " and ") + " left"
	switch {
	case s.Tokens != nil || s.used.unpriced == 0:
		return text
	case s.rate == nil:
		return "at most " + text + " (some calls have no price)"
	}
	return text + " (counting unpriced calls at this model's rate)"
}

// Name words the budget for someone whose call it covers, as in "your daily budget".
func (s Standing) Name() string {
	if s.Period == Run {
		return "the budget for a single run"
	}
	whose := cmp.Or(map[Per]string{PerChat: "this chat's", PerTask: "this task's", PerAll: "the overall"}[s.Per], "your")
	return whose + map[Term]string{Day: " daily", Month: " monthly"}[s.Period] + " budget"
}

// VisibleTo reports whether the figures may be shown in a chat: a person's only in their
// direct chat, and those of everything only in an owner's.
func (s Standing) VisibleTo(direct, owner bool) bool {
	return s.Per == PerChat || s.Per == PerTask || direct && (owner || s.Per != PerAll || s.Period == Run)
}

// Standings returns the daily and monthly budgets that would cover a call, without what is in flight.
func (l *Ledger) Standings(r database.Reader, c Call, now time.Time) (standings []Standing, err error) {
	budgets, err := l.applying(r, state{budgets: true}, c)
	for _, b := range budgets {
		if b.Period == Run {
			continue
		}
		s := l.standing(b, c, now)
		if _, err := s.read(r, ""); err != nil {
			return nil, err
		}
		if err := s.recorded(r, now); err != nil {
			return nil, err
		}
		standings = append(standings, s)
	}
	return standings, err
}

// Reason is why a budget denies a call.
type Reason int

// The reasons, the most lasting last.
const (
	Busy     Reason = iota // only the reservations of calls in flight stand in the way
	Spent                  // the budget is used up
	Unpriced               // it is in dollars alone, and the model has no price
)

// Denial is Reserve's error for a call that a budget does not allow. Its transaction
// may be committed, and must be for Repeated to be true the next time.
type Denial struct {
	Standing
	Reason Reason
	// Repeated is set if this person was denied before in this chat, for this limit and period.
	Repeated bool
	// First is set for the first denial of anyone, for this limit and period.
	First bool
}

func (d *Denial) Error() string { return "the call is denied by " + d.Name() }

// admit returns a *Denial unless every budget has room. Of several, it is the one that lasts longest.
func (l *Ledger) admit(tx *database.Tx, budgets []Budget, c Call, hold charge) (err error) {
	var worst *Denial
	for _, b := range budgets {
		d := Denial{Standing: l.standing(b, c, tx.Now()), Reason: Unpriced}
		if b.Tokens != nil || hold.unpriced == 0 {
			if err := d.tally(tx, c.Turn); err != nil {
				return err
			}
			if !d.reached(100, hold.free()) {
				continue
			}
			if err := d.recorded(tx, tx.Now()); err != nil {
				return err
			}
			if d.Reason = Busy; d.reached(100, hold.free()) {
				d.Reason = Spent
			}
		}
		if worst == nil || cmp.Or(cmp.Compare(d.Reason, worst.Reason), d.Resets.Compare(worst.Resets)) > 0 {
			worst = new(d)
		}
	}
	if worst == nil {
		return nil
	}
	if worst.Reason == Spent && worst.Period != Run {
		if worst.First, err = worst.notice(tx, "spent"); err != nil {
			return err
		}
		news, err := worst.notice(tx, fmt.Sprintf("told %.8x", sha256.Sum256([]byte(c.Person+" "+c.Chat))))
		if worst.Repeated = !news; err != nil {
			return err
		}
	}
	return worst
}

// notice reports whether something has not yet been said about this limit in this period, and notes it.
func (s Standing) notice(tx *database.Tx, what string) (bool, error) {
	n, err := tx.Count(`INSERT INTO ledger_notices (account, ends, notice) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		s.account, database.At(s.Resets), what+" "+s.Limit())
	return n == 1, err
}

// Warnings returns the budgets of a settled call that have reached 80%, each once in its period.
func (l *Ledger) Warnings(tx *database.Tx, r Reservation) (warnings []Standing, err error) {
	for _, b := range r.budgets {
		if b.Period == Run {
			continue
		}
		s := l.standing(b, r.call, tx.Now())
		if err := s.tally(tx, ""); err != nil {
			return nil, err
		}
		if !s.reached(warnPercent, r.hold.free()) {
			continue
		}
		if err := s.recorded(tx, tx.Now()); err != nil {
			return nil, err
		}
		if !s.reached(warnPercent, r.hold.free()) {
			continue
		}
		if news, err := s.notice(tx, "warned"); err != nil {
			return nil, err
		} else if news {
			warnings = append(warnings, s)
		}
	}
	return warnings, nil
}

// UsedUp reports whether a limit has been reached.
func (s Standing) UsedUp() bool { return s.reached(100, false) }
