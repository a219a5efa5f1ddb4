package coordinator_test

import (
	"testing"
	"time"

	"paws/agentcore"
	"paws/llm"
)

func TestFurtherMessagesJoinAtTheNextStep(t *testing.T) {
	scenario(t, func(w *world) {
		var runs int
		w.tools = []agentcore.Tool{slowTool(&runs)}
		w.start()
		w.model.will(call("slow", "{}"))
		for _, said := range [][2]string{{"olga", "@one"}, {"olga", "@two"}, {"max", "@three"}, {"olga", "@four"}} {
			w.sayInGroup(said[0], said[1])
		}
		w.wait(time.Hour)
		w.expect("group", "re: one, two", "re: three", "re: four")
	})
}

func TestAToolAboveThePrincipalIsNeitherOfferedNorRun(t *testing.T) {
	scenario(t, func(w *world) {
		var runs int
		w.tools = []agentcore.Tool{slowTool(&runs)}
		w.start()
		w.model.will(call("slow", "{}"))
		w.say("max", "run it")
		w.promptHas(`no tool "slow"`)
		if runs != 0 || len(w.model.requests[0].Tools) != 2 {
			w.Fatalf("ran %d times; offered %v", runs, w.model.requests[0].Tools)
		}
	})
}

func TestAnAnswerThatRepeatsAnUpdateGoesOutOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.start()
		w.model.will(call("send_message", `{"message":"All done."}`), call("finish", `{"message":"All done.\n"}`))
		w.say("max", "go")
		w.expect("max", "All done.")
		w.model.will(text("All done."), call("finish", `{"message":""}`))
		w.say("max", "again")
		w.say("max", "thanks")
		w.expect("max", "All done.", "nothing to add")
	})
}

func TestRetriesAreEachAccountedFor(t *testing.T) {
	scenario(t, func(w *world) {
		w.start()
		w.model.will(failure(llm.Retry), failure(llm.Retry))
		w.say("max", "hello")
		w.wait(time.Minute)
		w.expect("max", "re: hello")
		if got := w.totals(); got.Calls != 3 || got.Input.Known != 100 || got.Input.Missing != 2 {
			w.Fatalf("totals %+v", got)
		}
	})
}

func TestAProviderFailureGetsOneNoticeAndTheNextMessageWorks(t *testing.T) {
	for class, remedy := range map[llm.Class]string{llm.Retry: "Try again", llm.Auth: "api_key", llm.Quota: "credit", llm.Fatal: "check the profile"} {
		scenario(t, func(w *world) {
			w.start()
			w.model.will(failure(class))
			if class == llm.Retry {
				w.model.will(failure(class), failure(class), failure(class), failure(class))
			}
			w.say("max", "hello")
			w.wait(time.Hour)
			w.expect("max", remedy)
			w.say("max", "again")
			w.expect("max", "re: hello, again")
		})
	}
}

func TestACrashRepeatsTheCallAndCountsTheLostOne(t *testing.T) {
	scenario(t, func(w *world) {
		w.model.delay = time.Minute
		w.start()
		w.say("max", "one")
		w.say("max", "two")
		w.say("max", "three")
		w.crash()
		w.wait(time.Minute)
		w.expect("max", "re: one, two, three")
		if got := w.totals(); got.Calls != 2 || got.Input.Missing != 1 {
			w.Fatalf("totals %+v", got)
		}
	})
}

func TestACrashNeverRepeatsATool(t *testing.T) {
	scenario(t, func(w *world) {
		var runs int
		w.tools = []agentcore.Tool{slowTool(&runs)}
		w.start()
		w.model.will(call("slow", "{}"))
		w.say("olga", "deploy")
		w.crash()
		w.expect("olga", "re: deploy")
		w.promptHas("outcome is unknown")
		if runs != 1 {
			w.Fatalf("ran %d times", runs)
		}
	})
}

func TestWorkThatKeepsCrashingIsSetAside(t *testing.T) {
	scenario(t, func(w *world) {
		w.model.delay = time.Minute
		w.start()
		w.say("max", "poison")
		for range 10 {
			w.expect("max")
			w.crash()
		}
		w.expect("max", "set it aside")
		w.say("max", "next")
		w.wait(time.Minute)
		w.expect("max", "next")
	})
}

func TestShutdownFinishesShortTurnsAndKeepsLongOnes(t *testing.T) {
	scenario(t, func(w *world) {
		w.model.delay = 2 * time.Second
		w.start()
		w.say("max", "short")
		w.shutDown()
		if w.url != "" { // a node hands its bridges over first, so the reply is the next holder's to send
			w.start()
			w.shutDown()
		}
		w.expect("max", "re: short")

		w.model.delay = time.Minute
		w.start()
		w.say("max", "long")
		for range 20 { // more than the attempts that crashes may spend
			w.shutDown()
			w.start()
		}
		w.expect("max")
		w.wait(time.Minute)
		w.expect("max", "re: long")
	})
}

func TestChatsRunSideBySide(t *testing.T) {
	scenario(t, func(w *world) {
		w.model.delay = time.Minute
		w.start()
		w.say("max", "a")
		w.say("mia", "b")
		w.wait(time.Minute)
		w.expect("max", "re: a")
		w.expect("mia", "re: b")
		w.promptLacks("\na\n")
	})
}

func TestAnIdleInstallCallsNoModel(t *testing.T) {
	scenario(t, func(w *world) {
		w.start()
		m := w.direct("max", "hello")
		w.admit(m)
		w.wait(29 * 24 * time.Hour)
		w.admit(m) // still known
		w.wait(30 * 24 * time.Hour)
		w.expectCalls(1)
	})
}
