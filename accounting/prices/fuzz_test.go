package prices

import (
	"strings"
	"testing"
	"time"
)

func FuzzTable(f *testing.F) {
	f.Add(`[{"id":"acme","api_pattern":"x","fallback_model_providers":["acme"],"models":[{"id":"m","match":{"or":[{"equals":"m"},{"regex":"^(?!a)"}]},
		"prices":[{"prices":{"input_mtok":{"base":1,"tiers":[{"start":9,"price":2}]}}},{"constraint":{"start_date":"2026-01-01"},"prices":{"output_mtok":7}}]}]}]`)
	f.Fuzz(func(t *testing.T, data string) {
		table, models, err := Reduce(strings.NewReader(data), "2027-01-02")
		if err != nil {
			table = data // the file may have been edited by hand
		} else if lines := strings.Count(table, "\n") - strings.Count(table, "\n@") - 1; lines != models {
			t.Errorf("%d models have %d lines in %q", models, lines, table)
		}
		if entry := find(table, Model{Provider: "acme", Name: "m"}); entry != nil {
			now := time.Unix(1_800_000_000, 0)
			entry.Rates(now, 100)
			entry.Tiers(now)
		}
	})
}
