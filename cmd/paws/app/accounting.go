package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"paws/accounting"
	"paws/accounting/prices"
	"paws/cmd/paws/control"
	"paws/coordinator/commands"
	"paws/coordinator/schedule"
	"paws/llm/providers"
)

// The control calls about money.
const (
	UsageCall        = "usage"         // UsageRequest to accounting.Report
	PricesCall       = "prices"        // provider/model, a profile's name, or "" for all profiles, to []accounting.Quote
	UpdatePricesCall = "update-prices" // the data's address to the number of models
)

// UsageRequest asks for a report. Its zero value asks for the total of everything.
type UsageRequest struct {
	// Period is read in the config's timezone. By is a dimension, or "day".
	Period, By         string
	Person, Chat, Task string
	// First is the Next of the page before.
	First string
}

// maxReportDays bounds a report by day.
const maxReportDays = 3660

func (a *App) newLedger() *accounting.Ledger {
	own, models := map[string]accounting.Price{}, map[string]prices.Model{}
	for name, p := range a.cfg.Profiles {
		own[name] = accounting.Price{Input: p.Price.Input, CacheRead: p.Price.CacheRead, CacheWrite: p.Price.CacheWrite, CacheWrite1h: p.Price.CacheWrite1h, Output: p.Price.Output}
		if providerOf(p) == "echo" { // or a budget in dollars would refuse it
			own[name] = accounting.Price{Input: new(decimal.Zero), Output: new(decimal.Zero)}
		}
		models[name] = prices.Model{Provider: providerOf(p), BaseURL: p.BaseURL, Name: p.Model}
	}
	l := accounting.New(own)
	l.Table, l.Models, l.Zone = &prices.Table{File: a.path("prices.txt")}, models, a.cfg.Timezone.Location
	l.Budgets = append(accounting.DefaultBudgets(), a.budgets()...)
	return l
}

// budgets returns the config's. Dollars and tokens for the same people and period are one budget.
func (a *App) budgets() (budgets []accounting.Budget) {
	for _, given := range a.cfg.Budgets {
		b := accounting.Budget{Per: accounting.Per(given.Per), Who: given.ID, Period: accounting.Term(given.Period), Origin: accounting.FromConfig}
		i := slices.IndexFunc(budgets, b.SameAs)
		if i < 0 {
			i, budgets = len(budgets), append(budgets, b)
		}
		budgets[i].USD, budgets[i].Tokens = cmp.Or(given.USD, budgets[i].USD), cmp.Or(given.Tokens, budgets[i].Tokens)
	}
	return budgets
}

func (a *App) money() commands.Money {
	return commands.Money{
		DB: a.db, Ledger: a.ledger, People: a.coordinator.People,
		Profile: a.coordinator.ProfileOf, PlanLimits: a.planLimits, LearnNames: a.coordinator.LearnNames,
	}
}

func (a *App) addAccounting() error {
	a.coordinator.Commands.Add(a.money().Commands()...)
	a.coordinator.People.OnMerge(accounting.Move)
	a.jobs = append(a.jobs, a.keepFolding)
	control.Handle(a.control, UsageCall, a.usage)
	control.Handle(a.control, PricesCall, a.quotes)
	control.Handle(a.control, UpdatePricesCall, func(ctx context.Context, url string) (int, error) {
		return a.ledger.Table.Update(ctx, url, time.Now())
	})
	return nil
}

// keepFolding keeps reports, and the first check of a monthly budget, quick.
func (a *App) keepFolding(ctx context.Context) {
	for {
		now := a.db.Now()
		select {
		case <-ctx.Done():
			return
		case <-time.After(accounting.NextFold(now).Sub(now)):
		}
		if err := accounting.Fold(ctx, a.db); err != nil && ctx.Err() == nil {
			a.log.Error("cannot sum up past usage", "error", err)
		}
	}
}

func (a *App) usage(ctx context.Context, r UsageRequest) (accounting.Report, error) {
	now := time.Now().In(a.cfg.Timezone.Location)
	period, ok := accounting.ParsePeriod(cmp.Or(r.Period, "all"), now)
	if !ok {
		return accounting.Report{}, fmt.Errorf("%q is no period; use today, yesterday, week, month, last month, all, 2027-01 or 2027-01-31", r.Period)
	}
	if err := accounting.CatchUp(ctx, a.db); err != nil { // as on a full disk; the records still answer
		a.log.Warn("cannot sum up past usage", "error", err)
	}
	filter, err := a.filterOf(r)
	if err != nil {
		return accounting.Report{}, err
	}
	filter.From, filter.To = period.From, period.To
	if strings.EqualFold(r.By, "day") {
		return accounting.Daily(a.db, filter, now, maxReportDays)
	}
	by, ok := accounting.ParseDimension(r.By)
	if !ok && r.By != "" {
		return accounting.Report{}, fmt.Errorf("cannot break usage down by %q; use model, person, chat, task, purpose or day", r.By)
	}
	return a.money().Report(ctx, filter, by, r.First)
}

// filterOf reads whose calls are asked for. An id that cannot be read is an error, or it would show as no spending.
func (a *App) filterOf(r UsageRequest) (f accounting.Filter, err error) {
	if f.Chat = r.Chat; f.Chat != "" && f.Chat != accounting.Anonymous {
		if f.Chat, err = commands.ParseChat(r.Chat); err != nil {
			return f, fmt.Errorf(`%q is no chat's id; "paws usage --by chat" lists them`, r.Chat)
		}
	}
	if r.Task != "" {
		id, ok := schedule.ParseID(r.Task)
		if f.Task = strconv.FormatInt(id, 10); !ok {
			return f, fmt.Errorf(`%q is no task's number; "paws usage --by task" lists them`, r.Task)
		}
	}
	if f.Person = r.Person; f.Person == "" {
		return f, nil
	}
	if account, err := readAccount(r.Person); err == nil {
		person, err := a.personOf(a.db, account)
		f.Person = cmp.Or(person.ID, account)
		return f, err
	}
	spent, err := accounting.Sum(a.db, accounting.Filter{Person: r.Person}) // not every spender has a platform's account
	if err == nil && spent.Calls+spent.Refused == 0 {
		err = fmt.Errorf(`%q is no person's id; "paws usage --by person" lists them`, r.Person)
	}
	return f, err
}

func (a *App) quotes(_ context.Context, name string) (quotes []accounting.Quote, err error) {
	for _, profile := range slices.Sorted(maps.Keys(a.cfg.Profiles)) {
		if name == "" || strings.EqualFold(name, profile) || name == a.cfg.Profiles[profile].Model {
			quote := a.ledger.Quote(profile, time.Now())
			if providerOf(a.cfg.Profiles[profile]) == providers.ChatGPT {
				quote.Source, quote.Tiers = accounting.BySubscription, nil
			}
			quotes = append(quotes, quote)
		}
	}
	if len(quotes) > 0 {
		return quotes, nil
	}
	if name == "" {
		return nil, errors.New(`no profile is set up; run "paws setup", or name a provider and its model, as in anthropic/claude-sonnet-4-5`)
	}
	provider, model, _ := strings.Cut(name, "/")
	// A table of its own, because a table remembers what it is asked.
	quote := accounting.TableQuote(&prices.Table{File: a.ledger.Table.File}, prices.Model{Provider: strings.ToLower(provider), Name: model}, time.Now())
	if quote.Source == "" {
		return nil, fmt.Errorf("no price for %q; name a profile, or a provider and its model, as in anthropic/claude-sonnet-4-5", name)
	}
	return []accounting.Quote{quote}, nil
}
