package dashboard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"paws/accounting"
)

func billed(dollars, credits int64) map[string]decimal.Decimal {
	known := map[string]decimal.Decimal{}
	for unit, amount := range map[string]int64{"USD": dollars, "credits": credits} {
		if amount >= 0 {
			known[unit] = decimal.NewFromInt(amount)
		}
	}
	return known
}

func TestFigureIsInOneUnitAndSaysHowSureItIs(t *testing.T) {
	for _, test := range []struct {
		cost accounting.Cost
		unit string
		want figure
	}{
		{accounting.Cost{Known: billed(2, 7)}, "USD", figure{2, exact, "$2.00"}},
		{accounting.Cost{Known: billed(2, 7), Estimated: 1}, "USD", figure{2, estimated, "$2.00 (estimated)"}},
		{accounting.Cost{Known: billed(2, 7), Estimated: 1}, "credits", figure{7, exact, "7.00 credits"}},
		{accounting.Cost{Known: billed(2, -1), Missing: 1}, "USD", figure{2, atLeast, "at least $2.00"}},
		{accounting.Cost{Known: billed(0, -1), Missing: 1}, "USD", figure{0, unknown, "cost unknown"}},
		{accounting.Cost{Missing: 2}, "USD", figure{0, unknown, "cost unknown"}},
		{accounting.Cost{Known: billed(0, -1)}, "USD", figure{0, exact, "$0.00"}},
		{accounting.Cost{Known: billed(-1, 7)}, "USD", figure{0, exact, "nothing in USD"}},
		{accounting.Cost{Plan: 2}, "USD", figure{0, exact, "on a subscription"}},
		{accounting.Cost{Missing: 2}, accounting.InTokens, figure{1200, exact, "1,200 tokens"}},
	} {
		if got := figureOf(accounting.Totals{Calls: 2, Input: accounting.Tokens{Known: 1200}, Cost: test.cost}, test.unit); got != test.want {
			t.Errorf("%+v in %q is %+v, not %+v", test.cost, test.unit, got, test.want)
		}
	}
}

func TestLabelsAreEscapedAndBounded(t *testing.T) {
	long := strings.Repeat("é", maxLabelLength)
	values := map[string]float64{"a\"\\\n\xff": 9, long + "1": 4, long + "2": 3}
	for i := range 1000 {
		values[fmt.Sprint(i)] = 1
	}
	var e exposition
	e.family("x", "gauge", "Help.").byModel(values)
	for _, want := range []string{`{model="a\"\\\n` + "\uFFFD" + `"} 9`, `{model="` + long + `…"} 7`, `{model="(other)"} 982`} {
		if !strings.Contains(e.String(), "\npaws_x"+want+"\n") {
			t.Errorf("%s is not in\n%s", want, e.String())
		}
	}
	if samples := strings.Count(e.String(), "\npaws_x"); samples != maxLabels+1 {
		t.Errorf("there are %d samples", samples)
	}
}

func TestMetricsLeaveOutWhatIsUnknown(t *testing.T) {
	lost := accounting.Tokens{Missing: 1}
	totals := accounting.Totals{Calls: 1, Unmeasured: 1, Input: lost, Output: lost, CacheRead: lost, CacheWrite: lost, Reasoning: lost, Cost: accounting.Cost{Missing: 1}}
	var e exposition
	e.usage(totals)
	e.today([]accounting.Row{{Key: "m", Totals: totals}})
	for sample, want := range map[string]bool{
		"tokens_total": false, "cost_total": false, "today_tokens": false, "today_cost_usd": false,
		`model_calls_unknown{figure="cost"} 1`: true, `today_calls{model="m"} 1`: true,
	} {
		if strings.Contains(e.String(), "\npaws_"+sample) != want {
			t.Errorf("%s is wrong in\n%s", sample, e.String())
		}
	}
}
