package app

import (
	"context"

	"paws/accounting"
	"paws/cmd/paws/control"
	"paws/coordinator/commands"
)

// UsageCall names the control call from an accounting.Filter to its accounting.Totals.
const UsageCall = "usage"

func (a *App) newLedger() *accounting.Ledger {
	prices := map[string]accounting.Price{}
	for name, p := range a.cfg.Profiles {
		prices[name] = accounting.Price(p.Price)
	}
	return accounting.New(prices)
}

func (a *App) addAccounting() error {
	a.coordinator.Commands.Add(commands.Usage(a.db))
	control.Handle(a.control, UsageCall, func(_ context.Context, f accounting.Filter) (accounting.Totals, error) {
		return accounting.Sum(a.db, f)
	})
	return nil
}
