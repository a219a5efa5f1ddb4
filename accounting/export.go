package accounting

import (
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize"
)

// WriteCSV writes a line for each row, under a header whose first column is named by.
// An unknown figure is empty, and each unit of cost has a column of its own.
func (r Report) WriteCSV(w io.Writer, by string) error {
	units := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Total.Cost.Known)), func(unit string) bool { return unit == USD })
	units = slices.Insert(units, 0, USD)
	header := []string{by, "name", "calls", "input_tokens", "cache_read_tokens", "output_tokens", "unmeasured_calls", "calls_of_unknown_cost", "estimated_calls", "subscription_calls"}
	for _, unit := range units {
		header = append(header, "cost_"+unit)
	}
	lines := [][]string{header}
	for _, row := range r.Rows {
		figure := func(t Tokens) string {
			if t.Missing > 0 && t.Missing == row.Calls {
				return ""
			}
			return fmt.Sprint(t.Known)
		}
		line := []string{inert(row.Key), inert(row.Name), fmt.Sprint(row.Calls), figure(row.Input), figure(row.CacheRead), figure(row.Output)}
		line = append(line, strings.Fields(fmt.Sprint(row.Unmeasured, row.Cost.Missing, row.Cost.Estimated, row.Cost.Plan))...)
		for _, unit := range units {
			if value, known := row.Cost.Known[unit]; known || row.Cost.Missing == 0 {
				line = append(line, value.String())
			} else {
				line = append(line, "")
			}
		}
		lines = append(lines, line)
	}
	return csv.NewWriter(w).WriteAll(lines)
}

// inert keeps a spreadsheet from taking text for a formula, also one that splits lines at semicolons.
func inert(text string) string {
	cells := strings.Split(printable(text), ";")
	for i, cell := range cells {
		if start := []rune(strings.TrimLeft(cell, ` "`)); len(start) > 0 && strings.ContainsRune("=+-@＝＋－＠", start[0]) {
			cells[i] = "'" + cell
		}
	}
	return strings.Join(cells, ";")
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}

// WriteTable writes the rows and their total for a terminal.
func (r Report) WriteTable(w io.Writer, by string) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\tCALLS\tIN\tCACHED\tOUT\tCOST\n", strings.ToUpper(by))
	for _, row := range append(slices.Clip(r.Rows), Row{Name: "total", Totals: r.Total}) {
		figure := func(t Tokens) string {
			switch t.Missing {
			case 0:
				return humanize.Comma(t.Known)
			case row.Calls:
				return "unknown"
			}
			return "≥" + humanize.Comma(t.Known)
		}
		fmt.Fprintf(&text, "%s\t%s\t%s\t%s\t%s\t%s\n", printable(row.Name), humanize.Comma(row.Calls),
			figure(row.Input), figure(row.CacheRead), figure(row.Output), printable(row.Cost.String()))
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}
