package coordinator_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"paws/bridges"
	"paws/coordinator/people"
	"paws/internal/database"
)

// addAccess wires access into a world that has just started, as the app does.
func (w *world) addAccess() {
	job, stop := w.c.AddAccess(), w.stop
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { job(ctx) })
	w.stop = func() {
		cancel()
		wg.Wait()
		stop()
	}
	synctest.Wait()
}

func (w *world) startWithAccess() { w.start(); w.addAccess() }

func (w *world) linkCode(user string) string {
	w.Helper()
	w.say(user, "/link")
	code := regexp.MustCompile(`\w{4}-\w{4}-\w{4}`).FindString(strings.Join(w.platform.take(user), ""))
	if code == "" {
		w.Fatalf("%s got no code", user)
	}
	return code
}

func (w *world) expectPerson(user, id string, role people.Role) {
	w.Helper()
	if p, err := w.c.People.Identify(w.db, w.direct(user, "")); err != nil || p.ID != id || p.Role != role {
		w.Fatalf("%s is %s, a %s (%v); want %s, a %s", user, p.ID, p.Role, err, id, role)
	}
}

func TestAnOwnerHearsOfAStrangerOnceAndAllowsThemByReplying(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWithAccess()
		m, contact := w.direct("eve", "hello"), w.inGroup("aunt", "@hello")
		m.Sender.Name, contact.Sender.Contact = "Eve `/allow test:evil` @everyone", true
		w.admit(m, contact, w.inGroup("bystander", "not to paws"))
		digest := w.platform.take("olga")
		if len(digest) != 1 || strings.Count(digest[0], "/allow") != 1 || strings.Contains(digest[0], "@") {
			w.Fatalf("the digest is %q", digest)
		}
		w.crash()
		w.addAccess()
		w.say("eve", "anyone?")
		w.wait(24 * time.Hour)
		w.expect("olga")
		w.say("max", "/allow test:eve")
		w.expect("max", "only for owners")
		allow := w.direct("olga", "/allow")
		allow.Quote = &bridges.Quote{Text: digest[0]}
		w.admit(allow)
		w.expect("olga", "`test:eve` is now a member")
		w.say("eve", "again")
		w.expect("eve", "re: again")
		if name, err := w.c.People.Name(w.db, "test:eve"); name != "test:eve" || err != nil {
			w.Fatalf("named %q, %v", name, err)
		}
	})
}

func TestThousandsOfStrangersMakeFewAlertsAndRows(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWithAccess()
		for minute := range 60 {
			var batch []bridges.Message
			for i := range 20 {
				batch = append(batch, w.direct(fmt.Sprintf("s%dx%d", minute, i), "hi"))
			}
			w.admit(batch...)
			w.wait(time.Minute)
		}
		w.crash()
		w.addAccess()
		w.wait(24 * time.Hour)
		alerts := w.platform.take("olga")
		if last := alerts[len(alerts)-1]; len(alerts) > 8 || !strings.Contains(last, "test:s59x19") || strings.Count(last, "/allow") != 10 {
			w.Fatalf("%d alerts, the last: %s", len(alerts), last)
		}
		var rows int
		if _, err := w.db.Get(`SELECT COUNT(*) FROM people_strangers`, nil, &rows); err != nil || rows != 1000 {
			w.Fatalf("%d rows, %v", rows, err)
		}
	})
}

func TestRevokeGoesBeforeTheConfigButSparesOwners(t *testing.T) {
	scenario(t, func(w *world) {
		w.rules.Groups = map[string]people.Group{"test:group": {Open: true}}
		w.startWithAccess()
		var revoked []string
		w.c.People.OnRevoke(func(_ *database.Tx, person string) error { revoked = append(revoked, person); return nil })
		w.say("phone", "/link "+w.linkCode("max"))
		w.say("olga", "/revoke test:phone")
		w.say("olga", "/revoke test:olga")
		w.expect("olga", "I now ignore", "belongs to an owner")
		w.admit(w.direct("max", "hi"), w.inGroup("max", "@hi"), w.direct("max", "/link "+w.linkCode("mia")))
		w.expectCalls(0)
		w.expectPerson("max", "test:max", people.Stranger)
		if !slices.Equal(revoked, []string{"test:max"}) {
			w.Fatalf("the hook heard of %q", revoked)
		}
		w.say("olga", "/allow test:max")
		w.expectPerson("phone", "test:max", people.Member)
	})
}

func TestAnOwnerOpensAGroupAndSetsItsActivation(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWithAccess()
		w.sayInGroup("olga", "@/group don't open")
		w.sayInGroup("eve", "@one")
		w.sayInGroup("olga", "@/group Open.")
		w.sayInGroup("eve", "two")
		w.sayInGroup("eve", "@three")
		w.sayInGroup("eve", "@/group always")
		w.sayInGroup("olga", "@/group always")
		w.sayInGroup("eve", "four")
		w.say("eve", "a guest has no direct chat")
		w.sayInGroup("olga", "@/group close")
		w.sayInGroup("eve", "five")
		w.sayInGroup("max", "six")
		w.expect("group", "Nothing has changed", "anyone", "re: three", "only for owners", "every message", "re: four", "only owners and members", "re: six")
		w.expect("eve")
	})
}

func TestARateLimitGivesOneNoticeAndSparesOwnersStopAndCatchUp(t *testing.T) {
	scenario(t, func(w *world) {
		w.rules.MemberRate = people.Rate{Messages: 5, Per: time.Minute}
		w.startWithAccess()
		for range 20 {
			w.say("max", "x")
			w.say("olga", "x")
		}
		w.say("max", "/stop")
		w.expect("max", append(slices.Repeat([]string{"re: x"}, 5), "5 messages within 1m,", "Nothing is running")...)
		w.expect("olga", slices.Repeat([]string{"re: x"}, 20)...)
		w.wait(time.Minute)
		w.say("max", "later")
		w.expect("max", "re: later")
		for range 2 { // each chat's history in turn
			for i := range 20 {
				m := w.direct("mia", "old")
				m.Sent = m.Sent.Add(time.Duration(i-60) * 30 * time.Second)
				w.admit(m)
			}
		}
		w.expect("mia", slices.Repeat([]string{"re: old"}, 40)...)
	})
}

func TestLinkingMakesOnePersonAndUnlinkingLeavesTheDataBehind(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWithAccess()
		var moves []string
		w.c.People.OnMerge(func(_ *database.Tx, from, into string) error { moves = append(moves, from+">"+into); return nil })
		w.say("max", "/timezone new york")
		w.expect("max", "America/New_York")
		code := w.linkCode("max")
		w.say("phone", "/link AAAA-AAAA-AAAA")
		w.say("phone", "/link")
		w.say("phone", "!Link "+strings.ToLower(code)+".")
		w.say("eve", "/link "+code)
		w.say("phone", "/whoami")
		w.sayInGroup("phone", "@/whoami")
		w.expect("eve")
		w.expect("max", "Linked")
		w.expect("phone", "Linked", "`test:max`, `test:phone`\n- This chat: `test:phone`\n- Timezone: `America/New_York`")
		w.expect("group", "Role: member\n- This chat")
		w.expectPerson("phone", "test:max", people.Member)

		w.say("phone", "/unlink test:max")
		w.expect("phone", "Your rights come from")
		w.expectPerson("phone", "test:max", people.Member)
		w.say("max", "/unlink")
		w.expect("max", "Unlinked `test:phone`")
		w.expectPerson("phone", "test:phone", people.Stranger)
		if p, err := w.c.People.Lookup(w.db, "test:max", bridges.Chat{Platform: "test", ID: "phone"}, nil); err != nil || p.Role != people.Stranger {
			w.Fatalf("a task in the unlinked account's chat would run for a %s, %v", p.Role, err)
		}

		moves = nil
		w.say("mia", "/link "+w.linkCode("max"))
		w.say("mia", "/unlink test:max")
		w.expectPerson("max", "test:max", people.Member)
		w.expectPerson("mia", "test:mia", people.Member)
		if want := []string{"test:mia>test:max", "test:max>test:mia"}; !slices.Equal(moves, want) {
			w.Fatalf("moved %q, want %q", moves, want)
		}
		w.platform.take("max")
		w.say("max", "/link "+w.linkCode("mia"))
		w.expect("max", "unlinked lately")
	})
}

func TestCodesExpireAndResistGuessesGroupsAndTricks(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWithAccess()
		code := w.linkCode("max")
		for range 5 {
			w.say("eve", "/link WRONG")
		}
		w.say("eve", "/link "+code)
		w.wait(people.CodeLife)
		w.say("eve", "/link "+code)
		code = w.linkCode("max")
		w.sayInGroup("mia", "@/link "+code)
		w.say("eve", "/link "+code)
		w.expect("eve")
		w.expect("group", "only in a direct chat")

		w.platform.take("olga")
		code = w.linkCode("max")
		w.say("olga", "/link "+code)
		w.expectPerson("max", "test:max", people.Member)
		w.say("olga", "/link "+code+" yes")
		w.expect("olga", "all your rights as owner", "Linked")
		w.expectPerson("max", "test:olga", people.Owner)
	})
}

func TestAPauseHoldsMessagesThroughACrash(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWithAccess()
		w.say("olga", "/pause")
		w.say("max", "one")
		w.crash()
		w.addAccess()
		w.say("max", "two")
		w.say("mia", "never mind")
		w.say("mia", "/stop")
		w.say("olga", "still here")
		w.wait(72 * time.Hour)
		w.expect("max", "paused")
		w.expectCalls(1)
		w.say("olga", "/resume")
		w.expect("olga", "Paused", "re: still here", "Resumed")
		w.expect("max", "re: one, two")
		w.expect("mia", "paused", "Stopped")
	})
}
