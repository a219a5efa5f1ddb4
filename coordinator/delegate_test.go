package coordinator_test

import (
	"testing"
	"time"

	"paws/accounting"
	"paws/agentcore"
	"paws/coordinator"
	"paws/coordinator/chats"
)

func TestSubAgentsRunSideBySideOnTheParentsBill(t *testing.T) {
	scenario(t, func(w *world) {
		w.model.delay = time.Minute
		w.tools = []agentcore.Tool{coordinator.Delegate()}
		w.start()
		w.model.will(call("delegate", `{"tasks":["left","right"]}`))
		w.say("olga", "split")
		w.wait(3 * time.Minute)
		w.expect("olga", "re: split")
		w.promptHas("re: left", "re: right")
		for _, child := range w.model.requests[1:3] {
			if len(child.Messages) != 1 || len(child.Tools) != 1 {
				w.Fatalf("a child was sent %+v", child)
			}
		}
		parent, err := accounting.Sum(w.db, accounting.Filter{Conversation: 1, Person: "test:olga"})
		if logs, _ := chats.Conversations(w.db, "", 99, 99); err != nil || parent.Calls != 4 || parent.Input.Known != 400 || len(logs) != 3 {
			w.Fatalf("totals %+v, %v; logs %v", parent, err, logs)
		}
	})
}

func TestSubAgentsStopWithTheirParentAndAreNotRunAgain(t *testing.T) {
	for _, interrupt := range []func(*world){func(w *world) { w.say("olga", "/stop") }, (*world).crash} {
		scenario(t, func(w *world) {
			var runs int
			w.tools = []agentcore.Tool{coordinator.Delegate(), slowTool(&runs)}
			w.start()
			w.model.will(call("delegate", `{"tasks":["work"]}`), call("slow", "{}"))
			w.say("olga", "split")
			interrupt(w)
			w.wait(time.Hour)
			w.say("olga", "and?")
			w.promptHas("outcome is unknown")
			if w.promptLacks("slow is done"); runs != 1 {
				w.Fatalf("the child's tool ran %d times", runs)
			}
		})
	}
}

func TestASubAgentCannotGetRoundAnApproval(t *testing.T) {
	scenario(t, func(w *world) {
		runs := new(int)
		w.tools = []agentcore.Tool{coordinator.Delegate(), pushTool(runs)}
		w.start()
		w.model.will(call("delegate", `{"tasks":["push"]}`), call("push", "{}"))
		w.say("olga", "ship")
		if w.expect("olga", "re: ship"); *runs != 0 || w.model.calls() != 4 {
			w.Fatalf("it ran %d times, after %d calls", *runs, w.model.calls())
		}
	})
}
