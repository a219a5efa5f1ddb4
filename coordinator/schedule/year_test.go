package schedule

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"paws/agentcore"
	"paws/bridges"
	"paws/coordinator"
	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/internal/database"
	"paws/internal/database/databasetest"
)

// rule is a timing, and the same thing said as a test on a clock's reading.
type rule struct {
	when    When
	matches func(wall time.Time) bool
	// paced rules go by each minute as it comes. The others go by each reading when it is first reached or passed.
	paced bool
}

func daily(hour, minute int, days ...time.Weekday) func(time.Time) bool {
	return func(wall time.Time) bool {
		h, m, _ := wall.Clock()
		return h == hour && m == minute && (days == nil || slices.Contains(days, wall.Weekday()))
	}
}

func zones() []string {
	return []string{"America/New_York", "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Asia/Kolkata"}
}

// oracle watches a zone's clock minute by minute, and lists each rule's occurrences. It shares no code with Timing.
func oracle(zone *time.Location, from, to time.Time, rules []rule) [][]time.Time {
	var offset int
	reading := func(t time.Time) time.Time {
		// Zones change on a quarter of an hour, and asking costs more than all the rest.
		if t.Minute()%15 == 0 {
			_, offset = t.In(zone).Zone()
		}
		return t.Add(time.Duration(offset) * time.Second)
	}
	times, reached := make([][]time.Time, len(rules)), reading(from)
	for now := from.Add(time.Minute); !now.After(to); now = now.Add(time.Minute) {
		wall := reading(now)
		for i, r := range rules {
			hit := r.paced && r.matches(wall)
			for passed := reached; !r.paced && passed.Before(wall); {
				passed = passed.Add(time.Minute)
				hit = hit || r.matches(passed)
			}
			if hit {
				times[i] = append(times[i], now)
			}
		}
		if wall.After(reached) {
			reached = wall
		}
	}
	return times
}

func TestNextMatchesTheOracle(t *testing.T) {
	t.Parallel()
	rules := []rule{
		{When{Cron: "*/40 * * * *"}, func(w time.Time) bool { return w.Minute()%40 == 0 }, true},
		{When{Cron: "15 * * * 0"}, func(w time.Time) bool { return w.Minute() == 15 && w.Weekday() == time.Sunday }, true},
		{When{Cron: "*/15 0-3,23 * * *"}, func(w time.Time) bool { return w.Minute()%15 == 0 && (w.Hour() <= 3 || w.Hour() == 23) }, false},
		{When{Cron: "0 9 * * *"}, daily(9, 0), false},
	}
	years := map[string]int{"Africa/Cairo": 2027, "America/Havana": 2028, "Pacific/Apia": 2011, "Europe/Berlin": 2040, "Australia/Lord_Howe": 2027, "America/Santiago": 2027}
	for name, year := range years {
		from := time.Date(year, 1, 5, 0, 0, 0, 0, time.UTC)
		for i, times := range oracle(zone(name).Location, from, from.AddDate(1, 0, 0), rules) {
			timing, last := Timing{Cron: rules[i].when.Cron, Zone: zone(name)}, from
			for _, want := range times {
				for _, after := range []time.Time{last, want.Add(-time.Millisecond)} {
					if got := timing.Next(after); !got.Equal(want) {
						t.Fatalf("%s in %s after %s: got %s, want %s", timing.Cron, name, after, got, want)
					}
				}
				last = want
			}
		}
	}
}

// diary notes each post that is committed, by chat.
type diary struct {
	Chats
	entries map[string][]string
}

func (d diary) OnErrandEnd(func(*database.Tx, coordinator.Errand, agentcore.Ended) error) {}

func (d diary) Tell(tx *database.Tx, chat bridges.Chat, _, _, text string) error {
	kind := "on time"
	if strings.HasPrefix(text, "I missed") {
		kind = "missed"
	} else if strings.Contains(text, "late") {
		kind = "late"
	}
	tx.OnCommit(func() { d.entries[chat.ID] = append(d.entries[chat.ID], entry(tx.Now(), kind)) })
	return nil
}

func entry(at time.Time, kind string) string { return at.UTC().Format(time.DateTime) + " " + kind }

// outage lasts from half past one minute to half past another, so that no occurrence is on its edge.
type outage struct{ from, to time.Time }

func outages(seed uint64, from, to time.Time) (list []outage) {
	random := rand.New(rand.NewPCG(seed, 0))
	for at := from.Add(30 * time.Second); ; {
		at = at.Add(time.Duration(1+random.IntN(3*24*60)) * time.Minute)
		end := at.Add(time.Duration(random.IntN([]int{1, 10, 120, 120, 3000}[random.IntN(5)])) * time.Minute)
		if end.After(to) {
			return list
		}
		list, at = append(list, outage{at, end}), end
	}
}

// expected applies the rule for downtime to a list of occurrences.
func expected(times []time.Time, downs []outage) (entries []string) {
	for i := 0; i < len(times); i++ {
		first := times[i]
		at := slices.IndexFunc(downs, func(o outage) bool { return o.from.Before(first) && first.Before(o.to) })
		if at < 0 {
			entries = append(entries, entry(first, "on time"))
			continue
		}
		back, kind := downs[at].to, "late"
		for i+1 < len(times) && times[i+1].Before(back) {
			i++
		}
		if back.Sub(times[i]) > time.Hour {
			kind = "missed"
		} else if back.Sub(first) < time.Minute {
			kind = "on time"
		}
		entries = append(entries, entry(back, kind))
	}
	return entries
}

func TestAYearWithRestartsMatchesTheOracle(t *testing.T) {
	t.Parallel()
	from, to := utc("2027-01-01 00:00"), utc("2028-01-01 00:00")
	rules := []rule{
		{When{Cron: "0 9 * * *"}, daily(9, 0), false},
		{When{Cron: "15 2 * * *"}, daily(2, 15), false},
		{When{Every: "1d", At: "2026-12-01 01:45"}, daily(1, 45), false},
		{When{Cron: "0 0 * * 7"}, daily(0, 0, time.Sunday), false},
		{When{At: "every saturday 23:30"}, daily(23, 30, time.Saturday), false},
	}
	downs, want, drafts := outages(2027, from, to), map[string][]string{}, map[string]When{"paced": {Every: "29h1m"}}
	for _, name := range zones() {
		for i, times := range oracle(zone(name).Location, from, to, rules) {
			chat, when := fmt.Sprint(name, rules[i].when), rules[i].when
			when.Timezone = name
			want[chat], drafts[chat] = expected(times, downs), when
		}
	}
	paced := rule{matches: func(w time.Time) bool { return w.Sub(from)%(29*time.Hour+time.Minute) == 0 }, paced: true}
	want["paced"] = expected(oracle(time.UTC, from, to, []rule{paced})[0], downs)

	got := diary{entries: map[string][]string{}}
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(from))
		db := databasetest.Open(t, people.Schema, Schema)
		scheduler := func() *Scheduler {
			return New(Options{
				DB: db, Chats: got, People: people.New(people.Rules{Owners: []string{"test:olga"}, Timezone: time.UTC}), Platforms: []string{"test"},
				Commands: commands.NewTable(), Secrets: new(agentcore.Secrets), Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
			})
		}
		for chat, when := range drafts {
			a := asker("olga", people.Owner)
			a.Chat.ID = chat
			databasetest.Write(t, db, func(tx *database.Tx) error {
				_, err := scheduler().Create(tx, a, Draft{Kind: Reminder, Text: "x", When: when})
				return err
			})
		}
		for _, down := range append(downs, outage{from: to.Add(time.Second)}) {
			ctx, cancel := context.WithDeadline(t.Context(), down.from)
			scheduler().Run(ctx)
			cancel()
			time.Sleep(time.Until(down.to))
		}
	})

	kinds := map[string]int{}
	for chat, entries := range want {
		for i, e := range entries {
			if kinds[e[len(time.DateTime)+1:]]++; i >= len(got.entries[chat]) || got.entries[chat][i] != e {
				t.Fatalf("%s: want %s, got %.100s", chat, e, fmt.Sprint(got.entries[chat][i:]))
			}
		}
		if len(got.entries[chat]) != len(entries) {
			t.Errorf("%s ran again: %s", chat, got.entries[chat][len(entries):])
		}
	}
	if t.Log(len(downs), "restarts:", kinds); len(kinds) != 3 {
		t.Error("the outages should have led to runs of all three kinds")
	}
}
