package coordinator_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"paws/bridges"
	"paws/coordinator"
	"paws/internal/database"
	"paws/llm"
)

var sixChunks = strings.Repeat(strings.Repeat("x", 1500)+"|", 6)

func TestALongAnswerIsSentInPartsWhenNoFileCanBeWritten(t *testing.T) {
	scenario(t, func(w *world) {
		if err := os.WriteFile(filepath.Join(w.dir, "media"), nil, 0o600); err != nil {
			w.Fatal(err)
		}
		w.start()
		w.model.will(text("1|2|3|4|5|6"))
		w.say("max", "six")
		w.wait(time.Minute)
		w.expect("max", "1", "2", "3", "4", "5", "6")
		w.expectCalls(1)
	})
}

func TestAPostThatIsUndoneLeavesNoFile(t *testing.T) {
	scenario(t, func(w *world) {
		w.start()
		err := w.db.Write(w.Context(), func(tx *database.Tx) error {
			return errors.Join(w.c.Announce(tx, bridges.Chat{Platform: "test", ID: "max"}, "", sixChunks), database.ErrUnavailable)
		})
		if left, _ := os.ReadDir(filepath.Join(w.dir, "media")); err == nil || len(left) > 0 {
			w.Fatalf("the spool holds %v after %v", left, err)
		}
	})
}

func TestOwnersHearOfAFileThatWasRefused(t *testing.T) {
	scenario(t, func(w *world) {
		w.platform.fault = func(out bridges.Outgoing) (bool, error) {
			if out.File != nil {
				return false, sendError(bridges.Refused)
			}
			return true, nil
		}
		w.start()
		w.model.will(text(sixChunks))
		w.say("max", "six")
		w.expect("max", "in the file below", "I could not send the file")
		w.expect("olga", "`test:max` was not delivered")
	})
}

func TestAFallbackIsNamedInTheChatHoweverItAnswers(t *testing.T) {
	scenario(t, func(w *world) {
		spare := withSpare(w, func(first, _ *llm.Profile, _ *coordinator.Models) { first.Fallbacks = []string{"spare"} })
		w.start()
		w.model.will(failure(llm.Quota))
		spare.will(text(sixChunks), call("send_message", `{"message":"here it is"}`), text("here it is"))
		w.say("max", "long")
		w.expect("max", "Answered by `spare`", "")
		w.say("mia", "through a tool")
		w.expect("mia", "here it is", "Answered by `spare`")
	})
}

func TestTheSilenceMarkerIsNeverShown(t *testing.T) {
	scenario(t, func(w *world) {
		w.start()
		w.sayInGroup("olga", "@hello")
		w.expect("group", "re: hello")
		inThread := w.inGroup("max", "@start")
		inThread.Chat.Thread = inThread.ID
		aside := w.inGroup("max", "thanks, Mia")
		aside.Chat = inThread.Chat
		w.model.will(text("started"), text("NO_REPLY"), text("**NO_REPLY**"), call("finish", `{"message":"NO_REPLY"}`))
		w.admit(inThread)
		w.admit(aside)
		w.expect("group/"+inThread.ID, "started")
		w.say("max", "ok")
		w.say("max", "fine")
		w.expect("max", "nothing to add", "nothing to add")

		w.model.will(text("<thinking>All is well.</thinking>\nNO_REPLY"), text("The marker is NO_REPLY"))
		w.submit(errand("quiet", "7"))
		w.submit(errand("loud", "7"))
		w.expect("olga", "The marker is NO_REPLY")
	})
}

func TestRetrySendsAllOfARefusedAnswerInOrder(t *testing.T) {
	scenario(t, func(w *world) {
		w.model.delay = time.Minute
		w.platform.fault = func(bridges.Outgoing) (bool, error) { return false, sendError(bridges.Refused) }
		w.start()
		w.model.will(text("old"), text("1|2|3"))
		for range 2 {
			w.say("max", "count")
			w.wait(2 * time.Minute)
		}
		w.platform.set(func() { w.platform.fault = nil })
		w.say("max", "/retry")
		w.expect("max", "1", "2", "3", "failed 1m0s ago")
	})
}

func TestRetrySaysWhenAMessageFailed(t *testing.T) {
	scenario(t, func(w *world) {
		w.model.delay = time.Hour
		w.start()
		w.model.will(failure(llm.Quota))
		w.say("max", "hello")
		w.wait(time.Hour + time.Second)
		w.say("max", "/retry")
		w.expect("max", "quota", "failed 1s ago")
	})
}
