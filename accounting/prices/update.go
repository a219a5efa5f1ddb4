package prices

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"github.com/shopspring/decimal"
)

// Source is where genai-prices publishes its current data.
const Source = "https://raw.githubusercontent.com/pydantic/genai-prices/main/prices/new_data/v2/data.json"

const maxData = 16 << 20

// Update replaces the table with the data at url, and returns how many models it has.
// If anything is wrong with the data, the table stays as it was.
func (t *Table) Update(ctx context.Context, url string, now time.Time) (models int, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, fmt.Errorf("fetch the prices: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("fetch the prices: the server answered %s", response.Status)
	}
	table, models, err := Reduce(io.LimitReader(response.Body, maxData), now.UTC().Format(time.DateOnly))
	if err != nil {
		return 0, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.found = nil
	return models, renameio.WriteFile(t.File, []byte(table), 0o600)
}

// Reduce turns genai-prices' JSON into a table. A model whose bill is not made of
// the five token rates keeps its place and has no price.
func Reduce(data io.Reader, date string) (table string, models int, err error) {
	var providers []struct {
		ID        string
		Address   string   `json:"api_pattern"`
		Fallbacks []string `json:"fallback_model_providers"`
		Models    []struct {
			ID     string
			Match  clause
			Prices json.RawMessage
		}
	}
	if err := json.NewDecoder(data).Decode(&providers); err != nil {
		return "", 0, fmt.Errorf("the prices are not genai-prices data of at most %d MiB: %w", maxData>>20, err)
	}
	var text strings.Builder
	text.WriteString(date + "\n")
	for _, p := range providers {
		lines := [][]string{{"@" + p.ID, p.Address, strings.Join(p.Fallbacks, " ")}}
		for _, m := range p.Models {
			tariffs, err := reduceTariffs(m.Prices)
			if err != nil {
				return "", 0, fmt.Errorf("the prices of %q: %w", m.ID, err)
			}
			lines = append(lines, append([]string{strings.TrimLeft(m.ID, "@"), strings.Join(m.Match.alternatives(), " ")}, tariffs...))
			models++
		}
		for _, fields := range lines {
			if strings.ContainsAny(strings.Join(fields, ""), "\t\n") {
				return "", 0, fmt.Errorf("the prices of %q hold a tab or a line break", fields[0])
			}
			text.WriteString(strings.Join(fields, "\t") + "\n")
		}
	}
	if models == 0 {
		return "", 0, errors.New("the prices list no model")
	}
	return text.String(), models, nil
}

type clause struct {
	Or, And                 []clause
	Equals, Contains, Regex string
	StartsWith              string `json:"starts_with"`
	EndsWith                string `json:"ends_with"`
}

const maxAlternatives = 1000

func (c clause) alternatives() (all []string) {
	for _, or := range c.Or {
		all = append(all, or.alternatives()...)
	}
	for i, and := range c.And {
		next := and.alternatives()
		if i > 0 {
			if len(all)*len(next) > maxAlternatives {
				return nil
			}
			var both []string
			for _, left := range all {
				for _, right := range next {
					both = append(both, left+"&"+right)
				}
			}
			next = both
		}
		all = next
	}
	for _, test := range []string{"=" + c.Equals, "^" + c.StartsWith, "$" + c.EndsWith, "~" + c.Contains} {
		if len(test) > 1 && !strings.ContainsAny(test, " &") {
			all = append(all, strings.ToLower(test))
		}
	}
	if c.Regex == "" || strings.ContainsAny(c.Regex, " &") {
		return all
	}
	if excluded, ok := strings.CutPrefix(c.Regex, "^(?!"); ok { // Go has no lookahead
		return append(all, "!^(?:"+excluded)
	}
	return append(all, "/"+c.Regex)
}

type tariff struct {
	Constraint *struct {
		Date  string `json:"start_date"`
		Start string `json:"start_time"`
		End   string `json:"end_time"`
	}
	Prices map[string]json.RawMessage
}

func reduceTariffs(raw json.RawMessage) (reduced []string, err error) {
	var tariffs []tariff
	if json.Unmarshal(raw, &tariffs) != nil {
		tariffs = make([]tariff, 1)
		if err := json.Unmarshal(raw, &tariffs[0].Prices); err != nil {
			return nil, err
		}
	}
	for _, t := range tariffs {
		when, err := t.when()
		if err != nil {
			return nil, err
		}
		fields := []string{when}
		for _, name := range []string{"input_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok", "output_mtok"} {
			rate, err := reduceRate(t.Prices[name])
			if err != nil {
				return nil, err
			}
			switch {
			case t.Prices != nil && len(t.Prices) == 0: // the source's way to say free
				rate = "0"
			case t.Prices["requests_kcount"] != nil || t.Prices["output_reasoning_mtok"] != nil:
				rate = "-"
			}
			fields = append(fields, rate)
		}
		reduced = append(reduced, strings.Join(fields, " "))
	}
	return reduced, nil
}

func (t tariff) when() (string, error) {
	c := t.Constraint
	if c == nil {
		return "*", nil
	}
	if c.Date != "" {
		_, err := time.Parse(time.DateOnly, c.Date)
		return c.Date, err
	}
	start, startErr := time.Parse("15:04:05Z07:00", c.Start)
	end, endErr := time.Parse("15:04:05Z07:00", c.End)
	return start.UTC().Format(time.TimeOnly) + "/" + end.UTC().Format(time.TimeOnly), cmp.Or(startErr, endErr)
}

type tier struct {
	Start int64
	Price json.Number
}

func reduceRate(raw json.RawMessage) (string, error) {
	if raw == nil || string(raw) == "null" {
		return "-", nil
	}
	var rate struct {
		Base  json.Number
		Tiers []tier
	}
	if json.Unmarshal(raw, &rate.Base) != nil {
		if err := json.Unmarshal(raw, &rate); err != nil {
			return "", err
		}
	}
	slices.SortFunc(rate.Tiers, func(a, b tier) int { return cmp.Compare(a.Start, b.Start) })
	text, err := plainNumber(rate.Base)
	for _, t := range rate.Tiers {
		price, bad := plainNumber(t.Price)
		text, err = fmt.Sprintf("%s,%d:%s", text, t.Start, price), cmp.Or(err, bad)
	}
	return text, err
}

func plainNumber(n json.Number) (string, error) {
	value, err := decimal.NewFromString(string(n[:min(len(n), 40)]))
	if err != nil || len(n) > 40 || value.IsNegative() || value.Exponent() < -40 || value.Exponent() > 6 {
		return "", fmt.Errorf("%.40q is not a price", n)
	}
	return value.String(), nil
}
