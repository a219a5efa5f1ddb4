package accounting

import (
	"cmp"
	"encoding/json"

	"github.com/shopspring/decimal"

	"paws/llm"
)

// Price is a profile's rates in USD for a million tokens. A nil rate was not given.
//
// It prices a call for which the provider reported no cost. That takes the call's
// input and output counters, and a rate for each kind of token that it used;
// otherwise the cost is unknown.
//
// A gap about the cache does not make the cost unknown, since most servers and most
// price lists leave one, and it never makes a token free:
//
//   - Cached tokens that have no rate of their own are charged as plain input.
//   - Without a cache counter, all input is charged as plain input.
//   - One-hour cache writes are charged like other writes.
//
// Where such a gap can have changed the amount, the record is marked as assumed,
// and totals say so. An unreported write counter is no gap: providers that charge
// for writes report them.
type Price struct{ Input, CacheRead, CacheWrite, Output *decimal.Decimal }

// Where a cost came from.
const (
	fromProvider = "provider"
	fromProfile  = "profile"
)

// bill is the cost of one call. The zero bill is unknown.
type bill struct {
	source  string
	amounts []amount // one for each unit
	rates   string
	assumed bool
}

func billFor(u llm.Usage, price Price) bill {
	if amounts := reported(u.Costs); len(amounts) > 0 {
		return bill{source: fromProvider, amounts: amounts}
	}
	return price.estimate(u)
}

// estimate returns what the usage costs at these rates.
func (p Price) estimate(u llm.Usage) bill {
	if u.Input == nil || u.Output == nil || p == (Price{}) {
		return bill{}
	}
	// Some providers report parts that exceed the whole.
	read := min(orZero(u.CacheRead), *u.Input)
	written := min(orZero(u.CacheWrite), *u.Input-read)
	total := amount{unit: USD}
	applied := map[string]*decimal.Decimal{}
	for _, part := range [...]struct {
		name   string
		tokens int64
		rate   *decimal.Decimal
	}{
		{"input", *u.Input - read - written, p.Input},
		{"cache_read", read, cmp.Or(p.CacheRead, p.Input)},
		{"cache_write", written, cmp.Or(p.CacheWrite, p.Input)},
		{"output", *u.Output, p.Output},
	} {
		if part.tokens == 0 {
			continue
		}
		if part.rate == nil {
			return bill{}
		}
		applied[part.name] = part.rate
		total.value = total.value.Add(part.rate.Mul(decimal.New(part.tokens, -6)))
	}
	rates, err := json.Marshal(applied)
	if err != nil || !total.plausible() {
		return bill{}
	}
	return bill{source: fromProfile, amounts: []amount{total}, rates: string(rates), assumed: p.assumes(u)}
}

// assumes reports whether a gap about the cache can have changed an estimate.
func (p Price) assumes(u llm.Usage) bool {
	if p.Input == nil || p.Input.IsZero() {
		return false
	}
	return u.CacheRead == nil && p.CacheRead != nil && !p.CacheRead.Equal(*p.Input) ||
		orZero(u.CacheRead) > 0 && p.CacheRead == nil ||
		orZero(u.CacheWrite) > 0 && p.CacheWrite == nil ||
		orZero(u.CacheWrite1h) > 0
}

func orZero(n *int64) int64 {
	if n == nil {
		return 0
	}
	return *n
}
