package e2e

import (
	"bytes"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"paws/cmd/paws/control"
	"paws/internal/fake/fakemodel"
	"paws/internal/servicetest"
)

func TestClusterHandsOverOnShutdown(t *testing.T) {
	t.Parallel()
	paws := install(t)
	gate := make(chan struct{})
	pg, model, chat := paws.usePostgres(), paws.useModel(holdFirst(gate, repeat)), paws.useSlack()
	first := pg.join()
	chat.say("slow")
	model.awaitCalls(1)
	pg.join()
	first.signal(os.Interrupt)
	chat.AwaitSocket(2)
	close(gate)
	if r := first.wait(); r.code != 0 {
		t.Fatalf("%+v", r)
	}
	chat.expect("re: slow")
	if pg.number(`SELECT max(doubt) FROM lane_items`) != 0 {
		t.Error("something waited for its lease to run out")
	}
	paws.await("the control socket to be taken over", func() bool { _, err := control.Dial(paws.dataDir); return err == nil })
	if got := paws.output("the password is "+servicetest.PostgresPassword+"\n", "chat"); !strings.HasPrefix(got, "re: the password is") {
		t.Errorf("the chat printed %q", got)
	}
}

// The node with the connection has room for one turn, so the other node runs the second.
func TestClusterStopsATurnOnAnotherNode(t *testing.T) {
	t.Parallel()
	paws := install(t)
	pg, chat := paws.usePostgres(), paws.useSlack()
	model := paws.useModel(fakemodel.Always(fakemodel.Answer{Wait: make(chan struct{})}))
	paws.set("concurrency", "1")
	paws.addOwner("slack:USECOND")
	pg.join()
	chat.Say("USECOND", "first")
	model.awaitCalls(1)
	pg.join(pg.apart("second"))
	chat.say("second")
	model.awaitCalls(2)
	chat.ask(slackOwner, "!stop", "Stopped.")
	paws.await("the call to be hung up", func() bool {
		select {
		case <-model.Requests()[1].Gone:
			return true
		default:
			return false
		}
	})
}

func TestClusterKeepsAConversationWithItsShell(t *testing.T) {
	t.Parallel()
	paws := install(t)
	pg, chat := paws.usePostgres(), paws.useSlack()
	paws.useModel(runsCommands(map[string]string{"set": "export KEPT=yes; echo set", "get": `echo "kept=$KEPT."`}))
	first := pg.join()
	chat.needNamespaces()
	first.stop()

	// The shell begins on one node, and the other gets the next message.
	home := pg.join()
	paws.output("set\n", "chat")
	other := pg.apart("other")
	pg.join(other)
	paws.await("the other node", func() bool { _, err := control.Dial(strings.TrimPrefix(other, "DATA=")); return err == nil })
	if r := paws.start("get\n", []string{other}, "chat").wait(); !strings.Contains(r.stdout, "kept=yes.") {
		t.Fatalf("the turn ran away from its shell: %+v", r)
	}
	home.kill()
	if r := paws.start("get\n", []string{other}, "chat").wait(); !strings.Contains(r.stdout, "kept=.") {
		t.Fatalf("after the death of the shell's node: %+v", r)
	}
}

func TestClusterFiresADeadNodesReminderOnce(t *testing.T) {
	t.Parallel()
	paws := install(t)
	pg, chat := paws.usePostgres(), paws.useSlack()
	paws.useModel(repeat)
	first := pg.join()
	chat.AwaitSocket(1)
	pg.join()
	pg.join(pg.apart("third"))
	chat.ask(slackOwner, "!remind in 5s stretch", "stretch")
	first.kill()
	chat.awaitText(slackOwner, 1, "Reminder")
	if chat.ask(slackOwner, "anything else?", "anything else?"); len(chat.replies()) != 3 {
		t.Errorf("the replies are %q", chat.replies())
	}
}

func TestClusterLinksWhatsAppFromAStandby(t *testing.T) {
	t.Parallel()
	paws := install(t)
	pg, slack, chat := paws.usePostgres(), paws.useSlack(), paws.useWhatsApp()
	paws.useModel(repeat)
	holder := pg.join(pg.apart("holder"))
	slack.awaitText(slackOwner, 0, "paws login whatsapp")
	pg.join()
	chat.link()
	chat.expectOnly(chat.owner)
	holder.stop()
	chat.owner.Say("after the handover")
	paws.await("the answer", func() bool { return len(chat.answered(chat.owner)) >= 2 })
	if got := chat.answered(chat.owner); !slices.Equal(got, []string{"anything else?", "after the handover"}) {
		t.Errorf("the answers were to %q", got)
	}
	if _, err := os.Stat(filepath.Join(paws.dataDir, "whatsapp.db")); err == nil {
		t.Error("the keys are in a file")
	}
}

func TestMigrate(t *testing.T) {
	t.Parallel()
	paws := install(t)
	model, chat := paws.useModel(func(r fakemodel.Request) fakemodel.Answer {
		if r.Number == 1 {
			return callTool("memory", `{"action": "save", "text": "The boat is called Zoë"}`)
		}
		return repeat(r)
	}), paws.useWhatsApp()
	chat.link()
	paws.output("Remember my boat.\n/remind in 2h stretch\n", "chat")
	old := paws.serve()
	chat.owner.Say("before")
	paws.await("the answer", func() bool { return len(chat.answered(chat.owner)) == 1 })
	if r := paws.run("", "migrate"); r.code == 0 || !strings.Contains(r.stderr, "database_url") {
		t.Errorf("with nowhere to go: %+v", r)
	}
	pg := paws.usePostgres()
	if r := paws.run("", "migrate"); r.code == 0 || !strings.Contains(r.stderr, "stop it first") {
		t.Errorf("while paws runs: %+v", r)
	}
	old.kill() // which leaves SQLite's logs to be read
	if r := paws.run("", "serve"); r.code == 0 || !strings.Contains(r.stderr, "paws migrate") {
		t.Errorf("serve before migrate: %+v", r)
	}

	files := func() (all []byte) {
		names, _ := filepath.Glob(filepath.Join(paws.dataDir, "*.db*"))
		for _, name := range names {
			all = append(all, name+paws.read(name)...)
		}
		return all
	}
	before := files()
	if got := paws.output("", "migrate"); !strings.Contains(got, "1  whatsmeow_device") || !strings.Contains(got, "totals of 3 model calls") {
		t.Errorf("migrate printed:\n%s", got)
	}
	if r := paws.run("", "migrate"); r.code == 0 || !strings.Contains(r.stderr, "not empty") {
		t.Errorf("a second time: %+v", r)
	}
	pg.join()
	chat.expectOnly(chat.owner, "before")
	if asked := model.Requests()[3]; len(asked.Messages) != 3 {
		t.Errorf("the conversation went on with %+v", asked.Messages)
	}
	got := paws.output("/memory search boats\n/remind in 3h rest\n/tasks\n", "chat")
	if !strings.Contains(got, "called Zoë") || !strings.Contains(got, "stretch") || !strings.Contains(got, "Reminder 2: once") {
		t.Errorf("the chat printed:\n%s", got)
	}
	if model.checkExactBill(); !bytes.Equal(before, files()) {
		t.Error("the SQLite files changed")
	}
}

func TestClusterDoctorFindsANodeWithItsOwnFolders(t *testing.T) {
	t.Parallel()
	paws := install(t)
	pg := paws.usePostgres()
	paws.useModel(repeat)
	doctor := func(want string) {
		t.Helper()
		paws.await("doctor to say "+want, func() bool { return strings.Contains(paws.run("", "doctor", "--offline").stdout, want) })
	}
	paws.usage() // which makes the tables
	doctor("warn  shared volume: no node is running")
	pg.join()
	pg.join()
	doctor("ok    shared volume: every running node (2)")
	pg.join(pg.apart("other"))
	doctor("has its own " + filepath.Join(paws.home, "other", "workspaces"))
}

// The model's call for a tool reaches a node that is frozen, and wakes once another has finished the turn.
func TestClusterFrozenNodeRunsNoTool(t *testing.T) {
	t.Parallel()
	paws := install(t)
	gate := make(chan struct{})
	pg, chat := paws.usePostgres(), paws.useSlack()
	model := paws.useModel(holdFirst(gate, func(r fakemodel.Request) fakemodel.Answer {
		if len(r.Messages) == 1 {
			return callTool("file_editor", `{"command": "insert", "path": "notes.txt", "insert_line": 0, "new_str": "added\n"}`)
		}
		return fakemodel.Answer{Text: "done"}
	}))
	notes := paws.write(filepath.Join(chat.workspace(), "notes.txt"), "old\n")
	frozen := pg.join()
	chat.say("Add a line.")
	model.awaitCalls(1)
	pg.join()
	frozen.signal(syscall.SIGSTOP)
	close(gate)
	chat.expect("done")
	frozen.signal(syscall.SIGCONT).stop()
	if chat.expect("done"); paws.read(notes) != "added\nold\n" {
		t.Errorf("the file holds %q", paws.read(notes))
	}
}

func TestClusterServesTheAPIAndTheDataCommands(t *testing.T) {
	t.Parallel()
	paws := install(t)
	pg := paws.usePostgres()
	paws.useModel(repeat)
	first := paws.useAPI()
	first.serve()
	second := paws.useAPI()
	second.serve()
	conversation := first.create("")
	socket := second.dial(path.Base(conversation), apiKey)
	// A socket follows from its first state on. If that came after the answer, no change of status would follow.
	if e, err := socket.next(); err != nil || e.Key != "full_state" {
		t.Fatalf("the socket began with %+v, %v", e, err)
	}
	first.call(http.StatusOK, "POST "+conversation+"/events", userSays("across", true))
	for e := (apiEvent{}); e.Value != "finished"; {
		var err error
		e, err = socket.next()
		paws.must(err)
	}
	paws.contains(second.answer(conversation), "re: across")

	paws.output("my secret is zq1said\n/remind in 2h stretch\n/usage\n/why\n/export\n", "chat")
	for _, page := range []string{"status", "total?period=month", "budgets", "conversations", "conversations?chat=api", "conversations/1", "conversations/1/total",
		"conversations/1/events/1", "tasks", "tasks/1/runs", "set-aside", "spending?period=month&by=day", "spending?period=month&by=person",
	} {
		second.call(http.StatusOK, "GET /dashboard/data/"+page, "")
	}
	second.call(http.StatusOK, "GET /metrics", "")
	paws.output("", "backup", filepath.Join(paws.home, "backup"))
	const traces = `SELECT count(*) FROM events WHERE body LIKE '%zq1said%'`
	before := pg.number(traces)
	paws.await("the last reply to be settled", func() bool {
		return !strings.Contains(paws.run("yes\n", "forget", "terminal:owner").stderr, "right now")
	})
	if after := pg.number(traces); before == 0 || after != 0 {
		t.Errorf("%v events held the words before forget, and %v after", before, after)
	}
}
