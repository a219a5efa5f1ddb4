package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
)

// The first node is alone when it asks, and gone when the button is pressed, twice.
func TestClusterTakesAnApprovalThroughAnotherNode(t *testing.T) {
	t.Parallel()
	paws := install(t)
	pg, chat, direct := paws.usePostgres(), paws.useSlack(), fakeslack.DirectChat(slackOwner)
	model := paws.useModel(func(r fakemodel.Request) fakemodel.Answer {
		if len(r.Messages) == 1 {
			return callTool("file_editor", `{"command": "insert", "path": "notes.txt", "insert_line": 0, "new_str": "added\n"}`)
		}
		return repeat(r)
	})
	paws.set("agent.confirm", "always")
	notes := paws.write(filepath.Join(chat.workspace(), "notes.txt"), "old\n")
	asker := pg.join()
	chat.say("Add a line.")
	question := chat.awaitQuestion(direct, "notes.txt")
	pg.join()
	pg.join()
	asker.stop()
	if chat.AwaitSocket(2); paws.read(notes) != "old\n" {
		t.Fatal("the tool ran before it was approved")
	}
	chat.Click(slackOwner, direct, question.TS, "Approve")
	chat.Click(slackOwner, direct, question.TS, "Approve")
	chat.awaitText(slackOwner, 1, "re:")
	chat.ask(slackOwner, "anything else?", "anything else?")
	if got := paws.read(notes); got != "added\nold\n" || model.Bill().Calls != 3 {
		t.Errorf("after %d calls the file holds %q", model.Bill().Calls, got)
	}
	model.checkExactBill()
}

// Each node has room for one turn, so while a call is held the next turn runs on the other node.
// That one must count the held call's reservation, and afterwards both must count what it cost.
func TestClusterHoldsABudgetAcrossNodes(t *testing.T) {
	t.Parallel()
	paws := install(t)
	gate := make(chan struct{})
	pg, chat, model := paws.usePostgres(), paws.useSlack(), paws.useModel(holdFirst(gate, repeat))
	users := []string{"UANN", "UBEN", "UCAT", "UDAN"}
	paws.set("bridges.slack.allow", "[%s]", strings.Join(users, ", "))
	paws.set("concurrency", "1")
	paws.set("budgets", `[{per: all, period: month, usd: 0.001}]`)
	spender := pg.join()
	chat.Say(users[0], "first")
	model.awaitCalls(1)
	pg.join(pg.apart("second"))
	chat.ask(users[1], "meanwhile", "budget")
	close(gate)
	chat.awaitText(users[0], 0, "re: first")
	spender.stop()
	chat.ask(users[2], "afterwards", "used up")
	if calls := model.Bill().Calls; calls != 1 {
		t.Errorf("the model was called %d times", calls)
	}
	chat.ask(slackOwner, "!budget all $1 month", "$1")
	chat.ask(users[3], "raised", "re: raised")
	model.checkExactBill()
}
