package accounting

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"paws/internal/database"
)

// Dimension is what a report is broken down by.
type Dimension string

// The dimensions.
const (
	ByModel   Dimension = "model"
	ByPerson  Dimension = "person"
	ByChat    Dimension = "chat"
	ByTask    Dimension = "task"
	ByPurpose Dimension = "purpose"
)

// ParseDimension reads a dimension as someone typed it.
func ParseDimension(word string) (Dimension, bool) {
	word = strings.TrimSuffix(strings.ToLower(word), "s")
	by := cmp.Or(map[string]Dimension{"people": ByPerson, "user": ByPerson, "channel": ByChat, "job": ByTask}[word], Dimension(word))
	return by, slices.Contains([]Dimension{ByModel, ByPerson, ByChat, ByTask, ByPurpose}, by)
}

// Period is a stretch of time. A zero bound is open.
type Period struct {
	Title    string
	From, To time.Time
}

// ParsePeriod reads today, yesterday, week, month, last month, all, a month such as 2027-01 or a day
// such as 2027-01-31, in now's timezone. A week is the seven days up to now, so that weekly reports leave no gap.
func ParsePeriod(word string, now time.Time) (Period, bool) {
	year, month, day := now.Date()
	days := func(title string, year int, month time.Month, day, months, days int) (Period, bool) {
		return Period{title, startOfDay(year, month, day, now.Location()), startOfDay(year, month+time.Month(months), day+days, now.Location())}, true
	}
	switch strings.ToLower(word) {
	case "today", "day":
		return days("today", year, month, day, 0, 1)
	case "yesterday":
		return days("yesterday", year, month, day-1, 0, 1)
	case "week":
		return Period{Title: "the last 7 days", From: now.AddDate(0, 0, -7)}, true
	case "month":
		return days("this month", year, month, 1, 1, 0)
	case "last month":
		return ParsePeriod(time.Date(year, month-1, 1, 0, 0, 0, 0, time.UTC).Format("2006-01"), now)
	case "all":
		return Period{Title: "all time"}, true
	}
	if t, err := time.Parse("2006-1", word); err == nil {
		return days(t.Format("January 2006"), t.Year(), t.Month(), 1, 1, 0)
	}
	if t, err := time.Parse("2006-1-2", word); err == nil {
		return days(t.Format("2 January 2006"), t.Year(), t.Month(), t.Day(), 0, 1)
	}
	return Period{}, false
}

// startOfDay is midnight, or the change of clocks on a day that has none.
func startOfDay(year int, month time.Month, day int, zone *time.Location) time.Time {
	t := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if t.Hour() > 12 {
		_, t = t.ZoneBounds()
	}
	return t
}

// Report is a total and its parts.
type Report struct {
	Total Totals `json:"total"`
	Rows  []Row  `json:"rows"`
	// Next is the key at which the next page starts, if this is a Page and not the last.
	Next string `json:"next,omitempty"`
}

// Row is one part of a report.
type Row struct {
	// Key is the model, person, chat, task, purpose or date. By task, it is empty for all that is not a task's.
	Key string `json:"key"`
	// Name is the key as people should read it.
	Name string `json:"name"`
	Totals
}

// Breakdown divides the calls that f selects by a dimension, dearest first.
func Breakdown(r database.Reader, f Filter, by Dimension) (Report, error) {
	if known, ok := ParseDimension(string(by)); !ok || known != by {
		return Report{}, fmt.Errorf("cannot break usage down by %q", by)
	}
	report, err := gather(r, f, by)
	sortRows(report.Rows, USD)
	if i := slices.IndexFunc(report.Rows, func(r Row) bool { return r.Key == "" }); i >= 0 {
		report.Rows[i].Name = "no " + string(by)
	}
	return report, err
}

// Page is the part of a Breakdown from a key on. It has at most n people or chats, and those who are new since the last Fold.
func Page(r database.Reader, f Filter, by Dimension, first string, n int) (Report, error) {
	f.first = first
	// The "+ 0" keeps the query on the primary key, which is in this order.
	if _, err := r.Get(`SELECT who FROM ledger_ranks WHERE per = $1 AND who >= $2 AND period + 0 = $3 ORDER BY who LIMIT 1 OFFSET $4`,
		database.Args{string(by), first, allTime, n}, &f.next); err != nil {
		return Report{}, err
	}
	report, err := Breakdown(r, f, by)
	report.Next = f.next
	return report, err
}

// Join makes one report of its pages.
func Join(pages []Report) Report {
	if len(pages) == 1 { // which may be in the order of days
		return pages[0]
	}
	whole := Report{Total: noTotals()}
	for _, page := range pages {
		whole.Total.merge(page.Total)
		whole.Rows = append(whole.Rows, page.Rows...)
	}
	sortRows(whole.Rows, USD)
	return whole
}

// sortRows puts those with most of a unit first, and among equals those with most tokens.
func sortRows(rows []Row, unit string) {
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(b.Cost.Known[unit].Cmp(a.Cost.Known[unit]), cmp.Compare(b.Tokens(), a.Tokens()), cmp.Compare(a.Key, b.Key))
	})
}

// Daily divides the calls that f selects by the days of now's timezone, oldest first. Of
// the days of f up to today it takes the last so many, and leaves out those before the first record.
func Daily(r database.Reader, f Filter, now time.Time, limit int) (Report, error) {
	report := Report{Total: noTotals()}
	first, last := now, now
	if _, err := r.Get(`SELECT started FROM ledger ORDER BY id LIMIT 1`, nil, database.Millis{Time: &first}); err != nil {
		return report, err
	}
	if !f.To.IsZero() && f.To.Before(now) {
		last = f.To.Add(-time.Millisecond).In(now.Location())
	}
	year, month, date := last.Date()
	for ; len(report.Rows) < limit; date-- {
		day := f
		day.From, day.To = startOfDay(year, month, date, now.Location()), startOfDay(year, month, date+1, now.Location())
		key := day.From.Format(time.DateOnly)
		if !day.To.After(f.From) || f.From.IsZero() && !day.To.After(first) {
			break
		}
		if day.From.Before(f.From) {
			day.From = f.From
		}
		totals, err := Sum(r, day)
		if err != nil {
			return report, err
		}
		report.Total.merge(totals)
		report.Rows = append(report.Rows, Row{key, key, totals})
	}
	slices.Reverse(report.Rows)
	return report, nil
}
