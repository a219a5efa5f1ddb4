package e2e

import (
	"strings"
	"testing"
	"time"

	"paws/internal/fake/fakemodel"
)

func TestMistypedCommandsSayWhatTheyTake(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.declines(`"paws backup FILE"`, "backup")
	paws.declines(`"paws tasks pause NUMBER"`, "tasks", "pause")
	paws.declines(`"paws tasks --help" lists`, "tasks", "stop", "1")
	paws.declines("--every", "tasks", "add", "every", "day", "say", "hi")
	if got, want := paws.output("", "version"), paws.output("", "--version"); got != want {
		t.Errorf("the version is %q, and %q", got, want)
	}
}

func TestSlackIsToldHowToTypeACommand(t *testing.T) {
	t.Parallel()
	paws := install(t)
	const answer, hint = "Call `/status` on that server.", "with `!`"
	paws.useModel(fakemodel.Always(fakemodel.Answer{Text: answer}))
	chat := paws.useSlack()
	paws.serve()
	chat.say("is it up?")
	chat.expect(answer)
	chat.say("!remind in 2 days stretch")
	paws.contains(chat.await(2)[1], hint)
	chat.say("!stop")
	if got := chat.await(3)[2] + paws.output("/help\n", "chat"); strings.Contains(got, hint) {
		t.Errorf("a needless hint in %q", got)
	}
}

func TestHelpExplainsOneCommand(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(repeat)
	if got := paws.output("/help /budget\n", "chat"); !strings.Contains(got, "/budget all $50 month") || strings.Contains(got, "/stop") {
		t.Errorf("the help is %q", got)
	}
}

func TestUsageSplitsChattingFromTasks(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(repeat)
	chat := paws.useSlack()
	paws.serve()
	chat.say("hello")
	chat.await(1)
	paws.output("", "tasks", "add", "--every", "2d", "--chat", "slack:D"+slackOwner, "the builds")
	paws.output("", "tasks", "run", "1")
	chat.await(2)
	got := paws.output("/usage week\n", "chat")
	paws.contains(got, "Chatting: $0.0023 (estimated), 1,112 tokens")
	paws.contains(got, "Task 1: $0.0025 (estimated), 1,214 tokens")

	lastMonth := func() string { now := time.Now().UTC(); return now.AddDate(0, 0, -now.Day()).Format("January 2006") }
	if before, got := lastMonth(), paws.output("/usage last month\n", "chat"); !strings.Contains(got, before) && !strings.Contains(got, lastMonth()) {
		t.Errorf("last month is %q", got)
	}
}
