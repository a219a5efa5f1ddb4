package coordinator_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"paws/agentcore"
	"paws/coordinator"
	"paws/llm"
)

func TestCommandsDoNotWaitBehindATurn(t *testing.T) {
	scenario(t, func(w *world) {
		w.model.delay = time.Hour
		w.start()
		w.say("max", "think")
		w.say("max", "!STATUS")
		w.say("max", "/help")
		w.say("max", "/stauts")
		w.expect("max", "working on a message", "/stop", "Did you mean `/status`?")
		w.expectCalls(1)
	})
}

func TestTextThatOnlyLooksLikeACommandGoesToTheModel(t *testing.T) {
	scenario(t, func(w *world) {
		w.start()
		for _, text := range []string{"/etc/hosts is broken", "/tmp is full", "!important", "!!!", "/"} {
			w.say("max", text)
			w.expect("max", "re: "+text)
		}
	})
}

func TestStopEndsTheToolAndWhatWaits(t *testing.T) {
	scenario(t, func(w *world) {
		var runs int
		w.tools = []agentcore.Tool{slowTool(&runs)}
		w.start()
		w.model.will(call("slow", "{}"))
		w.sayInGroup("olga", "@deploy")
		w.sayInGroup("olga", "@and more")
		w.sayInGroup("max", "@/stop")
		w.expect("group", "Only they or an owner")
		w.sayInGroup("max", "@mine")
		w.sayInGroup("olga", "@/stop")
		w.crash()
		w.wait(time.Hour)
		w.expect("group", "Stopped 2 messages", "re: mine")
		w.promptHas("outcome is unknown")
		w.expectCalls(2)
	})
}

func TestNewDividesMessagesWhereItWasTyped(t *testing.T) {
	scenario(t, func(w *world) {
		w.model.delay = time.Minute
		w.start()
		w.admit(w.direct("max", "old1"), w.direct("max", "old2"), w.direct("max", "/new"), w.direct("max", "fresh"))
		w.wait(time.Hour)
		w.expect("max", "new conversation", "re: old1", "re: old2", "re: fresh")
		w.promptLacks("old")
	})
}

func TestOnlyAnOwnerChoosesTheModelAndOnlyForThatChat(t *testing.T) {
	scenario(t, func(w *world) {
		other := &model{}
		w.adjust = func(o *coordinator.Options) {
			o.Models.Profiles = append(o.Models.Profiles, llm.Profile{Name: "big", Model: "m2", Client: other})
		}
		w.start()
		w.say("max", "/model big")
		w.say("olga", "/model nothing")
		w.say("olga", "/model BIG")
		w.crash()
		w.say("olga", "hello")
		w.say("max", "hello")
		w.expect("max", "Only an owner", "re: hello")
		w.expect("olga", "no such profile", "now uses `big`", "re: hello")
		if other.calls() != 1 || w.model.calls() != 1 {
			w.Fatalf("calls: big %d, default %d", other.calls(), w.model.calls())
		}
	})
}

func TestCondenseIsAccountedForAndShortensTheContext(t *testing.T) {
	scenario(t, func(w *world) {
		w.start()
		w.say("max", "/condense")
		w.expect("max", "nothing to condense")
		for i := range 6 {
			w.model.will(text("noted"))
			w.say("max", fmt.Sprintf("part%d %s", i, strings.Repeat("filler ", 500)))
		}
		w.platform.take("max")
		w.model.will(text("the gist"))
		w.say("max", "/condense")
		w.crash()
		w.say("max", "next")
		w.expect("max", "Condensed", "re: ")
		w.promptHas("the gist")
		if w.promptLacks("part0"); w.totals().Calls != 8 {
			w.Fatalf("totals %+v", w.totals())
		}
	})
}

func TestAnOverflowIsCondensedAway(t *testing.T) {
	scenario(t, func(w *world) {
		w.start()
		for range 6 {
			w.say("max", strings.Repeat("filler ", 500)+"\nx")
		}
		w.platform.take("max")
		w.model.will(failure(llm.Overflow), text("the gist"), text("at last"))
		w.say("max", "next")
		w.expect("max", "at last")
		w.promptHas("the gist", "next")
	})
}

func TestUndoWaitsForTheTurnAndTakesItBack(t *testing.T) {
	scenario(t, func(w *world) {
		w.model.delay = time.Minute
		w.start()
		w.admit(w.direct("max", "/undo"), w.direct("max", "oops"), w.direct("max", "/undo"), w.direct("max", "again"))
		w.wait(time.Hour)
		w.expect("max", "nothing back", "re: oops", "out of my context", "re: again")
		w.promptLacks("oops")
	})
}

func TestStopInAChannelReachesTheAskersThreadsThereAndNoOthers(t *testing.T) {
	scenario(t, func(w *world) {
		w.model.delay = time.Minute
		w.start()
		mine, theirs := w.inGroup("max", "@mine"), w.inGroup("mia", "@theirs")
		mine.Chat.Thread, theirs.Chat.Thread = "t1", "t2"
		w.admit(mine, theirs, w.direct("max", "private"))
		w.sayInGroup("max", "@/stop")
		w.wait(time.Hour)
		w.expect("group", "Stopped.")
		w.expect("group/t1")
		w.expect("group/t2", "re: theirs")
		w.expect("max", "re: private")
	})
}

func TestRevokingEndsARunningTurn(t *testing.T) {
	scenario(t, func(w *world) {
		w.model.delay = time.Minute
		w.start()
		w.c.AddAccess()
		w.say("max", "think")
		w.say("olga", "/revoke test:max")
		w.wait(time.Hour)
		w.expect("olga", "test:max")
		w.expect("max")
	})
}

func TestNewEndsWhatAnIdleConversationLeftRunning(t *testing.T) {
	scenario(t, func(w *world) {
		var ended []int64
		w.model.delay = time.Minute
		w.start()
		w.c.OnStop(func(conversation int64) { ended = append(ended, conversation) })
		w.say("max", "think")
		w.say("max", "/new")
		w.wait(time.Hour)
		w.say("max", "/new")
		if len(ended) != 1 || ended[0] != 2 {
			w.Fatalf("ended %v", ended)
		}
	})
}
