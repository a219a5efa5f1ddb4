package dashboard

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"paws/accounting"
	"paws/bridges"
	"paws/coordinator/commands"
	"paws/coordinator/people"
)

const (
	maxBudgets = 200
	// Under a budget that each has, the highest spenders are shown, out of so many that are looked at.
	maxHolders    = 5
	maxCandidates = 200
)

type budget struct {
	accounting.Budget
	Limit   string    `json:"limit"`
	Resets  time.Time `json:"resets,omitzero"`
	Holders []holder  `json:"holders"`
}

// holder is what one person, chat or task has left of a budget.
type holder struct {
	Name string `json:"name"`
	Left string `json:"left"`
	// Used is the share of the limit that is nearest. With AtLeast, calls without a price are not in it.
	Used    float64 `json:"used"`
	AtLeast bool    `json:"at_least"`
	UsedUp  bool    `json:"used_up"`
}

// spenders remembers, for one request, who has spent in a period.
type spenders map[[3]string][]accounting.Row

func (d *dashboard) budgets(r *http.Request) (any, error) {
	all, err := d.Ledger.AllBudgets(d.DB)
	if err != nil {
		return nil, err
	}
	d.fold(r.Context())
	list, known := []budget{}, spenders{}
	for _, b := range all[:min(len(all), maxBudgets)] {
		view := budget{Budget: b, Limit: b.Limit(), Holders: []holder{}}
		if period, ok := accounting.ParsePeriod(string(b.Period), d.now()); ok && (b.USD != nil || b.Tokens != nil) {
			view.Resets = period.To
			if view.Holders, err = d.holders(r.Context(), b, period, known); err != nil {
				return nil, err
			}
		}
		list = append(list, view)
	}
	slices.SortStableFunc(list, func(a, b budget) int { return cmp.Compare(min(len(b.Holders), 1), min(len(a.Holders), 1)) })
	return struct {
		Budgets []budget `json:"budgets"`
		More    int      `json:"more"`
	}{list, len(all) - len(list)}, nil
}

func (d *dashboard) holders(ctx context.Context, b accounting.Budget, period accounting.Period, known spenders) (_ []holder, err error) {
	candidates := []accounting.Row{{Key: b.Who}}
	if b.Who == "" && b.Per != accounting.PerAll {
		by := cmp.Or(map[accounting.Per]accounting.Dimension{accounting.PerChat: accounting.ByChat, accounting.PerTask: accounting.ByTask}[b.Per], accounting.ByPerson)
		unit := accounting.USD
		if b.USD == nil {
			unit = accounting.InTokens
		}
		key := [3]string{string(b.Period), string(by), unit}
		if _, ok := known[key]; !ok {
			rows, _, err := d.top(ctx, period, by, unit, maxCandidates)
			if err != nil {
				return nil, err
			}
			known[key] = slices.DeleteFunc(rows, func(r accounting.Row) bool { return r.Key == "" || r.Key == accounting.Anonymous })
		}
		candidates = known[key]
	}
	holders := []holder{}
	for i := 0; i < len(candidates) && len(holders) < maxHolders; i++ {
		h, holds, err := d.holder(b, candidates[i].Key)
		if err != nil {
			return nil, err
		}
		if holds {
			holders = append(holders, h)
		}
	}
	return holders, nil
}

// holder asks the ledger as for someone's next call, so that a budget which another replaces for them does not hold.
func (d *dashboard) holder(b accounting.Budget, who string) (h holder, holds bool, err error) {
	var person people.Person
	var room, task string
	switch h.Name = who; b.Per {
	case accounting.PerPerson, accounting.PerGuest:
		if person, err = d.People.Lookup(d.DB, who, bridges.Chat{}, nil); err != nil {
			return h, false, err
		}
		if person.Role == people.Stranger && !person.Revoked { // they have spent with no role of their own
			person.Role = people.Guest
		}
		if b.Per == accounting.PerGuest && person.Role != people.Guest {
			return h, false, nil
		}
		if h.Name, err = d.People.Name(d.DB, person.ID); err != nil {
			return h, false, err
		}
	case accounting.PerChat:
		room = who
	case accounting.PerTask:
		task, h.Name = who, "Task "+who
	case accounting.PerAll:
	}
	profile, err := d.ProfileOf(d.DB, room)
	if err != nil {
		return h, false, err
	}
	call := commands.Spender(person, room, profile)
	call.Task = task
	standings, err := d.Ledger.Standings(d.DB, call, time.Now())
	i := slices.IndexFunc(standings, func(s accounting.Standing) bool { return s.SameAs(b) })
	if i < 0 {
		return h, false, err
	}
	s := standings[i]
	h.Left, h.Used, h.UsedUp = s.Left(), shareUsed(s), s.UsedUp()
	h.AtLeast = strings.HasPrefix(h.Left, "at most")
	return h, true, err
}

func shareUsed(s accounting.Standing) (share float64) {
	if s.UsedUp() { // also for a limit of nothing
		return 1
	}
	if s.USD != nil {
		share = s.UsedUSD().Div(*s.USD).InexactFloat64()
	}
	if s.Tokens != nil {
		share = max(share, float64(s.UsedTokens())/float64(*s.Tokens))
	}
	return share
}
