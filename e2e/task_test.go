package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
)

// listedTask is an item of "paws tasks --json", declared afresh because users' scripts rely on its names.
type listedTask struct {
	ID    int64     `json:"id"`
	State string    `json:"state"`
	Kind  string    `json:"kind"`
	Text  string    `json:"text"`
	Next  time.Time `json:"next"`
}

func (in *installation) tasks() (tasks []listedTask) {
	in.t.Helper()
	in.must(json.Unmarshal([]byte(in.output("", "tasks", "--json")), &tasks))
	return tasks
}

// addTask adds a task to the owner's direct chat.
func (c slackChat) addTask(args ...string) string {
	c.in.t.Helper()
	where := []string{"tasks", "add", "--chat", "slack:" + fakeslack.DirectChat(slackOwner), "--person", "slack:" + slackOwner, "--direct"}
	return c.in.output("", append(where, args...)...)
}

// expectReply waits for the nth reply, which must be the last so far and contain want.
func (c slackChat) expectReply(n int, want string) {
	c.in.t.Helper()
	if got := c.await(n); len(got) != n || !strings.Contains(got[n-1], want) {
		c.in.t.Fatalf("the replies are %q; number %d should be the last, and have %q", got, n, want)
	}
}

// awaitRun waits until a task's last run has the given outcome.
func (in *installation) awaitRun(task, outcome string) {
	in.t.Helper()
	in.await("a run that is "+outcome, func() bool {
		var runs []struct{ Outcome string }
		in.must(json.Unmarshal([]byte(in.output("", "tasks", "history", task, "--json")), &runs))
		return len(runs) > 0 && runs[0].Outcome == outcome
	})
}

func TestATaskAddedWhileServingIsListedFiresAndSurvivesAKill(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(repeat)
	chat := paws.useSlack()
	server := paws.serve()
	chat.say("!remind in 1 second 2*3*4")
	chat.expectReply(2, "Reminder: 2")

	if said := chat.addTask("--every", "1h", "--at", "in 1s", "--timezone", "tokyo", "the builds"); !strings.Contains(said, "(Asia/Tokyo)") {
		t.Errorf("the confirmation is %q", said)
	}
	chat.expectReply(3, "re: the builds")
	server.kill()
	if tasks := paws.tasks(); len(tasks) != 1 || tasks[0].Text != "the builds" || time.Until(tasks[0].Next) < 30*time.Minute {
		t.Fatalf("the tasks are %+v", tasks)
	}
	if said := paws.output("", "tasks", "run", "2"); !strings.Contains(said, "not running now") {
		t.Errorf("the confirmation is %q", said)
	}
	paws.output("/tasks\n", "chat")
	if calls := paws.usage().Calls; calls != 1 {
		t.Fatalf("%d model calls: a task of Slack's ran without serve", calls)
	}
	paws.serve()
	chat.expectReply(4, "re: the builds")
	chat.say("!remind in 1s /usage")
	chat.expectReply(6, "tokens")
	if calls := paws.usage().Calls; calls != 2 {
		t.Errorf("%d model calls", calls)
	}
}

func TestTheTasksCommandNeedsNoModelOrService(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.output("", "tasks", "add", "--cron", "0 8 * * 1-5", "--remind", "stand\x1b[2J", "up")
	for _, step := range [][2]string{{"pause", "paused"}, {"resume", "active"}} {
		if paws.output("", "tasks", step[0], "1"); paws.tasks()[0].State != step[1] {
			t.Errorf("after %s: %+v", step[0], paws.tasks())
		}
	}
	if list := paws.output("", "tasks", "list") + paws.output("", "tasks", "history", "1"); !strings.Contains(list, "every weekday at 08:00") || strings.Contains(list, "\x1b") {
		t.Errorf("the list is %q", list)
	}
	for want, args := range map[string][]string{
		"never comes":   {"add", "--cron", "0 0 30 2 *", "x"},
		"needs a chat":  {"add", "--at", "in 1h", "--chat", "irc:1", "x"},
		"Only members":  {"add", "--at", "in 1h", "--person", "slack:U0STRANGER", "x"},
		"is no task 9":  {"cancel", "9"},
		"task's number": {"pause", "all"},
	} {
		if r := paws.run("", append([]string{"tasks"}, args...)...); r.code != 1 || !strings.Contains(r.stderr, want) {
			t.Errorf("%q: %+v", args, r)
		}
	}
	if paws.output("", "tasks", "cancel", "1"); len(paws.tasks()) != 0 {
		t.Errorf("after cancel: %+v", paws.tasks())
	}
}

func TestTheAgentSchedulesATask(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(func(r fakemodel.Request) fakemodel.Answer {
		if r.Number == 1 {
			return callTool("schedule_task", `{"prompt":"the builds","cron":"0 8 * * 1-5","timezone":"Europe/Berlin"}`)
		}
		return fakemodel.Answer{Text: "Done."}
	})
	if said := paws.output("every weekday at 8\n", "chat"); !strings.Contains(said, "08:00 (Europe/Berlin)") {
		t.Errorf("the chat was shown %q", said)
	}
	if tasks := paws.tasks(); len(tasks) != 1 || tasks[0].Kind != "agent" {
		t.Errorf("the tasks are %+v", tasks)
	}
}

func TestAWatchRunsInTheSandbox(t *testing.T) {
	t.Parallel()
	paws := install(t)
	model := paws.useModel(repeat)
	chat := paws.useSlack()
	if r := paws.run("", "tasks", "add", "--every", "1h", "--paused", "--watch", "true", "x"); strings.Contains(r.stderr, "working sandbox") {
		if os.Getenv("CI") != "" {
			t.Fatal(r.stderr)
		}
		t.Skip(r.stderr)
	}
	paws.write(filepath.Join(chat.workspace(), "disk"), "full")
	chat.addTask("--every", "1h", "--watch", "cat disk; cat "+filepath.Join(paws.home, "config.yaml")+" 2>/dev/null", "tell me")
	chat.addTask("--every", "1h", "--watch", "yes", "too much")
	paws.serve()
	chat.say("!tasks run 2")
	chat.expectReply(2, `full\n(exit code 1)`)
	chat.say("!tasks run 2")
	chat.expectReply(3, "will run now")
	paws.awaitRun("2", "unchanged")
	chat.say("!tasks run 3")
	chat.expectReply(5, "more than 16 KiB")
	if calls := model.Bill().Calls; calls != 1 {
		t.Errorf("%d model calls", calls)
	}
}
