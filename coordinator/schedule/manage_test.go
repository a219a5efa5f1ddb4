package schedule

import (
	"strings"
	"testing"
	"time"

	"paws/internal/database"
)

func TestAGroupLearnsOfNoOtherTask(t *testing.T) {
	scenario(t, func(w *world) {
		w.say("max", "max", "/remind in 2d buy the gift", "Reminder 1")
		w.say("max", "family", "/remind in 2d bins", "Reminder 2")
		for _, user := range []string{"max", "olga"} {
			w.lacks(w.say(user, "family", "/tasks", "bins"), "gift")
			w.say(user, "family", "/tasks all", "only for an owner, in a direct chat")
			w.say(user, "family", "/tasks history 1", "There is no task 1 here")
			w.use(user, "family", "manage_tasks", `{"action":"list"}`)
			w.use(user, "family", "manage_tasks", `{"action":"history","id":1}`)
			w.has(w.lastPrompt(), "bins")
			w.lacks(w.lastPrompt(), "gift")
		}
		w.has(w.say("max", "max", "/tasks", "gift"), "bins")
		w.say("mia", "mia", "/tasks", "no tasks")
		w.say("mia", "mia", "/tasks all", "only for an owner")
		w.say("mia", "mia", "/tasks cancel 1", "There is no task 1 here")
		w.say("mia", "family", "/tasks cancel 2", "someone else's")
		w.lacks(w.say("olga", "olga", "/tasks all", "(private)"), "gift")
		w.say("olga", "olga", "!Tasks Cancel #1.", "Reminder 1 is cancelled")
		w.wait(3 * day)
		w.expect("max")
	})
}

func TestAMemberHasALimitAndIdsAreNotReused(t *testing.T) {
	scenario(t, func(w *world) {
		w.adjust = func(o *Options) { o.Limits.PerMember = 1 }
		w.downUntil("2027-01-04 06:01")
		w.say("max", "max", "/remind in 1h a", "Reminder 1")
		w.say("max", "max", "/remind in 1h b", "which is the limit")
		w.say("max", "max", "/tasks cancel 1", "cancelled")
		w.wait(2 * keptFinished)
		w.downUntil("2027-06-01 00:00")
		w.say("max", "max", "/remind in 1h b", "Reminder 2")
		var rows int
		if _, err := w.db.Get(`SELECT count(*) FROM tasks`, nil, &rows); err != nil || rows != 1 {
			t.Errorf("%d rows, %v", rows, err)
		}
	})
}

func TestPausingSkipsAndHistoryIsBounded(t *testing.T) {
	scenario(t, func(w *world) {
		w.add("max", Draft{Kind: Reminder, Text: "often", When: When{Every: "1h"}, Paused: true})
		w.say("max", "max", "/remind in 1h once", "Reminder 2")
		w.say("max", "max", "/tasks 2 pause", "paused")
		w.wait(day + time.Minute)
		w.say("max", "max", "/tasks resume 2", "Reminder 2", "Reminder: once")
		w.say("max", "max", "/tasks pause 2", "has had its one run")
		w.say("max", "max", "/tasks resume 1", "Next run: Tue 5 Jan 2027 07:00")
		w.say("max", "max", "/tasks pause", "Which task?")
		w.say("max", "max", "/tasks cancel 1-2", "Which task?")
		w.wait(2 * day)
		w.outcomes(1, strings.TrimSpace(strings.Repeat("done ", keptRuns)))
	})
}

func TestPersonalRemindersFollowATravellerAndNamedOnesStay(t *testing.T) {
	scenario(t, func(w *world) {
		w.say("max", "max", "/timezone Berlin", "Europe/Berlin")
		w.say("max", "max", "/remind every day at 8 pills", "Reminder 1")
		w.say("max", "max", "/remind tomorrow 10am Berlin time client", "Reminder 2")
		w.say("max", "team", "/remind every day at 9 standup", "Reminder 3")
		w.say("max", "max", "/remind in 3h oven", "Reminder 4")
		w.say("max", "max", "/remind today 11am call", "Reminder 5")
		w.say("max", "max", "/remind friday 5pm receipts", "Reminder 6")
		w.use("max", "max", "manage_tasks", `{"action":"timezone","timezone":"Tokyo"}`, "clock there: 2. Tasks that keep their time: 4")
		w.has(w.say("max", "max", "/tasks", ""), "5 Jan 2027 08:00 (Asia/Tokyo): pills", "10:00 (Europe/Berlin): client",
			"09:00 (Europe/Berlin), in", "18:00 (Asia/Tokyo): oven", "11:00 (Europe/Berlin): call", "17:00 (Asia/Tokyo): receipts")
		w.say("max", "max", "/timezone reset", "clock there: 3")
	})
}

func TestTasksFollowALinkAndCanBeErased(t *testing.T) {
	scenario(t, func(w *world) {
		w.say("mia", "mia", "/remind in 1h hers", "Reminder 1")
		w.say("olga", "olga", "/remind in 1h kept", "Reminder 2")
		_, code, _ := strings.Cut(w.say("max", "max", "/link", "!link"), "!link ")
		w.say("mia", "mia", "/link "+code[:14], "Linked")
		w.say("max", "max", "/tasks", "Linked", "hers")
		w.write(func(tx *database.Tx) error { return w.s.Erase(tx, "test:max") })
		if found, err := w.db.Get(`SELECT 1 FROM tasks WHERE definition || person || room LIKE '%mia%'`, nil, new(int)); found || err != nil {
			t.Error("something is left", err)
		}
		w.wait(time.Hour)
		w.expect("mia")
		w.expect("olga", "kept")
	})
}

func TestARemindersTextStaysText(t *testing.T) {
	scenario(t, func(w *world) {
		w.say("max", "max", "/remind in 1m 2*3*4 [a](b) https://x.example/a_b?c&d\n# two", "Reminder 1")
		w.say("max", "max", "/remind in 1m "+strings.Repeat("x", maxText+1), "16 KiB at most")
		w.say("max", "max", "/remind in 1m", "no text")
		w.add("mia", Draft{Kind: Reminder, Text: "key " + secret, When: When{At: "in 1m"}})
		tasks, err := List(w.db, Filter{Person: "test:mia"})
		w.must(err)
		w.lacks(tasks[0].Text, secret)
		w.wait(time.Minute)
		w.expect("max", "Reminder: 2\\*3\\*4 \\[a\\](b) https://x.example/a_b?c&d\n\\# two")
	})
}
