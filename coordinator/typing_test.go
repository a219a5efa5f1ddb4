package coordinator_test

import (
	"strings"
	"testing"
	"time"

	"paws/bridges"
	"paws/coordinator"
	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/internal/database"
	"paws/llm"
)

func TestCommandsAsPeopleTypeThem(t *testing.T) {
	scenario(t, func(w *world) {
		withSpare(w, func(_, _ *llm.Profile, _ *coordinator.Models) {})
		w.start()
		for _, typed := range []string{"`/stop`", "`!stop`.", "*!stop*", "/stop, please", "/stop…", "\u200e/stop", "／stop", "！stop", "/stop\u200b"} {
			w.say("max", typed)
			if got := w.platform.take("max"); len(got) != 1 || got[0] != "Nothing is running." {
				w.Errorf("%q got %q", typed, got)
			}
		}
		for _, typed := range []string{"/model Spare.", "`/model spare`", `/model "spare"`, "/model m2"} {
			w.say("olga", typed)
			if got := w.platform.take("olga"); len(got) != 1 || !strings.Contains(got[0], "now uses `spare`") {
				w.Errorf("%q got %q", typed, got)
			}
		}
		for _, talk := range []string{"`/stop` does what?", "`/tmp`", "`/new` or `/stop`"} {
			w.say("mia", talk)
			w.expect("mia", "re: "+talk)
		}
	})
}

func TestTextAfterNewIsNotDroppedInSilence(t *testing.T) {
	scenario(t, func(w *world) {
		w.start()
		w.say("max", "/new what is the capital of Peru?")
		w.expect("max", "have not read the rest")
	})
}

func TestAnOpenRequestIsDecidedInAGroupWithoutAMention(t *testing.T) {
	scenario(t, func(w *world) {
		runs, id := askToPush(w)
		w.sayInGroup("stranger", "!approve "+id)
		w.sayInGroup("max", "!help") // another bot's
		w.expect("group")
		w.sayInGroup("max", "!approve "+id)
		if w.expect("group", "Approved.", "re: ship it"); *runs != 1 {
			w.Fatalf("%d runs", *runs)
		}
		w.sayInGroup("max", "!approve")
		w.expect("group")
	})
}

func TestOnesOwnTurnIsStoppedInAGroupWithoutAMention(t *testing.T) {
	scenario(t, func(w *world) {
		w.model.delay = time.Minute
		w.start()
		w.sayInGroup("max", "!stop") // another bot's
		w.sayInGroup("max", "@think")
		w.sayInGroup("mia", "!stop")
		w.expect("group")
		w.sayInGroup("max", "!stop")
		w.wait(time.Hour)
		w.expect("group", "Stopped.")
	})
}

func TestAGroupSeesNothingOfOtherChatsInTheStatus(t *testing.T) {
	scenario(t, func(w *world) {
		w.start()
		w.c.AddStatus(func() string { return "MCP payroll: connected" })
		w.say("olga", "/status")
		w.expect("olga", "payroll")
		w.sayInGroup("olga", "@/status")
		if got := w.platform.take("group"); len(got) != 1 || strings.Contains(got[0], "payroll") || strings.Contains(got[0], "running") {
			w.Fatalf("the group was shown %q", got)
		}
	})
}

func TestACaughtTextIsNeitherQuotedNorReadFromAThread(t *testing.T) {
	scenario(t, func(w *world) {
		const pasted = "http://127.0.0.1/callback?code=hush"
		w.start()
		w.c.Commands.Catch(func(text string) bool { return strings.Contains(text, "/callback") }, commands.Command{
			Name: "login", Role: people.Owner, Run: func(*database.Tx, commands.Request) (commands.Reply, error) { return commands.Say("Caught.") },
		})
		quoting := w.direct("olga", "did that work?")
		quoting.Quote = &bridges.Quote{ID: "0", Text: pasted}
		w.admit(quoting)
		w.promptHas("did that work?")
		w.promptLacks("hush")

		w.platform.earlier = []bridges.Message{w.inGroup("olga", pasted), w.inGroup("mia", "lunch?")}
		joining := w.inGroup("olga", "@and here?")
		joining.Chat.Thread = "old"
		w.admit(joining)
		w.promptHas("lunch?")
		w.promptLacks("hush")
	})
}

func TestDecisionsAsPeopleTypeThem(t *testing.T) {
	for _, c := range []struct{ typed, want string }{
		{"/approve ID, thanks", "Approved."},
		{"/approve ID!", "Approved."},
		{"/deny ID\ntoo risky", "Denied."},
	} {
		t.Run(c.typed, func(t *testing.T) {
			scenario(t, func(w *world) {
				_, id := askToPush(w)
				w.say("olga", strings.Replace(c.typed, "ID", id, 1))
				w.expect("olga", c.want)
			})
		})
	}
}

func TestApproversHearOfARequestThatTheyMayDecide(t *testing.T) {
	scenario(t, func(w *world) {
		_, id := askToPush(w, "test:mia", "test:olga", "test:leaver")
		w.expect("mia", "!approve "+id)
		w.expect("olga", "!approve "+id)
		w.expect("leaver")
	})
}
