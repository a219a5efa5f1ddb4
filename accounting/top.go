package accounting

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"paws/internal/database"
)

// InTokens stands for a unit where tokens are meant. It is empty because no provider's unit is.
const InTokens = ""

// score is what a person or a chat is ranked by.
type score struct {
	key          string
	nano, tokens int64
}

type scores map[string]score

func (s scores) add(part score) {
	sum := s[part.key]
	s[part.key] = score{part.key, sum.nano + part.nano, sum.tokens + part.tokens}
}

// Top returns the n rows of a Breakdown that have most of a unit, and counts the others.
// Of people and chats it adds up only those rows in full, and picks them by nine decimal places.
func Top(r database.Reader, f Filter, by Dimension, unit string, n int) (rows []Row, more int, err error) {
	count := 0
	if by == ByPerson || by == ByChat {
		var ranked []score
		if ranked, count, err = f.rank(r, by, unit, n); err != nil {
			return nil, 0, fmt.Errorf("rank the ledger: %w", err)
		}
		if count > n {
			keys := make([]string, n)
			for i := range keys {
				keys[i] = ranked[i].key
			}
			f.among = &keys
		}
	}
	report, err := Breakdown(r, f, by)
	sortRows(report.Rows, unit)
	rows = report.Rows[:min(n, len(report.Rows))]
	return rows, max(count, len(report.Rows)) - len(rows), err
}

// rank returns at least the first n of the count that there are, highest first.
func (f Filter) rank(r database.Reader, by Dimension, unit string, n int) (ranked []score, count int, err error) {
	var all scores
	if where, _ := f.conditions(by); where == "" && f.From.IsZero() && f.To.IsZero() && (unit == USD || unit == InTokens) {
		all, count, err = scoresOfAllTime(r, by, unit, n)
	} else {
		all, err = f.scores(r, by, unit)
		count = len(all)
	}
	for _, s := range all {
		ranked = append(ranked, s)
	}
	slices.SortFunc(ranked, func(a, b score) int {
		if order := cmp.Or(cmp.Compare(b.nano, a.nano), cmp.Compare(b.tokens, a.tokens)); order != 0 {
			return order
		}
		return cmp.Compare(a.key, b.key)
	})
	return ranked, count, err
}

func (f Filter) scores(r database.Reader, by Dimension, unit string) (all scores, err error) {
	err = f.scan(r, by, "nano, input, output", func() { all = scores{} }, func(row database.Scanner) error {
		var s score
		var its string
		var output int64
		err := row.Scan(&s.key, &its, &s.nano, &s.tokens, &output)
		if s.tokens += output; its != unit {
			s.nano = 0
		}
		all.add(s)
		return err
	})
	return all, err
}

// scoresOfAllTime reads only those who can be among the first n: the first n of the past, and whoever has spent since.
func scoresOfAllTime(r database.Reader, by Dimension, unit string, n int) (all scores, count int, err error) {
	nano, order := "nano", "nano DESC, tokens DESC, who"
	if unit == InTokens {
		nano, order = "0", "tokens DESC, who"
	}
	for {
		before, err := readState(r)
		if err != nil {
			return nil, 0, err
		}
		if all, err = (Filter{From: time.UnixMilli(before.folded)}).scores(r, by, unit); err != nil {
			return nil, 0, err
		}
		past, err := database.All(r, `SELECT who, `+nano+`, tokens FROM ledger_ranks WHERE per = $1 AND who IN (
				SELECT `+string(by)+` FROM ledger WHERE id >= $2 UNION ALL
				SELECT who FROM (SELECT who FROM ledger_ranks WHERE per = $1 ORDER BY `+order+` LIMIT $3) AS highest)`,
			database.Args{string(by), before.folded * 1000, n}, func(s *score) []any { return []any{&s.key, &s.nano, &s.tokens} })
		if err != nil {
			return nil, 0, err
		}
		for _, s := range past {
			all.add(s)
		}
		if _, err := r.Get(`SELECT COUNT(*) FROM ledger_ranks WHERE per = $1`, database.Args{string(by)}, &count); err != nil {
			return nil, 0, err
		}
		if after, err := readState(r); err != nil || after.folded == before.folded && after.generation == before.generation {
			return all, count + len(all) - len(past), err
		}
	}
}

const addToRank = ` ON CONFLICT (per, who) DO UPDATE SET nano = ledger_ranks.nano + excluded.nano, tokens = ledger_ranks.tokens + excluded.tokens`

// rerank adds the sums of some days to the ranks, or with the sign "-" takes them out.
func rerank(tx *database.Tx, sign string, from, to int64) error {
	source, args := piece{daySpan, from, to}.source(sumsTable)
	for _, by := range []Dimension{ByPerson, ByChat} {
		if err := tx.Exec(fmt.Sprintf(`INSERT INTO ledger_ranks (per, who, nano, tokens)
			SELECT '%[1]s', %[1]s, %[2]sSUM(CASE WHEN unit = '%[3]s' THEN nano ELSE 0 END), %[2]sSUM(input + output) FROM %[4]s GROUP BY 2`,
			by, sign, USD, source)+addToRank, args...); err != nil {
			return err
		}
	}
	return nil
}
