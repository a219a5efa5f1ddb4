package accounting

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/shopspring/decimal"
)

// Summary returns the totals as one line, with a second for what they leave out:
//
//	3 calls, at least 1,200 tokens in (25% cached) and 80 out, at least $0.0027 (estimated)
//	1 call unmeasured
func (t Totals) Summary() string {
	summary := "no calls"
	if t.Calls > 0 {
		summary = calls(t.Calls) + ", " + t.tokensText() + ", " + t.Cost.String()
	}
	var gaps []string
	for _, gap := range [...]struct {
		calls int64
		what  string
	}{
		{t.Unmeasured, "unmeasured"},
		{t.Cost.Unpriced, "unpriced"},
		{t.Cost.Assumed, "priced without cache details"},
		{t.Cost.Plan, "on a subscription"},
		{t.Refused, "refused at no cost"},
	} {
		if gap.calls > 0 {
			gaps = append(gaps, calls(gap.calls)+" "+gap.what)
		}
	}
	if len(gaps) == 0 {
		return summary
	}
	return summary + "\n" + strings.Join(gaps, ", ")
}

func calls(n int64) string {
	if n == 1 {
		return "1 call"
	}
	return humanize.Comma(n) + " calls"
}

func atLeast(missing int64) string {
	if missing > 0 {
		return "at least "
	}
	return ""
}

func (t Totals) tokensText() string {
	if t.Input.Missing == t.Calls && t.Output.Missing == t.Calls {
		return "tokens unknown"
	}
	figure := func(counter Tokens) string {
		if counter.Missing == t.Calls {
			return "unknown"
		}
		return humanize.Comma(counter.Known)
	}
	return fmt.Sprintf("%s%s tokens in%s and %s out", atLeast(t.Unmeasured), figure(t.Input), t.cacheText(), figure(t.Output))
}

// cacheText gives the share of the known input that was read from the cache.
func (t Totals) cacheText() string {
	silent := t.CacheRead.Missing - t.Input.Missing // calls with input, but no word on the cache
	if t.Input.Known == 0 || t.CacheRead.Known == 0 && silent > 0 {
		return ""
	}
	percent := min(100, 100*t.CacheRead.Known/t.Input.Known)
	if percent == 0 && t.CacheRead.Known > 0 {
		if silent > 0 {
			return ""
		}
		return " (under 1% cached)"
	}
	return fmt.Sprintf(" (%s%d%% cached)", atLeast(silent), percent)
}

// Brief is the cost and the tokens in a few words, for a row or a footer.
func (t Totals) Brief() string {
	switch {
	case t.Calls == 0:
		return "no calls"
	case t.Tokens() == 0 && t.Unmeasured > 0:
		return t.Cost.String() + ", tokens unknown"
	}
	return t.Cost.String() + ", " + atLeast(t.Unmeasured) + humanize.Comma(t.Tokens()) + " tokens"
}

// CacheSaving is a sentence on what the cache saved, or nothing if that is not known.
func (c Cost) CacheSaving() string {
	switch c.Saved.Sign() {
	case 1:
		return "The cache saved about " + money(c.Saved, USD, false) + "."
	case -1:
		return "Writing to the cache has cost about " + money(c.Saved.Neg(), USD, false) + " more than it saved."
	}
	return ""
}

// String words the cost, and says where it is an estimate or incomplete.
func (c Cost) String() string {
	var amounts []string
	for _, unit := range slices.Sorted(maps.Keys(c.Known)) {
		// "At least $0" would read as free.
		if value := c.Known[unit]; c.Missing == 0 || !value.IsZero() {
			amounts = append(amounts, money(value, unit, c.Missing > 0))
		}
	}
	if len(amounts) == 0 && c.Missing == 0 {
		return "no charge"
	}
	if len(amounts) == 0 {
		return "cost unknown"
	}
	text := atLeast(c.Missing) + strings.Join(amounts, " + ")
	if c.Estimated > 0 {
		text += " (estimated)"
	}
	return text
}

// money shows cents from one unit up, and below that four places or two significant
// digits, whichever is more. A lower bound is rounded down, so that it stays true.
func money(value decimal.Decimal, unit string, lowerBound bool) string {
	places := int32(2)
	if one := decimal.New(1, 0); value.IsPositive() && value.LessThan(one) {
		places = 4
		for value.Shift(places - 1).LessThan(one) {
			places++
		}
	}
	if lowerBound {
		value = value.RoundDown(places)
	} else {
		value = value.Round(places)
	}
	digits := value.String()
	if value.Equal(value.Round(2)) {
		digits = value.StringFixed(2)
	}
	if unit == USD {
		return "$" + digits
	}
	return digits + " " + unit
}
