package commands

import (
	"strings"
	"testing"
	"time"

	"paws/accounting"
	"paws/coordinator/people"
)

func FuzzMatch(f *testing.F) {
	for _, text := range []string{"/help", "`!Secret` a b", "／hlep.", "/usr/bin"} {
		f.Add(text)
	}
	table := NewTable()
	table.Add(Command{Name: "secret", Role: people.Owner, Run: table.help})
	f.Fuzz(func(t *testing.T, text string) {
		if c, _, ok := table.Match(text, people.Member); ok && (c.Role > people.Member || !strings.ContainsAny(text, "/!／！")) {
			t.Errorf("%q runs %q", text, c.Name)
		}
	})
}

func FuzzMoneyWords(f *testing.F) {
	for _, args := range []string{"$2.50 day", "1,500k tokens month", "off run", "week by model csv", "7d", "2027-01"} {
		f.Add(args)
	}
	f.Fuzz(func(t *testing.T, args string) {
		words, now := splitWords(args), time.Unix(1_800_000_000, 0)
		Money{}.parseView(Request{}, words, now)
		var b accounting.Budget
		if _, _, err := takeLimits(&b, words); err == nil && (b.USD != nil && b.USD.IsNegative() || b.Tokens != nil && *b.Tokens < 0) {
			t.Errorf("%q gave %+v", args, b)
		}
	})
}
