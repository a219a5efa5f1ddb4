package coordinator_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"paws/accounting"
	"paws/bridges"
	"paws/coordinator"
	"paws/coordinator/commands"
	"paws/coordinator/people"
)

// startSpending starts a world in which each answer costs $0.10, if it is priced.
func (w *world) startSpending(priced bool, budgets ...accounting.Budget) {
	w.adjust = func(o *coordinator.Options) {
		if priced {
			o.Ledger = accounting.New(map[string]accounting.Price{"default": {Input: new(decimal.New(990, 0)), Output: new(decimal.New(100, 0))}})
		}
		o.Ledger.Budgets, o.Concurrency, o.Models.Profiles[0].ContextWindow = append(accounting.DefaultBudgets(), budgets...), 100, 10_000
	}
	w.start()
	w.c.Commands.Add(commands.Money{DB: w.db, Ledger: w.c.Ledger, People: w.c.People, Profile: w.c.ProfileOf}.Commands()...)
}

func dollars(per accounting.Per, period accounting.Term, usd string) accounting.Budget {
	return accounting.Budget{Per: per, Period: period, USD: new(decimal.RequireFromString(usd)), Origin: accounting.FromConfig}
}

func TestOnePersonReachesTheCapAndOthersCarryOn(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSpending(true, dollars(accounting.PerPerson, accounting.Day, "0.25"))
		for _, text := range []string{"a", "b", "c", "d", "e", "/budget"} {
			w.say("max", text)
		}
		w.expect("max", "re: a", "80% of your daily budget is used, with $0.05 of $0.25 left", "re: b", "re: c",
			"($0.25 a day) is used up. It resets on 2 Jan at 00:00 UTC", "Still over your daily budget", "$0.00 of $0.25 left")
		w.say("mia", "f")
		w.expect("mia", "re: f")
		w.sayInGroup("max", "@g")
		w.expect("group", "your daily budget is used up")
		w.expectCalls(4)

		w.say("max", "/budget me $5 day")
		w.say("olga", "/budget person test:max $5 a day.")
		w.expect("olga", "Set for person `test:max`: $5.00 a day")
		w.say("max", "h")
		w.say("olga", "/budget person test:max day reset")
		w.say("max", "i")
		w.wait(24 * time.Hour)
		w.say("max", "j")
		w.expect("max", "Only owners", "h", "Still over", "j")
	})
}

func TestHundredChatsAtOnceOvershootByOneCallAtMost(t *testing.T) {
	scenario(t, func(w *world) {
		var messages []bridges.Message
		for i := range 100 {
			user := fmt.Sprint("u", i)
			w.rules.Members, messages = append(w.rules.Members, "test:"+user), append(messages, w.direct(user, "hi"))
		}
		w.model.delay = time.Second
		w.startSpending(true, dollars(accounting.PerAll, accounting.Month, "2"))
		w.admit(messages...)
		w.wait(time.Minute)
		busy := 0
		for _, m := range messages {
			shown := strings.Join(w.platform.take(m.Chat.ID), "")
			if busy += strings.Count(shown, "in progress"); strings.Contains(shown, "$") {
				t.Errorf("a member was shown the overall figures: %s", shown)
			}
		}
		if got := w.totals(); got.Calls == 0 || got.Calls > 21 || busy != 100-int(got.Calls) {
			t.Errorf("%d were told to wait, after %s", busy, got.Summary())
		}
	})
}

func TestOwnersHearOfTheOverallBudgetOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSpending(true, dollars(accounting.PerAll, accounting.Month, "0.11"))
		for _, user := range []string{"max", "max", "max", "mia"} {
			w.say(user, "hi")
		}
		w.expect("olga", "80% of the overall monthly budget", "The overall budget of $0.11 a month is used up")
		w.expect("max", "re: hi", "re: hi", "the overall monthly budget is used up")
	})
}

func TestUnpricedModel(t *testing.T) {
	scenario(t, func(w *world) {
		w.rules.Groups = map[string]people.Group{"test:group": {Open: true}}
		w.startSpending(false)
		w.sayInGroup("guest", "@a")
		w.sayInGroup("olga", "@/budget here $1 day")
		w.sayInGroup("guest", "@b")
		w.sayInGroup("olga", "@/budget here $1 or 200 tokens day")
		w.sayInGroup("guest", "@c")
		w.sayInGroup("guest", "@d")
		w.expect("group", "re: a", "Set", "price unknown", "Set", "all of this chat's daily budget", "c", "used up")
	})
}

func TestRunBudgetStopsALoop(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSpending(true, dollars(accounting.PerPerson, accounting.Run, "0.2"))
		w.model.will(call("a", "{}"), call("b", "{}"))
		w.say("max", "loop")
		w.expect("max", "the budget for a single run ($0.20 a run)")
		w.say("max", "again")
		w.expect("max", "again")
	})
}

func TestUsageShowsEachTheirOwn(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSpending(true, dollars(accounting.PerPerson, accounting.Day, "7"))
		w.say("max", "/usage footer on")
		w.say("max", "a")
		w.say("max", "/new")
		w.say("mia", "b")
		w.sayInGroup("max", "@c")
		w.expect("max", "now on", "re: a\n\nCost: $0.10 (estimated), 110 tokens", "new conversation")
		w.expect("mia", "re: b")
		w.expect("group", "re: c")
		for _, c := range []struct{ chat, user, args, want, unwanted string }{
			{"max", "max", "", "$6.80 of $7.00 left", "3 calls"},
			{"max", "max", "", "This conversation**\nno calls\n\n**This chat today**\n1 call", "Everything"},
			{"max", "max", "Today, by chat", "`test:group`: $0.10", "mia"},
			{"max", "max", "in test:mia", "Only owners", "$"},
			{"max", "max", "this chat this month", "This chat, this month**\n1 call", "2 calls"},
			{"max", "max", "1999-12", "December 1999**\nno calls", "$"},
			{"max", "max", "2000-13", "I cannot use `2000-13`", "$"},
			{"olga", "olga", "all by person", "`test:max`: $0.20", "unknown"},
			{"olga", "olga", "week for test:mia", "1 call", "3 calls"},
			{"olga", "olga", "in Test:mia", "test:mia, this month**\n1 call", "3 calls"},
			{"olga", "olga", "in #general", "cannot tell which chat", "no calls"},
			{"olga", "olga", "for test:mia in test:group", "test:mia in test:group, this month**\nno calls", "$"},
			{"olga", "olga", "for +49 151 12345678 today", "whatsapp:+4915112345678, today", "$"},
			{"olga", "olga", "for @mia", "I cannot tell who", "$"},
			{"olga", "olga", "Last Month", "December 1999", "$"},
			{"olga", "olga", "by day", "recent days", "today"},
			{"max", "max", "for @mia", "Only owners", "$"},
			{"group", "max", "me here", "private", "$"},
			{"group", "olga", "", "of 10,000 (", "$7"},
			{"group", "olga", "all by chat", "1 call", "test:max"},
			{"group", "olga", "by person", "private", "test:max"},
			{"group", "olga", "in test:mia", "private", "$"},
			{"group", "max", "me", "private", "$"},
		} {
			if c.chat == "group" {
				w.sayInGroup(c.user, "@/usage "+c.args)
			} else {
				w.say(c.user, "/usage "+c.args)
			}
			if got := strings.Join(w.platform.take(c.chat), ""); !strings.Contains(got, c.want) || strings.Contains(got, c.unwanted) {
				t.Errorf("%+v: got %q", c, got)
			}
		}
		w.say("olga", "/usage chart")
		w.expect("olga", "3 calls", "")
		if file := w.platform.shown[len(w.platform.shown)-1].File; file == nil || file.Name != "usage.png" {
			t.Errorf("the chart is %+v", file)
		}
	})
}

func TestBudgetAsPeopleTypeIt(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSpending(true)
		for args, want := range map[string]string{
			"all $1,000/month":                      "everything: $1000.00 a month",
			"Each Guest 1.5M tokens per day!":       "each guest: 1,500,000 tokens a day",
			"set chat daily 2.50 USD":               "each chat: $2.50 a day",
			"person +49 151 12345678 3$ monthly":    "person `whatsapp:+4915112345678`: $3.00 a month",
			"task #12 $1 day":                       "task `12`: $1.00 a day",
			"task news $1 day":                      "cannot tell who",
			"all run off":                           "no limit for a run",
			"all $2,50 day":                         "cannot read that amount",
			"all $0,500 day":                        "cannot read that amount",
			"all $-1 day":                           "cannot read that amount",
			"all $1e999999999 day":                  "cannot read that amount",
			"all 500.000 tokens day":                "whole number",
			"all 5 day":                             "with its unit",
			"all $5":                                "period is missing",
			"all tokens":                            "cannot read that amount",
			"person Max $5 day":                     "cannot tell which account",
			"chat general $5 day":                   "cannot tell which chat",
			"chat slack:general $5 day":             "cannot tell which chat",
			"chat slack:C01/1798.1 $5 day":          "cannot tell which chat",
			"chat slack:U012AB3CD $5 day":           "cannot tell which chat",
			"chat Slack:c012ab3cd $5 day":           "chat `slack:C012AB3CD`: $5.00 a day. Nothing has been spent",
			"chat discord:<#12> $5 day":             "chat `discord:12`",
			"chat whatsapp:+49 151 12345678 $5 day": "chat `whatsapp:+4915112345678`",
			"chat whatsapp:12-34@g.us $5 day":       "chat `whatsapp:12-34@g.us`",
			"task 07 $1 day":                        "task `7`",
			"all $ 5 day":                           "everything: $5.00 a day",
			"all USD 6 day":                         "everything: $6.00 a day",
		} {
			w.say("olga", "/budget "+args)
			w.expect("olga", want)
		}
	})
}

func TestAChatsBudgetHoldsHoweverItsIDIsTyped(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSpending(true)
		w.sayInGroup("max", "@a")
		w.say("olga", "/budget chat Test:group $0.05 day")
		w.sayInGroup("max", "@b")
		w.expect("group", "re: a", "used up")
	})
}

func TestIdleMonthCostsNothing(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSpending(true)
		w.wait(30 * 24 * time.Hour)
		w.expectCalls(0)
	})
}
