package coordinator_test

import (
	"strings"
	"testing"
	"time"

	"paws/agentcore"
	"paws/bridges"
	"paws/internal/database"
	"paws/internal/database/databasetest"
	"paws/llm"
)

// why asks, and checks that the one answer has all that is wanted.
func (w *world) why(m bridges.Message, want ...string) {
	w.Helper()
	w.platform.take(m.Chat.ID)
	calls := w.model.calls()
	w.admit(m)
	got := strings.Join(w.platform.take(m.Chat.ID), "")
	for _, part := range want {
		if !strings.Contains(got, part) {
			w.Fatalf("the explanation lacks %q:\n%s", part, got)
		}
	}
	w.expectCalls(calls)
}

func quoting(m bridges.Message, id string) bridges.Message {
	m.Quote = &bridges.Quote{ID: id}
	return m
}

func TestWhyFollowsAMessageFromWaitingToDelivery(t *testing.T) {
	scenario(t, func(w *world) {
		var runs int
		w.tools = []agentcore.Tool{slowTool(&runs)}
		w.start()
		w.why(w.direct("olga", "/why"), "no record")
		w.model.will(call("slow", "{}"))
		w.say("olga", "one")
		w.why(w.direct("olga", "/why"), "working on it now")
		w.say("olga", "two")
		w.wait(time.Second)
		w.why(w.direct("olga", "/why"), "waited 1s behind")
		w.wait(time.Hour)
		want := []string{"Tools: `slow`", "2 calls", "200", "After 1m0s the outcome was: answered", "Delivered: 1 of 1"}
		w.why(w.direct("olga", "/why"), append(want, "joined the turn")...)
		for _, out := range w.platform.shown {
			if out.Text == "re: one, two" {
				want = append(want, "Your message")
				w.why(quoting(w.direct("olga", "/why"), "sent-"+out.Key), want...)
				w.why(quoting(w.direct("max", "/why"), "sent-"+out.Key), "no record")
				return
			}
		}
		w.Fatal("there was no answer to quote")
	})
}

func TestWhyExplainsSilence(t *testing.T) {
	scenario(t, func(w *world) {
		w.start()
		strangers := w.inGroup("eve", "@hello")
		w.admit(strangers)
		w.sayInGroup("max", "hello?")
		w.why(w.inGroup("max", "@/why"), "cost nothing", "not addressed")
		w.why(quoting(w.inGroup("max", "@/why"), strangers.ID), "not allowed")
	})
}

func TestWhyKeepsTheAskersTimezoneOutOfAGroup(t *testing.T) {
	scenario(t, func(w *world) {
		w.start()
		w.addAccess()
		w.say("max", "/timezone Asia/Tokyo")
		w.say("max", "hello")
		w.sayInGroup("max", "@hello")
		w.why(w.direct("max", "/why"), "09:00:00 JST")
		w.why(w.inGroup("max", "@/why"), "00:00:00 UTC")
	})
}

func TestWhyNamesWhoApproved(t *testing.T) {
	scenario(t, func(w *world) {
		askToPush(w)
		w.why(w.inGroup("max", "@/why"), "because it pushes", "waiting for approval")
		w.sayInGroup("olga", "@/approve")
		w.why(w.inGroup("max", "@/why"), "`test:olga` approved it")
	})
}

func TestRetryTakesOnlyTheAskersOwnFailure(t *testing.T) {
	scenario(t, func(w *world) {
		w.start()
		w.model.will(failure(llm.Quota))
		w.sayInGroup("max", "@hello")
		w.why(w.inGroup("max", "@/why"), "a quota failure", "/retry")
		w.sayInGroup("mia", "@/retry")
		w.say("max", "/retry")
		w.expect("max", "Nothing of yours")
		w.sayInGroup("max", "@/retry")
		w.sayInGroup("max", "@/retry")
		w.expect("group", "Nothing of yours", "Trying again", "re: hello", "Nothing of yours")
	})
}

func TestARefusedReplyIsListedAndCanBeSentAgainOrDropped(t *testing.T) {
	scenario(t, func(w *world) {
		w.platform.fault = func(out bridges.Outgoing) (bool, error) {
			if out.Chat.ID == "max" {
				return false, sendError(bridges.Refused)
			}
			return true, nil
		}
		w.start()
		w.say("max", "one")
		w.say("max", "two")
		w.platform.set(func() { w.platform.fault = nil })
		w.why(w.direct("max", "/why"), "was not delivered: the platform said no")
		stuck, err := w.c.SetAside(w.db)
		if err != nil || len(stuck) != 2 || stuck[0].Kind != "reply" {
			w.Fatalf("set aside: %+v, %v", stuck, err)
		}
		databasetest.Write(w, w.db, func(tx *database.Tx) error { return w.c.Drop(tx, stuck[0].ID) })
		databasetest.Write(w, w.db, func(tx *database.Tx) error { return w.c.Requeue(tx, stuck[1].ID) })
		w.wait(time.Minute)
		w.expect("max", "re: one")
		if err := w.db.Write(w.Context(), func(tx *database.Tx) error { return w.c.Requeue(tx, stuck[0].ID) }); err == nil {
			w.Fatal("a dropped reply was requeued")
		}
	})
}
