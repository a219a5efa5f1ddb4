package coordinator_test

import (
	"slices"
	"testing"
	"time"

	"paws/agentcore"
	"paws/bridges"
	"paws/coordinator"
	"paws/internal/database"
	"paws/internal/database/databasetest"
)

func errand(key, task string) coordinator.Errand {
	return coordinator.Errand{
		Key: key, Task: task, Chat: bridges.Chat{Platform: "test", ID: "olga"}, Direct: true,
		Person: "test:olga", Label: "a test errand", Text: key,
	}
}

func (w *world) submit(e coordinator.Errand) {
	w.Helper()
	databasetest.Write(w, w.db, func(tx *database.Tx) error {
		_, err := w.c.Submit(tx, e)
		return err
	})
	w.wait(0)
}

func TestAnErrandRunsOnceAndNeverJoins(t *testing.T) {
	scenario(t, func(w *world) {
		var runs int
		w.tools = []agentcore.Tool{slowTool(&runs)}
		w.start()
		w.model.will(call("slow", "{}"))
		w.say("olga", "chat")
		w.submit(errand("job", ""))
		w.submit(errand("job", ""))
		w.say("olga", "more")
		w.wait(time.Hour)
		w.expect("olga", "re: chat", "re: job", "re: more")
	})
}

func TestAFreshErrandHoldsUpNoChatAndTheChatLearnsOfIt(t *testing.T) {
	scenario(t, func(w *world) {
		var runs int
		w.tools = []agentcore.Tool{slowTool(&runs)}
		w.start()
		w.say("olga", "private")
		w.model.will(call("slow", "{}"))
		e := errand("report", "7")
		e.Fresh = true
		w.submit(e)
		w.promptLacks("private")
		w.say("olga", "meanwhile")
		w.wait(time.Minute)
		w.expect("olga", "re: private", "re: meanwhile", "re: report")
		w.say("olga", "move that")
		w.promptHas("you have posted", "re: report")
	})
}

func TestErrandsEndInSilenceOrByTimeoutOrWithoutRights(t *testing.T) {
	scenario(t, func(w *world) {
		var runs int
		var endings []agentcore.Ending
		w.tools = []agentcore.Tool{slowTool(&runs)}
		w.start()
		w.c.OnErrandEnd(func(_ *database.Tx, _ coordinator.Errand, e agentcore.Ended) error {
			endings = append(endings, e.Ending)
			return nil
		})
		w.model.will(text("NO_REPLY"), call("finish", `{"message":""}`), call("slow", "{}"))
		slow, strangers := errand("c", "7"), errand("d", "7")
		slow.Timeout, strangers.Person = time.Second, "test:eve"
		for _, e := range []coordinator.Errand{errand("a", "7"), errand("b", "7"), slow, strangers} {
			w.submit(e)
		}
		w.wait(time.Hour)
		w.expect("olga")
		if !slices.Equal(endings, []agentcore.Ending{agentcore.Answered, agentcore.Answered, agentcore.Failed, agentcore.Failed}) {
			w.Fatalf("endings %v", endings)
		}
	})
}
