package accounting

import (
	"cmp"
	"strings"
	"time"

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
//   - One-hour cache writes that have no rate of their own are charged like other writes.
//
// Where such a gap can have changed the amount, the record is marked as assumed,
// and totals say so. An unreported write counter is no gap: providers that charge
// for writes report them.
type Price struct {
	Input        *decimal.Decimal `json:"input,omitempty"`
	CacheRead    *decimal.Decimal `json:"cache_read,omitempty"`
	CacheWrite   *decimal.Decimal `json:"cache_write,omitempty"`
	Output       *decimal.Decimal `json:"output,omitempty"`
	CacheWrite1h *decimal.Decimal `json:"cache_write_1h,omitempty"`
}

// Where a cost came from.
const (
	fromProvider = "provider"
	fromProfile  = "profile"
	fromTable    = "genai-prices " // and its date
)

// bill is the cost of one call. The zero bill is unknown.
type bill struct {
	source  string
	amounts []amount // one for each unit
	rates   string
	assumed bool
	saved   int64 // by the cache, in nanodollars
	charge  charge
}

// priceOf returns the rates for a call with so much input, and where they are from.
func (l *Ledger) priceOf(c Call, at time.Time, input int64) (Price, string) {
	if own := l.prices[c.Profile]; own != (Price{}) {
		return own, fromProfile
	}
	// The table's rates are for text, and audio costs more.
	if model, ok := l.Models[c.Profile]; ok && !c.Plan && c.Purpose != PurposeTranscription {
		if entry := l.Table.Find(model); entry != nil {
			return Price(entry.Rates(at, input)), fromTable + entry.Date
		}
	}
	return Price{}, ""
}

// likelyOutput is the least that a reservation allows for the answer, in tokens.
const likelyOutput = 1000

// holdFor is a call's reservation: its input, uncached, and an answer like the profile's longer recent ones.
func (l *Ledger) holdFor(c Call, at time.Time) charge {
	return l.chargeFor(c, at, llm.Usage{Input: new(min(max(c.InputEstimate, 0), maxTokens)), Output: new(l.expectedOutput(c.Profile))})
}

func (l *Ledger) expectedOutput(profile string) int64 {
	recent, _ := l.outputs.Load(profile)
	size, _ := recent.(int64)
	return max(size, likelyOutput)
}

func (l *Ledger) noteOutput(profile string, output *int64) {
	if was := l.expectedOutput(profile); output != nil && max(was, *output) > likelyOutput {
		l.outputs.Store(profile, max(was-was/8, (was+*output)/2))
	}
}

// chargeFor is what usage that has both its counters would count against budgets.
func (l *Ledger) chargeFor(c Call, at time.Time, u llm.Usage) charge {
	price, _ := l.priceOf(c, at, *u.Input)
	return price.estimate(u).charged(c, *u.Input+*u.Output)
}

func (b bill) charged(c Call, tokens int64) charge {
	if c.Plan {
		return charge{tokens: tokens}
	}
	for _, a := range b.amounts {
		if a.unit == USD {
			return charge{nano: a.value.Shift(9).Ceil().IntPart(), tokens: tokens}
		}
	}
	return charge{tokens: tokens, unpriced: tokens}
}

// billFor prices a call: by the provider's word, else the profile's price, else the table's.
func (l *Ledger) billFor(r Reservation, u llm.Usage, complete bool) (b bill) {
	c := r.call
	if !c.Plan {
		price, source := l.priceOf(c, r.started, orZero(u.Input))
		if b = price.estimate(u); len(b.amounts) > 0 {
			b.source, b.rates, b.saved = source, price.applied(u), price.saving(u, b.amounts[0].value)
		}
	}
	// For budgets, what is not known is taken from the reservation. The counters of a call that broke off may be early ones.
	input, output := cmp.Or(u.Input, &c.InputEstimate), u.Output
	if output == nil || !complete {
		output = new(max(orZero(output), r.hold.tokens-c.InputEstimate))
	}
	if b.charge = b.charged(c, *input+*output); input != u.Input || output != u.Output {
		guess := u
		guess.Input, guess.Output = input, output
		b.charge = l.chargeFor(c, r.started, guess)
	}
	if amounts := reported(u.Costs); len(amounts) > 0 && !c.Plan {
		b = bill{source: fromProvider, amounts: amounts, saved: b.saved, charge: b.charge}
		if billed := b.charged(c, b.charge.tokens); billed.unpriced == 0 {
			b.charge = billed
		}
	}
	return b
}

// part is the tokens of one kind in a call.
type part struct {
	name   string
	tokens int64
	rate   *decimal.Decimal
}

func (p Price) parts(u llm.Usage) [5]part {
	// Some providers report parts that exceed the whole.
	read := min(orZero(u.CacheRead), *u.Input)
	written := min(orZero(u.CacheWrite), *u.Input-read)
	long := min(orZero(u.CacheWrite1h), written)
	return [...]part{
		{"input", *u.Input - read - written, p.Input},
		{"cache_read", read, cmp.Or(p.CacheRead, p.Input)},
		{"cache_write", written - long, cmp.Or(p.CacheWrite, p.Input)},
		{"cache_write_1h", long, cmp.Or(p.CacheWrite1h, p.CacheWrite, p.Input)},
		{"output", *u.Output, p.Output},
	}
}

// applied gives the rates that an estimate has used, as JSON.
func (p Price) applied(u llm.Usage) string {
	var rates []string
	for _, part := range p.parts(u) {
		if part.tokens > 0 {
			rates = append(rates, `"`+part.name+`":"`+part.rate.String()+`"`)
		}
	}
	return "{" + strings.Join(rates, ",") + "}"
}

// saving is how much more a call would have cost without the cache, in nanodollars.
func (p Price) saving(u llm.Usage, cost decimal.Decimal) int64 {
	if orZero(u.CacheRead)+orZero(u.CacheWrite) == 0 {
		return 0
	}
	for _, uncached := range p.estimate(llm.Usage{Input: u.Input, Output: u.Output}).amounts {
		return uncached.value.Sub(cost).Shift(9).IntPart()
	}
	return 0
}

// estimate returns what the usage costs at these rates.
func (p Price) estimate(u llm.Usage) bill {
	if u.Input == nil || u.Output == nil || p == (Price{}) {
		return bill{}
	}
	total := amount{unit: USD}
	for _, part := range p.parts(u) {
		if part.tokens == 0 {
			continue
		}
		if part.rate == nil {
			return bill{}
		}
		total.value = total.value.Add(part.rate.Mul(decimal.New(part.tokens, -6)))
	}
	if !total.plausible() {
		return bill{}
	}
	return bill{amounts: []amount{total}, assumed: p.assumes(u)}
}

// assumes reports whether a gap about the cache can have changed an estimate.
func (p Price) assumes(u llm.Usage) bool {
	if p.Input == nil || p.Input.IsZero() {
		return false
	}
	return u.CacheRead == nil && p.CacheRead != nil && !p.CacheRead.Equal(*p.Input) ||
		orZero(u.CacheRead) > 0 && p.CacheRead == nil ||
		orZero(u.CacheWrite) > 0 && p.CacheWrite == nil ||
		orZero(u.CacheWrite1h) > 0 && p.CacheWrite1h == nil
}

func orZero(n *int64) int64 {
	if n == nil {
		return 0
	}
	return *n
}
