package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"paws/agentcore/sandbox/sandboxtest"
	"paws/coordinator"
	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
)

func (in *installation) git(folder string, args ...string) string {
	in.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@localhost"}, args...)...)
	cmd.Dir, cmd.Env = folder, in.env
	output, err := cmd.CombinedOutput()
	if err != nil {
		in.t.Fatalf("git %s: %v\n%s", args, err, output)
	}
	return string(output)
}

// brokenRepository makes a bare repository whose test fails.
func (in *installation) brokenRepository() string {
	source := filepath.Dir(in.write(in.home+"/source/sum.sh", "sum() { echo $(($1 - $2)); }\n"))
	in.write(source+"/test.sh", `. ./sum.sh; if [ "$(sum 2 3)" = 5 ]; then echo PASS; else echo FAIL; exit 1; fi`+"\n")
	in.git(source, "init", "-b", "main")
	in.git(source, "add", ".")
	in.git(source, "commit", "-m", "Add sum")
	in.git(in.home, "clone", "--bare", source, "sum.git")
	return in.home + "/sum.git"
}

func TestFixesARepository(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		sandboxtest.Lacks(t, err)
	}
	const push = "cd /workspace/sum && git push origin main"
	paws := install(t)
	origin := paws.brokenRepository()
	paws.set("sandbox.mounts", "[{path: %q, at: /origin, writable: true}]", origin)
	model := paws.useModel(fakemodel.Sequence(
		callBash("git clone /origin sum && cd sum && sh test.sh"),
		callWith("file_editor", map[string]any{"command": "str_replace", "path": "sum/sum.sh", "old_str": "$1 - $2", "new_str": "$1 + $2"}),
		callBash("sh test.sh && git diff >../fix.diff && git commit -am 'Add, do not subtract'"),
		callBash(push),
		callWith("send_file", map[string]any{"path": "fix.diff"}),
		fakemodel.Answer{Text: "Fixed and pushed."},
	))
	chat, direct := paws.useSlack(), fakeslack.DirectChat(slackOwner)
	serve := paws.serve()
	chat.needNamespaces()

	chat.say("The test in /origin fails. Fix it, push, and show me the diff.")
	question := chat.awaitQuestion(direct, "git push origin main")
	serve.kill()
	paws.serve()
	chat.ask(slackOwner, "yes, go ahead", "once the open request is decided")
	if last := paws.git(origin, "log", "-1", "--format=%s"); last != "Add sum\n" {
		t.Fatalf("%q was pushed without approval", last)
	}
	chat.Click(slackOwner, direct, question.TS, "Approve")
	chat.awaitText(slackOwner, 0, "Fixed and pushed.")

	if file := chat.awaitFile(); file.Name != "fix.diff" || !strings.Contains(string(file.Body), "\n+sum() { echo $(($1 + $2)); }\n") {
		t.Errorf("%s holds %q", file.Name, file.Body)
	}
	if log := paws.git(origin, "log", "--format=%s"); log != "Add, do not subtract\nAdd sum\n" {
		t.Errorf("the repository has %q", log)
	}
	if results := model.toolResults(); len(results) != 5 || !strings.Contains(results[0], "FAIL\n[exit code 1") ||
		!strings.HasPrefix(results[2], "PASS\n") || !strings.Contains(results[3], "main -> main") {
		t.Errorf("the model saw %q", results)
	}
	model.checkExactBill()
}

func TestEveryCommandAsksInAGroup(t *testing.T) {
	_, chat, _ := withShell(t, map[string]string{"touch": "touch made"}, func(paws *installation) {
		paws.set("agent.confirm", "never")
		paws.set("chats", `{"slack:CTRUSTED": {trusted: true}}`)
	})
	made := func(channel string) bool {
		_, err := os.Stat(coordinator.Workspace(chat.in.dataDir+"/workspaces", "slack:"+channel) + "/made")
		return err == nil
	}
	awaitResult := func(channel, want string) {
		chat.awaitMessage(channel, want, func(m fakeslack.Message) bool { return strings.Contains(m.Text, want) })
	}
	for _, channel := range []string{"CAPPROVED", "CDENIED", "CTRUSTED"} {
		chat.Post(fakeslack.Message{Channel: channel, User: slackOwner, Text: fakeslack.Mention + " touch"})
	}
	approved, denied := chat.awaitQuestion("CAPPROVED", "touch made"), chat.awaitQuestion("CDENIED", "touch made")
	if made("CAPPROVED") {
		t.Fatal("the command ran before it was approved")
	}
	chat.Click(slackOwner, "CAPPROVED", approved.TS, "Approve")
	chat.Click(slackOwner, "CDENIED", denied.TS, "Deny")
	awaitResult("CAPPROVED", "exit code 0")
	awaitResult("CDENIED", "refused")
	awaitResult("CTRUSTED", "exit code 0")
	if !made("CAPPROVED") || made("CDENIED") || !made("CTRUSTED") {
		t.Errorf("approved: %t, denied: %t, trusted: %t", made("CAPPROVED"), made("CDENIED"), made("CTRUSTED"))
	}
}
