package e2e

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"paws/coordinator"
	"paws/internal/fake/fakeslack"
)

func TestRetentionDeletesOnlyWhatTheConfigAsks(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(obeys)
	paws.chatHolds("the boiler code is 4711\n/new\n"+`call memory {"action":"search","text":"boiler"}`, `user: "the boiler code is 4711"`)
	paws.alter(`UPDATE events SET time = 1000`)
	old, fresh := paws.write(paws.dataDir+"/media/old", "x"), paws.write(paws.dataDir+"/media/fresh", "x")
	paws.must(os.Chtimes(old, time.Time{}, time.Now().AddDate(0, 0, -31)))
	totals := paws.usage()
	paws.prints([]string{"tidy"}, "Conversations deleted: 0")
	if left, _ := filepath.Glob(paws.dataDir + "/media/*"); !reflect.DeepEqual(left, []string{fresh}) {
		t.Errorf("the spool holds %q", left)
	}
	paws.set("retention.conversations", "90 days")
	paws.prints([]string{"tidy"}, "Conversations deleted: 2")
	if got := paws.usage(); !reflect.DeepEqual(got, totals) {
		t.Errorf("the totals are %+v, not %+v", got, totals)
	}
	if found := paws.chatHolds(`call memory {"action":"search","text":"boiler"}`, "result: "); strings.Contains(found, "4711") {
		t.Errorf("a search still finds it: %s", found)
	}
}

func TestForgettingLeavesNoByteOfAPersonsText(t *testing.T) {
	t.Parallel()
	const leaver = "U0LEAVER"
	paws := install(t)
	paws.useModel(obeys)
	chat := paws.useSlack()
	paws.set("bridges.slack.allow", "[%s]", leaver)
	paws.write(coordinator.Workspace(paws.dataDir+"/workspaces", "slack:"+fakeslack.DirectChat(leaver))+"/AGENTS.md", "zq1instruction")
	paws.serve()
	chat.AwaitSocket(1)
	chat.ask(slackOwner, `call memory {"action":"save","text":"the owner likes herons"}`, "Saved")
	chat.ask(leaver, "my diagnosis is zq2said", "given")
	chat.ask(leaver, `call memory {"action":"save","text":"zq3noted"}`, "Saved")
	chat.ask(leaver, `call memory {"action":"search","text":"diagnosis"}`, "zq2said")
	chat.ask(leaver, `call file_editor {"command":"create","path":"a.txt","file_text":"zq4undone"}`, "result")
	chat.ask(leaver, `call file_editor {"command":"str_replace","path":"a.txt","old_str":"zq4undone","new_str":"zq5filed"}`, "result")
	chat.ask(leaver, "!remind in 2h zq6reminder", "")
	chat.Post(fakeslack.Message{Channel: "C1", User: leaver, Text: "zq7overheard"})
	chat.ask(slackOwner, "!memory", "herons")
	words := []string{"zq1instruction", "zq2said", "zq3noted", "zq4undone", "zq5filed", "zq6reminder", "zq7overheard"}
	for _, word := range words {
		paws.await(word+" in the data folder", func() bool { return len(paws.holders(word)) > 0 })
	}
	totals := paws.usage()

	if r := paws.run("no\n", "forget", "slack:"+leaver); r.code != 1 || !strings.Contains(r.stdout, "cannot erase") || len(paws.tasks()) != 1 {
		t.Fatalf("unconfirmed: %+v", r)
	}
	paws.declines("cannot tell which account", "forget", "Bob")
	var erased result
	paws.await("the last reply to be settled", func() bool {
		erased = paws.run("yes\n", "forget", "slack:"+leaver)
		return !strings.Contains(erased.stderr, "right now")
	})
	if !strings.Contains(erased.stdout, "Conversations: 1. Notes: 1. Tasks: 1.") {
		t.Errorf("%+v", erased)
	}
	for _, word := range words {
		if left := paws.holders(word); len(left) > 0 {
			t.Errorf("%s is still in %q", word, left)
		}
	}
	if got := paws.usage(); !reflect.DeepEqual(got, totals) {
		t.Errorf("the totals are %+v, not %+v", got, totals)
	}
	if report := paws.prints([]string{"usage", "--by", "person"}, "anonymous", slackOwner); strings.Contains(report, leaver) {
		t.Errorf("the report still names them:\n%s", report)
	}
	chat.ask(slackOwner, `call memory {"action":"search","text":"herons"}`, "likes herons")
	if reply := chat.ask(leaver, "who am I?", "who am I?"); strings.Contains(reply, "zq") {
		t.Errorf("paws remembers: %s", reply)
	}
}
