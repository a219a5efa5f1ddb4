package app

import "paws/accounting"

func (a *App) prices() map[string]accounting.Price {
	prices := map[string]accounting.Price{}
	for name, p := range a.cfg.Profiles {
		prices[name] = accounting.Price(p.Price)
	}
	return prices
}
