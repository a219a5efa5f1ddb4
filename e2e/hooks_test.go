package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"paws/agentcore/sandbox/sandboxtest"
)

func TestHooks(t *testing.T) {
	t.Parallel()
	paws := install(t)
	model, chat := paws.useModel(callsAsTold), paws.useSlack()
	paws.set("hooks", `
on_message: {name: manners, command: 'if grep -q "\"message\":\"rude"; then echo "be nice $KEY" >&2; exit 2; fi', env: {KEY: %s}}
before_tool: {matcher: file_*, command: ./missing, fail_closed: true}
after_tool: {command: cat >after.json}
on_finish: {command: 'if grep -q "sloppy.*sent_back\":0"; then echo check it; exit 2; fi'}`, paws.secret("hook-key-123"))
	paws.serve()

	chat.ask(slackOwner, "rude $(touch made)", "be nice")
	if _, err := os.Stat(filepath.Join(paws.home, "made")); err == nil || paws.usage().Calls != 0 || model.Bill().Calls != 0 {
		t.Errorf("a blocked message had an effect: %+v", paws.usage())
	}
	chat.ask(slackOwner, `call file_editor {"command":"create","path":"a","file_text":"b"}`, "exit code 127")
	if _, err := os.Stat(filepath.Join(chat.workspace(), "a")); err == nil {
		t.Error("a blocked call ran")
	}
	chat.ask(slackOwner, `call think {"thought":"hm"}`, "result: ")
	if after := paws.read(filepath.Join(paws.home, "after.json")); !strings.Contains(after, `"tool_name":"think","tool_input":{"thought":"hm"}`) {
		t.Error(after)
	}
	chat.ask(slackOwner, `call use_tool {"name":"memory","arguments":{"action":"search","text":"touch made"}}`, "result: ")
	chat.ask(slackOwner, "sloppy", "check it")
	chat.ask(slackOwner, "!why", "The hook `on_finish[0]` blocked the answer.")
	for _, r := range model.Requests() {
		if strings.Contains(string(r.Body), "rude") {
			t.Errorf("the model saw the blocked message: %s", r.Body)
		}
	}
	model.checkExactBill()
}

func TestKillDuringAMessageHook(t *testing.T) {
	t.Parallel()
	paws, sleeper := install(t), sandboxtest.NewSleeper()
	model, chat := paws.useModel(repeat), paws.useSlack()
	paws.set("hooks.on_message", `{command: 'test -e again || { touch again; %s; }'}`, sleeper)
	serve := paws.serve()
	chat.say("hello")
	sleeper.Await(t, 1)
	serve.kill()
	sleeper.Await(t, 0)
	paws.serve()
	chat.expectOnly("re: hello")
	model.checkExactBill()
}
