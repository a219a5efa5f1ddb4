package accounting

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"paws/internal/database"
)

// allTime is the period of the ranks that cover all months.
const allTime = int64(-1)

// monthOf returns the bounds of the month in UTC that a time is in.
func monthOf(at int64) (from, to int64) {
	year, month, _ := time.UnixMilli(at).UTC().Date()
	first := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	return first.UnixMilli(), first.AddDate(0, 1, 0).UnixMilli()
}

// ranked returns the period of the stored ranks that are within a timezone's offset of what f selects, if there are any.
func (f Filter) ranked(by Dimension, unit string) (period int64, ok bool) {
	if where, _ := f.conditions(by); where != "" || unit != USD && unit != InTokens {
		return 0, false
	}
	from, to := f.bounds()
	if from == 0 && to == never {
		return allTime, true
	}
	first, next := monthOf(from + daySpan)
	return first, from < first+daySpan && next-daySpan < to && to < next+daySpan
}

// ranking is the stored ranks of people or chats in one period.
type ranking struct {
	database.Reader
	by     Dimension
	unit   string
	period int64
}

// adjusted is Filter.candidates. It reads only those who can be among the first n: whoever has
// spent where the period of f and that of the ranks differ, and the first n of the others.
func (r ranking) adjusted(f Filter, folded int64, n int) (all scores, count int, err error) {
	if all, err = r.difference(f, folded); err != nil {
		return nil, 0, err
	}
	if _, err := r.Get(`SELECT COUNT(*) FROM ledger_ranks WHERE per = $1 AND period = $2`, database.Args{string(r.by), r.period}, &count); err != nil {
		return nil, 0, err
	}
	stored, err := r.lookUp(slices.Collect(maps.Keys(all)))
	if err != nil {
		return nil, 0, err
	}
	order := "nano DESC, tokens DESC, who"
	if r.unit == InTokens {
		order = "tokens DESC, who"
	}
	highest, err := r.read(`ORDER BY `+order+` LIMIT $3`, database.Args{n + len(stored)})
	if err != nil {
		return nil, 0, err
	}
	for _, s := range highest {
		if _, adjusted := all[s.key]; !adjusted {
			stored = append(stored, s)
		}
	}
	for _, s := range stored {
		all.add(1, s)
	}
	maps.DeleteFunc(all, func(_ string, s score) bool { return s.records == 0 })
	return all, count - len(stored) + len(all), nil
}

// difference returns what f selects, less what the ranks hold.
func (r ranking) difference(f Filter, folded int64) (scores, error) {
	first, last := int64(0), folded
	if r.period != allTime {
		first, last = monthOf(r.period)
		last = max(first, min(last, folded))
	}
	from, to := f.bounds()
	all := scores{}
	for _, edge := range [...]struct{ sign, from, to int64 }{{1, from, first}, {-1, first, from}, {1, last, to}, {-1, to, last}} {
		if edge.from >= edge.to {
			continue
		}
		part, err := Filter{From: time.UnixMilli(edge.from), To: time.UnixMilli(edge.to)}.scores(r, r.by, r.unit)
		if err != nil {
			return nil, err
		}
		for _, s := range part {
			all.add(edge.sign, s)
		}
	}
	return all, nil
}

func (r ranking) lookUp(keys []string) (found []score, err error) {
	const batch = 32
	slices.Sort(keys) // so that neighbours share pages
	for some := range slices.Chunk(keys, batch) {
		list, values := listOf(slices.Concat(some, slices.Repeat(some[:1], batch-len(some))), nil, 2) // one text for all lengths
		part, err := r.read(`AND who IN (`+list+`)`, values)
		if err != nil {
			return nil, err
		}
		found = append(found, part...)
	}
	return found, nil
}

// read ends a query whose own parameters begin with $3.
func (r ranking) read(rest string, values database.Args) ([]score, error) {
	nano := "nano"
	if r.unit == InTokens {
		nano = "0"
	}
	return database.All(r, `SELECT who, `+nano+`, tokens, records FROM ledger_ranks WHERE per = $1 AND period = $2 `+rest,
		append(database.Args{string(r.by), r.period}, values...), (*score).fields)
}

const addToRank = ` ON CONFLICT (per, who, period) DO UPDATE SET nano = ledger_ranks.nano + excluded.nano,
	tokens = ledger_ranks.tokens + excluded.tokens, records = ledger_ranks.records + excluded.records`

// rerank adds the sums between two times to the ranks, or with the sign "-" takes them out.
func rerank(tx *database.Tx, sign string, from, to int64) error {
	for {
		source, args := piece{leastSpan, from, to}.source(&personalBlocks)
		if found, err := tx.Get(`SELECT started FROM `+source+` ORDER BY started LIMIT 1`, args, &from); err != nil {
			return err
		} else if !found {
			break
		}
		month, next := monthOf(from)
		source, args = piece{leastSpan, from, min(to, next)}.source(&personalBlocks)
		for _, by := range []Dimension{ByPerson, ByChat} {
			for _, period := range []int64{month, allTime} {
				if err := tx.Exec(fmt.Sprintf(`INSERT INTO ledger_ranks (per, who, period, nano, tokens, records)
					SELECT '%[1]s', %[1]s, CAST($5 AS BIGINT), %[2]sSUM(CASE WHEN unit = '%[3]s' THEN nano ELSE 0 END), %[2]sSUM(input + output),
						%[2]sSUM(calls + refused) FROM %[4]s GROUP BY 2`, by, sign, USD, source)+addToRank, append(args, period)...); err != nil {
					return err
				}
			}
		}
		from = next
	}
	if sign == "-" {
		return tx.Exec(`DELETE FROM ledger_ranks WHERE records = 0`)
	}
	return nil
}
