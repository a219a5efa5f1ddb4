package accounting

import (
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"paws/accounting/prices"
)

// BySubscription is the source of a quote for a profile whose calls have no price of their own.
const BySubscription = "subscription"

// Quote is the rates that a call would be priced at now.
type Quote struct {
	Profile string `json:"profile,omitempty"`
	Model   string `json:"model"`
	// Source is empty if the model has no price.
	Source string `json:"source"`
	// Tiers are in rising order. The first is for any call that no other is for.
	Tiers []Tier `json:"tiers"`
}

// Tier is the rates for the whole of a call whose input is above a size.
type Tier struct {
	Above int64 `json:"above_input_tokens"`
	Price Price `json:"usd_per_million"`
}

// Quote returns a profile's rates.
func (l *Ledger) Quote(profile string, now time.Time) Quote {
	q := Quote{Model: l.Models[profile].Name, Source: fromProfile, Tiers: []Tier{{Price: l.prices[profile]}}}
	if q.Tiers[0].Price == (Price{}) {
		q = TableQuote(l.Table, l.Models[profile], now)
	}
	q.Profile = profile
	return q
}

// TableQuote returns a model's rates in a table.
func TableQuote(table *prices.Table, model prices.Model, now time.Time) Quote {
	q := Quote{Model: model.Name}
	if entry := table.Find(model); entry != nil && entry.Rates(now, 0).Input != nil {
		q.Source = fromTable + entry.Date
		for _, above := range append([]int64{0}, entry.Tiers(now)...) {
			q.Tiers = append(q.Tiers, Tier{above, Price(entry.Rates(now, above+1))})
		}
	}
	return q
}

func (q Quote) String() string {
	text := q.Model
	if q.Profile != "" {
		text = strings.TrimSuffix(q.Profile+": "+q.Model, ": ")
	}
	switch q.Source {
	case "":
		return text + "\n  price unknown"
	case BySubscription:
		return text + "\n  paid by a subscription"
	}
	text += " (USD for a million tokens; source: " + q.Source + ")"
	for _, tier := range q.Tiers {
		var rates []string
		for _, part := range tier.Price.listed() {
			if part.rate != nil {
				rates = append(rates, part.name+" "+part.rate.String())
			}
		}
		if text += "\n  "; tier.Above > 0 {
			text += "above " + humanize.Comma(tier.Above) + " tokens in: "
		}
		text += strings.Join(rates, ", ")
	}
	return text
}

func (p Price) listed() [5]part {
	return [...]part{{"input", 0, p.Input}, {"cache_read", 0, p.CacheRead}, {"cache_write", 0, p.CacheWrite}, {"cache_write_1h", 0, p.CacheWrite1h}, {"output", 0, p.Output}}
}
