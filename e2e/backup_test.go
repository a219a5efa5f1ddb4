package e2e

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"paws/internal/fake/fakeslack"
)

func TestBackupWipeAndRestoreKeepsTasksLoginsAndTotals(t *testing.T) {
	t.Parallel()
	paws := install(t)
	is := paws.useIssuer()
	is.signIn(is.usePlan(false)...)
	paws.output("hello\n", "chat")
	paws.output("", "tasks", "add", "--cron", "0 8 1 1 *", "--timezone", "Asia/Tokyo", "water the plants")
	tasks, totals, login := paws.tasks(), paws.usage(), paws.output("", "login", "status")

	paws.prints([]string{"backup", "b.zip"}, "not encrypted", "sign-ins", "are not in it")
	paws.declines("--force", "backup", "b.zip")
	paws.declines("--force", "restore", "b.zip")
	paws.must(os.RemoveAll(paws.dataDir))
	paws.declines("holds no data", "backup", "--force", "b.zip")
	paws.dataDir = filepath.Join(paws.home, "elsewhere")
	paws.set("data_dir", "%q", paws.dataDir)
	paws.prints([]string{"restore", "b.zip"}, "Restored", "single-use")

	if got := paws.tasks(); len(got) != 1 || !reflect.DeepEqual(got, tasks) {
		t.Errorf("the tasks are %v, not %v", got, tasks)
	}
	if got := paws.usage(); got.Calls != 1 || !reflect.DeepEqual(got, totals) {
		t.Errorf("the totals are %+v, not %+v", got, totals)
	}
	paws.prints([]string{"login", "status"}, login)
	is.checkPrivate()
	paws.output("still signed in?\n", "chat")

	paws.alter(`UPDATE schema_versions SET version = version + 1`)
	paws.output("", "backup", "newer.zip")
	paws.declines("newer version", "restore", "--force", "newer.zip")
}

func TestNothingIsSaidTwiceAfterARestore(t *testing.T) {
	t.Parallel()
	paws := install(t)
	gate := make(chan struct{})
	model := paws.useModel(holdFirst(gate, repeat))
	chat := paws.useSlack()
	server := paws.serve()
	chat.AwaitSocket(1)
	chat.say("in flight")
	model.awaitCalls(1)
	chat.FailAlways("chat.postMessage", fakeslack.Unavailable())
	chat.say("!memory") // whose reply cannot leave
	paws.await("a failed send", func() bool { return chat.Calls("chat.postMessage") > 0 })
	paws.output("", "backup", "b.zip")
	paws.declines("stop it first", "restore", "--force", "b.zip")

	chat.FailAlways("chat.postMessage", fakeslack.Fault{})
	close(gate)
	chat.await(2)
	chat.say("after the backup")
	said := chat.await(3)
	server.stop()

	paws.prints([]string{"restore", "--force", "b.zip"}, "set aside: 2", "before-restore-")
	paws.prints([]string{"queue"}, "message", "reply", "time of the backup")
	paws.serve()
	chat.AwaitSocket(2)
	chat.say("and now")
	chat.expectOnly(append(said, "re: and now")...)
}

func TestAMoveToAnotherMachineLosesNoMessage(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(repeat)
	chat := paws.useSlack()
	server := paws.serve()
	chat.AwaitSocket(1)
	chat.say("before")
	chat.expect("re: before")
	server.stop()
	paws.output("", "backup", "b.zip")
	chat.say("meanwhile")
	chat.Expire()
	paws.must(os.RemoveAll(paws.dataDir))
	paws.output("", "restore", "--resume", "b.zip")
	paws.serve()
	chat.expectOnly("re: before", "re: meanwhile")
}

func TestTheWhatsAppLinkMovesWithABackup(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(repeat)
	chat := paws.useWhatsApp()
	chat.link()
	server := paws.serve()
	chat.owner.Say("before")
	chat.AwaitShown(chat.owner.Number, 1)
	paws.prints([]string{"backup", "live.zip"}, "keys of the WhatsApp link")
	server.kill() // so that the newest keys are only in the log beside whatsapp.db
	paws.output("", "backup", "b.zip")
	chat.owner.Say("meanwhile")
	paws.must(os.RemoveAll(paws.dataDir))

	paws.prints([]string{"restore", "live.zip"}, "only one copy of the WhatsApp link")
	paws.prints([]string{"restore", "--force", "--resume", "b.zip"}, "before-restore-")
	if info, err := os.Stat(filepath.Join(paws.dataDir, "whatsapp.db")); err != nil || info.Mode() != 0o600 {
		t.Errorf("the keys are in %v: %v", info, err)
	}
	paws.serve()
	chat.expectOnly(chat.owner, "before", "meanwhile")
}

func TestOnPostgresABackupHoldsFilesAndSaysSo(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(obeys)
	db := paws.usePostgres()
	paws.addHomeOf("picoclaw")
	paws.output("", "import")
	paws.chatHolds(`call memory {"action":"search","text":"cat"}`, "Miso")
	paws.prints([]string{"backup", "b.zip"}, "pg_dump")
	node := paws.serve(db.apart("node"))
	paws.await("the node to start", func() bool { _, err := os.Stat(paws.home + "/node/control.sock"); return err == nil })
	paws.declines("stop it first", "restore", "--force", "b.zip")
	node.stop()
	paws.must(os.RemoveAll(paws.dataDir))
	paws.dataDir += "2"
	paws.env = append(paws.env, "DATA="+paws.dataDir)
	paws.prints([]string{"restore", "b.zip"}, "pg_restore")
	paws.chatHolds("/new\nhello", "You are small.")

	db.number(`UPDATE events SET time = 1000 WHERE conversation = 1 RETURNING 0`)
	paws.set("retention", "{conversations: 1d, set_aside: 1d, idle_threads: 1d}")
	paws.prints([]string{"tidy"}, "Conversations deleted: 1")
	migrated := paws.write(filepath.Join(paws.dataDir, "paws.db"), "")
	paws.prints([]string{"forget", "terminal:owner", "--yes"}, "Conversations: 1. Notes: 2.", migrated+" holds data from before")
	if left := db.number(`SELECT (SELECT count(*) FROM events) + (SELECT count(*) FROM memory_words)`); left != 0 || paws.usage().Calls != 3 {
		t.Errorf("%v rows are left, and the totals are %+v", left, paws.usage())
	}
}

func TestARestoreSkipsTheRunsThatMayHaveHappened(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.output("", "tasks", "add", "--remind", "--at", "in 1h", "once")
	paws.output("", "tasks", "add", "--remind", "--every", "1h", "hourly")
	paws.output("", "tasks", "add", "--remind", "--at", "in 2h", "still to come")
	paws.alter(`UPDATE tasks SET due = 1000, definition = json_set(definition, '$.timing.at', '1970-01-01T00:00:01Z') WHERE id < 3`)
	paws.output("", "backup", "b.zip")
	paws.prints([]string{"restore", "--force", "b.zip"}, "Task 1 is paused")
	tasks := paws.tasks()
	if tasks[0].State != "paused" || tasks[1].State != "active" || !tasks[1].Next.After(time.Now().Add(-patience)) || tasks[2].State != "active" {
		t.Errorf("the tasks are %+v", tasks)
	}
}
