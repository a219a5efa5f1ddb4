package accounting

import (
	"slices"

	"github.com/shopspring/decimal"

	"paws/llm"
)

// USD is the unit of every estimate.
const USD = "USD"

// maxAmount is far above the cost of any real call, and low enough that a sum cannot overflow.
const maxAmount = 10_000

// amount is money in one unit.
type amount struct {
	unit  string
	value decimal.Decimal
}

// reported reads a provider's bill. If any of it makes no sense, none of it is used.
func reported(costs []llm.Cost) []amount {
	var amounts []amount
	for _, cost := range costs {
		if len(cost.Amount) > 64 || cost.Unit == "" {
			return nil
		}
		value, err := decimal.NewFromString(string(cost.Amount))
		next := amount{cost.Unit, value}
		if err != nil || !next.plausible() {
			return nil
		}
		if i := slices.IndexFunc(amounts, func(a amount) bool { return a.unit == next.unit }); i >= 0 {
			amounts[i].value = amounts[i].value.Add(value)
		} else {
			amounts = append(amounts, next)
		}
	}
	return amounts
}

func (a amount) plausible() bool {
	// The exponent comes first: comparing 1e999999999 would write out all its digits.
	exponent := a.value.Exponent()
	return -100 < exponent && exponent < 100 && !a.value.IsNegative() && a.value.LessThanOrEqual(decimal.New(maxAmount, 0))
}

// columns returns the unit and three groups of nine decimal places, which SQL can sum
// exactly. That holds every digit of a float64 down to 10^-10.
func (a amount) columns() []any {
	columns := append(make([]any, 0, 5), a.unit)
	for rest := a.value; len(columns) < 4; {
		rest = rest.Shift(9)
		whole := rest.IntPart()
		columns = append(columns, whole)
		rest = rest.Sub(decimal.New(whole, 0))
	}
	return columns
}

func fromColumns(nano, atto, ronto int64) decimal.Decimal {
	return add(add(decimal.New(nano, -9), decimal.New(atto, -18)), decimal.New(ronto, -27))
}

// add spares a zero the change of scale, which is most of the work.
func add(a, b decimal.Decimal) decimal.Decimal {
	switch {
	case a.IsZero():
		return b
	case b.IsZero():
		return a
	}
	return a.Add(b)
}
