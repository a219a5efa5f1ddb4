package accounting

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"paws/internal/database"
)

// InTokens stands for a unit where tokens are meant. It is empty because no provider's unit is.
const InTokens = ""

// score is what a person or a chat is ranked by. One without records is not ranked.
type score struct {
	key                   string
	nano, tokens, records int64
}

func (s *score) fields() []any { return []any{&s.key, &s.nano, &s.tokens, &s.records} }

type scores map[string]score

func (s scores) add(sign int64, part score) {
	sum := s[part.key]
	s[part.key] = score{part.key, sum.nano + sign*part.nano, sum.tokens + sign*part.tokens, sum.records + sign*part.records}
}

// Top returns the n rows of a Breakdown that have most of a unit, and counts the others.
// Of people and chats it adds up only those rows in full, and picks them by nine decimal places.
func Top(r database.Reader, f Filter, by Dimension, unit string, n int) (rows []Row, more int, err error) {
	count := 0
	if by == ByPerson || by == ByChat {
		var candidates scores
		if candidates, count, err = f.candidates(r, by, unit, n); err != nil {
			return nil, 0, fmt.Errorf("rank the ledger: %w", err)
		}
		if count > n {
			f.among = new(candidates.highest(n))
		}
	}
	report, err := Breakdown(r, f, by)
	sortRows(report.Rows, unit)
	rows = report.Rows[:min(n, len(report.Rows))]
	return rows, max(count, len(report.Rows)) - len(rows), err
}

func (s scores) highest(n int) (keys []string) {
	ranked := slices.SortedFunc(maps.Values(s), func(a, b score) int {
		if order := cmp.Or(cmp.Compare(b.nano, a.nano), cmp.Compare(b.tokens, a.tokens)); order != 0 {
			return order
		}
		return cmp.Compare(a.key, b.key)
	})
	for _, s := range ranked[:min(n, len(ranked))] {
		keys = append(keys, s.key)
	}
	return keys
}

// candidates returns at least the first n of the count that there are.
func (f Filter) candidates(r database.Reader, by Dimension, unit string, n int) (all scores, count int, err error) {
	period, ranked := f.ranked(by, unit)
	if !ranked {
		all, err = f.scores(r, by, unit)
		return all, len(all), err
	}
	for {
		before, err := readState(r)
		if err != nil {
			return nil, 0, err
		}
		if all, count, err = (ranking{r, by, unit, period}).adjusted(f, before.folded, n); err != nil {
			return nil, 0, err
		}
		if after, err := readState(r); err != nil || after.folded == before.folded && after.generation == before.generation {
			return all, count, err
		}
	}
}

// scores adds up everyone whom f selects.
func (f Filter) scores(r database.Reader, by Dimension, unit string) (all scores, err error) {
	err = f.scan(r, by, "nano, COALESCE(input,0) + COALESCE(output,0), calls + refused", func() { all = scores{} }, func(row database.Scanner) error {
		var s score
		var its string
		err := row.Scan(&s.key, &its, &s.nano, &s.tokens, &s.records)
		if its != unit {
			s.nano = 0
		}
		all.add(1, s)
		return err
	})
	return all, err
}
