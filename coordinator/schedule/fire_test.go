package schedule

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"paws/coordinator/people"
	"paws/internal/database"
	"paws/llm"
)

func TestALocalTimeIsThePersons(t *testing.T) {
	scenario(t, func(w *world) {
		w.say("max", "max", "/timezone Tokyo", "Asia/Tokyo")
		w.say("max", "max", "/remind daily at 08:00 stretch", "every day at 08:00. Next run: Tue 5 Jan 2027 08:00 (Asia/Tokyo)")
		w.until("2027-01-04 22:59")
		w.expect("max")
		w.wait(time.Minute)
		w.expect("max", "Reminder: stretch")
		w.expectCalls(0)
	})
}

func TestAnIdleInstallDoesNothingForThirtyDays(t *testing.T) {
	scenario(t, func(w *world) {
		w.add("olga", Draft{Text: "later", When: When{At: "in 40 days"}})
		w.wait(0)
		before := w.uses.Load()
		w.wait(30 * day)
		if w.expectCalls(0); w.uses.Load() != before {
			t.Errorf("the scheduler used the database %d times", w.uses.Load()-before)
		}
	})
}

func TestASlowRunIsNotOverlapped(t *testing.T) {
	scenario(t, func(w *world) {
		w.delay = 200 * time.Second
		w.add("olga", Draft{Text: "work", When: When{Every: "1m"}})
		w.wait(270 * time.Second)
		w.expectCalls(1)
		w.expect("olga", "re: work")
		w.outcomes(1, "done skipped skipped skipped")
		w.say("olga", "olga", "/tasks", "next Mon 4 Jan 2027 06:05 (UTC)") // no drift
	})
}

func TestARunHasATimeoutAndSurvivesARestart(t *testing.T) {
	scenario(t, func(w *world) {
		w.delay = 10 * time.Minute
		w.add("olga", Draft{Text: "too slow", When: When{At: "in 1m"}, Timeout: time.Minute})
		w.add("max", Draft{Text: "work", When: When{At: "in 1m"}})
		w.wait(3 * time.Minute)
		w.has(w.expect("olga", "Task 1 failed. It did not finish"), "It was: too slow")
		w.downUntil("2027-01-04 06:10")
		w.wait(time.Hour)
		w.expect("max", "re: work")
		w.outcomes(2, "done")
	})
}

func TestDowntimeGivesOneLateRunOrOneNote(t *testing.T) {
	scenario(t, func(w *world) {
		w.add("olga", Draft{Text: "briefing", When: When{Cron: "0 7 * * *"}})
		w.until("2027-01-04 06:59")
		w.downUntil("2027-01-04 07:02")
		w.expect("olga", "late: it was due Mon 4 Jan 2027 07:00 (UTC)", "re: briefing")

		w.say("max", "max", "/remind in 10m pills", "Reminder 2")
		w.say("mia", "mia", "/remind every 5m drink", "Reminder 3")
		w.downUntil("2027-01-07 18:00")
		w.wait(time.Minute)
		w.expect("olga", "I missed task 1, due Tue 5 Jan 2027 07:00 (UTC)")
		w.expect("max", "Reminder (late: it was due Mon 4 Jan 2027 07:12 (UTC)): pills")
		w.expect("mia", "late: it was due Thu 7 Jan 2027 17:57")
		w.expectCalls(1)

		text, _, last, err := w.s.LastRun(w.db, asker("olga", people.Owner), 1)
		w.must(err)
		w.has(text, "missed. I was not running", last.Key, "/tasks run 1")
		w.say("olga", "olga", "/tasks run "+last.Key, "will run now", "re: briefing")
		w.outcomes(1, "done missed done")
	})
}

func TestClockJumpsAreSurvived(t *testing.T) {
	scenario(t, func(w *world) {
		w.add("olga", Draft{Kind: Reminder, Text: "tea", When: When{Cron: "0 7 * * *"}})
		// A test cannot move the clock without its timers, so it moves the rows the other way.
		jump := func(due, changed string) {
			w.wait(0)
			w.write(func(tx *database.Tx) error {
				return tx.Exec(`UPDATE tasks SET due = $1, changed = $2`, database.At(utc(due)), database.At(utc(changed)))
			})
			w.s.clockJumped()
			w.wait(0)
		}
		jump("2027-01-03 07:00", "2027-01-03 06:00") // a suspend
		w.expect("olga", "I missed task 1")
		jump("2037-01-01 07:00", "2037-01-01 06:00") // the clock was ten years ahead
		w.wait(time.Hour)
		w.expect("olga", "Reminder: tea")
		jump("2027-01-04 07:00", "2027-01-04 06:00") // back, to a time that has had its run
		w.expect("olga")
	})
}

func TestOutputGoesWhereTheTaskWasMadeAndTheAgentLearnsOfIt(t *testing.T) {
	scenario(t, func(w *world) {
		w.use("max", "team/a", "schedule_task", `{"prompt":"builds","at":"in 1h"}`, "Task 1 is set: once. Next run: Mon 4 Jan 2027 07:00 (UTC)")
		w.say("max", "team/b", "/remind in 2 hours dentist", "Reminder 2")
		w.say("max", "max", "elsewhere", "re: elsewhere")
		w.wait(2 * time.Hour)
		w.lacks(w.lastPrompt(), "please", "elsewhere")
		w.expect("team/a", "re: builds")
		w.expect("team/b", "Reminder: dentist")
		w.expect("max")

		w.use("max", "team/b", "manage_tasks", `{"action":"update","id":2,"at":"friday 17:30"}`, "Fri 8 Jan 2027 17:30")
		w.has(w.lastPrompt(), "scheduled task 2: Reminder: dentist")
		w.wait(7 * day)
		w.expect("team/b", "Reminder: dentist")
	})
}

func TestARunCanUseTheChatsContextOrStaySilent(t *testing.T) {
	scenario(t, func(w *world) {
		w.say("max", "max", "the code word is otter", "re: ")
		w.add("max", Draft{Text: "be quiet", When: When{At: "in 1m"}, InChat: true})
		w.wait(time.Hour)
		w.has(w.lastPrompt(), "otter")
		w.expect("max")
		w.outcomes(1, "done")
	})
}

func TestARunHasTheSameToolsButCannotSchedule(t *testing.T) {
	scenario(t, func(w *world) {
		w.use("olga", "olga", "schedule_task", `{"prompt":"work","every":"1h"}`, "every 1h")
		w.will("schedule_task", `{"prompt":"more","every":"1m"}`)
		w.will("manage_tasks", `{"action":"update","id":1,"every":"1m"}`)
		w.wait(time.Hour)
		w.expect("olga", "cannot be created or changed")
		if strings.Count(w.lastPrompt(), "cannot be created") != 2 || !reflect.DeepEqual(w.tools[0], w.tools[len(w.tools)-1]) {
			t.Errorf("prompt %s, tools %v", w.lastPrompt(), w.tools)
		}
		w.lacks(w.say("olga", "olga", "/tasks", "every 1h"), "Task 2")
		if spec := w.tools[0][0]; len(spec.Description)+len(spec.Parameters) > 650 {
			t.Errorf("schedule_task has grown: %s", spec.Parameters)
		}
	})
}

func TestAReplayedRequestMakesNoSecondTask(t *testing.T) {
	scenario(t, func(w *world) {
		d := Draft{Kind: Reminder, Text: "once", When: When{At: "2027-01-04T06:01:00Z"}, Request: "call 1 a"}
		first := w.add("max", d)
		w.downUntil("2027-01-04 06:05")
		if again := w.add("max", d); again.ID != first.ID {
			t.Errorf("tasks %d and %d", first.ID, again.ID)
		}
		w.wait(time.Hour)
		w.expect("max", "once")
	})
}

func TestCallsThatShareAnIdAreStillTwoTasks(t *testing.T) {
	scenario(t, func(w *world) {
		for _, want := range []string{"Reminder 1", "Reminder 2"} {
			w.set(func() { // as some providers number them
				w.calls = []llm.ToolCall{{ID: "call_0", Name: "schedule_task", Arguments: `{"prompt":"tea","at":"in 1h","remind":true}`}}
			})
			w.say("max", "max", "please", want, "re: ")
		}
	})
}

func TestRepeatedFailurePausesWithOneAlert(t *testing.T) {
	scenario(t, func(w *world) {
		w.failure = &llm.Error{Class: llm.Auth, Reason: "the key was refused"}
		w.add("olga", Draft{Text: "work", When: When{Every: "1h"}})
		w.wait(30 * day)
		w.has(w.expect("olga", "I have paused task 1"), "3 times", "the key was refused")
		w.expectCalls(3)
		w.set(func() { w.failure = nil })
		w.say("olga", "olga", "/tasks resume 1", "Next run")
		w.wait(time.Hour)
		w.expect("olga", "re: work")
	})
}

func TestTasksEndWithTheirCreatorsRights(t *testing.T) {
	scenario(t, func(w *world) {
		w.say("max", "team", "/remind every 1h a", "Reminder 1")
		w.say("mia", "team", "/remind every 1h b", "Reminder 2")
		w.say("olga", "olga", "/revoke test:max", "")
		w.say("olga", "olga", "/tasks 1", "paused (An owner revoked its creator)")
		w.say("olga", "olga", "/tasks resume 1", "stays paused")
		w.rules.Members = nil
		w.downUntil("2027-01-04 06:30")
		w.wait(day)
		w.expect("team")
		w.expect("olga", "I have paused task 2")
	})
}

func TestNothingPilesUpWhileTheServiceIsPaused(t *testing.T) {
	scenario(t, func(w *world) {
		w.add("max", Draft{Text: "often", When: When{Every: "1h"}})
		w.add("mia", Draft{Text: "once", When: When{At: "in 1h"}})
		w.say("olga", "olga", "/pause", "Paused")
		w.wait(3*time.Hour + time.Minute)
		w.expectCalls(0)
		w.say("olga", "olga", "/resume", "Resumed")
		w.expect("mia", "re: once")
		w.wait(time.Hour)
		w.expect("max", "re: often")
		w.outcomes(1, "skipped skipped skipped done")
	})
}

func TestOnlyOnePlatformFiresWhenAsked(t *testing.T) {
	scenario(t, func(w *world) {
		w.say("max", "max", "/remind in 10m wait", "Reminder 1")
		w.adjust = func(o *Options) { o.Only = "terminal" }
		w.downUntil("2027-01-04 06:01")
		w.wait(time.Hour)
		w.outcomes(1, "")
		w.adjust = nil
		w.downUntil("2027-01-04 08:00")
		w.expect("max", "wait")
	})
}

func TestADamagedTaskHoldsUpNoOther(t *testing.T) {
	scenario(t, func(w *world) {
		w.say("max", "max", "/remind in 1m a", "Reminder 1")
		w.say("max", "max", "/remind in 1m b", "Reminder 2")
		w.write(func(tx *database.Tx) error {
			return tx.Exec(`UPDATE tasks SET definition = replace(definition, 'UTC', 'Atlantis') WHERE id = 1`)
		})
		w.wait(time.Hour)
		w.expect("max", "Reminder: b")
		w.expect("olga", "could not start task 1")
	})
}

func TestAScheduledCommandCallsNoModel(t *testing.T) {
	scenario(t, func(w *world) {
		w.say("max", "max", "/remind every monday 9am /report week", "Task 1 is set: every Mon at 09:00")
		w.say("max", "max", "/remind every monday 9am /new", "only `/report`")
		w.say("max", "max", "/remind in 10d /etc/hosts needs a look", "Reminder 2")
		w.wait(8 * day)
		w.expect("max", "report of week for test:max", "report of week")
		w.expectCalls(0)
	})
}

func TestAWatchWakesTheModelOnlyOnAChange(t *testing.T) {
	scenario(t, func(w *world) {
		w.use("olga", "olga", "watch", `{"command":"df","prompt":"tell me","every":"5m"}`, "Watch 1 is set")
		after := func(output string, d time.Duration, want ...string) {
			w.Helper()
			w.set(func() { w.output = output })
			w.wait(d)
			w.expect("olga", want...)
		}
		after("", time.Hour)
		after("disk full "+secret, time.Hour, `Now: "disk full `)
		w.lacks(w.lastPrompt(), secret)
		w.downUntil("2027-01-05 06:00")
		after("disk full "+secret, time.Hour)
		w.set(func() { w.failure = &llm.Error{Class: llm.Auth} })
		after("", 5*time.Minute)
		w.set(func() { w.failure = nil })
		after("", time.Hour, `Now: ""`)
		w.expectCalls(2 + 3)
	})
}

func TestARiskyWatchNeedsApproval(t *testing.T) {
	scenario(t, func(w *world) {
		w.will("use_tool", `{"name":"watch","arguments":{"command":"git push --force","prompt":"x","every":"5m"}}`)
		w.say("olga", "olga", "please", "needs approval")
		w.say("olga", "olga", "/tasks", "no tasks")
	})
}

func TestScriptsAreBoundedAndNeedTheTerminal(t *testing.T) {
	scenario(t, func(w *world) {
		w.add("max", Draft{Kind: Watch, Text: "x", Script: "df", When: When{Every: "5m"}})
		w.wait(time.Hour)
		if w.expect("max", "only for those who may use the terminal"); w.scripts.Load() != 0 {
			t.Fatal("the script ran")
		}
		for range maxJobs + 2 {
			w.add("olga", Draft{Kind: Watch, Text: "x", Script: "hang", When: When{Every: "1h"}})
		}
		if w.wait(time.Hour + time.Second); w.scripts.Load() != maxJobs {
			t.Fatalf("%d scripts at once", w.scripts.Load())
		}
		w.say("olga", "olga", "/tasks cancel 2", "cancelled")
		if w.scripts.Load() != maxJobs+1 {
			t.Fatal("the cancelled script kept its slot")
		}
		w.wait(time.Minute)
		w.say("olga", "olga", "/tasks history 3", "limit of 1m")
		w.downUntil("2027-01-04 08:10")
		w.outcomes(maxJobs+3, "stopped")

		w.add("olga", Draft{Kind: Watch, Text: "x", Script: "false", When: When{Every: "1m"}})
		w.wait(5 * time.Minute)
		w.expect("olga", "exit code 1")
	})
}
