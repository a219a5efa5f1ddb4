package dashboard

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/shopspring/decimal"

	"paws/accounting"
)

const (
	maxRows = 100
	maxDays = 366
)

// mark says how far a figure can be trusted.
type mark string

const (
	exact     mark = "exact"
	estimated mark = "estimated"
	atLeast   mark = "at-least"
	unknown   mark = "unknown" // the value means nothing
)

// figure is an amount in one unit. Value is for drawing, and Text is for reading.
type figure struct {
	Value float64 `json:"value"`
	Mark  mark    `json:"mark"`
	Text  string  `json:"text"`
}

func figureOf(t accounting.Totals, unit string) figure {
	f, missing := figure{Mark: exact}, t.Cost.Missing
	if unit == accounting.InTokens {
		f.Value, missing = float64(t.Tokens()), t.Unmeasured
		if f.Text = humanize.Comma(t.Tokens()) + " tokens"; missing > 0 {
			f.Text = "at least " + f.Text
		}
	} else {
		cost := accounting.Cost{Missing: missing}
		if value, known := t.Cost.Known[unit]; known {
			f.Value, cost.Known = value.InexactFloat64(), map[string]decimal.Decimal{unit: value}
		}
		if unit == accounting.USD && t.Cost.Estimated > 0 {
			f.Mark, cost.Estimated = estimated, t.Cost.Estimated
		}
		f.Text = cost.String()
	}
	_, billed := t.Cost.Known[unit]
	switch {
	case t.Calls == 0:
		f.Text = "no calls"
	case missing > 0 && f.Value > 0:
		f.Mark = atLeast
	case missing > 0 && unit == accounting.InTokens:
		f.Mark, f.Text = unknown, "tokens unknown"
	case missing > 0:
		f.Mark = unknown
	case unit == accounting.InTokens || billed:
	case len(t.Cost.Known) > 0:
		f.Text = "nothing in " + unit
	case t.Cost.Plan > 0:
		f.Text = "on a subscription"
	}
	return f
}

// units lists dollars, and then the other units that calls were billed in.
func units(t accounting.Totals) []string {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(t.Cost.Known)), func(unit string) bool { return unit == accounting.USD })
	return append([]string{accounting.USD}, others[:min(len(others), maxLabels-1)]...)
}

// total is the calls of a period or a conversation.
type total struct {
	Title string `json:"title"`
	Calls int64  `json:"calls"`
	// Cost, Summary and Saving are in the words of /usage.
	Cost    string   `json:"cost"`
	Summary string   `json:"summary"`
	Saving  string   `json:"saving"`
	Tokens  string   `json:"tokens"`
	Units   []string `json:"units"`
	// Unit is the one that says most.
	Unit string `json:"unit"`
}

func (d *dashboard) sum(title string, f accounting.Filter) (total, error) {
	t, err := accounting.Sum(d.DB, f)
	sum := total{title, t.Calls, t.Cost.String(), t.Summary(), t.Cost.CacheSaving(), figureOf(t, accounting.InTokens).Text, units(t), accounting.InTokens}
	if i := slices.IndexFunc(sum.Units, func(unit string) bool { return t.Cost.Known[unit].IsPositive() }); i >= 0 {
		sum.Unit = sum.Units[i]
	}
	return sum, err
}

func within(p accounting.Period) accounting.Filter { return accounting.Filter{From: p.From, To: p.To} }

// fold keeps reports quick. If it fails, as on a full disk, the records still answer.
func (d *dashboard) fold(ctx context.Context) {
	if err := accounting.CatchUp(ctx, d.DB); err != nil && ctx.Err() == nil {
		d.Log.Warn("cannot sum up past usage", "error", err)
	}
}

func (d *dashboard) period(r *http.Request) (accounting.Period, error) {
	period, ok := accounting.ParsePeriod(r.URL.Query().Get("period"), d.now())
	if !ok {
		return period, refuse("That is no period. Use today, yesterday, week, month, all, 2027-01 or 2027-01-31.")
	}
	d.fold(r.Context())
	return period, nil
}

func (d *dashboard) total(r *http.Request) (any, error) {
	period, err := d.period(r)
	if err != nil {
		return nil, err
	}
	return d.sum(period.Title, within(period))
}

// top waits its turn. A caller that has left the page by then costs nothing.
func (d *dashboard) top(ctx context.Context, period accounting.Period, by accounting.Dimension, unit string, n int) (rows []accounting.Row, more int, err error) {
	select {
	case d.summing <- struct{}{}:
		defer func() { <-d.summing }()
		return accounting.Top(d.DB, within(period), by, unit, n)
	case <-ctx.Done():
		return nil, 0, ctx.Err()
	}
}

type bar struct {
	figure
	Name  string `json:"name"`
	Calls int64  `json:"calls"`
}

type chart struct {
	Bars []bar `json:"bars"`
	More int   `json:"more"` // rows that were left out
}

func (d *dashboard) spending(r *http.Request) (any, error) {
	period, err := d.period(r)
	if err != nil {
		return nil, err
	}
	word, unit := r.URL.Query().Get("by"), r.URL.Query().Get("unit")
	if word == "day" {
		report, err := accounting.Daily(d.DB, within(period), d.now(), maxDays)
		return chart{Bars: barsOf(report.Rows, unit)}, err
	}
	by, ok := accounting.ParseDimension(word)
	if !ok {
		return nil, refuse("Spending can be shown by day, person, model, chat, task or purpose.")
	}
	rows, more, err := d.top(r.Context(), period, by, unit, maxRows)
	for i := 0; by == accounting.ByPerson && i < len(rows) && err == nil; i++ {
		if rows[i].Key != "" {
			rows[i].Name, err = d.People.Name(d.DB, rows[i].Key)
		}
	}
	return chart{barsOf(rows, unit), more}, err
}

func barsOf(rows []accounting.Row, unit string) []bar {
	bars := make([]bar, len(rows))
	for i, row := range rows {
		bars[i] = bar{figureOf(row.Totals, unit), row.Name, row.Calls}
	}
	return bars
}
